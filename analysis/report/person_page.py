"""One person's own page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ...stimuli.questionnaires.design import MOOD, MOOD_POINTS
from ..questionnaires.scores import scores_of
from ..rendering.templates import paragraphs, render, sentences
from ..store.records import RunRecord
from ..study.result import StudyResult
from ..task import PersonFit, TaskDefinition
from .names import file_name
from .runs import Mishaps, origins


@dataclass(frozen=True)
class PersonPart:
    """One person's sessions of one task, at one visit and in one condition."""

    task: TaskDefinition
    sessions: Sequence[PersonFit]  # the earliest first
    runs: Sequence[RunRecord]  # none, if the trials came without a record
    several_visits: bool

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
        return paragraphs(sentences(f"{self.task.name}/findings").cautions_of_person(self.sessions))

    @property
    def mishaps(self) -> Mishaps:
        return Mishaps(self.runs)

    @property
    def methods(self) -> object:
        settings = [run.settings for run in self.runs]
        return self.task.analysis().methods([self.sessions[-1].result], settings, self.runs)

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


def parts_by_person(result: StudyResult) -> dict[str, list[PersonPart]]:
    """The parts of everyone's page, in the order of their IDs."""
    runs = defaultdict(list)
    for run in result.dataset.runs:
        runs[run.participant, run.task, run.visit].append(run)
    sessions = {name: defaultdict(list) for name in result.people}
    for task in result.tasks:
        analysis = task.task.analysis()
        for fitted in sorted(task.cohorts, key=lambda one: (one.cohort.visit, one.cohort.session)):
            place = task.task, fitted.cohort.visit, fitted.cohort.condition
            for index, name in enumerate(fitted.cohort.people):
                sessions[name][place].append(analysis.person(fitted, index))
    parts = {}
    for name, theirs in sessions.items():
        several_visits = any(visit > 1 for _, visit, _ in theirs)
        parts[name] = [
            PersonPart(task, fits, runs[name, task.name, visit], several_visits)
            for (task, visit, _), fits in theirs.items()
        ]
    return parts


def person_pages(result: StudyResult) -> Iterator[tuple[str, str]]:
    """Each person's ID with their page."""
    by_person = dict(list(origins(result.dataset).groupby("participant")))
    for name, parts in parts_by_person(result).items():
        yield name, render("report/person.html", name=name, parts=parts, origins=by_person[name], result=None)


def only_persons_files(result: StudyResult) -> dict[str, str]:
    """Where there is one person, their page is the report. It then has the cautions about the data too."""
    ((name, parts),) = parts_by_person(result).items()
    page = render("report/person.html", name=name, parts=parts, origins=origins(result.dataset), result=result)
    return {"report.html": page} | {f"figures/{part.figure_name}.svg": part.figure for part in parts}
