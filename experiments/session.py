"""One sitting, from the request to the last screen: checks, window, enrolment, the task, and how it ended."""

import contextlib
from collections.abc import Callable
from contextlib import ExitStack, closing

from ..analysis.formats.folder import StudyFolder, owed_debriefings
from ..analysis.formats.materials import font_path, wording
from ..analysis.formats.records import RunRecord, Sitting
from ..stimuli.basics import Task
from ..stimuli.errors import UserError
from ..stimuli.scenes import pages
from ..stimuli.scenes.elements import DEFAULT_FONT, Theme
from .autopilot import Autopilot
from .devices.interface import Screen
from .devices.lab import Lab
from .display import checking, profiles
from .stage import Stage, Stop
from .study import admission, enrolment
from .study.admission import Request
from .study.disk import person_lock, save_json
from .study.recording import Recording, now
from .tasks import belief, judgement
from .tasks.closing import close, debrief
from .tasks.run import Run


def conduct(request: Request, lab: Lab, tell: Callable[[str], None] = lambda _: None) -> RunRecord:
    """Nothing is written, and no ID or place is used up, until every check has passed."""
    folder, participant = request.folder, request.participant
    enrolment.check_id(folder, participant)
    enrolled = folder.person(participant) is not None
    known = enrolled or bool(folder.files(participant))
    with ExitStack() as stack:
        if known:
            stack.enter_context(person_lock(folder, participant))
        record = admission.record_to_resume(request) if request.resume else admission.new_record(request)
        recording = Recording(folder, record)
        profile = profiles.find(lab.computer, request.display, request.screen)
        if record.task == "judgement" and not record.pilot and profile is None:
            raise UserError(checking.NO_PROFILE)
        for change in admission.changes(folder, record):
            tell(change)

        number = profile.screen.number if profile else request.screen or 1
        if request.screen is None and (record.pilot or record.task == "belief") and number > lab.count_screens():
            number = 1
        screen = stack.enter_context(closing(lab.open_screen(number, unattended=request.auto)))
        stage, checked = _stage(screen, lab, folder, record, request.auto), None
        if record.task == "judgement":
            checked = checking.set_up(stage, record.settings.judgement, profile, record.pilot, _theme(folder, record))
            if not record.pilot:
                checking.refuse_bad_refresh(checked)

        if not known:
            stack.enter_context(person_lock(folder, participant))
            admission.refuse_existing(request)
        if not record.pilot and not request.resume:
            _assign(request, record, enrolled)
            stage.words = wording(record.materials.texts, record.settings, record.win_side)
        elif request.details and not record.pilot:
            enrolment.add_details(folder, participant, request.details)
        record.simulated |= request.auto
        record.sittings.append(_sitting(record, lab, screen, checked))
        others = [run for run in folder.runs(participant) if run.pilot == record.pilot and run.stem != record.stem]
        _sit(Run(stage, recording, request.auto), checked, others, lab.computer)
        if record.status != "started":
            _last_screen(stage, record)
    return record


def debrief_apart(
    folder: StudyFolder, participant: str, lab: Lab | None, end: bool, screen_number: int | None = None
) -> list[Task]:
    """Give the debriefings that someone is owed, or, without a lab, record that they were given in another way."""
    enrolment.check_id(folder, participant)
    if not folder.runs(participant):
        raise UserError(f"{participant} has no run in {folder.root}. See who has with: valencelab status")
    with person_lock(folder, participant):
        runs = sorted(
            folder.real_runs(participant) or folder.runs(participant), key=lambda run: run.sittings[0].started
        )
        owed, unfinished = owed_debriefings(runs), [run for run in runs if run.status == "started"]
        if owed and unfinished and not end:
            raise UserError(f"{participant} has an unfinished run. Resume it, or add --end to end it for good.")
        for run in unfinished if end else ():  # first, so that nobody can read the debriefing and then go on
            recording = Recording(folder, run)
            recording.end()
            recording.save()
        with ExitStack() as stack:
            stage = None
            if owed and lab:
                screen = stack.enter_context(closing(lab.open_screen(screen_number or 1)))
                stage = _stage(screen, lab, folder, runs[-1], auto=False)
                try:
                    for task in owed:
                        debrief(stage, task, runs)
                except Stop:
                    return []
            runs[-1].debriefed |= dict.fromkeys(owed, now())
            save_json(folder.record_file(runs[-1]), runs[-1])
            if stage:
                _last_screen(stage, runs[-1])
    return owed


def _last_screen(stage: Stage, record: RunRecord) -> None:
    hint = stage.words("common.pilot_hint") * record.pilot
    stage.wait_for_experimenter(pages.page(stage.words("common.finished"), hint, kind="finished"))


def _sit(run: Run, checked: checking.Checked | None, others: list[RunRecord], computer: str) -> None:
    try:
        run.recording.close_open_trial()
        run.save()
        if checked:
            judgement.present(run, checked.flasher, checked.name(computer))
        else:
            belief.present(run)
        close(run, others, early=False)
        run.record.status = run.sitting.ending = "complete"
        run.save()
    except Stop as stop:
        run.sitting.ending, run.leaving = stop.ending, True
        run.recording.close_open_trial()
        if stop.ending == "ended" and not run.recording.trials:
            run.sitting.ending = "paused"  # most likely started by mistake, and the task may yet be wanted
        elif stop.ending == "ended":
            run.recording.end()
            run.save()
            with contextlib.suppress(Stop):  # whoever leaves in the middle of this stays listed as owed it
                close(run, others, early=True)
        if error := run.try_to_save():
            raise UserError(
                f"The last answer could not be saved to {run.recording.path} ({error.strerror}). Everything before it "
                "is safe. Mend the fault, then continue with --resume."
            ) from None
    except BaseException as error:
        run.sitting.ending = "paused" if isinstance(error, KeyboardInterrupt) else "crashed"
        run.try_to_save()
        raise


def _assign(request: Request, record: RunRecord, enrolled: bool) -> None:
    folder, participant = request.folder, request.participant
    if enrolled:
        person = enrolment.admit(folder, record.settings, participant, request.group, request.details)
    else:  # refused if another computer has taken the ID since we looked
        person = enrolment.enrol(folder, participant, request.group, request.details)
    record.group, record.win_side, record.group_overridden = person.group, person.win_side, person.group_overridden


def _theme(folder: StudyFolder, record: RunRecord) -> Theme:
    font = font_path(folder.root, record.settings)
    if font != DEFAULT_FONT and not font.is_file():
        raise UserError(f"This run uses the font {font}, which is missing. Put it back.")
    return Theme(font=font)


def _stage(screen: Screen, lab: Lab, folder: StudyFolder, record: RunRecord, auto: bool) -> Stage:
    study = record.settings
    screen.use(_theme(folder, record))
    keys = Autopilot(screen, study, record.seed) if auto else lab.open_keys()
    return Stage(
        screen, keys, wording(record.materials.texts, study, record.win_side), study.keys, pace=0 if auto else 1
    )


def _sitting(record: RunRecord, lab: Lab, screen: Screen, checked: checking.Checked | None) -> Sitting:
    started = now()
    sitting = Sitting(
        started=started, last_active=started, computer=lab.computer, software=lab.software(), screen=screen.facts
    )
    if record.sittings:
        sitting.gap_s = round((started - record.sittings[-1].last_active).total_seconds(), 1)
    if checked:
        sitting.refresh, sitting.geometry, sitting.profile = checked.flasher.refresh, checked.geometry, checked.profile
    return sitting
