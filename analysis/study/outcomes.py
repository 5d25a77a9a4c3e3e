"""outcomes.csv: one wide table for R, JASP or a spreadsheet."""

import re
from collections.abc import Sequence

import pandas as pd

from ..inference.claims import Measure
from ..loading.covariates import KEY
from .result import TaskResult

_PLACE = [*KEY, "condition"]
_WORST_FIRST = ("unusable", "doubtful", "usable")


def outcomes(tasks: Sequence[TaskResult], covariates: pd.DataFrame) -> pd.DataFrame:
    """A row for each person, visit and condition. A session that the fit left out has its verdict, and no outcomes."""
    by_task = [_of_task(task) for task in tasks]
    table = pd.concat(by_task, axis=1).sort_index()
    grades = table[[f"{task.task.name}_verdict" for task in tasks]].to_numpy()
    table.insert(0, "verdict", [next(grade for grade in _WORST_FIRST if grade in row) for row in grades.tolist()])
    return table.reset_index().merge(covariates, how="left", on=KEY, suffixes=("", "_covariate"))


def _of_task(task: TaskResult) -> pd.DataFrame:
    """One task's columns of outcomes.csv: the verdict and, for fitted sessions, each outcome."""
    name = task.task.name
    set_aside = [result for result in task.set_aside if result.cohort.session == task.session]
    frames = []
    for results, counted in ((task.primary_cohorts, True), (set_aside, False)):
        for result in results:
            cohort = result.cohort
            columns = {"participant": cohort.people, "visit": cohort.visit, "condition": cohort.condition}
            columns |= {
                "group": cohort.groups,
                f"{name}_verdict": [cohort.verdicts[one].grade for one in cohort.people],
            }
            if counted:
                columns |= {label: cohort.labels(label) for label in task.measure.balance}
                columns |= {_column(name, measure): measure.values for measure in result.measures}
            frames.append(pd.DataFrame(columns))
    return pd.concat(frames).set_index([*_PLACE, "group"])


def _column(task: str, measure: Measure) -> str:
    """A name that R takes as it is, such as belief_A_adjusted."""
    own = measure.label.lower() or f"{measure.symbol} {measure.model}"
    return re.sub(r"\W+", "_", f"{task} {own}").strip("_")
