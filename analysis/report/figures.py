"""The figures of a study. They are drawn once, for whichever pages show them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..questionnaires import figures as of_mood
from ..questionnaires.mood import MoodResult
from ..rendering.plots import Printable
from ..study.result import StudyResult
from ..task import Cohort
from .names import file_name
from .outcome_figure import outcome_figure


@dataclass(frozen=True)
class StudyFigures:
    """SVG by name, except for the primary outcome's figure, which also goes into print."""

    primary: dict[str, Printable]  # by task
    cohorts: dict[str, list[dict[str, str]]]  # by task, in the order of its cohorts
    mood: list[dict[str, str]]  # by visit
    files: dict[str, str | bytes]  # all of them, by file name


def drawing_jobs(result: StudyResult) -> list[Callable[[], Any]]:
    """Every figure of the study's report, in jobs that hold no more than another process needs for them."""
    jobs: list[Callable[[], Any]] = []
    for task in result.tasks:
        jobs += [partial(task.task.analysis().figures, cohort) for cohort in task.cohorts]
    jobs += [partial(outcome_figure, replace(task, cohorts=())) for task in result.tasks]
    return jobs + [partial(_of_mood, replace(mood, fitted=None)) for mood in result.mood]


def gathered(result: StudyResult, done: Iterator[Any]) -> StudyFigures:
    """What those jobs gave, in their order."""
    cohorts: dict[str, Any] = {task.task.name: [next(done) for _ in task.cohorts] for task in result.tasks}
    primary: dict[str, Printable] = {task.task.name: next(done) for task in result.tasks}
    figures = StudyFigures(primary, cohorts, list(done), {})
    for task in result.tasks:
        name = task.task.name
        figures.files[f"{name}_primary.svg"] = primary[name].svg
        figures.files[f"{name}_primary.pdf"] = primary[name].pdf
        for fitted, drawn in zip(task.cohorts, cohorts[name], strict=True):
            figures.files.update({f"{name}_{_stem(fitted.cohort)}_{kind}.svg": svg for kind, svg in drawn.items()})
    for mood, drawn in zip(result.mood, figures.mood, strict=True):
        figures.files[f"mood_visit{mood.visit}.svg"] = drawn["over_time"]
        if "correlations" in drawn:
            figures.files[f"mood_visit{mood.visit}_correlations.svg"] = drawn["correlations"]
    return figures


def _stem(cohort: Cohort) -> str:
    session = f"session{cohort.session}" if cohort.session else ""
    return "_".join(file_name(label) for label in (f"visit{cohort.visit}", session, cohort.condition) if label)


def _of_mood(mood: MoodResult) -> dict[str, str]:
    drawn = {"over_time": of_mood.over_time(mood.scores)}
    correlations = mood.correlations.dropna(subset="p")
    if len(correlations):
        drawn["correlations"] = of_mood.correlations(correlations)
    return drawn
