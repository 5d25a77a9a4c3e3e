"""One person's own page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ...stimuli.quality import QualityRules
from ...stimuli.questionnaires.design import MOOD, MOOD_POINTS
from ..loading.tasks import TASKS
from ..loading.verdicts import TaskSession
from ..quality import Verdict
from ..questionnaires.scores import scores_of
from ..rendering.plots import BLUE
from ..rendering.sketch import Mark, Panel, sketch
from ..rendering.templates import paragraphs, render, sentences, worded
from ..store.records import RunRecord
from ..study.result import StudyResult
from ..task import TaskDefinition
from ..task_analysis import PersonFit
from .names import file_name
from .runs import Mishaps, origins


@dataclass(frozen=True)
class SessionPart:
    """The verdict on one person's go at one task."""

    task: TaskDefinition
    title: str
    verdict: Verdict
    rules: QualityRules
    timing: object
    mishaps: Mishaps

    @property
    def words(self) -> str:
        return sentences("report/quality").of_session(self.verdict, self.rules)

    @cached_property
    def strip(self) -> str:
        """The SVG of the session over time, or "" if nothing was answered."""
        names = sentences(f"{self.task.name}/names")
        panels = []
        for label, session, trials, values in self.verdict.strip:
            if (known := np.isfinite(values)).any():
                title, unit, kind, ticks = names.strip[label]
                marks = [Mark(kind if known.sum() > 1 else "dots", trials[known], values[known], BLUE)]
                spoiled = [[one.trial for one in places if one.session == session] for places in self.verdict.stretches]
                shaded = [(numbers[0] - 0.5, numbers[-1] + 0.5) for numbers in spoiled if numbers]
                axis = f"Trial {sentences('study/cautions').of_session(session)}".strip()
                panels.append(Panel(title, axis, unit, marks, y_ticks=ticks, shaded=shaded))
        if not panels:
            return ""
        columns = 3 if len(panels) == 3 else min(len(panels), 2)
        return sketch(panels, columns, height=80)


@dataclass(frozen=True)
class PersonPart:
    """One person's sessions of one task, at one visit and in one condition."""

    task: TaskDefinition
    sessions: Sequence[PersonFit]  # the earliest first
    runs: Sequence[RunRecord]  # none, if the trials came without a record
    several_visits: bool
    unusable: bool

    @property
    def title(self) -> str:
        cohort = self.sessions[0].result.cohort
        visit = f"visit {cohort.visit}" if self.several_visits else ""
        return ", ".join(filter(None, [self.task.title, visit, cohort.condition]))

    @property
    def findings(self) -> list[str]:
        return paragraphs(sentences(f"{self.task.name}/findings").of_person(self.sessions))

    @property
    def cautions(self) -> list[str]:
        own = paragraphs(sentences(f"{self.task.name}/findings").cautions_of_person(self.sessions))
        return [worded("study.means_little"), *own] if self.unusable else own

    @property
    def methods(self) -> object:
        settings = [run.settings for run in self.runs]
        return self.task.analysis().methods_type([self.sessions[-1].result], settings, self.runs, of_one_person=True)

    @cached_property
    def figure(self) -> str:
        return self.task.analysis().person_figure(self.sessions)

    @property
    def figure_name(self) -> str:
        cohort = self.sessions[0].result.cohort
        return "_".join(filter(None, [self.task.name, f"visit{cohort.visit}", file_name(cohort.condition), "fit"]))

    @cached_property
    def mood(self) -> list[dict[str, str]]:
        """A row for each scale that they rated, by heading."""
        by_scale: dict[str, dict[str, float]] = defaultdict(dict)
        for score in (score for run in self.runs for score in scores_of(run) if score.questionnaire == MOOD):
            by_scale[score.scale][score.point] = score.score
        return [
            {"Scale": scale}
            | {heading: f"{given[point]:g}" for point, heading in MOOD_POINTS.items() if point in given}
            for scale, given in by_scale.items()
        ]


@dataclass(frozen=True)
class PersonPage:
    name: str
    sessions: list[SessionPart] = field(default_factory=list)
    parts: list[PersonPart] = field(default_factory=list)  # none in a blind study


def pages_of(result: StudyResult) -> dict[str, PersonPage]:
    """What everyone's page holds, in the order of their IDs."""
    runs = defaultdict(list)
    for run in result.dataset.runs:
        runs[run.participant, run.task, run.visit].append(run)
    several_visits = {session.participant for session in result.verdicts if session.visit > 1}
    pages = {name: PersonPage(name) for name in result.people}

    for name, trials in result.dataset.trials.items():
        task = TASKS[name]
        places = trials.groupby(["participant", "visit"]).indices
        timed = trials[list(task.timing_columns)]
        for session, verdict in result.sessions(name).items():
            if session.participant in pages:
                title = task.title + (f", visit {session.visit}" if session.participant in several_visits else "")
                timing = task.timing(timed.iloc[places[session.participant, session.visit]])
                part = SessionPart(task, title, verdict, result.plan.quality, timing, Mishaps(runs[session]))
                pages[session.participant].sessions.append(part)

    fits = defaultdict(list)
    for task in result.tasks:
        analysis = task.task.analysis()
        for fitted in sorted([*task.cohorts, *task.set_aside], key=lambda one: (one.cohort.visit, one.cohort.session)):
            for index, name in enumerate(fitted.cohort.people):
                session = TaskSession(name, task.task.name, fitted.cohort.visit)
                fits[session, fitted.cohort.condition].append(analysis.person_type(fitted, index))
    for (session, _), theirs in fits.items():
        unusable = result.verdicts[session].grade == "unusable"
        part = PersonPart(TASKS[session.task], theirs, runs[session], session.participant in several_visits, unusable)
        pages[session.participant].parts.append(part)
    return pages


def person_pages(result: StudyResult) -> Iterator[tuple[str, str]]:
    """Each person's ID with their page."""
    by_person = dict(list(origins(result.dataset).groupby("participant")))
    for name, page in pages_of(result).items():
        values = {"page": page, "origins": by_person[name], "result": None, "study_page": "../report.html"}
        yield name, render("report/person.html", **values)


def only_persons_files(result: StudyResult, study_page: str) -> dict[str, str]:
    """The report's files for a fit of one person: their page, with the cautions about the data, and its figures."""
    (page,) = pages_of(result).values()
    values = {"page": page, "origins": origins(result.dataset), "result": result, "study_page": study_page}
    figures = {f"figures/{part.figure_name}.svg": part.figure for part in page.parts}
    return {"report.html": render("report/person.html", **values)} | figures
