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
        return replace(self, people=self.people[kept], values=self.values[kept], partners=partners)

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
    row, _ = pd.factorize(unit, sort=True)
    place, levels = pd.factorize(data[within] if within else np.zeros(len(data), int), sort=True)
    cell, shape = row * len(levels) + place, (row.max() + 1, len(levels))
    varying = [name for name in OCCASION if data[name].nunique() > 1]

    values = data[columns].astype(float)
    if not within or _repeats(data["participant"], place):  # else it is a crossover, or one factor alone
        values = _levelled(values, data, [name for name in varying if name not in (within, between)])
    means = values.groupby(cell).mean().reindex(range(shape[0] * shape[1]))

    partners = None
    if within and "condition" in varying and not _repeats(row, place) and not _repeats(row, data["visit"]):
        other = data["visit" if within == "condition" else "condition"].astype(str)
        partners = other.set_axis(cell).reindex(means.index).to_numpy().reshape(shape)
    return Wide(
        people=data.iloc[np.unique(row, return_index=True)[1]],
        levels=list(levels),
        values=means.to_numpy().reshape(*shape, len(columns)),
        partners=partners,
        averaged=tuple(name for name in varying if data[name].groupby(cell).nunique().max() > 1),
    )


def changes_within_people(data: pd.DataFrame, name: str) -> bool:
    several_rows = bool(name) and not data["participant"].is_unique
    return several_rows and data.groupby("participant")[name].nunique().max() > 1


def _repeats(people: Array | pd.Series, levels: Array | pd.Series) -> bool:
    """Whether anyone has a level twice."""
    return pd.MultiIndex.from_arrays([people, levels]).has_duplicates


def _levelled(values: pd.DataFrame, data: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Without these factors' effects, or someone who lacks an occasion would stand out by those that they have."""
    for factor in factors:
        means = values.groupby(data[factor]).mean()
        values = values - (means - means.mean()).loc[data[factor]].to_numpy()
    return values
