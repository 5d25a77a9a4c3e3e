"""What a task brings to the analysis. Shared code works through these records, and never asks which task it has."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
import pandas as pd

from ..stimuli.basics import Array, generator
from ..stimuli.study import Materials, Primary, Study
from ..stimuli.tasks import Task
from .formats.columns import Columns
from .formats.options import Options
from .formats.records import RunRecord
from .formats.tables import Table

if TYPE_CHECKING:
    from .inference.claims import Measure
    from .rendering.document import Methods, Part, Section

Flags = Mapping[str, list[str]]
Tables = dict[str, pd.DataFrame]
USED = "used"
RETEST = 0.7  # the share of a simulated person's trait that is the same on every occasion


@dataclass(frozen=True, kw_only=True)
class Cohort:
    """People who are fitted side by side: one visit, condition and session."""

    rows: pd.DataFrame  # the trials that count, by person
    people: list[str]  # those who have one, in the order of every array
    quality: pd.DataFrame  # everyone, by ID, with `group` and `flags`
    session: str = ""  # empty in a task that fits only one

    @property
    def visit(self) -> int:
        return int(self.rows["visit"].iloc[0])

    @property
    def condition(self) -> str:
        return str(self.rows["condition"].iloc[0])

    @cached_property
    def ids(self) -> Array:
        return np.array(self.people)

    @cached_property
    def counts(self) -> dict[Any, dict[Any, Any]]:
        """Each person's row of `quality`."""
        return self.quality.to_dict("index")

    def labels(self, column: str) -> Array:
        return self.quality[column][self.people].to_numpy()

    @property
    def groups(self) -> Array:
        return self.labels("group")

    @property
    def flagged(self) -> Array:
        return self.labels("flags") != ""


@dataclass(frozen=True)
class Screened:
    reasons: pd.Series  # for each row: one that begins with USED, or why it is left out
    cohorts: list[Any]


@dataclass(frozen=True, kw_only=True)
class TaskRecord:
    """All of this loads quickly. What needs scipy or matplotlib is behind `modelling`."""

    name: Task
    title: str
    source: str
    columns: Columns
    vital: tuple[str, ...] = ()  # columns that may be absent, but whose absence changes the analysis
    # Refuses what the columns' types do not, and fills in what follows from the rest.
    check: Callable[[Table, pd.DataFrame, Options], None]
    # This task's part of a run's materials, given the study's earlier runs of it.
    materials: Callable[[Path, Study, int, Sequence[RunRecord]], dict[str, Any]]
    schedule: Callable[[RunRecord], list[Any]]
    optional_columns: Callable[[Study], list[str]]
    # Which cells of a run's trials contradict its record, for a run that has no checksums.
    contradictions: Callable[[RunRecord, pd.DataFrame], dict[str, Any]]
    # What the records of a person's runs hold against one of them.
    flags: Callable[[RunRecord, Sequence[RunRecord]], list[str]]
    exclude_trials: Callable[[pd.DataFrame, Flags], Screened]
    modelling: Callable[[], Modelling]


@dataclass(frozen=True)
class PaperComparison:
    """The paper's estimate beside ours, and for each thing that can part them, by how much it does."""

    paper: Measure
    ours: Measure
    causes: dict[str, Array]


class Results(Protocol):
    """One cohort's fits."""

    @property
    def cohort(self) -> Cohort: ...

    @property
    def measures(self) -> list[Measure]:
        """The one that leads comes first."""
        ...

    @property
    def paper_comparison(self) -> PaperComparison | None: ...

    def tables(self) -> Tables: ...


@dataclass(frozen=True)
class Described:
    """What a study's report says about one cohort."""

    cautions: list[str]  # those that bear on the leading measure
    timing: list[str]  # as it was measured
    sections: list[Section]


@dataclass(frozen=True)
class SimulationSetup:
    study: Study
    materials: Sequence[Materials]  # for each visit
    added: Sequence[Any] = ()


@dataclass(frozen=True)
class SimulatedPeople:
    """Simulated people at one visit. `shifts` moves their `parameter`, by the condition of the trial."""

    ids: Sequence[str]
    seeds: Sequence[int]
    first_seeds: Sequence[int]  # of their first visit
    win_sides: Sequence[str]
    visit: int = 1
    parameter: str = ""
    shifts: Mapping[str, Array] = field(default_factory=dict)

    def traits(self, count: int, condition: str = "") -> Array:
        """People x count, standard normal, and much the same on each occasion."""
        lasting = [generator(seed, "traits").standard_normal(count) for seed in self.first_seeds]
        passing = [generator(seed, "traits", condition).standard_normal(count) for seed in self.seeds]
        return np.sqrt(RETEST) * np.array(lasting) + np.sqrt(1 - RETEST) * np.array(passing)


@dataclass(frozen=True)
class Recovered:
    estimates: list[pd.DataFrame]  # with parameter, scale, true, estimate, lower and upper
    winners: list[str]  # one for each person, or one for the study


@dataclass(frozen=True)
class DesignLimits:
    """What a design can and cannot tell apart, however many people do it."""

    tied: Sequence[tuple[str, str, str]] = ()  # a model, and two of its parameters
    findings: Sequence[str] = ()
    cautions: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Modelling:
    model_type: type
    built_in: Sequence[str]
    outcomes_of: Callable[[Any], list[str]]
    analyse: Callable[[Any, Primary, Sequence[Any]], Results]
    session: Callable[[Primary], str]  # whose cohorts give the primary outcome
    # The leading measure alone, without the other models' fits.
    measure: Callable[[Any, Primary, Sequence[Any]], Measure]
    describe: Callable[[Any, str], Described]
    # One person's part of a report, from their place in each of a visit's results.
    person_part: Callable[[str, Sequence[tuple[Any, int]], Sequence[RunRecord]], Part]
    methods: Callable[[Sequence[Any], Sequence[Study], Sequence[RunRecord]], Methods]
    # A row for each onset of one run, with the models' regressors.
    events: Callable[[pd.DataFrame], pd.DataFrame]
    regressors: Mapping[str, str]  # with their meanings

    population_type: Any
    usual_people: Sequence[int]  # sample sizes to plan with; the paper's is in the middle
    usual_difference: float
    # The setting that holds the number of trials behind the primary outcome, its session, its step and its limit.
    length: Callable[[SimulationSetup], tuple[str, str, int, int]]
    simulate: Callable[[SimulationSetup, Any, SimulatedPeople, str], pd.DataFrame]
    recoverable: Callable[[SimulationSetup], list[Any]]
    recover: Callable[[SimulationSetup, Any, SimulatedPeople, Any], Recovered]
    winner_of: str  # "person" or "study"
    limits: Callable[[SimulationSetup, Any], DesignLimits]
    pilot: Callable[[Path, Study], dict[str, float]]
