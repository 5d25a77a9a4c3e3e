"""Judgement trials, ready to fit: what is left out."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ...stimuli.judgement.design import EARLIEST_CHOICE_S, PRACTICE_SESSIONS
from ..history import PART, ModelTrials, TrialHistory
from ..inference.arrays import by_person
from ..task import USED, Cohort, SortedTrials
from .stakes import probit_of_share

CLEAR_TREND_Z = 2
FEWEST_TRIALS = 30  # for a useful estimate
_LEAST_CORRELATION = 0.3  # of choices with the tilt
_MOST_EARLY = 0.25  # of a person's choices
BIN_WIDTH = 0.2
MOST_LEVELS = 11
# The codes of the reasons for leaving a trial out, by their columns in the table of quality.
_REASONS = {"missing": "judgement.no_choice", "too_early": "judgement.too_early", "mistimed": "judgement.mistimed"}
STIMULUS = ("ambiguity", "win", "loss", "faint", "side")
_PARTS = {"practice": 0, "1": 1, "2": 2, "3": 3, "swap": 4}  # the rest of session 3 follows the swap


@dataclass(frozen=True)
class JudgementTrials(ModelTrials):
    """The stimuli as people x trials. A stake of 0 is half the smallest unit; `faint` marks the lower contrast."""

    ambiguity: Array
    win: Array
    loss: Array
    faint: Array
    side: Array  # 1 where the WIN side is right, and -1 where it is left
    stakes: Any = None  # Phi^-1(win / (win + loss)), which is worked out once

    def __post_init__(self) -> None:
        if self.stakes is None:
            object.__setattr__(self, "stakes", probit_of_share(self.win, self.loss))

    @classmethod
    def of(cls, rows: pd.DataFrame) -> "JudgementTrials":
        """Make trials from a table, treating each row as a person with one trial."""
        return cls(*(rows[name].to_numpy()[:, None] for name in STIMULUS))

    def __getitem__(self, which: Any) -> "JudgementTrials":
        fields = (*STIMULUS, "stakes", *(["index"] if self.history else []))
        return replace(self, **{name: getattr(self, name)[which] for name in fields})


@dataclass(frozen=True)
class Choices:
    """Choices as people x kinds of trial. `sign` is 1 for REW and -1 for SAFE; `count` is how often (or 0)."""

    trials: JudgementTrials
    sign: Array
    count: Array

    def __getitem__(self, index: Any) -> "Choices":
        return Choices(self.trials[index], self.sign[index], self.count[index])

    @classmethod
    def of(cls, rows: pd.DataFrame, history: TrialHistory | None = None) -> "Choices":
        """Make the choices from rows that have the stimulus, `rew` and `count`."""
        _, present, cell = by_person(rows.assign(index=rows.index), [*STIMULUS, "rew", "count", "index"])
        cell["faint"] = cell["faint"] > 0
        trials = JudgementTrials(*(cell[name] for name in STIMULUS), history=history, index=cell["index"].astype(int))
        return cls(trials, 2 * cell["rew"] - 1, cell["count"] * present)


@dataclass(frozen=True, kw_only=True)
class JudgementCohort(Cohort):
    """The cohort of one test session. Its rows also have `rew`, `level`, `faint` and `side`."""

    choices: Choices  # in which identical trials are one, with a count
    gabor_contrasts: int  # how many a person saw

    @cached_property
    def choices_in_order(self) -> Choices:
        """The choices with no trials merged, for a model that may read other columns or earlier trials."""
        return Choices.of(self.rows.assign(count=1), self.history)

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
        return bool(self.stakes_vary or (self.choices.trials.win == self.choices.trials.loss).all())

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


def exclude_trials(rows: pd.DataFrame, history: TrialHistory | None = None) -> SortedTrials[JudgementCohort]:
    """Leave out all practice, and trials without a choice, answered too early, or with a mistimed flash.

    `rows` are the checked trials of one visit and condition. Each test session is a cohort.
    """
    tested = ~rows["session"].isin(PRACTICE_SESSIONS)
    faults = {
        "judgement.practice": ~tested,
        _REASONS["missing"]: rows["choice"] == "",
        _REASONS["too_early"]: too_early(rows),
        _REASONS["mistimed"]: mistimed(rows),
    }
    rows = rows.assign(reason=np.select(list(faults.values()), list(faults), USED))
    cohorts = []
    for _, session in rows[tested].groupby("session"):
        if (session["reason"] == USED).any():
            cohorts.append(_cohort_of(session, history))
    return SortedTrials(rows["reason"], cohorts)


def tilt_z(tilt: Array, rew: Array) -> float:
    """The trend of these choices over the tilts, as a z score against choosing at random."""
    if not len(rew) or not np.ptp(tilt) or rew.all() or not rew.any():
        return 0.0
    return float((rew - rew.mean()) @ tilt / (rew.std() * tilt.std() * np.sqrt(len(rew))))


def follow_the_tilt(tilt: Array, rew: Array) -> bool:
    """Whether these choices follow the tilt by more than chance, and at least as closely as a poor observer's."""
    return tilt_z(tilt, rew) > max(CLEAR_TREND_Z, _LEAST_CORRELATION * np.sqrt(len(rew)))


