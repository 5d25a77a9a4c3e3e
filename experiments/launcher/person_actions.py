"""What the launcher can do with the chosen person."""

import webbrowser

from ...analysis.lab.steps import TALK, ParticipantStatus, Slot, Step
from ...analysis.store.records import Details
from ...stimuli.errors import UserError
from ..sitting.closing import print_debriefing, stop_for_good
from ..study import enrolment, reassignment, withdrawal
from ..study.creation import free_pilot_id
from ..tasks import SCRIPTS
from . import forms, words
from .session import LauncherState

_RANDOMISED = "(assign at random)"
_DETAILS = {
    "Age": "",
    "Sex": ("", "female", "male", "other"),
    "Handedness": ("", "right", "left", "ambidextrous"),
    "Note (no names)": "",
}


def next_step(session: LauncherState) -> None:
    """Do the chosen person's next step. This is the large button's action."""
    study = session.study
    shown = study.chosen_status
    study.refresh()
    one = study.chosen_status
    step = one.next_step if one else Step("enrol", done=False)
    if step is None or (shown and step != shown.next_step):
        session.tell("This person's next step was changed at another computer. Look at their card again.")
    elif one is None or step.kind == "enrol":
        _enrol(session)
    elif step.slot:
        moving = (
            "They should go on at the other room's computer: press the large button there. Or go on here after all?"
        )
        if not words.must_move(one, session.computer) or forms.confirm(session.window, "Rooms", moving, "Go on here"):
            _run(session, one.participant, step.slot)
    elif step.kind == "details":
        add_details(session, step)
    elif step.key:
        _confirm_manual_step(session, one, step)
    elif step.kind == "debrief":
        debrief_now(session)
    else:
        _confirm_payment(session)


def pay_now(session: LauncherState) -> None:
    """Record a payment, even ahead of other steps for someone who leaves early. Any debriefing stays owed."""
    one = _chosen(session)
    name = one.participant
    folder = session.study.folder
    if not one.earned and not (one.person and any(run.trials_saved for run in one.runs.values())):
        raise UserError(f"No payment is due to {name}.")
    if one.unfinished or not (one.stopped or one.earned):
        text = f"What {name} has earned is settled once they stop. Will they do no more tasks?"
        if not forms.confirm(session.window, "Payment", text, "They have stopped for good"):
            return
        stop_for_good(folder, name, SCRIPTS)
        session.study.refresh()
    _confirm_payment(session)


def _confirm_payment(session: LauncherState) -> None:
    name = _chosen(session).participant
    due = [step.note for step in _chosen(session).steps if step.kind == "pay" and not step.done]
    if not due:
        raise UserError(f"No payment is due to {name}.")
    if forms.confirm(session.window, "Payment", f"Has {name} been given {due[0]}?", "Yes, it is paid"):
        enrolment.note_payment(session.study.folder, name)
        _say_what_is_next(session)


def try_a_task(session: LauncherState) -> None:
    study = session.study
    name = free_pilot_id(study.folder, "pilot")
    slots: dict[str, Slot] = {SCRIPTS[task].label: (task, 1) for task in study.overview.study.tasks}
    text = f"Try a task out as {name}. Its data are not part of the study."
    if answers := forms.ask(session.window, "Try a task", text, {"Task": list(slots)}, ok="Start"):
        study.choose((name, True))
        _run(session, name, slots[answers["Task"]])


def other_task(session: LauncherState) -> None:
    """Start or resume a task out of the usual order, or for someone who had stopped and goes on after all."""
    one = _chosen(session)
    left = [slot for slot in one.study.slots if slot not in one.runs or one.runs[slot].status == "started"]
    if not left:
        raise UserError(f"{one.participant} has no task left.")
    slots = {words.slot_label(one.study, slot): slot for slot in left}
    text = f"Start or resume a task for {one.participant}, out of the usual order."
    if answers := forms.ask(session.window, "Other task", text, {"Task": list(slots)}, ok="Start"):
        _run(session, one.participant, slots[answers["Task"]])


def add_details(session: LauncherState, asked: Step | None = None) -> None:
    name = _chosen(session).participant
    folder = session.study.folder
    text = "Leave empty what they would rather not say." if asked else "Empty fields change nothing."

    def save(answers: forms.Answers) -> None:
        enrolment.add_details(folder, name, _details(answers))
        if asked:
            enrolment.note_done(folder, name, [asked.key])

    if forms.ask(session.window, f"Details of {name}", text, _DETAILS, save, "Save"):
        _say_what_is_next(session)


def debrief_now(session: LauncherState) -> None:
    one = _chosen(session)
    ways = {"Show it on the screen now": [], "It was given in another way": ["--given"]}
    text = f"Debrief {one.participant}."
    if any(step.slot and not step.done for step in one.steps):
        text += " They will then do no more tasks, and any that is on pause is ended for good."
    if answers := forms.ask(session.window, "Debriefing", text, {"How": list(ways)}, ok="Debrief"):
        command = ["debrief", one.participant, "--end", *ways[answers["How"]], *session.options]
        session.command("Debriefing…", command, then=lambda: _say_what_is_next(session))


