"""How a study was really run, from its records. The manuscript states these, and never what a setting intended."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property

from ...stimuli.questionnaires.design import MOOD
from ..store.log import Registration
from ..store.records import RunRecord, owed_debriefings
from ..study.registration import Departure, departures, registered
from ..study.result import StudyResult


@dataclass(frozen=True)
class Conduct:
    result: StudyResult

    @property
    def runs(self) -> list[RunRecord]:
        return list(self.result.dataset.runs)

    @cached_property
    def debriefed(self) -> list[bool]:
        """Whether each person who began a task was debriefed, including those who were not analysed."""
        dataset = self.result.dataset
        theirs = defaultdict(list)
        of_the_study = [run for source in dataset.sources for run in source.snapshot.runs if not run.pilot]
        for run in {(run.id, run.stem): run for run in (*self.runs, *of_the_study)}.values():
            if run.trials_saved or run.open_trial:
                theirs[run.id, run.pilot].append(run)
        return [not owed_debriefings(runs) for runs in theirs.values()]

    @property
    def withdrew_undebriefed(self) -> int:
        sources = self.result.dataset.sources
        return sum(person.undebriefed for source in sources for person in source.snapshot.people.values())

    @property
    def unfinished(self) -> int:
        return sum(run.status != "complete" and run.trials_saved > 0 for run in self.runs)

    @property
    def resumed(self) -> int:
        return sum(run.interruptions > 0 for run in self.runs)

    @property
    def checked_understanding(self) -> bool:
        return any(run.settings.comprehension and run.attempts for run in self.runs)

    @property
    def questionnaires(self) -> dict[str, list[str]]:
        """The points at which each questionnaire, apart from mood, was answered."""
        answered = [(answer.questionnaire, answer.point) for run in self.runs for answer in run.answers]
        points = defaultdict(list)
        for name, point in dict.fromkeys(answered):
            if name != MOOD:
                points[name].append(point)
        return dict(points)

    @property
    def people_complete(self) -> int:
        """How many count towards the planned number: those who have every session, and none that was left out."""
        result = self.result
        kept = [
            one
            for one, verdict in result.verdicts.items()
            if verdict.grade != "unusable" or not result.plan.quality.leave_out
        ]
        sessions = Counter(session.participant for session in kept)
        return sum(count >= len(result.tasks) * result.dataset.settings.visits for count in sessions.values())

    @property
    def kept_unusable(self) -> bool:
        """True if unusable sessions were fitted against the plan, because a task had no others."""
        return any(caution.code == "study.all_unusable" for caution in self.result.cautions)

    @property
    def empty_groups(self) -> list[str]:
        """The design's groups in which nobody was analysed."""
        present = {group for task in self.result.tasks for group in task.estimates["group"]}
        return [group for group in self.result.dataset.settings.groups if group not in present]

    @cached_property
    def registration(self) -> Registration | None:
        return registered(self.result.dataset)

    @property
    def departures(self) -> list[Departure]:
        if self.registration is None:
            return []
        return list(departures(self.registration, self.result.dataset, self.result.plan))
