"""Judgement trials, ready to fit: what is left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ...stimuli.judgement.design import EARLIEST_CHOICE_S, WITH_FEEDBACK
from ..inference.arrays import by_person
from ..task import USED, Cohort, SortedTrials

CLEAR_TREND_Z = 2
BIN_WIDTH = 0.2
MOST_LEVELS = 11
# By their columns in the table of quality.
_REASONS = {"missing": "judgement.no_choice", "too_early": "judgement.too_early", "mistimed": "judgement.mistimed"}


@dataclass(frozen=True)
class JudgementTrials:
    """People x trials. A stake of 0 has become half the smallest unit. `faint` marks the lower Gabor contrast."""

    ambiguity: Array
    win: Array
    loss: Array
    faint: Array
    side: Array  # 1 where the WIN side is right, and -1 where it is left

    @cached_property
    def stakes(self) -> Array:
        """Phi^-1(win / (win + loss))."""
        from .stakes import probit_of_share  # which needs scipy, and `status` does not

        return probit_of_share(self.win, self.loss)

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "JudgementTrials":
        """Each row as a person of its own."""
        return cls(*(rows[name].to_numpy()[:, None] for name in cls.__dataclass_fields__))


@dataclass(frozen=True)
class Choices:
    """People x kinds of trial. `sign` is 1 for REW and -1 for SAFE, and `count` how often it happened (or 0)."""

    trials: JudgementTrials
    sign: Array
    count: Array

    def __getitem__(self, index: Any) -> "Choices":
        trials = JudgementTrials(*(getattr(self.trials, name)[index] for name in self.trials.__dataclass_fields__))
        return Choices(trials, self.sign[index], self.count[index])


@dataclass(frozen=True, kw_only=True)
class JudgementCohort(Cohort):
    """Its rows also have `rew`, `level`, `faint` and `side`."""

    choices: Choices
    gabor_contrasts: int  # how many a person saw

    @cached_property
    def stakes_vary(self) -> bool:
        trials = self.choices.trials
        return bool(np.ptp(trials.win / trials.loss, axis=1).max() > 1e-9)

    @cached_property
    def sides_swap(self) -> bool:
        return bool(np.ptp(self.choices.trials.side, axis=1).mean() >= 1)

    @cached_property
    def one_tilt_size(self) -> bool:
        tilted = self.rows[self.rows["ambiguity"] != 0]
        return not tilted["ambiguity"].abs().groupby(tilted["participant"]).nunique().median() > 1

    @cached_property
    def fixes_equal_stakes(self) -> bool:
        """Whether the choices fix net_bias at equal stakes, and not only at unequal ones that never varied."""
        return bool(self.stakes_vary or (self.rows["win"] == self.rows["loss"]).all())

    @cached_property
    def person_of_row(self) -> Array:
        return pd.Index(self.people).get_indexer(pd.Index(self.rows["participant"]))

    def by_level(self, column: str) -> pd.DataFrame:
        """Each person's mean of a column, as people x levels of ambiguity."""
        means = self.rows.groupby(["participant", "level"])[column].mean()
        return means.unstack().reindex(self.people)

    def rows_of(self, person: int) -> slice:
        """The places of one person's trials in `rows`."""
        return slice(*np.searchsorted(self.person_of_row, [person, person + 1]))


def exclude_trials(rows: pd.DataFrame) -> SortedTrials[JudgementCohort]:
    """Leave out trials with feedback, without a choice, answered too early, or with a mistimed flash.

    `rows` are the checked trials of one visit and condition. Each session without feedback is a cohort.
    """
    tested = ~rows["session"].isin(WITH_FEEDBACK)
    faults = {
        "judgement.with_feedback": ~tested,
        _REASONS["missing"]: rows["choice"] == "",
        _REASONS["too_early"]: rows["rt"] < EARLIEST_CHOICE_S,
        _REASONS["mistimed"]: mistimed(rows),
    }
    rows = rows.assign(reason=np.select(list(faults.values()), list(faults), USED))
    cohorts = []
    for _, session in rows[tested].groupby("session"):
        if (session["reason"] == USED).any():
            cohorts.append(_cohort_of(session))
    return SortedTrials(rows["reason"], cohorts)


def mistimed(rows: pd.DataFrame) -> pd.Series:
    """More than one frame off, or flagged if timed by the clock. Other programs' data go by their usual frame count."""
    planned = rows["frames_planned"].fillna(rows.groupby("participant")["frames"].transform("median"))
    by_clock = rows["frames"].isna() & rows["timing_flag"].isin(["long", "short"])
    return ((rows["frames"] - planned).abs() > 1) | by_clock