def print_the_debriefing(session: LauncherState) -> None:
    folder = session.study.folder
    path = folder.reports / "debriefing.html"
    print_debriefing(folder, _chosen(session).participant, SCRIPTS, path)
    webbrowser.open(path.as_uri())
    session.tell("Print it from the browser. Once they have read it, record the debriefing as given in another way.")


def open_report(session: LauncherState) -> None:
    one = _chosen(session)
    folder = session.study.folder
    runs = {words.slot_label(one.study, slot): run for slot, run in one.runs.items() if run.trials_saved}
    if not runs:
        raise UserError(f"{one.participant} has no trials yet.")
    text = "Has the participant left? Results must not open in front of them."
    if answers := forms.ask(session.window, "Report", text, {"Task": list(runs)}, ok="Open the report"):
        run = runs[answers["Task"]]
        report = folder.reports / run.stem / "report.html"
        if run.status != "started" and report.is_file():
            webbrowser.open(report.as_uri())
        else:
            session.command("Fitting…", ["fit", folder.trials_file(run), "--out", report.parent], report)


def no_show(session: LauncherState) -> None:
    name = _chosen(session).participant
    text = f"Did {name} not come? Their place will go to someone later."
    if forms.confirm(session.window, "No-show", text, "They did not come"):
        enrolment.mark_no_show(session.study.folder, name)
        _done(session, f"{name} is a no-show.")


def correct_group(session: LauncherState) -> None:
    one = _chosen(session)

    def save(answers: forms.Answers) -> None:
        enrolment.regroup(session.study.folder, one.participant, *answers.values())

    text = f"Correct the group of {one.participant}. The report will say so."
    if forms.ask(session.window, "Group", text, {"Group": one.study.groups, "Reason": ""}, save, "Save"):
        _done(session, f"The group of {one.participant} is corrected.")


def reassign(session: LauncherState) -> None:
    """Move or discard a run: one that was begun by mistake, or where two people were given one ID."""
    one = _chosen(session)
    runs = {}
    for run, record, _ in reassignment.runs_under(session.study.folder, one.participant):
        first = run.sittings[0]
        when = f"begun {first.started:%d %b, %H:%M:%S} at {first.computer}"
        runs[f"{words.slot_label(one.study, (run.task, run.visit))}, {when}, {run.trials_saved} trials"] = record
    if not runs:
        raise UserError(f"{one.participant} has no run.")
    ways = "Move it to the ID below", "Discard it, so that it can be started again"
    told = []

    def save(answers: forms.Answers) -> None:
        run, way, to, reason = answers.values()
        if (way == ways[0]) != bool(to):
            raise UserError("Type the right ID to move the run. To discard it, leave that empty.")
        told.append(reassignment.reassign(runs[run], to or None, reason))

    text = f"Move or discard a run of {one.participant}. Its answers are kept, and the report will say so."
    fields = {"Run": list(runs), "What to do": ways, "The right ID": "", "Reason (no names)": ""}
    if forms.ask(session.window, "Move or discard a run", text, fields, save, "Save"):
        _done(session, told[0])


def exclude(session: LauncherState) -> None:
    name = _chosen(session).participant

    def save(answers: forms.Answers) -> None:
        if not any(answers.values()):
            raise UserError("Give the reason. The report states it.")
        enrolment.exclude(session.study.folder, name, *answers.values())

    text = f"Leave {name} out of every fit. Their data stay, and their place goes to someone later."
    if forms.ask(session.window, "Exclude", text, {"Reason (no names)": ""}, save, "Exclude"):
        _done(session, f"{name} is excluded. To reverse that, use “More, Undo the exclusion”.")


def undo_exclusion(session: LauncherState) -> None:
    name = _chosen(session).participant
    enrolment.undo_exclusion(session.study.folder, name)
    _done(session, f"{name} is no longer excluded.")


def withdraw(session: LauncherState) -> None:
    name = _chosen(session).participant
    folder = session.study.folder

    def check(answers: forms.Answers) -> None:
        if list(answers.values()) != [name]:
            raise UserError("That is not their ID.")

    def ask(description: str) -> None:
        lines = description.replace(str(folder.root), folder.root.name).splitlines()
        if len(lines) > 15:
            lines = [*lines[:12], f"  and {len(lines) - 14} more", *lines[-2:]]
        text = "\n".join([*lines, "", "This cannot be undone."])
        if forms.ask(session.window, "Withdraw", text, {"Type the ID to confirm": ""}, check, "Delete for good"):
            session.work(lambda: withdrawal.withdraw(folder, name), lambda told: _done(session, told))

    session.work(lambda: withdrawal.describe(folder, name), ask)


