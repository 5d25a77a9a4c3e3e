"""The figures of a study. They are drawn once, for whichever pages show them."""

from dataclasses import dataclass

from ..questionnaires import figures as of_mood
from ..questionnaires.mood import MoodResult
from ..rendering.plots import Printable
from ..study.result import StudyResult, TaskResult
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


def draw(result: StudyResult) -> StudyFigures:
    """Every figure of the study's report."""
    figures = StudyFigures({}, {}, [], {})
    for task in result.tasks:
        _add_task(figures, task)
    for mood in result.mood:
        _add_mood(figures, mood)
    return figures


def _add_task(figures: StudyFigures, task: TaskResult) -> None:
    name = task.task.name
    primary = figures.primary[name] = outcome_figure(task)
    figures.files[f"{name}_primary.svg"] = primary.svg
    figures.files[f"{name}_primary.pdf"] = primary.pdf
    figures.cohorts[name] = [task.task.analysis().figures(result) for result in task.cohorts]
    for result, drawn in zip(task.cohorts, figures.cohorts[name], strict=True):
        for kind, svg in drawn.items():
            figures.files[f"{name}_{_stem(result.cohort)}_{kind}.svg"] = svg


def _stem(cohort: Cohort) -> str:
    session = f"session{cohort.session}" if cohort.session else ""
    return "_".join(file_name(label) for label in (f"visit{cohort.visit}", session, cohort.condition) if label)


def _add_mood(figures: StudyFigures, mood: MoodResult) -> None:
    drawn = {"over_time": of_mood.over_time(mood.scores)}
    figures.files[f"mood_visit{mood.visit}.svg"] = drawn["over_time"]
    correlations = mood.correlations.dropna(subset="p")
    if len(correlations):
        drawn["correlations"] = of_mood.correlations(correlations)
        figures.files[f"mood_visit{mood.visit}_correlations.svg"] = drawn["correlations"]
    figures.mood.append(drawn)
