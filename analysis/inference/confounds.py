"""Whether a comparison runs alongside something else, so that the study cannot say which of the two made it."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from ...stimuli.basics import Array
from .contrasts import Comparison
from .people import OCCASION, factors, level_name
from .questions import ORDER, Question

_COINCIDING = 0.8  # the share of guessing errors that a factor must remove to count as a confound
_OF_THE_DESIGN = {"visit": "study.other_visits", "condition": "study.other_conditions", "group": "study.other_groups"}


@dataclass(frozen=True)
class Nuisance:
    """Something that can move a task's outcome and is never the question, such as the display."""

    name: str  # as a test would list it, if it allowed for it
    labels: Array  # for each person, one label or a tuple of them; "" where it is not known
    doubt: str  # the code of the caution, for when a comparison runs alongside it
    only_in: str = ""  # the one contrast that it can confound, if it cancels in the others

    @property
    def column(self) -> str:
        """The name of its column in a table of estimates."""
        return f" nuisance {self.name}"


def confound(estimates: pd.DataFrame, comparison: Comparison, question: Question, nuisances: Sequence[Nuisance]) -> str:
    """The caution code of the first factor that is confounded with the comparison and not allowed for, or ""."""
    if question.contrast == "mean":
        return ""
    between, within = factors(estimates, question)
    harmless = {between, within, *comparison.allowed_for, *(OCCASION if ORDER in comparison.allowed_for else ())}
    doubts = {name: doubt for name, doubt in _OF_THE_DESIGN.items() if name not in harmless}
    for nuisance in nuisances:
        if nuisance.name not in harmless and nuisance.only_in in ("", question.contrast):
            doubts[nuisance.column] = nuisance.doubt
    varying = [column for column in doubts if len(set(estimates[column].tolist())) > 1]
    if not varying:
        return ""

    rows = estimates[estimates["participant"].isin(comparison.people)]
    if comparison.within:
        rows = rows[rows[within].map(partial(level_name, within)).isin(comparison.within)]
    for column in varying:
        known = rows[rows[column] != ""]
        if between and _coincide(known, between, [column]):
            return doubts[column]
        # Two groups' changes are compared, so each group's own order counts.
        if within and _coincide(known, within, [column, *([between] if between else [])]):
            return doubts[column]
    return ""


def _coincide(rows: pd.DataFrame, compared: str, clues: list[str]) -> bool:
    """Whether knowing the clues removes four in five of the errors in guessing the compared level."""
    cases = set(zip(*(rows[name].tolist() for name in ("participant", compared, *clues)), strict=True))
    by_level: dict[tuple, Counter] = defaultdict(Counter)
    for _, level, labels, *further in cases:
        by_level[level, *further].update(labels if isinstance(labels, tuple) else [labels])
    by_clue: dict[tuple, Counter] = defaultdict(Counter)
    for (level, *further), counts in by_level.items():
        for label, count in counts.items():
            by_clue[label, *further][level] = count
    # A clue that one person alone has, such as their own computer, tells nothing about anyone else.
    shared = [levels for levels in by_clue.values() if levels.total() > 1]
    errors_with = sum(_errors(levels) for levels in shared)
    errors_without = _errors(sum(shared, Counter()))
    return errors_without > 0 and errors_without - errors_with >= _COINCIDING * errors_without


def _errors(levels: Counter) -> int:
    """The number of errors made by always guessing the commonest level."""
    return levels.total() - max(levels.values(), default=0)
