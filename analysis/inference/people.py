"""The first stage of a contrast: from a row for each person and occasion to a table of people.

An occasion is a visit and a condition. The estimates come with `participant`, `visit`, `condition`, `group` and any
covariates. One factor may be compared `between` people, and one `within` them; either can be "".
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from .classical import FEWEST
from .questions import BASELINE, Question

OCCASION = ("visit", "condition")
Level = str | int


@dataclass(frozen=True)
class PeopleTable:
    """A row for each person, with their values at each level of the within-person factor."""

    between: str
    within: str
    people: pd.DataFrame  # what is known of each
    levels: list[Level]  # of the within-person factor; just one if there is none
    values: Array  # people x levels x columns, NaN where someone lacks a level
    partners: Array | None  # in a crossover, people x levels: the visit of each condition, or the reverse
    averaged: tuple[str, ...]  # the factors of an occasion that were averaged over

    @property
    def between_levels(self) -> list[str]:
        """Empty if there is no such factor, or if it is a number."""
        return sorted(set(self.people[self.between])) if has_levels(self.people, self.between) else []

    def of_people(self, kept: Array) -> Self:
        """Only the people whom this mask marks."""
        partners = None if self.partners is None else self.partners[kept]
        return replace(self, people=self.people[kept], values=self.values[kept], partners=partners)

    def for_comparing(self, between_levels: Sequence[str], within_levels: Sequence[Level]) -> Self:
        """Only these within-person levels, in this order, and the people who have them all.

        People of other between-person levels stay, so that all pairs share their covariates' slopes.
        """
        levels = list(within_levels or self.levels)
        places = [self.levels.index(level) for level in levels]
        partners = None if self.partners is None else self.partners[:, places]
        table = replace(self, levels=levels, values=self.values[:, places], partners=partners)
        table = table.of_people(np.asarray(np.isfinite(table.values[..., 0]).all(axis=1)))
        if not between_levels:
            return table
        kept = _in_testable_level(table.people, self.between)
        if len(between_levels) == 2:
            kept = kept | table.people[self.between].isin(between_levels).to_numpy()
        return table.of_people(kept)


def factors(estimates: pd.DataFrame, question: Question) -> tuple[str, str]:
    """The factors that the question compares between people and within them."""
    if question.contrast == "condition" and not changes_within_people(estimates, "condition"):
        return "condition", ""
    return question.between, question.within


def covariates_of(question: Question, between: str) -> list[str]:
    """The columns that the question allows for."""
    return [name for name in question.adjust if name not in (BASELINE, between)]


def usable_rows(estimates: pd.DataFrame, columns: Sequence[str], question: Question, between: str) -> pd.DataFrame:
    """The rows that have every value that the question needs, in a level with enough people."""
    covariates = covariates_of(question, between)
    rows = estimates.assign(visit=estimates["visit"].astype(int))
    if covariates and not changes_within_people(rows, between):
        rows = _as_at_first_visit(rows, covariates)
    rows = rows.dropna(subset=[*columns, *covariates, *filter(None, [between])])
    if has_levels(rows, between):
        rows = rows[rows[between] != ""]
        rows = rows[_in_testable_level(rows, between)]
    return rows


def table_of_people(rows: pd.DataFrame, columns: Sequence[str], between: str, within: str) -> PeopleTable:
    """Turn usable rows into one for each person. Occasions that the contrast does not compare are averaged."""
    unit = rows["participant"]
    if changes_within_people(rows, between):
        unit = unit + " " + rows["visit"].astype(str)  # a score for each visit needs a row for each visit
    person, _ = pd.factorize(unit, sort=True)
    place, levels = pd.factorize(rows[within] if within else np.zeros(len(rows), int), sort=True)
    cell = person * len(levels) + place
    shape = (person.max() + 1, len(levels))
    varying = [name for name in OCCASION if rows[name].nunique() > 1]

    values = rows[list(columns)].astype(float)
    if not within or _repeats(rows["participant"], place):  # else it is a crossover, or one factor alone
        values = _without_effects_of(values, rows, [name for name in varying if name not in (within, between)])
    means = values.groupby(cell).mean().reindex(range(shape[0] * shape[1]))

    partners = None
    if within and "condition" in varying and not _repeats(person, place) and not _repeats(person, rows["visit"]):
        other = rows["visit" if within == "condition" else "condition"].astype(str)
        partners = other.set_axis(cell).reindex(means.index).to_numpy().reshape(shape)
    return PeopleTable(
        between=between,
        within=within,
        people=rows.iloc[np.unique(person, return_index=True)[1]],
        levels=list(levels),
        values=means.to_numpy().reshape(*shape, len(columns)),
        partners=partners,
        averaged=tuple(name for name in varying if rows[name].groupby(cell).nunique().max() > 1),
    )


def has_levels(rows: pd.DataFrame, name: str) -> bool:
    """Whether this names a column of labels, and not of numbers."""
    return bool(name) and not pd.api.types.is_numeric_dtype(rows[name])


def changes_within_people(rows: pd.DataFrame, name: str) -> bool:
    """Whether anyone has two values in this column."""
    if not name or rows["participant"].is_unique:
        return False
    return rows.groupby("participant")[name].nunique().max() > 1


def _as_at_first_visit(rows: pd.DataFrame, covariates: list[str]) -> pd.DataFrame:
    """A later value may be an effect of the treatment, and allowing for it would take that effect out."""
    first = rows.sort_values("visit").drop_duplicates("participant").set_index("participant")
    return rows.assign(**{name: rows["participant"].map(first[name]) for name in covariates})


def _in_testable_level(rows: pd.DataFrame, factor: str) -> Array:
    """A level with one person must not stop the test of two or more others."""
    enough = rows.groupby(factor)["participant"].transform("nunique") >= FEWEST
    if rows[factor][enough].nunique() > 1:
        return enough.to_numpy()
    return np.ones(len(rows), bool)


def _repeats(people: Array | pd.Series, levels: Array | pd.Series) -> bool:
    """Whether anyone has a level twice."""
    return pd.MultiIndex.from_arrays([people, levels]).has_duplicates


def _without_effects_of(values: pd.DataFrame, rows: pd.DataFrame, averaged: list[str]) -> pd.DataFrame:
    """Otherwise someone who lacks an occasion would stand out by those that they have."""
    for factor in averaged:
        means = values.groupby(rows[factor]).mean()
        values = values - (means - means.mean()).loc[rows[factor]].to_numpy()
    return values
