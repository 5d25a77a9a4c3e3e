"""From a row for each person and occasion to a row for each person, which is what a contrast is tested on.

An occasion is a visit and a condition. The factor whose levels are compared within people is `within`, and the one
that is compared between them is `between`. Either can be "".
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ...stimuli.basics import Array

OCCASION = ("visit", "condition")


@dataclass(frozen=True)
class Wide:
    people: pd.DataFrame  # what is known of each
    levels: list  # of the within-person factor; just one if there is none
    values: Array  # people x levels x columns, NaN where someone lacks a level
    partners: Array | None  # in a crossover, people x levels: the visit of each condition, or the reverse
    averaged: tuple[str, ...]  # the factors of an occasion that were averaged over

    def of_people(self, kept: Array) -> "Wide":
        partners = None if self.partners is None else self.partners[kept]
        return replace(self, people=self.people.loc[kept, :], values=self.values[kept], partners=partners)

    def complete_at(self, levels: tuple) -> "Wide":
        """Only these levels, in this order, and only people who have them all."""
        places = [self.levels.index(level) for level in levels or self.levels]
        partners = None if self.partners is None else self.partners[:, places]
        chosen = replace(self, levels=list(levels or self.levels), values=self.values[:, places], partners=partners)
        return chosen.of_people(np.asarray(np.isfinite(chosen.values[..., 0]).all(axis=1)))


def widen(data: pd.DataFrame, columns: list[str], between: str, within: str) -> Wide:
    """Occasions that the contrast does not compare are averaged."""
    unit = data["participant"]
    if changes_within_people(data, between):
        unit = unit + " " + data["visit"].astype(str)  # a score for each visit needs a row for each visit
    unit = unit.rename("unit").copy()
    level = data[within] if within else pd.Series(0, data.index)

    values = data[columns].astype(float)
    once_at_each_level = bool(within) and data.groupby(["participant", within]).size().max() == 1
    if not once_at_each_level:
        values = _levelled(values, data, [name for name in OCCASION if name not in (within, between)])
    table = values.groupby([unit, level]).mean().unstack()
    return Wide(
        people=data.groupby(unit).first(),
        levels=sorted(set(level)),
        values=table.to_numpy().reshape(len(table), len(columns), -1).transpose(0, 2, 1),
        partners=_partners(data, unit, within),
        averaged=tuple(name for name in OCCASION if data[name].groupby([unit, level]).nunique().max() > 1),
    )


def changes_within_people(data: pd.DataFrame, name: str) -> bool:
    return bool(name) and data.groupby("participant")[name].nunique().max() > 1


def _levelled(values: pd.DataFrame, data: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Without these factors' effects, or someone who lacks an occasion would stand out by those that they have."""
    for factor in factors:
        means = values.groupby(data[factor]).mean()
        values = values - (means - means.mean()).loc[data[factor]].to_numpy()
    return values


def _partners(data: pd.DataFrame, unit: pd.Series, within: str) -> Array | None:
    if not within or data["condition"].nunique() == 1:
        return None
    if any(data.groupby([unit, factor]).size().max() > 1 for factor in (within, "visit")):
        return None
    other = "visit" if within == "condition" else "condition"
    return data[other].astype(str).groupby([unit, data[within]]).first().unstack().to_numpy()
