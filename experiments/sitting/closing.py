"""After the last trial: payment and debriefing. Also the debriefing apart from a run, on the screen or on paper."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from ...analysis.lab.steps import ParticipantStatus, by_slot
from ...analysis.loading.materials import wording
from ...analysis.store.folder import StudyFolder
from ...analysis.store.locks import person_lock
from ...analysis.store.log import now
from ...analysis.store.output import save_file
from ...analysis.store.records import Debriefing, RunRecord, owed_debriefings
from ...analysis.store.snapshot import runs_of
from ...stimuli.errors import UserError
from ...stimuli.tasks import Task
from ..devices.lab import Lab
from ..study import enrolment
from ..study.recording import Recording
from .opening import last_screen, open_stage
from .run import Run
from .script import Script
from .stage import Stop
from .understanding import debrief

Scripts = Mapping[Task, Script]


def close(run: Run, scripts: Scripts, early: bool) -> None:
    """Pay, and debrief about whatever is due.

    `early` is an end for good before the last trial: there are then no more questions about the task.
    """
    record = run.record
    runs = [*run.others, record]
    state = "pilot" if record.pilot else "enrolled"
    standing = ParticipantStatus(run.study, record.participant, record.cell, state, by_slot(runs))
    due = [] if run.stage.demo else standing.debriefings_due(record)
    if not early:
        for task in due:
            scripts[task].before_debriefing(run, _latest(runs, task).settings)
    scripts[record.task].settle(run.recording)
    run.save()
    scripts[record.task].show_payment(run)
    for task in due:
        texts = scripts[task].debriefing(_latest(runs, task).settings)
        if debrief(run.stage, texts, record.seed, record.attempts.append):
            record.debriefed[task] = now()
        run.save()


def debrief_apart(
    folder: StudyFolder,
    participant: str,
    scripts: Scripts,
    lab: Lab | None,
    end: bool,
    screen_number: int | None = None,
) -> list[Task]:
    """Show any owed debriefing outside a run, or else repeat those already given. Returns the tasks debriefed.

    Without a lab, record that it was given in another way. With `end`, the person will do no more tasks.
    """
    _runs_of(folder, participant)
    with person_lock(folder, participant):
        runs = _runs_of(folder, participant)
        owed = owed_debriefings(runs)
        unfinished = [run for run in runs if run.status == "started"]
        if owed and unfinished and not end:
            raise UserError(f"{participant} has an unfinished run. Resume it, or add --end to end it for good.")
        if end:  # first, so that nobody can read the debriefing and then go on
            _end_runs(folder, runs, scripts)
        if lab is None:
            _record_debriefed(folder, runs[-1], owed)
            return owed
        given: list[Task] = []
        with closing(lab.open_screen(screen_number or 1)) as screen:
            stage = open_stage(screen, lab.open_keys(screen), folder, runs[-1])
            try:
                for task in owed or [task for task in scripts if any(task in run.debriefed for run in runs)]:
                    if debrief(stage, scripts[task].debriefing(_latest(runs, task).settings), runs[-1].seed):
                        given.append(task)
                        _record_debriefed(folder, runs[-1], [task])
            except Stop:
                return given
            last_screen(stage, runs[-1])
    return given


def stop_for_good(folder: StudyFolder, participant: str, scripts: Scripts) -> None:
    """Record that the person will do no more tasks. That settles their payment, and leaves any debriefing owed."""
    with person_lock(folder, participant):
        _end_runs(folder, _runs_of(folder, participant), scripts)


def _end_runs(folder: StudyFolder, runs: Sequence[RunRecord], scripts: Scripts) -> None:
    for run in runs:
        if run.status == "started":
            recording = Recording(folder, run)
            recording.end()
            scripts[run.task].settle(recording)
            recording.save()
    if not runs[-1].pilot:
        with enrolment.changing(folder, runs[-1].participant) as person:
            person.stopped = now()


def print_debriefing(folder: StudyFolder, participant: str, scripts: Scripts, path: Path) -> None:
    """Write a page to take home, with the debriefing of every task that the person began. It names nobody."""
    from ...analysis.rendering.templates import render

    runs = _runs_of(folder, participant)
    pages = []
    for run in {run.task: run for run in runs}.values():
        texts = scripts[run.task].debriefing(run.settings)
        pages += wording(run.materials.texts, run.settings, run.cell).each(texts.pages)
    if path.suffix.lower() != ".html":
        raise UserError(f"--print needs the name of an .html file, not {path}.")
    paragraphs = [paragraph for page in pages for paragraph in page.split("\n\n")]
    page = render("rendering/debriefing.html", paragraphs=paragraphs, language=runs[-1].settings.language)
    save_file(path, page.encode())


def _runs_of(folder: StudyFolder, participant: str) -> list[RunRecord]:
    enrolment.check_id(folder, participant)
    if not (runs := enrolment.real_runs(folder, participant) or runs_of(folder, participant)):
        raise UserError(f"{participant} has no run in {folder.root}. See who has with: valencelab status")
    return sorted(runs, key=lambda run: run.sittings[0].started)


def _record_debriefed(folder: StudyFolder, last: RunRecord, tasks: Sequence[Task]) -> None:
    if last.pilot:
        last.debriefed |= dict.fromkeys(tasks, now())
        Recording(folder, last).save()
    elif tasks:
        with enrolment.changing(folder, last.participant) as person:
            person.debriefings += [Debriefing(task=task, at=now()) for task in tasks]


def _latest(runs: Sequence[RunRecord], task: Task) -> RunRecord:
    return next(run for run in reversed(runs) if run.task == task)
