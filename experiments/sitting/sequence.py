"""One sitting, from the request to the last screen: checks, window, enrolment, the task, and how it ended."""

import contextlib
from collections.abc import Callable
from contextlib import ExitStack, closing

from ...analysis.formats import disk
from ...analysis.loading.materials import wording
from ...analysis.plan import AnalysisPlan
from ...analysis.simulation import SimulatedPeople, SimulationSetup
from ...analysis.store.folder import StudyFolder
from ...analysis.store.history import note_name_taken, update_history
from ...analysis.store.locks import person_lock
from ...analysis.store.log import now
from ...analysis.store.records import RunRecord, Sitting
from ...analysis.store.snapshot import Snapshot, person_in, runs_of
from ...stimuli.errors import UserError
from ...stimuli.markers import SHARED_CODES, MarkerSettings
from ..devices import profiles
from ..devices.interface import Keys, Screen
from ..devices.lab import Lab
from ..study import admission, enrolment
from ..study.admission import Request
from ..study.recording import Recording
from . import display_check, questionnaires
from .autopilot import Autopilot
from .closing import Scripts, close
from .display_check import Checked
from .opening import check_font, font_of, last_screen, open_stage
from .run import Run
from .script import Script
from .stage import Stop


def run_sitting(
    request: Request, lab: Lab, scripts: Scripts, tell: Callable[[str], None] = lambda _: None
) -> RunRecord:
    """Take one person through one sitting, and return the run's record. `tell` gets any notice for the assistant.

    Nothing is written, and no ID or place is used up, until every check has passed.
    """
    folder = request.folder
    participant = request.participant
    script = scripts[request.task]
    enrolment.check_id(folder, participant)
    enrolled = person_in(folder, participant) is not None
    known = enrolment.is_taken(folder, participant)
    with ExitStack() as stack:
        if known:
            stack.enter_context(person_lock(folder, participant))
        record = admission.record_to_resume(request) if request.resume else admission.new_record(request)
        for copy in Snapshot(folder, record.id).copies_of_moved:  # its name may be needed
            disk.remove(copy)
        recording = Recording(folder, record)
        check_font(folder, record)
        profile = profiles.find(lab.computer, request.display, request.screen)
        needs = script.display_needs(record.settings)
        strict = needs is not None and not record.pilot
        if strict:
            display_check.refuse_unready(profile)
        for notice in admission.notices(folder, record):
            tell(notice)

        recorder = stack.enter_context(closing(lab.open_recorder(_markers(folder, record))))
        number = profile.screen.number if profile else request.screen or 1
        if request.screen is None and not strict and number > lab.count_screens():
            number = 1
        screen = stack.enter_context(closing(lab.open_screen(number, unattended=request.auto)))
        keys = _autopilot(screen, record, script) if request.auto else lab.open_keys(screen)
        stage = open_stage(screen, keys, folder, record, pace=0 if request.auto else 1)
        checked = None
        if needs:
            checked = display_check.set_up(stage, needs, profile, lab.computer, strict, font_of(folder, record))
            if strict:
                display_check.refuse_bad_refresh(checked)

        if not known:
            stack.enter_context(person_lock(folder, participant))
            admission.refuse_existing(request)
        if not record.pilot and not request.resume:
            _assign(request, record, enrolled)
            stage.words = wording(record.materials.texts, record.settings, record.cell)
        elif request.details and not record.pilot:
            enrolment.add_details(folder, participant, request.details)
        record.simulated |= request.auto
        record.sittings.append(_sitting(record, lab, screen, checked))
        codes = SHARED_CODES | dict(script.codes)
        stage.announce = lambda kind: recorder.send(codes.get(kind, codes["page"]))
        stage.make_way = recorder.make_way
        others = [run for run in runs_of(folder, participant) if run.pilot == record.pilot and run.stem != record.stem]
        run = Run(
            stage=stage,
            folder=folder,
            recording=recording,
            recorder=recorder,
            others=others,
            display=checked,
            simulated=request.auto,
        )
        stage.demo = request.demo
        _sit(run, scripts)
        if record.sittings[-1].ending in ("complete", "ended") and not request.demo:
            last_screen(stage, record)
    return record


