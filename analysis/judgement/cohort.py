"""Judgement trials, ready to fit: what is left out, and flags on people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ...stimuli.judgement.design import EARLIEST_CHOICE_S, WITH_FEEDBACK
from ..inference.arrays import by_person
from ..task import USED, Cohort, Flags, Screened

FEWEST_TRIALS, MOST_ON_ONE_KEY, MOST_MISTIMED = 30, 0.95, 0.1
BIN_WIDTH, MOST_LEVELS = 0.2, 11
_LEFT_OUT = {
    "missing": "no choice was made",
    "too_early": f"chosen within {1000 * EARLIEST_CHOICE_S:.0f} ms of the flash's onset",
    "mistimed": "the flash was more than one frame off",
}


@dataclass(frozen=True)
class JudgementTrials:
    """People x trials. A stake of 0 has become half the smallest unit; `faint` marks the lower of two contrasts."""

    ambiguity: Array
    win: Array
    loss: Array
    faint: Array
    side: Array  # 1 where the WIN side is right, and -1 where it is left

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
        trials = JudgementTrials(*(values[index] for values in vars(self.trials).values()))
        return Choices(trials, self.sign[index], self.count[index])


@dataclass(frozen=True, kw_only=True)
class JudgementCohort(Cohort):
    """Its rows also have `rew`, `level`, `faint` and `side`."""

    choices: Choices
    stakes_vary: bool
    contrasts: int
    sides_swap: bool

    @cached_property
    def one_tilt_size(self) -> bool:
        tilted = self.rows[self.rows["ambiguity"] != 0]
        return not tilted["ambiguity"].abs().groupby(tilted["participant"]).nunique().median() > 1

    @cached_property
    def at_stakes(self) -> str:
        """The stakes at which the choices fix net_bias."""
        equal = self.stakes_vary or (self.rows["win"] == self.rows["loss"]).all()
        return "equal stakes" if equal else "the unequal stakes that were shown"

    @cached_property
    def person_of_row(self) -> Array:
        return pd.Index(self.people).get_indexer(pd.Index(self.rows["participant"]))

    def rows_of(self, person: int) -> slice:
        """They are sorted by person."""
        return slice(*np.searchsorted(self.person_of_row, [person, person + 1]))


def exclude_trials(rows: pd.DataFrame, known_flags: Flags) -> Screened:
    """`rows` are the checked trials of one visit and condition. Each session without feedback is a cohort."""
    tested = ~rows["session"].isin(WITH_FEEDBACK)
    faults = {"missing": rows["choice"] == "", "too_early": rows["rt"] < EARLIEST_CHOICE_S, "mistimed": mistimed(rows)}
    reasons = np.select(
        [~tested, *faults.values()], ["practice, or session 2", *(_LEFT_OUT[name] for name in faults)], USED
    )
    rows = rows.assign(reason=reasons)
    sessions = (some for _, some in rows[tested].groupby("session"))
    return Screened(rows["reason"], [_gather(some, known_flags) for some in sessions if (some["reason"] == USED).any()])


def mistimed(rows: pd.DataFrame) -> pd.Series:
    """More than one frame off, or flagged if timed by the clock. Other programs' data go by their usual frame count."""
    planned = rows["frames_planned"].fillna(rows.groupby("participant")["frames"].transform("median"))
    by_clock = rows["frames"].isna() & rows["timing_flag"].isin(["long", "short"])
    return ((rows["frames"] - planned).abs() > 1) | by_clock


def _gather(rows: pd.DataFrame, known_flags: Flags) -> JudgementCohort:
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
    return JudgementCohort(
        rows=kept,
        people=people,
        quality=_quality(rows, kept, known_flags),
        session=str(rows["session"].iloc[0]),
        choices=Choices(trials, 2 * cell["rew"] - 1, cell["count"] * present),
        stakes_vary=bool(np.ptp(trials.win / trials.loss, axis=1).max() > 1e-9),
        contrasts=contrasts,
        sides_swap=bool(np.ptp(trials.side, axis=1).mean() >= 1),
    )


def _quality(rows: pd.DataFrame, kept: pd.DataFrame, known_flags: Flags) -> pd.DataFrame:
    counts = pd.DataFrame({name: rows["reason"] == reason for name, reason in (_LEFT_OUT | {"used": USED}).items()})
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
    if (quality["tilt_z"] < -2).mean() >= 0.75 and rows["sitting"].isna().all():
        raise UserError(
            f"{rows['file'].iloc[0]}: the choices of {(quality['tilt_z'] < -2).sum()} of {len(quality)} people run "
            "against the tilt, so the coding is reversed. Ambiguity must be positive towards the WIN side, and REW "
            "the gamble. Swap the two --value options for choice, or add --value choice:REW=SAFE --value "
            "choice:SAFE=REW."
        )
    each = quality.to_dict("index").items()
    quality["flags"] = ["; ".join([*_flags(row), *known_flags.get(str(name), [])]) for name, row in each]
    return quality


def _levels(ambiguity: pd.Series) -> pd.Series:
    """The levels themselves if they are few, else the centres of bins 0.2 wide, mirrored about 0."""
    if ambiguity.nunique() <= MOST_LEVELS:
        return ambiguity
    bins = np.minimum(np.floor(ambiguity.abs() / BIN_WIDTH + 1e-9), 1 / BIN_WIDTH - 1)
    return (np.sign(ambiguity) * (bins + 0.5) * BIN_WIDTH).round(6) + 0.0  # type: ignore


def _flags(person: Mapping[Any, Any]) -> list[str]:
    if not person["used"]:
        return ["no usable trial, so not fitted"]
    few, same = person["used"] < FEWEST_TRIALS, max(person["share_rew"], 1 - person["share_rew"])
    found = {
        f"only {person['used']} trials": few,
        f"pressed one key on {same:.0%} of trials": same >= MOST_ON_ONE_KEY,
        "choices run against the tilt (sides or keys mixed up?)": person["tilt_z"] < -2,
        "choices do not follow the tilt": abs(person["tilt_z"]) <= 2 and not few and same < MOST_ON_ONE_KEY,
        f"{person['mistimed']} mistimed flashes": person["mistimed"] > MOST_MISTIMED * person["trials"],
        f"{person['too_early']} choices too early": person["too_early"] > MOST_MISTIMED * person["trials"],
    }
    return [flag for flag, holds in found.items() if holds]
