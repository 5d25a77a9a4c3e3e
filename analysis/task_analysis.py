"""What a task brings to a fit: its results for a cohort, and what its templates and figures show of them."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from ..stimuli.basics import Array
from ..stimuli.study import Study
from .cautions import Caution
from .model import Model, Parameter
from .plan import AnalysisPlan
from .store.records import RunRecord
from .task import Cohort, OwnCohort

if TYPE_CHECKING:
    from .inference.claims import Measure
    from .rendering.plots import Drawn

Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class PaperComparison:
    """The paper's estimate beside ours."""

    paper: Measure
    ours: Measure


class CohortResult(ABC):
    """One cohort's fits. Every cached property is worked out when it is made, so that a page only reads."""

    def __post_init__(self) -> None:
        for name in dir(type(self)):
            if isinstance(getattr(type(self), name), cached_property):
                getattr(self, name)

    @property
    @abstractmethod
    def cohort(self) -> Cohort: ...

    @cached_property
    @abstractmethod
    def measures(self) -> list[Measure]:
        """Every outcome that can be put to a contrast. The one that leads comes first."""

    @cached_property
    @abstractmethod
    def cautions(self) -> list[Caution]:
        """The cautions that bear on the leading outcome."""

    @property
    @abstractmethod
    def behaviour(self) -> pd.DataFrame:
        """The data of the manuscript's figure: `participant`, `x`, `observed`, and perhaps the `model`'s prediction."""

    @cached_property
    def with_mood(self) -> list[Measure]:
        """The outcomes that a change in mood is correlated with."""
        return self.measures

    @cached_property
    def paper_comparison(self) -> PaperComparison | None:
        """The paper's estimate beside ours, or None if they are the same estimate."""
        return None

    @property
    @abstractmethod
    def models(self) -> Mapping[str, Model]:
        """The models that were fitted to each person, as adapted to this design."""

    @property
    @abstractmethod
    def further_models(self) -> Mapping[str, Model]:
        """The fitted models beyond the usual ones, such as the user's own."""

    @cached_property
    @abstractmethod
    def tables(self) -> Tables:
        """The result's tables, by the last part of their files' names."""


OwnResult = TypeVar("OwnResult", bound=CohortResult)


@dataclass(frozen=True)
class PersonFit(Generic[OwnResult]):
    """One person's place in a cohort's result."""

    result: OwnResult
    index: int

    @property
    def name(self) -> str:
        return self.result.cohort.people[self.index]

    @property
    def counts(self) -> dict[str, Any]:
        return self.result.cohort.counts[self.name]


@dataclass(frozen=True)
class TaskMethods(ABC, Generic[OwnResult]):
    """The facts that a task's methods.txt words. Each task adds its own."""

    results: Sequence[OwnResult]
    studies: Sequence[Study]  # the settings of each run; none if they are not known
    runs: Sequence[RunRecord]
    of_one_person: bool = False  # so nothing is said of the others in the results

    def designs_of(self, task: str) -> list[Any]:
        """The distinct designs of this task among the runs."""
        designs = []
        for study in self.studies:
            if study.design(task) not in designs:
                designs.append(study.design(task))
        return designs

    def changed_settings(self, task: str, from_the_paper: bool) -> list[tuple[str, object, object]]:
        """Each changed setting's name, value and default: those whose default is the paper's, or else the rest."""
        different = {study.model_dump_json(): study for study in self.studies}.values()
        changed = [(name, *pair) for study in different for name, pair in study.changed_settings(task).items()]
        return [one for one in dict.fromkeys(changed) if self.is_the_papers(one[0]) == from_the_paper]

    @abstractmethod
    def is_the_papers(self, setting: str) -> bool:
        """Whether the default of this setting is the value in the study that the task follows."""

    @property
    def models(self) -> list[Model]:
        """The usual models, as they were fitted."""
        fitted = {name: model for result in self.results for name, model in result.models.items()}
        return [model for name, model in fitted.items() if name not in self.results[0].further_models]

    @property
    def parameters(self) -> list[Parameter]:
        """The distinct parameters of the usual models."""
        return list({one.name: one for model in self.models for one in model.parameters}.values())


class TaskAnalysis(ABC, Generic[OwnCohort, OwnResult]):
    """A task's fits, and what its templates and figures show of them."""

    person_type: type[PersonFit[OwnResult]]  # what its templates show of one person in one session
    methods_type: type[TaskMethods[OwnResult]]

    def primary_session(self, plan: AnalysisPlan) -> str:
        """The session whose cohorts give the primary outcome."""
        return ""

    @abstractmethod
    def fit(self, cohort: OwnCohort, plan: AnalysisPlan) -> OwnResult:
        """Every model's fit to one cohort."""

    @abstractmethod
    def measure(self, cohort: OwnCohort, plan: AnalysisPlan) -> Measure:
        """The leading outcome alone, without the other models' fits."""

    def measures_in(self, cohort: OwnCohort, plan: AnalysisPlan, samples: Sequence[Array]) -> list[Measure]:
        """The leading outcome in each sample of the cohort's people, for `power`, which fits many studies as one.

        A sample has the number of each person's study, or -1 for someone who is not in it. That matters only in a task
        where one person's estimate depends on the others'.
        """
        return [self.measure(cohort, plan)] * len(samples)

    @abstractmethod
    def figures(self, result: OwnResult, leads: bool) -> Drawn:
        """Each figure in the task's cohort.html. `leads` says that the cohort gives the primary outcome."""

    @abstractmethod
    def person_figure(self, sessions: Sequence[PersonFit[OwnResult]]) -> str:
        """The SVG of one person's fit at one visit."""

    @abstractmethod
    def onsets(self, trials: pd.DataFrame, study: Study) -> pd.DataFrame:
        """The BIDS events of one visit: a row for each onset, with `ONSET_PLACE` and the regressors of names.txt."""


ONSET_PLACE = ["participant", "session", "scan", "sitting", "trial"]


def answer_onsets(trials: pd.DataFrame, name: str) -> dict[str, Any]:
    """The columns of a BIDS event for this answer, which lasts until it is confirmed."""
    return {
        "onset": trials[f"{name}_onset"],
        "duration": trials[f"{name}_rt"],
        "trial_type": name,
        "value": trials[name],
    }
