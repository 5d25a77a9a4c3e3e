"""Tests gathered into one tidy table: against a value, between groups and between visits."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, fields, replace
from itertools import combinations

import numpy as np
import pandas as pd

from ..stimuli.basics import Array
from .inference.classical import Result, holm, t_test, welch_test

MOST_GROUPS = 8
COLUMNS = ["section", "measure", "comparison", "sample", *(field.name for field in fields(Result)), "p_corrected"]


def group_names(groups: Array) -> list[str]:
    return sorted(set(groups) - {""})


def samples(flagged: Array) -> Iterator[tuple[str, Array]]:
    """Everyone, and then, if anyone is flagged, the others."""
    yield "all", np.ones(len(flagged), bool)
    if flagged.any() and not flagged.all():
        yield "unflagged", ~flagged


class Tests:
    def __init__(self) -> None:
        self._rows: list[dict[str, object]] = []

    def add(self, section: str, measure: str, comparison: str, result: Result, sample: str = "all") -> None:
        labels = {"section": section, "measure": measure, "comparison": comparison, "sample": sample}
        self._rows.append({**labels, **asdict(result), "p_corrected": result.p})

    def between(
        self,
        section: str,
        measures: Mapping[str, Array],
        groups: Array,
        test: Callable[[Array, Array], Result] = welch_test,
        sample: str = "all",
        sizes: Array | None = None,
    ) -> None:
        """Every pair of groups on every measure, with Holm's correction over all of this call's tests.

        Given `sizes`, the difference and the effect size come from those, and only the test from the measure.
        """
        first, names = len(self._rows), group_names(groups)
        for measure, values in measures.items():
            for a, b in combinations(names if len(names) <= MOST_GROUPS else [], 2):
                found = test(values[groups == a], values[groups == b])
                if sizes is not None:
                    found = replace(test(sizes[groups == a], sizes[groups == b]), statistic=found.statistic, p=found.p)
                self.add(section, measure, f"{a} − {b}", found, sample)
        self.correct(first)

    def correct(self, first: int) -> None:
        """Treat the tests from this position on as one family."""
        family = self._rows[first:]
        for row, p in zip(family, holm(np.array([row["p"] for row in family], float)), strict=True):
            row["p_corrected"] = p

    def changes(self, earlier: pd.DataFrame, later: pd.DataFrame, groups: pd.Series, visits: tuple[int, int]) -> None:
        """Paired tests of each measure (a column, by participant), and whether groups changed by different amounts."""
        change = (later - earlier).dropna(how="all").dropna(how="all", axis=1)
        label = f"visit {visits[1]} − visit {visits[0]}"
        for measure in change:
            self.add("visits", str(measure), label, t_test(change[measure].to_numpy()))
            self.between("visits", {f"{measure}, {label}": change[measure].to_numpy()}, groups[change.index].to_numpy())

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._rows, columns=COLUMNS)
