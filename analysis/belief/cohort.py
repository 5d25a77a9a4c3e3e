"""One visit's belief trials, ready to fit: the paper's exclusions of trials, and flags on people."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..arrays import Cohort, by_person, masked_mean
from ..inference import variational
from .models import BeliefModel, BeliefTrials

OUTLIER_SD, MOST_UNCHANGED, MOST_AWAY, FEWEST_OF_EACH = 4, 0.8, 0.15, 10


@dataclass(frozen=True)
class Updates:
    """People x trials. `used` marks the trials that count."""

    trials: BeliefTrials
    e2: Array
    used: Array

    @classmethod
    def screened(cls, trials: BeliefTrials, e2: Array, answered: Array) -> "Updates":
        """Without the trials where EE = 0, and then without updates over 4 SD from the person's mean."""
        used, update = answered & (trials.error > 0), trials.update(e2)
        deviation = update - masked_mean(update, used)[:, None]
        variance = (np.where(used, deviation, 0) ** 2).sum(axis=1) / np.maximum(used.sum(axis=1) - 1, 1)
        return cls(trials, e2, used & ~(deviation**2 > OUTLIER_SD**2 * variance[:, None] + 1e-9))

    @property
    def update(self) -> Array:
        return self.trials.update(self.e2)

    @property
    def good(self) -> Array:
        return self.used & (self.trials.valence > 0)

    @property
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

    def fit(self, model: BeliefModel) -> variational.Posterior:
        mean, sd = np.reshape(list(model.priors.values()), (-1, 2)).astype(float).T
        return variational.fit(lambda values: model.predict(self.trials, values), self.update, self.used, mean, sd)

    def valence_weights(self, covariates: Sequence[Array]) -> Array:
        """Weights on the updates that give good minus bad news in each person's regression; NaN if it has no answer."""
        design = np.stack([np.ones_like(self.e2), *covariates], axis=2) * self.used[..., None]
        good = self.good.astype(float)[..., None]
        unexplained = (good - design @ (np.linalg.pinv(design, rcond=1e-10) @ good))[..., 0]
        size = (unexplained**2).sum(axis=1, keepdims=True)
        possible = (size > 1e-6) & (self.used.sum(axis=1, keepdims=True) > len(covariates) + 2)
        return unexplained / np.where(possible, size, np.nan)


@dataclass(frozen=True)
class BeliefCohort(Cohort):
    updates: Updates
    e2_rt: Array


def gather(rows: pd.DataFrame, known_flags: Mapping[str, list[str]]) -> BeliefCohort | None:
    """`rows` are one visit's checked trials. There is no cohort if not one of them can be fitted."""
    answers = ["ebr", "e1", "br", "e2"]
    main = rows[rows["session"] == "main"]
    answered = main[answers].notna().all(axis=1)
    usable = main[answered & (main["ebr"] != main["br"])]
    if usable.empty:
        return None
    usable = usable.assign(e2_rt=usable["e2_rt"].where(~usable["paused"]))
    people, present, columns = by_person(usable, [*answers, "e2_rt"])
    own = main[["ebr", "e1", "e2"]]
    scale = (0, 100) if ((own < 1) | (own > 99)).any(axis=None) else (1, 99)
    updates = Updates.screened(
        BeliefTrials(columns["ebr"], columns["e1"], columns["br"], scale), columns["e2"], present
    )

    counts = pd.DataFrame({"trials": 1, "missing": ~answered, "no_error": answered & (main["ebr"] == main["br"])})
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
    quality["flags"] = ["; ".join([*_flags(row), *known_flags.get(str(name), [])]) for name, row in quality.iterrows()]
    return BeliefCohort(updates, columns["e2_rt"], people=people, quality=quality)


def _flags(person: pd.Series) -> list[str]:
    if not person["used"]:
        return ["no usable trial, so not fitted"]
    found = {
        f"only {person['good']} good and {person['bad']} bad trials": min(person["good"], person["bad"])
        < FEWEST_OF_EACH,
        f"no update in {person['share_unchanged']:.0%} of trials": person["share_unchanged"] > MOST_UNCHANGED,
        f"updated away from the base rate in {person['share_away']:.0%} of trials": person["share_away"] > MOST_AWAY,
    }
    return [flag for flag, holds in found.items() if holds]
