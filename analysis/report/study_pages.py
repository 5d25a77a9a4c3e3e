"""The study's report, and Methods and Results for a paper. Neither depends on the other."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from ...stimuli.study import MOST_GROUPS, Materials, Study
from ..inference.paper_tests import group_names
from ..loading.tasks import TASKS
from ..rendering.templates import render
from ..study.result import StudyResult, TaskResult
from .conduct import Conduct
from .figures import StudyFigures
from .names import person_page
from .runs import Mishaps, origins, software


@dataclass(frozen=True)
class TaskPart:
    """What both pages show of one task, beyond its result's own fields."""

    study: StudyResult
    result: TaskResult
    settings: Sequence[Study]  # of each run; none if they are not known
    materials: Sequence[Materials]  # what was shown, or is to be
    stand_ins: Sequence[str] = ()  # in a rehearsal: the columns that a model read, and that had to be made up

    @property
    def name(self) -> str:
        return self.result.task.name

    @property
    def methods(self) -> object:
        """The facts for the task's methods.txt."""
        runs = self.study.dataset.runs_of(self.name)
        return self.result.task.analysis().methods_type(self.result.primary_cohorts, self.settings, runs)

    @property
    def _account(self) -> pd.DataFrame:
        account = self.study.tables["account"]
        return account[account["task"] == self.name]

    @property
    def trials_used(self) -> int:
        return sum(len(result.cohort.rows) for result in self.result.cohorts)

    @property
    def further_rows_used(self) -> int:
        """The number of rows that hold later answers to the trials that were used."""
        return int(self._account["rows"][self._account["used"]].sum()) - self.trials_used

    @property
    def people_used(self) -> int:
        """The number of people with a fit in any session."""
        return len({name for result in self.result.cohorts for name in result.cohort.people})

    @property
    def rows_left_out(self) -> dict[str, int]:
        """The number of rows left out for each reason, the commonest first."""
        counts = self._account[~self._account["used"]].groupby("reason")["rows"].sum()
        counts = counts[counts > 0].sort_values(ascending=False, kind="stable")
        return {str(reason): count for reason, count in counts.items()}

    @property
    def occasions(self) -> list[list[int]]:
        """For each visit and condition, the places of its cohorts among them all, the earliest session first."""
        cohorts = [result.cohort for result in self.result.cohorts]
        occasions: dict[tuple[int, str], list[int]] = {}
        for place in sorted(range(len(cohorts)), key=lambda place: cohorts[place].session):
            occasions.setdefault((cohorts[place].visit, cohorts[place].condition), []).append(place)
        return [occasions[occasion] for occasion in sorted(occasions)]

    @property
    def groups(self) -> list[str]:
        groups = pd.concat(result.cohort.quality["group"] for result in self.result.primary_cohorts)
        return group_names(groups.to_numpy())


def report(result: StudyResult, figures: StudyFigures) -> str:
    """report.html: the findings, then people and data quality, then the folded detail."""
    return render(
        "report/report.html",
        **_shared(result, figures),
        mishaps=Mishaps(result.dataset.runs),
        most_groups=MOST_GROUPS,
        pages={name: person_page(name) for name in result.people},
    )


def blind_report(result: StudyResult) -> str:
    """report.html of a blind study."""
    dataset = result.dataset
    return render(
        "report/blind.html",
        result=result,
        origins=origins(dataset),
        mishaps=Mishaps(dataset.runs),
        timings={TASKS[name]: TASKS[name].timing(trials) for name, trials in dataset.trials.items()},
        pages={name: person_page(name) for name in result.people},
    )


def manuscript(result: StudyResult, figures: StudyFigures) -> str:
    """manuscript.html, which counts people where the report names them."""
    dataset = result.dataset
    return render(
        "report/manuscript.html",
        **_shared(result, figures),
        conduct=Conduct(result),
        software={name: software(dataset.runs, name) for name in ("valencelab", "psychopy")},
    )


def _shared(result: StudyResult, figures: StudyFigures) -> dict[str, object]:
    return {
        "result": result,
        "parts": [_part(result, task) for task in result.tasks],
        "figures": figures,
        "origins": origins(result.dataset),
    }


def _part(result: StudyResult, task: TaskResult) -> TaskPart:
    runs = result.dataset.runs_of(task.task.name)
    settings = [run.settings for run in runs]
    if not runs and result.dataset.trials[task.task.name]["simulated"].all():
        settings = result.dataset.studies  # a rehearsal; of real people without records, the settings are not known
    return TaskPart(result, task, settings, [run.materials for run in runs])
