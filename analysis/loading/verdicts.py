"""Every session's verdict. `fit`, `status`, the launcher and the end of a run all get it from here."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

import pandas as pd

from ...stimuli.quality import QualityRules
from ...stimuli.tasks import Task
from ..cautions import Caution
from ..quality import Verdict, judge
from ..store.folder import StudyFolder
from ..store.records import RunRecord
from .tasks import TASKS
from .verification import Saved, read_runs


class TaskSession(NamedTuple):
    """One person's go at one task."""

    participant: str
    task: Task
    visit: int


Verdicts = dict[TaskSession, Verdict]


def verdicts_of(trials: Mapping[Task, pd.DataFrame], runs: Sequence[RunRecord], rules: QualityRules) -> Verdicts:
    """The verdict on every session that got past its practice. `runs` are all the runs of the same people."""
    theirs = defaultdict(list)
    for run in runs:
        theirs[run.participant].append(run)
    verdicts = {}
    for name, rows in trials.items():
        task = TASKS[name]
        for visit in sorted(set(rows["visit"])):
            table = task.trials_for_quality_check(rows[rows["visit"] == visit])
            columns = {str(column): values.to_numpy() for column, values in table.items()}
            people = table.groupby("participant").indices
            usual = int(median([len(own) for own in people.values()] or [0]))
            for person, own in people.items():
                session = TaskSession(str(person), name, int(visit))
                found = task.inspect({column: values[own] for column, values in columns.items()}, rules)
                doubts, share_done = _on_record(session, theirs[session.participant])
                if not theirs[session.participant] and len(own) < usual / 2:  # no record says how many were planned
                    doubts.append(Caution("study.cut_short", count=len(own), usual=usual))
                verdicts[session] = judge(found, rules, doubts, share_done)
    return verdicts


def verdicts_of_saved(saved: Sequence[Saved], runs: Sequence[RunRecord], rules: QualityRules) -> Verdicts:
    """The verdicts on runs whose trials have already been read."""
    frames: dict[Task, list[pd.DataFrame]] = defaultdict(list)
    for task, _, trials in saved:
        frames[task].append(trials)
    return verdicts_of({task: pd.concat(parts, ignore_index=True) for task, parts in frames.items()}, runs, rules)


def verdicts_in(folder: StudyFolder, runs: Sequence[RunRecord], rules: QualityRules) -> Verdicts:
    """Read these runs of a study and return their verdicts. A run whose file is damaged has none."""
    return verdicts_of_saved(read_runs((folder.trials_file(run), run) for run in runs).saved, runs, rules)


def _on_record(session: TaskSession, their_runs: Sequence[RunRecord]) -> tuple[list[Caution], float | None]:
    """The doubts that the records raise about a session, and the share of it done (None while it can be resumed)."""
    run = next((run for run in their_runs if (run.task, run.visit) == (session.task, session.visit)), None)
    if run is None:
        return [], 1
    doubts = TASKS[run.task].doubts(run, their_runs)
    last_attempts = {attempt.check: attempt for attempt in run.attempts if "debriefing" not in attempt.check}
    if not all(attempt.passed for attempt in last_attempts.values()):
        doubts.append(Caution("study.not_understood"))
    if run.trials_saved < run.planned_trials:
        doubts.append(Caution("study.unfinished", done=run.trials_saved, planned=run.planned_trials))
    if run.status == "started":
        return doubts, None
    return doubts, run.trials_saved / run.planned_trials
