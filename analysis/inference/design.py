"""The second stage of a contrast: from a table of people to a design matrix whose columns have names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from .people import PeopleTable, covariates_of
from .questions import BASELINE, ORDER, Question


@dataclass(frozen=True)
class DesignMatrix:
    """A regression's columns, with a row for each person, and the hypothesis about the first of them."""

    tested: Array  # a column for each level; or an intercept and a score; or an intercept alone
    weights: Array  # on those columns' coefficients: a row for each difference, slope or mean that is tested
    allowed_for: dict[str, Array]  # further columns, by the name of what they stand for

    @property
    def matrix(self) -> Array:
        return np.hstack([self.tested, *self.allowed_for.values()])

    @property
    def hypothesis(self) -> Array:
        """The weights on all the coefficients."""
        further = sum(columns.shape[1] for columns in self.allowed_for.values())
        return np.pad(self.weights, ((0, 0), (0, further)))

    @property
    def smallest_level(self) -> int:
        """How many people the smallest of the compared levels has."""
        return int(self.tested[:, self.weights.any(axis=0)].sum(axis=0).min())

    def allowing_for(self, name: str, columns: Array) -> Self:
        """This design with these columns added as covariates."""
        return replace(self, allowed_for=self.allowed_for | {name: columns})

    def given_baseline(self, first_visit: Array) -> Self:
        """This design with each person's value at the first visit added as a covariate."""
        return self.allowing_for(BASELINE, _centred(first_visit[:, None]))


def design_matrix(table: PeopleTable, question: Question, levels: Sequence[str]) -> DesignMatrix:
    """The regression that compares these between-person `levels`, or without any tests a slope or a mean."""
    design = _what_is_tested(table, levels)
    for name in covariates_of(question, table.between):
        design = design.allowing_for(name, _covariate(table.people, name))
    for name, columns in _factors_of_the_design(table, question).items():
        if _leaves_a_test(design.matrix, columns):
            design = design.allowing_for(name, columns)
    return design


def _what_is_tested(table: PeopleTable, levels: Sequence[str]) -> DesignMatrix:
    if levels:
        labels = table.people[table.between].to_numpy()
        present = [level for level in levels if level in labels]
        compared = present if len(present) > 1 else list(levels)
        every_level = np.array([*compared, *sorted(set(labels) - set(compared))], object)
        each = np.eye(len(compared), len(every_level))
        # A pair is the first minus the second, and more levels are each compared with the first.
        return DesignMatrix((labels[:, None] == every_level).astype(float), each[:1] - each[1:], {})
    intercept = np.ones((len(table.people), 1))
    if table.between:
        score = _covariate(table.people, table.between)
        return DesignMatrix(np.hstack([intercept, score]), np.array([[0.0, 1.0]]), {})
    return DesignMatrix(intercept, np.ones((1, 1)), {})


def _factors_of_the_design(table: PeopleTable, question: Question) -> dict[str, Array]:
    """The columns for group, counterbalancing and order. Counterbalanced levels get equal weight at any size."""
    columns = {}
    if question.of_a_covariate:  # or else any score on which the groups differ would seem to go with the outcome
        columns["group"] = _covariate(table.people, "group")
    for name in question.balance:
        levels = _one_hot(table.people[name])
        if name != table.between and levels.size and levels.sum(axis=0).min() >= 2:
            columns[name] = levels[:, 1:] - levels[:, :1]
    if table.partners is not None and len(table.partners):
        marks = (table.partners[..., None] == np.unique(table.partners)).astype(float)
        columns[ORDER] = (marks[:, :1] - marks[:, 1:]).reshape(len(marks), -1)
    return columns


def _covariate(people: pd.DataFrame, name: str) -> Array:
    """A covariate's columns, dummy-coded if need be, and centred so that the intercept is an average person's."""
    return _centred(pd.get_dummies(people[[name]], drop_first=True).to_numpy(float))


def _one_hot(labels: pd.Series) -> Array:
    """One-hot code the labels as people x levels, with the levels sorted."""
    codes, levels = pd.factorize(labels, sort=True)
    return (codes[:, None] == np.arange(len(levels))).astype(float)


def _centred(columns: Array) -> Array:
    return columns - columns.sum(axis=0) / max(len(columns), 1)


def _leaves_a_test(matrix: Array, added: Array) -> bool:
    """Whether these columns say something new, are not confounded with the others, and leave degrees of freedom."""
    if not added.any():
        return False
    rank = np.linalg.matrix_rank(np.hstack([matrix, added]))
    independent = rank == np.linalg.matrix_rank(matrix) + np.linalg.matrix_rank(added)
    return bool(independent and rank < len(matrix) - 1)
