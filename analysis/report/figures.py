"""The figures of a study. They are drawn once, for whichever pages show them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from ..questionnaires import figures as of_mood
from ..questionnaires.mood import MoodResult
from ..rendering.plots import Drawn, Printable
from ..study.result import StudyResult
from ..task import Cohort
from .names import file_name
from .outcome_figure import behaviour_figure, behaviour_of, outcome_figure


@dataclass(frozen=True)
class StudyFigures:
    primary: dict[str, Printable]  # by task
    behaviour: dict[str, Printable]
    cohorts: dict[str, list[Drawn]]  # by task, in the order of its cohorts
    mood: list[Drawn]  # by visit
    files: dict[str, str | bytes]  # all of them, by file name


def drawing_jobs(result: StudyResult) -> list[Callable[[], Any]]:
    """Every figure of the study's report, in jobs that hold no more than another process needs for them."""
    jobs: list[Callable[[], Any]] = []
    for task in result.tasks:
        draw = task.task.analysis().figures
        jobs += [partial(draw, one, one.cohort.session == task.session) for one in task.cohorts]
    jobs += [partial(outcome_figure, replace(task, cohorts=())) for task in result.tasks]
    jobs += [partial(behaviour_figure, task.task.name, behaviour_of(task)) for task in result.tasks]
    return jobs + [partial(_of_mood, mood) for mood in result.mood]


def gathered(result: StudyResult, done: Iterator[Any]) -> StudyFigures:
    """Sort the results of `drawing_jobs`, given in the jobs' order, into the study's figures."""
    cohorts: dict[str, list[Drawn]] = {task.task.name: [next(done) for _ in task.cohorts] for task in result.tasks}
    primary: dict[str, Printable] = {task.task.name: next(done) for task in result.tasks}
    behaviour: dict[str, Printable] = {task.task.name: next(done) for task in result.tasks}
    mood: list[Drawn] = list(done)
    by_stem: Drawn = {}
    for task in result.tasks:
        name = task.task.name
        by_stem |= {f"{name}_primary": primary[name], f"{name}_behaviour": behaviour[name]}
        for fitted, drawn in zip(task.cohorts, cohorts[name], strict=True):
            by_stem |= {f"{name}_{_stem(fitted.cohort)}_{kind}": figure for kind, figure in drawn.items()}
    for rated, drawn in zip(result.mood, mood, strict=True):
        by_stem |= {f"mood_visit{rated.visit}_{kind}": figure for kind, figure in drawn.items()}
    files: dict[str, str | bytes] = {}
    for stem, figure in by_stem.items():
        if isinstance(figure, Printable):
            files |= {f"{stem}.svg": figure.svg, f"{stem}.pdf": figure.pdf}
        else:
            files[f"{stem}.svg"] = figure
    return StudyFigures(primary, behaviour, cohorts, mood, files)


def _stem(cohort: Cohort) -> str:
    session = f"session{cohort.session}" if cohort.session else ""
    return "_".join(file_name(label) for label in (f"visit{cohort.visit}", session, cohort.condition) if label)


def _of_mood(mood: MoodResult) -> Drawn:
    drawn: Drawn = {"over_time": of_mood.over_time(mood.scores)}
    correlations = mood.correlations.dropna(subset="p")
    if len(correlations):
        drawn["figure8"] = of_mood.correlations(correlations)
    return drawn
