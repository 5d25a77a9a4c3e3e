"""One session's judgement trials, ready to fit: what is left out, and flags on people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..arrays import Cohort, by_person
from .fitting import Choices
from .models import JudgementModel, JudgementTrials, models_for

NOT_FITTED = ("practice", "2")
FEWEST_TRIALS, MOST_ON_ONE_KEY, MOST_MISTIMED = 30, 0.95, 0.1
BIN_WIDTH, MOST_LEVELS = 0.2, 11


@dataclass(frozen=True)
class JudgementCohort(Cohort):
    session: str
    rows: pd.DataFrame  # the trials that count, with `rew`, `level` and `faint`
    choices: Choices
    stakes_vary: bool
    contrasts: int

    @property
    def models(self) -> list[JudgementModel]:
        return models_for(self.stakes_vary, self.contrasts == 2)

    @cached_property
    def one_tilt_size(self) -> bool:
        tilted = self.rows[self.rows["ambiguity"] != 0]
        return not tilted["ambiguity"].abs().groupby(tilted["participant"]).nunique().median() > 1

    @cached_property
    def _person(self) -> Array:
        return pd.Index(self.people).get_indexer(pd.Index(self.rows["participant"]))

    def rows_of(self, person: int) -> pd.DataFrame:
        """They are sorted by person."""
        start, end = np.searchsorted(self._person, [person, person + 1])
        return self.rows.iloc[start:end]

    def predicted(self, model: JudgementModel, fitted: Array) -> Array:
        """P(REW) for each of `rows`, from people x parameters."""
        return model.p_rew(trials_of(self.rows), fitted[self._person])[:, 0]


def trials_of(rows: pd.DataFrame) -> JudgementTrials:
    """Each row as a trial of its own."""
    return JudgementTrials(*(rows[name].to_numpy()[:, None] for name in ("ambiguity", "win", "loss", "faint")))


def mistimed(rows: pd.DataFrame) -> pd.Series:
    """More than one frame off, or flagged if timed by the clock. Other programs' data go by their usual frame count."""
    planned = rows["frames_planned"].fillna(rows.groupby("participant")["frames"].transform("median"))
    return ((rows["frames"] - planned).abs() > 1) | (
        rows["frames"].isna() & rows["timing_flag"].isin(["long", "short"])
    )


def gather(rows: pd.DataFrame, known_flags: Mapping[str, list[str]]) -> JudgementCohort | None:
    """`rows` are the checked trials of one visit and session. There is no cohort if not one can be fitted."""
    missing = rows["choice"] == ""
    off = ~missing & mistimed(rows)
    kept = rows[~missing & ~off].copy()
    if kept.empty:
        return None
    stakes = kept[["win", "loss"]].to_numpy()
    unit = next((10.0**-n for n in range(4) if np.allclose(stakes, stakes.round(n), rtol=0, atol=1e-9)), 1e-4)
    kept[["win", "loss"]] = np.where(stakes == 0, unit / 2, stakes)
    kept["rew"] = kept["choice"] == "REW"
    kept["rt"] = kept["rt"].where(~kept["paused"])
    kept["level"] = _levels(kept["ambiguity"])
    contrast = kept.groupby("participant")["contrast"]
    contrasts = max(int(contrast.nunique().max()), 1)
    kept["faint"] = (kept["contrast"] < contrast.transform("max")) & (contrasts == 2)
    stakes_vary = bool((kept["win"] / kept["loss"]).round(9).groupby(kept["participant"]).nunique().max() > 1)

    # Identical trials are fitted as one, with a count.
    kinds = kept.groupby(["participant", "ambiguity", "win", "loss", "faint", "rew"]).size().reset_index(name="count")
    people, present, cell = by_person(kinds, ["ambiguity", "win", "loss", "faint", "rew", "count"])
    trials = JudgementTrials(cell["ambiguity"], cell["win"], cell["loss"], cell["faint"] > 0)
    choices = Choices(trials, 2 * cell["rew"] - 1, cell["count"] * present)

    counts = pd.DataFrame({"trials": 1, "missing": missing, "mistimed": off, "used": ~missing & ~off})
    person = rows.groupby("participant")
    quality = person[["group", "win_side"]].first().join(counts.groupby(rows["participant"]).sum())
    quality["display"] = person["display"].agg(lambda names: " + ".join(names.unique()))
    quality["share_rew"] = kept.groupby("participant")["rew"].mean()
    # The trend of the choices over the tilts, as a z score against choosing at random.
    centred = kept[["ambiguity", "rew"]].astype(float) - kept.groupby("participant")[["ambiguity", "rew"]].transform(
        "mean"
    )
    sums = centred.pow(2).assign(both=centred.prod(axis=1)).groupby(kept["participant"]).sum()
    quality["tilt_z"] = sums["both"] / np.sqrt(sums["ambiguity"] * sums["rew"]) * np.sqrt(quality["used"])
    quality["flags"] = ["; ".join([*_flags(row), *known_flags.get(str(name), [])]) for name, row in quality.iterrows()]
    session = str(rows["session"].iloc[0])
    return JudgementCohort(session, kept, choices, stakes_vary, contrasts, people=people, quality=quality)


def _levels(ambiguity: pd.Series) -> pd.Series:
    """The levels themselves if they are few, else the centres of bins 0.2 wide, mirrored about 0."""
    if ambiguity.nunique() <= MOST_LEVELS:
        return ambiguity
    bins = np.minimum(np.floor(ambiguity.abs() / BIN_WIDTH + 1e-9), 1 / BIN_WIDTH - 1)
    return (np.sign(ambiguity) * (bins + 0.5) * BIN_WIDTH).round(6) + 0.0  # type: ignore


def _flags(person: pd.Series) -> list[str]:
    if not person["used"]:
        return ["no usable trial, so not fitted"]
    few, same = person["used"] < FEWEST_TRIALS, max(person["share_rew"], 1 - person["share_rew"])
    found = {
        f"only {person['used']} trials": few,
        f"pressed one key on {same:.0%} of trials": same >= MOST_ON_ONE_KEY,
        "choices run against the tilt (sides or keys mixed up?)": person["tilt_z"] < -2,
        "choices do not follow the tilt": abs(person["tilt_z"]) <= 2 and not few and same < MOST_ON_ONE_KEY,
        f"{person['mistimed']} mistimed flashes": person["mistimed"] > MOST_MISTIMED * person["trials"],
    }
    return [flag for flag, holds in found.items() if holds]