def too_early(rows: pd.DataFrame) -> pd.Series:
    """Mark the choices that came before the tilt could be seen.

    Where many of someone's choices seem to, and yet follow the tilt, their times count from something after the flash.
    """
    early = rows["rt"] < EARLIEST_CHOICE_S
    many = early.groupby(rows["participant"]).transform("mean") > _MOST_EARLY
    for _, theirs in rows[early & many & (rows["choice"] != "")].groupby("participant"):
        if follow_the_tilt(theirs["ambiguity"].to_numpy(), (theirs["choice"] == "REW").to_numpy()):
            early[theirs.index] = False
    return early


def mistimed(rows: pd.DataFrame) -> pd.Series:
    """Mark flashes over a frame off the planned (or else median) count, or flagged when timed by the clock."""
    planned = rows["frames_planned"].fillna(rows.groupby("participant")["frames"].transform("median"))
    by_clock = rows["frames"].isna() & rows["timing_flag"].isin(["long", "short"])
    return ((rows["frames"] - planned).abs() > 1) | by_clock


def trials_for_history(rows: pd.DataFrame) -> pd.DataFrame:
    """The trials with `choice` as 1 for REW and 0 for SAFE, and the swap practice in the middle of session 3."""
    person = pd.factorize(rows["participant"])[0]
    part = rows["session"].map(_PARTS).fillna(-1)
    third = part == _PARTS["3"]
    side = pd.Series(pd.factorize(rows["win_side"])[0], rows.index)
    first_side = side.where(third).groupby(person).transform("first")
    after_swap = third & (side != first_side) & (part == _PARTS["swap"]).groupby(person).transform("any")
    shown = with_stimulus(rows)
    measures = {"faint": shown["faint"], "stakes": probit_of_share(*shown[["win", "loss"]].fillna(1).to_numpy().T)}
    rows = rows.assign(**{name: values for name, values in measures.items() if name not in rows})
    return rows.assign(choice=rows["choice"].map({"REW": 1.0, "SAFE": 0.0}), **{PART: part + 2 * after_swap})


def with_stimulus(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the columns of `JudgementTrials`, `rew`, and `contrasts`: the most Gabor contrasts that anyone saw."""
    stakes = rows[["win", "loss"]].to_numpy()
    whole = (np.allclose(stakes, stakes.round(n), rtol=0, atol=1e-9, equal_nan=True) for n in range(4))
    unit = next((10.0**-n for n, is_whole in enumerate(whole) if is_whole), 1e-4)
    win, loss = np.where(stakes == 0, unit / 2, stakes).T
    contrast = rows["contrast"].groupby(pd.factorize(rows["participant"])[0])
    contrasts = max(contrast.nunique().to_numpy().max(initial=0), 1)
    faint = (rows["contrast"] < contrast.transform("max")) & (contrasts == 2)
    side = np.where(rows["win_side"] == "left", -1, 1)
    return rows.assign(win=win, loss=loss, faint=faint, side=side, rew=rows["choice"] == "REW", contrasts=contrasts)


def _cohort_of(rows: pd.DataFrame, history: TrialHistory | None) -> JudgementCohort:
    kept = with_stimulus(rows[rows["reason"] == USED])
    kept["rt"] = kept["rt"].where(~kept["paused"])
    kept["level"] = _levels(kept["ambiguity"])
    kinds = kept.groupby(["participant", *STIMULUS, "rew"]).size().reset_index(name="count")
    quality = _quality(rows, kept)
    _refuse_reversed_coding(rows, quality)
    return JudgementCohort(
        rows=kept,
        people=list(kinds["participant"].unique()),
        quality=quality,
        session=str(rows["session"].iloc[0]),
        history=history,
        choices=Choices.of(kinds),
        gabor_contrasts=int(kept["contrasts"].iloc[0]),
    )


def _quality(rows: pd.DataFrame, kept: pd.DataFrame) -> pd.DataFrame:
    counts = pd.DataFrame({name: rows["reason"] == reason for name, reason in (_REASONS | {"used": USED}).items()})
    counts.insert(0, "trials", 1)
    quality = rows.groupby("participant")[["group", "win_side"]].first().join(counts.groupby(rows["participant"]).sum())
    displays = rows[["participant", "display"]].drop_duplicates()
    quality["display"] = (displays["display"] + " + ").groupby(displays["participant"]).sum().str.removesuffix(" + ")
    tilt, rew = kept["ambiguity"].to_numpy(), kept["rew"].to_numpy()
    people = kept.groupby("participant").indices.items()
    quality["share_rew"] = pd.Series({name: rew[own].mean() for name, own in people})
    quality["tilt_z"] = pd.Series({name: tilt_z(tilt[own], rew[own]) for name, own in people})
    return quality


def _refuse_reversed_coding(rows: pd.DataFrame, quality: pd.DataFrame) -> None:
    """Refuse another program's file whose choices run against the tilt. Our own runs, which have sittings, pass."""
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
            "If a positive tilt leans to the losing side, change the sign of its --factor. If it has none, add: "
            "--factor ambiguity=-1\n"
            "If REW is not the gamble, swap your two --value options. If you gave none, add: --value choice:REW=SAFE "
            "--value choice:SAFE=REW"
        )


def _levels(ambiguity: pd.Series) -> pd.Series:
    """The levels themselves if they are few, else the centres of bins 0.2 wide, mirrored about 0."""
    if ambiguity.nunique() <= MOST_LEVELS:
        return ambiguity
    bins = np.minimum(np.floor(ambiguity.abs() / BIN_WIDTH + 1e-9), 1 / BIN_WIDTH - 1)
    return (np.sign(ambiguity) * (bins + 0.5) * BIN_WIDTH).round(6) + 0.0  # type: ignore
