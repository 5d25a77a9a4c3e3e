"""Belief trials, ready to fit: the paper's exclusions of trials, and flags on people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.belief.design import RATINGS
from ...stimuli.errors import UserError
from ..inference.arrays import by_person, masked_mean
from ..task import USED, Cohort, Flags, Screened
from .columns import LATER_PASSES
from .models import BeliefTrials

OUTLIER_SD = 4
MOST_UNCHANGED = 0.8
MOST_AWAY = 0.15
FEWEST_OF_EACH = 10


@dataclass(frozen=True)
class Updates:
    """People x trials. `used` marks the trials that count."""

    trials: BeliefTrials
    e2: Array
    answered: Array
    used: Array

    @classmethod
    def screened(cls, trials: BeliefTrials, e2: Array, answered: Array) -> "Updates":
        """Without the trials where EE = 0, and then without updates over 4 SD from the person's mean."""
        used, update = answered & (trials.error > 0), trials.update(e2)
        deviation = update - masked_mean(update, used)[:, None]
        variance = (np.where(used, deviation, 0) ** 2).sum(axis=1) / np.maximum(used.sum(axis=1) - 1, 1)
        return cls(trials, e2, answered, used & ~(deviation**2 > OUTLIER_SD**2 * variance[:, None] + 1e-9))

    @cached_property
    def update(self) -> Array:
        return self.trials.update(self.e2)

    @cached_property
    def good(self) -> Array:
        return self.used & (self.trials.valence > 0)

    @cached_property
    def bad(self) -> Array:
        return self.used & (self.trials.valence < 0)

    @property
    def had_both(self) -> Array:
        """Who had good news and bad, and so has an asymmetry."""
        return np.asarray(self.good.any(axis=1) & self.bad.any(axis=1))

    def by_news(self, values: Array) -> tuple[Array, Array]:
        """Each person's mean after good news, and after bad news."""
        return masked_mean(values, self.good), masked_mean(values, self.bad)

    def asymmetry(self, values: Array) -> Array:
        return np.subtract(*self.by_news(values))

    @property
    def informative(self) -> Array:
        """With the outliers, for a likelihood that allows for them."""
        return self.answered & (self.trials.error > 0)

    def weights(self, effect: Array, covariates: Sequence[Array]) -> Array:
        """Weights on the updates that give the effect's slope in each person's regression; NaN if it has no answer."""
        design = np.stack(covariates, axis=2) * self.used[..., None]
        column = (effect * self.used).astype(float)[..., None]
        unexplained = (column - design @ (np.linalg.pinv(design, rcond=1e-10) @ column))[..., 0]
        size = (unexplained**2).sum(axis=1, keepdims=True)
        possible = (size > 1e-6) & (self.used.sum(axis=1, keepdims=True) > len(covariates) + 1)
        return unexplained / np.where(possible, size, np.nan)

    def valence_weights(self, covariates: Sequence[Array]) -> Array:
        """The same for good minus bad news, with an intercept."""
        return self.weights(self.good, [np.ones_like(self.e2), *covariates])


@dataclass(frozen=True, kw_only=True)
class BeliefCohort(Cohort):
    updates: Updates
    extras: dict[str, Array]  # e2_rt, and any recalled rates and ratings
    classic: bool  # there is no eBR, and E1 stands in its place

    @property
    def ratings(self) -> dict[str, Array]:
        """Each as a distance from the person's own mean, and 0 where it is missing."""
        given = {name: self.extras[name] for name in RATINGS if name in self.extras}
        return {name: np.nan_to_num(x - masked_mean(x, self.updates.used)[:, None]) for name, x in given.items()}