def note_dealt_with(session: LauncherState) -> None:
    name = _chosen(session).participant
    folder = session.study.folder
    text = f"Have you dealt with every file that withdrawing {name} left behind? They will not be listed again."
    if forms.confirm(session.window, "Withdrawal", text, "I have"):
        session.work(lambda: withdrawal.note_dealt_with(folder, name), lambda _: _done(session, "That is recorded."))


def _chosen(session: LauncherState) -> ParticipantStatus:
    if session.study.chosen_status is None:
        raise UserError("Click a person in the list first.")
    return session.study.chosen_status


def _enrol(session: LauncherState) -> None:
    opened = session.study
    study = opened.overview.study
    fields: dict[str, str | tuple[str, ...]] = {}
    if opened.chosen_status is None:
        fields["ID"] = enrolment.suggest_id(opened.folder)
    if study.assignment == "given":
        fields["Group"] = ("", *study.groups)
    elif study.groups and not study.blind and session.staff:
        fields["Group"] = (_RANDOMISED, *study.groups)

    def save(answers: forms.Answers) -> None:
        group = answers.get("Group", "").replace(_RANDOMISED, "") or None
        if study.assignment == "given" and not group:
            raise UserError("Choose the group that this person belongs to.")
        name = answers["ID"] if "ID" in answers else _chosen(session).participant
        opened.chosen = enrolment.enrol(opened.folder, name, group, _details(answers)).participant, False

    text = "Age, sex, handedness and the note can wait."
    if forms.ask(session.window, "Enrol", text, fields | _DETAILS, save, "Enrol") and opened.chosen:
        hidden = study.groups and not study.blind and not session.staff
        _done(session, f"{opened.chosen[0]} is enrolled." + (" Staff view shows their group." if hidden else ""))


def _details(answers: forms.Answers) -> Details:
    age, sex, handedness, note = (answers[name] or None for name in _DETAILS)
    if age and not (age.isdecimal() and 1 <= int(age) <= 120):
        raise UserError("The age must be a whole number of years, from 1 to 120.")
    return Details.model_validate({"age": age, "sex": sex, "handedness": handedness, "notes": [note] if note else []})


def _confirm_manual_step(session: LauncherState, one: ParticipantStatus, step: Step) -> None:
    title = words.label(one, step)
    if step.kind == "alert":
        private = "Can anyone else see this screen? The message is private."
        if not session.staff and not forms.confirm(session.window, title, private, "Show it"):
            return
        text, ok = (
            f"{one.participant}: {step.note}\n\nFollow your lab's procedure before they leave.",
            "I have acted on it",
        )
    elif step.kind == "talk":
        text, ok = TALK, "I have told them"
    else:
        text, ok = "Their data are deleted, but they were never debriefed. Tell them in person or by letter.", "I have"
    if forms.confirm(session.window, title, text, ok):
        enrolment.note_done(session.study.folder, one.participant, [step.key])
        _say_what_is_next(session)


def _run(session: LauncherState, participant: str, slot: Slot) -> None:
    one = session.study.chosen_status
    if one and one.person and not _can_do_the_whole_visit(session, one, slot):
        return
    command = ["run", slot[0], f"--participant={participant}", "--visit", slot[1], "--no-browser", *session.options]
    if one and slot in one.runs:
        command.append("--resume")
    if one is None or one.person is None:
        command.append("--pilot")

    def afterwards() -> None:
        _say_what_is_next(session)
        session.study.check()

    starting = f"{SCRIPTS[slot[0]].label} is starting for {participant}, in its own window. That takes a few seconds."
    session.command(starting, command, then=afterwards)


def _can_do_the_whole_visit(session: LauncherState, one: ParticipantStatus, slot: Slot) -> bool:
    """Whether to start. Before a visit's first task, warn if a later one could not run on this display."""
    display, _ = session.display_and_timing()
    later = [SCRIPTS[task] for task in one.study.tasks if task != slot[0] and SCRIPTS[task].display_needs(one.study)]
    if not display or display.state == "ready" or not later or any(visit == slot[1] for _, visit in one.runs):
        return True
    text = (
        f"{later[0].label} comes later in this visit, and would not start on this computer now. "
        f"Display: {display.text}. Mend that first, unless they will do it at another computer."
    )
    return forms.confirm(session.window, "Display", text, "Start all the same")


def _say_what_is_next(session: LauncherState) -> None:
    session.study.refresh()
    one = _chosen(session)
    if one.next_step:
        session.tell(f"Next for {one.participant}: {words.button(one, session.computer)}.")
    else:
        session.tell(f"{one.participant} is done.", "success")


def _done(session: LauncherState, text: str) -> None:
    session.study.refresh()
    session.tell(text, "success")
    if session.study.problems:
        session.study.check()
