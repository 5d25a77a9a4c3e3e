"""Which run is asked for, and whether it may start. Everything here is settled before a window opens."""

import contextlib
from dataclasses import dataclass

from ...analysis.formats.files import read_json
from ...analysis.formats.folder import StudyFolder
from ...analysis.formats.materials import read_materials
from ...analysis.formats.records import Details, RunRecord, run_stem
from ...analysis.formats.study import FILE_NAME
from ...stimuli.assignment import next_place
from ...stimuli.basics import Task, derive_seed
from ...stimuli.errors import UserError
from . import enrolment
from .recording import Recording


@dataclass(frozen=True)
class Request:
    task: Task
    folder: StudyFolder
    participant: str
    group: str | None = None
    visit: int | None = None
    pilot: bool = False
    auto: bool = False
    resume: bool = False
    new: bool = False  # refuse an ID that is enrolled already
    details: Details | None = None
    display: str | None = None
    screen: int | None = None


def new_record(request: Request) -> RunRecord:
    """With a pilot's cell, which takes no place in the assignment. A real run's comes at enrolment."""
    folder, participant, task, visit = request.folder, request.participant, request.task, request.visit or 1
    study = folder.settings()
    if task not in study.tasks:
        raise UserError(f"This study has no {task} task. Add it to tasks in {folder.root / FILE_NAME}.")
    if not 1 <= visit <= study.visits:
        raise UserError(
            f"--visit {visit}: this study has visits = {study.visits}. Raise it in {folder.root / FILE_NAME}."
        )
    if request.new and (folder.person(participant) or folder.files(participant)):
        raise UserError(f"The ID {participant} exists already. The next free one is {enrolment.suggest_id(folder)}.")
    if not request.pilot:
        enrolment.check_admission(folder, study, participant, request.group)
    refuse_existing(request)
    _refuse_out_of_order(request, visit)
    cell = next_place(
        study.groups, derive_seed(study.seed, "pilot", participant), [], enrolment.known_group(study, request.group)
    )
    return RunRecord(
        participant=participant,
        task=task,
        visit=visit,
        pilot=request.pilot,
        simulated=request.auto,
        seed=study.run_seed(participant, task, visit),
        **cell._asdict(),
        earlier_rates=_earlier_rates(request),
        settings=study,
        materials=read_materials(folder.root, study, task, visit),
    )


def refuse_existing(request: Request) -> None:
    stem = run_stem(request.participant, request.task, request.visit or 1, request.pilot)
    for path in request.folder.files(request.participant):
        if path.stem.casefold() == stem.casefold():
            unfinished = any(
                run.stem == stem and run.status == "started" for run in request.folder.runs(request.participant)
            )
            remedy = "Continue it with --resume" if unfinished else "For a later visit add --visit"
            raise UserError(
                f"{path} exists already, and nothing overwrites a run. {remedy}; for someone else, use another ID."
            )


def _refuse_out_of_order(request: Request, visit: int) -> None:
    runs = [run for run in request.folder.runs(request.participant) if run.pilot == request.pilot]
    for run in runs:
        if run.task == request.task and run.status == "started":
            raise UserError(
                f"{run.participant} has not finished visit {run.visit} of this task. Resume it, and finish it or end "
                "it for good."
            )
    if visit > 1 and not request.pilot and not any(run.visit < visit for run in runs):
        raise UserError(f"{request.participant} has had no earlier visit. Check the ID, or begin with visit 1.")


def record_to_resume(request: Request) -> RunRecord:
    runs = [
        run
        for run in request.folder.runs(request.participant)
        if run.task == request.task and request.visit in (None, run.visit)
    ]
    alike = [run for run in runs if run.pilot == request.pilot]
    unfinished = [run for run in alike if run.status == "started"]
    whose = f"{request.participant}'s {request.task} run"
    if not runs:
        raise UserError(
            f"{whose} has not begun in {request.folder.root}. Check the ID, or leave out --resume to begin it."
        )
    if not alike:
        raise UserError(
            f"{whose} is {'no pilot. Leave out --pilot and --auto' if request.pilot else 'a pilot. Add --pilot'}."
        )
    if not unfinished:
        raise UserError(
            f"{whose} {'is complete' if alike[-1].status == 'complete' else 'was ended for good'}, so it cannot be "
            "resumed."
        )
    if request.group is not None and request.group.casefold() != unfinished[0].group.casefold():
        raise UserError("A resumed run keeps its group. Leave out --group.")
    person = request.folder.person(request.participant)
    if person and person.state == "withdrawn" and not request.pilot:
        raise UserError(
            f"{request.participant} has withdrawn. Finish deleting with: valencelab withdraw {request.participant}"
        )
    if person and person.state == "no-show" and not request.pilot:
        raise UserError(f"{request.participant} was a no-show, and gave back their place. Enrol them under a new ID.")
    return unfinished[0]


def changes(folder: StudyFolder, record: RunRecord) -> list[str]:
    """How today's protocol differs from that of the run being resumed, or else from that of the latest real run."""
    with contextlib.suppress(UserError):  # a fault elsewhere in the study must not stop this run
        earlier = sorted(
            folder.data.glob(f"[!.]*_{record.task}_visit{record.visit}.json"), key=lambda path: path.stat().st_mtime
        )
        found = folder.changes_since(
            [record] if record.sittings else [read_json(path, RunRecord) for path in earlier[-1:]]
        )
        return found + ["This run keeps the settings that it began with."] * bool(found and record.sittings)
    return []


def _earlier_rates(request: Request) -> dict[str, int]:
    rates = {}
    for run in request.folder.runs(request.participant):
        if request.task == run.task == "belief" and run.pilot == request.pilot:
            shown = [*Recording(request.folder, run).trials.values(), run.open_trial or {}]
            rates |= {str(trial["event"]): int(trial["br"] or 0) for trial in shown if trial.get("br")}
    return rates
