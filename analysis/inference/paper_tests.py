"""The papers' own tests, gathered into one tidy table. None of them decides a claim."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, fields
from itertools import combinations

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.study import MOST_GROUPS
from .classical import Result, holm, welch_test

COLUMNS = ["section", "measure", "comparison", "sample", *(field.name for field in fields(Result)), "p_corrected"]


def group_names(groups: Array) -> list[str]:
    """The groups that anyone has, in alphabetical order."""
    return sorted(set(groups) - {""})


def samples(flagged: Array) -> Iterator[tuple[str, Array]]:
    """Everyone, and then, if anyone is flagged, the others."""
    yield "all", np.ones(len(flagged), bool)
    if flagged.any() and not flagged.all():
        yield "unflagged", ~flagged


class PaperTests:
    """Gathers tests into a *_tests table."""

    def __init__(self) -> None:
        self._rows: list[dict[str, object]] = []

    def add(self, section: str, measure: str, comparison: str, result: Result, sample: str = "all") -> None:
        """Add one test, whose p is corrected for nothing."""
        labels = {"section": section, "measure": measure, "comparison": comparison, "sample": sample}
        self._rows.append({**labels, **asdict(result), "p_corrected": result.p})

    def between(
        self,
        section: str,
        measures: Mapping[str, Array],
        groups: Array,
        test: Callable[[Array, Array], Result] = welch_test,
    ) -> None:
        """Every pair of groups on every measure, with Holm's correction over all of this call's tests."""
        names = group_names(groups)
        if len(names) > MOST_GROUPS:
            return
        first = len(self._rows)
        for measure, values in measures.items():
            for a, b in combinations(names, 2):
                self.add(section, measure, f"{a} − {b}", test(values[groups == a], values[groups == b]))
        family = self._rows[first:]
        for row, p in zip(family, holm(np.array([row["p"] for row in family], float)), strict=True):
            row["p_corrected"] = p

    def table(self) -> pd.DataFrame:
        """A row for each test, in the order in which they were added."""
        return pd.DataFrame(self._rows, columns=COLUMNS)
