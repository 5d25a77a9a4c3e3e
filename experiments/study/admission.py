"""Which run is asked for, and whether it may start. Everything here is settled before a window opens."""

import contextlib
from dataclasses import KW_ONLY, asdict, dataclass

from ...analysis.loading import protocols
from ...analysis.loading.materials import check_new_study, needed_texts, read_materials, shipped
from ...analysis.loading.tasks import TASKS
from ...analysis.rendering.templates import worded
from ...analysis.store.folder import StudyFolder
from ...analysis.store.format1 import as_it_began
from ...analysis.store.records import Details, RunRecord, run_stem
from ...analysis.store.settings import FILE_NAME
from ...analysis.store.snapshot import Snapshot, person_in, runs_of
from ...stimuli.assignment import next_place
from ...stimuli.basics import derive_seed
from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ...stimuli.study import run_seed
from ...stimuli.tasks import Task
from . import enrolment


@dataclass(frozen=True)
class Request:
    """A run as `valencelab run` or the launcher asks for it."""

    task: Task
    folder: StudyFolder
    participant: str
    _: KW_ONLY
    group: str | None = None
    visit: int | None = None
    pilot: bool = False
    auto: bool = False
    demo: bool = False
    resume: bool = False
    new: bool = False  # refuse an ID that is enrolled already
    details: Details | None = None
    display: str | None = None
    screen: int | None = None


def new_record(request: Request) -> RunRecord:
    """Check a request, and make its run's record. The cell is a pilot's; enrolment replaces it in a real run."""
    folder = request.folder
    participant = request.participant
    task = request.task
    visit = request.visit or 1
    earlier = folder.latest_runs()
    study = as_it_began(folder.settings(), earlier)
    if task not in study.tasks:
        raise UserError(f"This study has no {task} task. Add it to tasks in {folder.root / FILE_NAME}.")
    if not 1 <= visit <= study.visits:
        raise UserError(
            f"--visit {visit}: this study has visits = {study.visits}. Raise it in {folder.root / FILE_NAME}."
        )
    if not earlier:
        check_new_study(folder.root, study)
    if request.new and enrolment.is_taken(folder, participant):
        raise UserError(f"The ID {participant} exists already. The next free one is {enrolment.suggest_id(folder)}.")
    if not request.pilot:
        enrolment.check_admission(folder, study, participant, request.group)
    refuse_existing(request)
    _refuse_out_of_order(request, visit)
    pilot_seed = derive_seed(study.seed, "pilot", participant)
    person = person_in(folder, participant)
    group = request.group or (person.group if person and person.group in study.groups else None)
    _, cell = next_place(study.cells, pilot_seed, [], enrolment.known_group(study, group))
    seeds = [run.first_seed for run in runs_of(folder, participant) if (run.task, run.pilot) == (task, request.pilot)]
    record = RunRecord(
        participant=participant,
        task=task,
        visit=visit,
        pilot=request.pilot,
        simulated=request.auto,
        seed=run_seed(study.seed, participant, task, visit),
        # A run that was moved here from another ID keeps the seed of that ID.
        first_seed=next(filter(None, seeds), run_seed(study.seed, participant, task, 1)),
        group=cell.group,
        win_side=cell.win_side,
        condition=cell.condition(visit),
        # Other people's reasons for exclusion do not belong in this person's record.
        settings=study.model_copy(update={"excluded": dict.fromkeys(study.excluded, "-")}),
        materials=read_materials(folder.root, study, task, visit, earlier),
    )
    # It is stored, so that no later release can change a run half way.
    record.schedule = [asdict(trial) for trial in TASKS[task].schedule(record)]
    return record


