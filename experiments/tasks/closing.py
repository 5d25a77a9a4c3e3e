"""After the last trial: funnel questions, payment and debriefing."""

from collections.abc import Sequence

from ...analysis.formats.folder import owed_debriefings
from ...analysis.formats.records import RunRecord
from ...stimuli.basics import Task
from ...stimuli.scenes.judgement import paid
from ..stage import Stage
from ..study.recording import now
from . import questionnaires
from .run import Run


def close(run: Run, others: Sequence[RunRecord], early: bool) -> None:
    """`others` are the person's other runs. `early` is an end for good before the last trial: no more questions."""
    record, runs = run.record, [*others, run.record]
    resumable = {other.task for other in others if other.status == "started"}
    due: list[Task] = [
        task for task in owed_debriefings(runs) if task not in resumable and (early or _is_due(task, record, others))
    ]
    if "belief" in due and not early and _belief_run(runs).settings.belief.funnel:
        questionnaires.funnel(run)
    if record.task == "judgement":
        payment = run.recording.settle_payment()
        run.save()
        if payment.trials:
            run.stage.press(paid(run.words, run.study.payment, payment))
    for task in due:
        debrief(run.stage, task, runs)
        record.debriefed[task] = now()
        run.save()


def debrief(stage: Stage, task: Task, runs: Sequence[RunRecord]) -> None:
    fixed = task == "belief" and _belief_run(runs).settings.belief.base_rates == "fixed"
    stage.read(*stage.words.each(f"{task}.debriefing{'_fixed' * fixed}"))


def _is_due(task: Task, record: RunRecord, others: Sequence[RunRecord]) -> bool:
    """Never while the person still has trials to do. Whoever tries a pilot is told at once."""
    study = record.settings
    if record.pilot:
        return True
    over = {
        run.task for run in [record, *(run for run in others if run.status != "started")] if run.visit >= study.visits
    }
    unfinished = {run.task for run in others if run.status == "started"}
    needed = set(study.tasks) if study.debriefing == "study" else {task}
    return needed <= over - unfinished


def _belief_run(runs: Sequence[RunRecord]) -> RunRecord:
    return next(run for run in reversed(runs) if run.task == "belief")