def _sit(run: Run, scripts: Scripts) -> None:
    record = run.record
    try:
        run.recording.close_open_trial()
        run.save()
        if not record.pilot:
            _register_run(run)
        if run.stage.demo and not run.others:
            run.stage.read(run.words("demo.welcome"))
        if not run.recording.trials:
            questionnaires.ask_at(run, "visit")
            questionnaires.ask_at(run, f"before_{record.task}")
        scripts[record.task].present(run)
        questionnaires.ask_at(run, f"after_{record.task}")
        close(run, scripts, early=False)
        record.status = "complete"
        run.sitting.ending = "complete"
        run.save()
    except Stop as stop:
        run.sitting.ending = stop.ending
        run.leaving = True
        run.recording.close_open_trial()
        took_part = run.recording.trials or any(other.trials_saved for other in run.others)
        if stop.ending == "ended" and not took_part:
            run.sitting.ending = "paused"  # most likely started by mistake, and the task may yet be wanted
        elif stop.ending == "ended" and run.stage.demo:
            run.recording.end()
        elif stop.ending == "ended":
            run.recording.end()
            run.try_to_save()
            with contextlib.suppress(Stop):  # whoever leaves in the middle of this stays listed as owed it
                close(run, scripts, early=True)
        if error := run.try_to_save():
            raise UserError(
                f"The last answer could not be saved to {run.recording.path} ({error.strerror}). Everything before it "
                "is safe. Mend the fault, then continue with --resume."
            ) from None
    except BaseException as error:
        run.sitting.ending = "paused" if isinstance(error, KeyboardInterrupt) else "crashed"
        run.sitting.calling = ""
        run.try_to_save()
        raise


def _register_run(run: Run) -> None:
    """Note the run in the person's file and the history. They are waiting, so faults are left to `status`."""
    folder = run.folder
    with contextlib.suppress(UserError, OSError):
        with enrolment.changing(folder, run.record.participant) as person:
            person.runs = sorted({*person.runs, run.record.stem})
        note_name_taken(Snapshot(folder), run.record)
        folder.settings()
        update_history(Snapshot(folder))


def _assign(request: Request, record: RunRecord, enrolled: bool) -> None:
    folder = request.folder
    participant = request.participant
    if enrolled:
        person = enrolment.admit(folder, record.settings, participant, request.group, request.details)
    else:  # refused if another computer has taken the ID since we looked
        person = enrolment.enrol(folder, participant, request.group, request.details)
    record.take_place(person.cell)
    record.enrolment = person.key
    record.group_overridden = person.group_overridden


def _autopilot(screen: Screen, record: RunRecord, script: Script) -> Keys:
    study = record.settings
    cell = record.cell._replace(order=(record.condition,) * record.visit)
    person = SimulatedPeople(
        [record.participant], [record.seed], [record.first_seed or record.seed], [cell], record.visit
    )
    setup = SimulationSetup(study, [record.materials] * record.visit, AnalysisPlan.of(study))
    return Autopilot(screen, study.keys, record.seed, script.answerer(setup, person))


def _sitting(record: RunRecord, lab: Lab, screen: Screen, checked: Checked | None) -> Sitting:
    started = now()
    sitting = Sitting(
        started=started, last_active=started, computer=lab.computer, software=lab.software(), screen=screen.facts
    )
    if record.sittings:
        sitting.gap_s = round((started - record.sittings[-1].last_active).total_seconds(), 1)
    if checked:
        sitting.refresh = checked.refresh
        sitting.geometry = checked.geometry
        sitting.profile = checked.profile
        sitting.physical = profiles.latest_physical(checked.profile) if checked.profile else None
    return sitting


def _markers(folder: StudyFolder, record: RunRecord) -> MarkerSettings:
    """The current marker settings, not the run's: a box that is plugged in again may get another port."""
    try:
        return folder.settings().markers
    except UserError:
        return record.settings.markers