def refuse_existing(request: Request) -> None:
    """Refuse a new run whose files would take the place of an earlier one."""
    stem = run_stem(request.participant, request.task, request.visit or 1, request.pilot)
    copies = Snapshot(request.folder, Id(request.participant)).copies_of_moved
    for path in request.folder.files(request.participant):
        if path.stem.casefold() == stem.casefold() and path not in copies:
            unfinished = any(
                run.stem == stem and run.status == "started" for run in runs_of(request.folder, request.participant)
            )
            remedy = "Continue it with --resume" if unfinished else "For a later visit add --visit"
            raise UserError(
                f"{path} exists already, and nothing overwrites a run. {remedy}; for someone else, use another ID. If "
                "it was begun by mistake, `valencelab reassign` moves it to the right ID or discards it."
            )


def _refuse_out_of_order(request: Request, visit: int) -> None:
    runs = [run for run in runs_of(request.folder, request.participant) if run.pilot == request.pilot]
    for run in runs:
        if run.task == request.task and run.status == "started":
            raise UserError(
                f"{run.participant} has not finished visit {run.visit} of this task. Resume it, and finish it or end "
                "it for good."
            )
    if visit > 1 and not request.pilot and not any(run.visit < visit for run in runs):
        raise UserError(f"{request.participant} has had no earlier visit. Check the ID, or begin with visit 1.")


def record_to_resume(request: Request) -> RunRecord:
    """The person's unfinished run of this task, or an error that says why there is none."""
    if Snapshot(request.folder, Id(request.participant)).withdrawn:
        raise UserError(f"{request.participant} has withdrawn, so their runs cannot be resumed.")
    runs = [
        run
        for run in runs_of(request.folder, request.participant)
        if run.task == request.task and request.visit in (None, run.visit)
    ]
    alike = [run for run in runs if run.pilot == request.pilot]
    unfinished = [run for run in alike if run.status == "started"]
    whose = f"{request.participant}'s {request.task} run"
    if not runs:
        raise UserError(
            f"{whose} has not begun in {request.folder.root}. Check the ID, or leave out --resume to begin it."
        )
    if not alike and request.pilot:
        raise UserError(f"{whose} is not a pilot. Leave out --pilot and --auto.")
    if not alike:
        raise UserError(f"{whose} is a pilot. Add --pilot.")
    if not unfinished:
        state = "is complete" if alike[-1].status == "complete" else "was ended for good"
        raise UserError(f"{whose} {state}, so it cannot be resumed.")
    if request.group is not None and request.group.casefold() != unfinished[0].group.casefold():
        raise UserError("A resumed run keeps its group. Leave out --group.")
    person = person_in(request.folder, request.participant)
    if person and person.state == "no-show" and not request.pilot:
        raise UserError(f"{request.participant} was a no-show, so their place was freed. Enrol them under a new ID.")
    return unfinished[0]


def notices(folder: StudyFolder, record: RunRecord) -> list[str]:
    """Warnings for the assistant: untranslated texts, unused questions, and changes of protocol since earlier runs."""
    told = []
    translated = {*record.materials.texts, *shipped(record.settings.language)}
    if lacking := sorted(set(needed_texts(record.settings)) - translated):
        told.append(f"These texts have no translation, and are shown in English if needed: {', '.join(lacking)}.")
    asked = {name for task in record.settings.tasks for name in record.settings.questions_in(task)}
    if idle := sorted(record.settings.questions.keys() - asked):
        told.append(
            f"No trial asks the question {', '.join(idle)}. To ask it, name it in passes or ask in {FILE_NAME}."
        )
    with contextlib.suppress(UserError):  # a fault elsewhere in the study must not stop this run
        latest = folder.latest_runs()
        if record.sittings:
            alike = [record]
            then = "This run keeps what it began with."
        else:
            alike = [run for run in latest if (run.task, run.visit) == (record.task, record.visit)]
            then = f"A fit will need pool in {FILE_NAME}."
        study = as_it_began(folder.settings(), alike or latest)
        materials = read_materials(folder.root, study, record.task, record.visit, latest)
        today = {"new runs": protocols.protocol(study, materials, record.task, record.visit)}
        for difference in protocols.differences(protocols.of_runs(alike) | today):
            if difference.name not in study.pool:
                told.append(f"{worded(difference.caution)} {then}")
    return told
