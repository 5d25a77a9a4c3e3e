"""The first stage of a contrast: from a row for each person and occasion to a table of people.

An occasion is a visit and a condition. The estimates come with `participant`, `visit`, `condition`, `group` and any
covariates. One factor may be compared `between` people, and one `within` them; either can be "".
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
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
        """The sorted levels of the between-person factor. Empty if there is none, or if it is numeric."""
        return sorted(set(self.people[self.between])) if has_levels(self.people, self.between) else []

    def of_people(self, kept: Array) -> Self:
        """This table with only the people whom the mask marks."""
        if kept.all():
            return self
        partners = None if self.partners is None else self.partners[kept]
        return replace(self, people=self.people[kept], values=self.values[kept], partners=partners)

    def for_comparing(self, between_levels: Sequence[str], within_levels: Sequence[Level]) -> Self:
        """This table with only these within-person levels, in this order, and the people who have them all.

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
    rows = estimates
    if covariates and not changes_within_people(rows, between):
        rows = _as_at_first_visit(rows, covariates)
    needed = [*columns, *covariates, *filter(None, [between])]
    rows = _where(rows, ~np.any([pd.isna(rows[name].to_numpy()) for name in needed], axis=0))
    if has_levels(rows, between):
        rows = _where(rows, rows[between].to_numpy() != "")
        rows = _where(rows, _in_testable_level(rows, between))
    return rows


def on_common_ground(rows: pd.DataFrame, between: str, within: str) -> tuple[pd.DataFrame, tuple[str, ...]]:
    """The rows on which levels can be compared, and the names of the visits or conditions that must be left out.

    Where a level has too few people on some occasion, a difference between occasions would be mixed with that between
    levels. So either the occasion goes or the level does, whichever keeps more rows. If neither leaves enough to answer
    the question, all stay.
    """
    if not has_levels(rows, between) or rows["participant"].is_unique or changes_within_people(rows, between):
        return rows, ()
    for factor in [within] if within else [name for name in OCCASION if name != between]:
        enough = rows.groupby([between, factor])["participant"].nunique().unstack(fill_value=0) >= FEWEST
        shared = enough.all(axis=0)
        complete = enough.all(axis=1)
        if shared.all():
            continue
        at_shared = rows[factor].isin(enough.columns[shared]) & (shared.sum() >= (2 if within else 1))
        of_complete = rows[between].isin(enough.index[complete]) & (complete.sum() >= 2)
        if of_complete.sum() > at_shared.sum():
            return rows[of_complete], ()
        if at_shared.any():
            return rows, tuple(level_name(factor, level) for level in enough.columns[~shared])
    return rows, ()


def without_occasions(rows: pd.DataFrame, names: Sequence[str], question: Question) -> tuple[pd.DataFrame, Question]:
    """Drop these visits or conditions. If the first visit goes, the question no longer adjusts for baseline."""
    if not names:
        return rows, question
    if level_name("visit", rows["visit"].min()) in names:
        question = replace(question, adjust=tuple(name for name in question.adjust if name != BASELINE))
    visits = rows["visit"].map(partial(level_name, "visit"))
    return rows[~visits.isin(names) & ~rows["condition"].isin(names)], question


def level_name(factor: str, level: Level) -> str:
    """A visit or a condition as the reports name it."""
    return f"visit {level}" if factor == "visit" else str(level)


def _where(rows: pd.DataFrame, kept: Array) -> pd.DataFrame:
    """Select rows, with no copy if all are kept. They usually are, and copying would take much of `power`'s time."""
    return rows if kept.all() else rows[kept]


def table_of_people(rows: pd.DataFrame, columns: Sequence[str], between: str, within: str) -> PeopleTable:
    """Turn usable rows into one for each person. Occasions that the contrast does not compare are averaged."""
    unit = rows["participant"]
    if changes_within_people(rows, between):
        unit = unit + " " + rows["visit"].astype(str)  # a score for each visit needs a row for each visit
    person, _ = pd.factorize(unit, sort=True)
    place, levels = pd.factorize(rows[within] if within else np.zeros(len(rows), int), sort=True)
    cell = person * len(levels) + place
    shape = (person.max() + 1, len(levels))
    varying = [name for name in OCCASION if len(set(rows[name].tolist())) > 1]

    values = np.column_stack([rows[name].to_numpy(float) for name in columns])
    if not within or _repeats(rows["participant"], place):  # else it is a crossover, or one factor alone
        values = _without_effects_of(values, rows, [name for name in varying if name not in (within, between)])

    partners = None
    if within and "condition" in varying and not _repeats(person, place) and not _repeats(person, rows["visit"]):
        other = rows["visit" if within == "condition" else "condition"].astype(str)
        partners = other.set_axis(cell).reindex(range(shape[0] * shape[1])).to_numpy().reshape(shape)
    return PeopleTable(
        between=between,
        within=within,
        people=rows.iloc[np.unique(person, return_index=True)[1]],
        levels=list(levels),
        values=_means(values, cell, shape[0] * shape[1]).reshape(*shape, len(columns)),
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
    """Give covariates their first visit's values: adjusting for later ones could remove a treatment's effect."""
    first = rows.sort_values("visit").drop_duplicates("participant").set_index("participant")
    return rows.assign(**{name: rows["participant"].map(first[name]) for name in covariates})


def _in_testable_level(rows: pd.DataFrame, factor: str) -> Array:
    """Mark the rows of levels with enough people, so that a tiny level does not stop the test of two or more others."""
    levels = rows[factor].tolist()
    sizes = Counter(level for level, _ in set(zip(levels, rows["participant"].tolist(), strict=True)))
    enough = {level for level, size in sizes.items() if size >= FEWEST}
    return np.array([level in enough or len(enough) < 2 for level in levels], bool)


def _repeats(people: Array | pd.Series, levels: Array | pd.Series) -> bool:
    """Whether anyone has a level twice."""
    return len(set(zip(people.tolist(), levels.tolist(), strict=True))) < len(people)


def _without_effects_of(values: Array, rows: pd.DataFrame, averaged: list[str]) -> Array:
    """Subtract these factors' main effects, so that a missing occasion does not bias a person's average."""
    for factor in averaged:
        level, levels = pd.factorize(rows[factor])
        means = _means(values, level, len(levels))
        values = values - (means - means.mean(axis=0))[level]
    return values


def _means(values: Array, cell: Array, cells: int) -> Array:
    """The mean of the rows in each cell, and NaN for one that has none."""
    counts = np.bincount(cell, minlength=cells)
    sums = np.column_stack([np.bincount(cell, column, cells) for column in values.T])
    return sums / np.where(counts, counts, np.nan)[:, None]