def _cohort_of(rows: pd.DataFrame) -> JudgementCohort:
    kept = rows[rows["reason"] == USED].copy()
    person = pd.factorize(kept["participant"])[0]
    stakes = kept[["win", "loss"]].to_numpy()
    unit = next((10.0**-n for n in range(4) if np.allclose(stakes, stakes.round(n), rtol=0, atol=1e-9)), 1e-4)
    kept[["win", "loss"]] = np.where(stakes == 0, unit / 2, stakes)
    kept["rew"] = kept["choice"] == "REW"
    kept["rt"] = kept["rt"].where(~kept["paused"])
    kept["level"] = _levels(kept["ambiguity"])
    kept["side"] = np.where(kept["win_side"] == "left", -1, 1)
    contrast = kept["contrast"].groupby(person)
    contrasts = max(int(contrast.nunique().max()), 1)
    kept["faint"] = (kept["contrast"] < contrast.transform("max")) & (contrasts == 2)

    # Identical trials are fitted as one, with a count.
    alike = ["ambiguity", "win", "loss", "faint", "side", "rew"]
    kinds = kept.groupby(["participant", *alike]).size().reset_index(name="count")
    people, present, cell = by_person(kinds, [*alike, "count"])
    trials = JudgementTrials(cell["ambiguity"], cell["win"], cell["loss"], cell["faint"] > 0, cell["side"])
    quality = _quality(rows, kept)
    _refuse_reversed_coding(rows, quality)
    return JudgementCohort(
        rows=kept,
        people=people,
        quality=quality,
        session=str(rows["session"].iloc[0]),
        choices=Choices(trials, 2 * cell["rew"] - 1, cell["count"] * present),
        gabor_contrasts=contrasts,
    )


def _quality(rows: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    counts = pd.DataFrame({name: rows["reason"] == reason for name, reason in (_REASONS | {"used": USED}).items()})
    counts.insert(0, "trials", 1)
    quality = rows.groupby("participant")[["group", "win_side"]].first().join(counts.groupby(rows["participant"]).sum())
    displays = rows[["participant", "display"]].drop_duplicates()
    quality["display"] = (displays["display"] + " + ").groupby(displays["participant"]).sum().str.removesuffix(" + ")
    # The trend of the choices over the tilts, as a z score against choosing at random.
    pairs = kept[["ambiguity", "rew"]].astype(float)
    means = pairs.groupby(kept["participant"]).transform("mean")
    sums = (pairs - means).pow(2).assign(both=(pairs - means).prod(axis=1)).groupby(kept["participant"]).sum()
    quality["share_rew"] = means["rew"].groupby(kept["participant"]).first()
    quality["tilt_z"] = sums["both"] / np.sqrt(sums["ambiguity"] * sums["rew"]) * np.sqrt(quality["used"])
    return quality


def _refuse_reversed_coding(rows: pd.DataFrame, quality: pd.DataFrame) -> None:
    """Only in another program's file: our own runs have sittings."""
    against = quality["tilt_z"] < -CLEAR_TREND_Z
    if rows["sitting"].notna().any():
        return
    by_side = against.groupby(quality["win_side"]).mean()
    if len(by_side) > 1 and by_side.max() >= 0.75 and by_side.min() <= 0.25 and against.sum() > 1:
        raise UserError(
            f"{rows['file'].iloc[0]}: choices run against the tilt for the people whose win_side is "
            f"{by_side.idxmax()}, so these seem to be tilts on the screen. Ambiguity must be positive towards each "
            "person's own WIN side. See 'Tilts on the screen' in the manual's page importing.md."
        )
    if against.mean() >= 0.75:
        raise UserError(
            f"{rows['file'].iloc[0]}: the choices of {against.sum()} of {len(quality)} people run "
            "against the tilt, so either the tilts or the choices are coded the wrong way round. The bias has the "
            "opposite sign in the two cases, so look up which it is.\n"
            "If a positive tilt leans to the losing side, change the sign of its --factor, or add: --factor "
            "ambiguity=-1\n"
            "If REW is not the gamble, swap your two --value options, or add: --value choice:REW=SAFE --value "
            "choice:SAFE=REW"
        )


def _levels(ambiguity: pd.Series) -> pd.Series:
    """The levels themselves if they are few, else the centres of bins 0.2 wide, mirrored about 0."""
    if ambiguity.nunique() <= MOST_LEVELS:
        return ambiguity
    bins = np.minimum(np.floor(ambiguity.abs() / BIN_WIDTH + 1e-9), 1 / BIN_WIDTH - 1)
    return (np.sign(ambiguity) * (bins + 0.5) * BIN_WIDTH).round(6) + 0.0  # type: ignore