def exclude_trials(rows: pd.DataFrame, known_flags: Flags) -> Screened:
    """`rows` are the checked trials of one visit and condition."""
    reasons = pd.Series("practice", rows.index).mask(
        rows["session"].isin(list(LATER_PASSES)), f"{USED} as a later pass"
    )
    main = _with_later_passes(rows)
    classic = _is_classic(main)
    if classic:
        main = main.assign(ebr=main["e1"])
    answers = ["ebr", "e1", "br", "e2"]
    answered = main[answers].notna().all(axis=1)
    no_error = answered & (main["ebr"] == main["br"])
    reasons[main.index] = np.select([~answered, no_error], ["an answer is missing", "the rate was no news"], USED)
    usable = main[answered & ~no_error]
    if usable.empty:
        return Screened(reasons, [])

    extras = [name for name in ("e2_rt", "recalled", *RATINGS) if usable[name].notna().any()]
    numbers = [*answers, "scale_low", "scale_high", "desirable", *extras]
    people, present, cell = by_person(usable.assign(desirable=usable["valence"] == "positive"), numbers)
    scale = cell["scale_low"], cell["scale_high"]
    trials = BeliefTrials(cell["ebr"], cell["e1"], cell["br"], scale, cell["desirable"] > 0)
    updates = Updates.screened(trials, cell["e2"], present)
    reasons[usable.index[~updates.used[present]]] = f"{USED}, but an outlier in the paper's models"

    counts = pd.DataFrame({"trials": 1, "missing": ~answered, "no_error": no_error})
    fitted = {"outliers": present & ~updates.used, "used": updates.used, "good": updates.good, "bad": updates.bad}
    quality = (
        rows.groupby("participant")[["group"]]
        .first()
        .join(counts.groupby(main["participant"]).sum())
        .join(pd.DataFrame({name: mask.sum(axis=1) for name, mask in fitted.items()}, index=people))
        .fillna(0)
        .astype(dict.fromkeys([*counts, *fitted], int))
    )
    for name, kind in (("share_unchanged", updates.update == 0), ("share_away", updates.update < 0)):
        quality[name] = pd.Series(masked_mean(kind, present), index=people)
    each = quality.to_dict("index").items()
    quality["flags"] = ["; ".join([*_flags(row), *known_flags.get(str(name), [])]) for name, row in each]
    kept = {name: cell[name] for name in extras}
    cohort = BeliefCohort(rows=usable, people=people, quality=quality, updates=updates, extras=kept, classic=classic)
    return Screened(reasons, [cohort])


def _with_later_passes(rows: pd.DataFrame) -> pd.DataFrame:
    """The main trials, each with what later passes asked about its event."""
    rows = rows.assign(e2_rt=rows["e2_rt"].where(~rows["paused"]))
    main, key = rows[rows["session"] == "main"], ["participant", "event"]
    for session, columns in LATER_PASSES.items():
        if len(later := rows[rows["session"] == session]):
            if (doubled := later.duplicated(key)).any():
                row = later[doubled].iloc[0]
                raise UserError(
                    f"{row['file']}, row {row['row']}: the {session} pass has this event twice. Remove one."
                )
            main = main.drop(columns=columns).join(later.set_index(key)[columns], on=key)
    return main


def _is_classic(main: pd.DataFrame) -> bool:
    """Whether eBR is absent, or a copy of E1, for everyone."""
    asked = main[main["e1"].notna()]
    has_ebr = asked["ebr"].notna().groupby(asked["participant"]).any()
    if has_ebr.any() and not has_ebr.all():
        raise UserError(
            f"{has_ebr.idxmin()} has no eBR, but {has_ebr.idxmax()} has. The two protocols cannot be pooled: fit "
            "them apart."
        )
    # Someone who confirms the starting number on every trial has E1 = eBR too, but did answer about eBR.
    copied = (asked["ebr"] == asked["e1"])[asked["ebr"].notna()].all() and asked["sitting"].isna().all()
    return bool(copied or not has_ebr.any())


def _flags(person: Mapping[Any, Any]) -> list[str]:
    if not person["used"]:
        return ["no usable trial, so not fitted"]
    found = {
        f"only {person['good']} good and {person['bad']} bad trials": min(person["good"], person["bad"])
        < FEWEST_OF_EACH,
        f"no update in {person['share_unchanged']:.0%} of trials": person["share_unchanged"] > MOST_UNCHANGED,
        f"updated away from the base rate in {person['share_away']:.0%} of trials": person["share_away"] > MOST_AWAY,
    }
    return [flag for flag, holds in found.items() if holds]
