"""How the launcher words a person's steps and a run in progress. No Qt here.

Outside the staff view, nothing may tell the study's purpose, anyone's group or a verdict on their session.
"""

import re
from dataclasses import dataclass
from datetime import datetime

from ...analysis.lab.status import Overview
from ...analysis.lab.steps import ParticipantStatus, Slot, Step
from ...analysis.loading.verdicts import TaskSession, Verdicts
from ...analysis.rendering.formatting import capital
from ...analysis.rendering.templates import sentences
from ...stimuli.study import Study
from ..tasks import SCRIPTS

TASK_LABELS: dict[str, str] = {task: script.label for task, script in SCRIPTS.items()}
# The launcher's button for each command or option that a message may name. The first match is used.
_BUTTONS = {
    "--dealt-with": "More, The rest is dealt with",
    "--undo": "More, Undo the exclusion",
    "--unblind": "Study, Unblinded report",
    "--resume": "Resume",
    "--preset crossed": "the crossed procedure",
    "calibrate": "Calibrate",
    "timing": "Timing pilot",
    "status": "Check",
    "enrol": "Enrol",
    "init": "New study",
    "regroup": "More, Correct the group",
    "reassign": "More, Move or discard a run",
    "withdraw": "More, Withdraw",
}
_COMMAND = re.compile(
    r"`(valencelab|fit|status)\b[^`]*`|(?<=: )valencelab .*?(?=\.?$|\. )|--resume|--preset crossed", re.MULTILINE
)
_SILENCE_S = 180  # after which a run on another computer may have crashed
_LABELS = {
    "enrol": ("Enrol", "Enrol"),
    "alert": ("Message for the experimenter", "Read the message"),
    "debrief": ("Debriefing", "Show the debriefing"),
    "talk": ("Closing conversation", "Have the closing conversation"),
    "details": ("Age and sex", "Record age and sex"),
}
_CALLS = {
    "help": "needs help with the task",
    "planned stop": "is ready to change rooms",
    "finished": "has finished the task",
    "menu": "has put the task on hold",
    "lost focus": "is on hold: another window came to the front",
    "lost recorder": "is on hold: the recorder cannot be reached",
}


def slot_label(study: Study, slot: Slot) -> str:
    return SCRIPTS[slot[0]].label + (f", visit {slot[1]}" if study.visits > 1 else "")


def label(one: ParticipantStatus, step: Step) -> str:
    if step.slot:
        return slot_label(one.study, step.slot)
    return "Payment" if step.kind == "pay" else _LABELS[step.kind][0]


def line(one: ParticipantStatus, step: Step, verdicts: Verdicts, staff: bool) -> str:
    """A step's line in a person's card. In the staff view, a finished task also has its verdict and the reasons."""
    mark = "▶" if step == one.next_step else "○"
    if step.done:
        mark = "✓"
    note = f": {step.note}" if step.note and step.kind != "alert" else ""
    if (
        staff
        and step.done
        and step.slot
        and one.person
        and (verdict := verdicts.get(TaskSession(one.participant, *step.slot)))
    ):
        mark = {"usable": "✓", "doubtful": "?", "unusable": "✗"}[verdict.grade]
        note += f", {verdict.grade}"
        if verdict.reasons:
            note += f" ({sentences('report/quality').reasons(verdict)})"
    return f"{mark}  {label(one, step)}{note}"


def button(one: ParticipantStatus, computer: str) -> str:
    """What the large button says."""
    step = one.next_step
    if step is None:
        return "Nothing is left to do"
    if step.kind == "move":
        return "Take them to the other room" if must_move(one, computer) else f"Go on with {label(one, step)} here"
    if step.slot:
        return f"{step.kind.capitalize()} {label(one, step)}"
    if step.kind == "debrief" and step.key:
        return "Debrief them in person"
    return f"Pay {step.note}" if step.kind == "pay" else _LABELS[step.kind][1]


def must_move(one: ParticipantStatus, computer: str) -> bool:
    """Whether their next step is to leave this computer's room."""
    step = one.next_step
    return bool(step and step.slot and step.kind == "move" and one.runs[step.slot].sittings[-1].computer == computer)


def in_the_list(one: ParticipantStatus) -> str:
    """A person's entry in the Next column of the list of people."""
    step = one.next_step
    if one.state == "enrolled":
        return label(one, step) if step else "Done"
    return one.state.capitalize() + (f": {label(one, step)}" if step and step.kind != "enrol" else "")


def about(one: ParticipantStatus, staff: bool) -> str:
    """The lines under a card's heading: the person's state and, in the staff view, their assignment and details."""
    lines = [] if one.state == "enrolled" else [one.state.capitalize()]
    if one.state == "enrolled" and one.stopped:
        lines.append("Has stopped for good")
    if staff and one.person:
        details = one.person.details
        known = [f"aged {details.age}" if details.age else "", details.sex, details.handedness]
        lines += [capital(one.person.place(one.study, one.study.blind)), capital(", ".join(filter(None, known)))]
        lines += details.notes
    return "\n".join(filter(None, lines))


@dataclass(frozen=True)
class Activity:
    """A run in progress."""

    done: int
    total: int
    text: str
    call: str  # for the experimenter, or empty


def activity(one: ParticipantStatus, computer: str, running_here: bool, now: datetime) -> Activity | None:
    """The person's run in progress, or None. Its record is saved after each trial and at each call for help."""
    if not one.runs:
        return None
    run = one.latest_run
    sitting = run.sittings[-1]
    if sitting.ending and not sitting.calling:
        return None
    if sitting.computer == computer:
        if not running_here:
            return None
    elif (now - sitting.last_active).total_seconds() > _SILENCE_S * (10 if sitting.calling else 1):
        return None
    minutes = run.settings.minutes(run.task) * (1 - run.trials_saved / run.planned_trials)
    where = "" if sitting.computer == computer else f" at {sitting.computer}"
    text = f"{slot_label(one.study, (run.task, run.visit))}{where}: {run.trials_saved} of {run.planned_trials} trials"
    if run.trials_saved < run.planned_trials:
        text += f", about {max(round(minutes), 1)} min left"
    call = f"{one.participant}{where} {_CALLS[sitting.calling]}." if sitting.calling in _CALLS else ""
    return Activity(run.trials_saved, run.planned_trials, text, call)


def in_the_launchers_words(text: str) -> str:
    """Replace commands by buttons, and tasks' names by their labels. Drop any sentence about an option."""

    def button_for(command: re.Match[str]) -> str:
        return next((f"“{button}”" for word, button in _BUTTONS.items() if word in command[0]), command[0])

    text = _COMMAND.sub(button_for, text)
    text = re.sub(r"\b([Rr])un:? “", lambda run: "Use “" if run[1] == "R" else "use “", text)
    text = re.sub(r"(?<=[.?]) (?:(?!\. |\./run|uv tool).)*? --[a-z].*?(?:\.(?= )|$)", "", text, flags=re.MULTILINE)
    text = re.sub(r"`(?=[\w./])([^`]+)`", r"\1", text)
    # A file's name stays as it is.
    return re.sub(rf"(?<![\w./\\-])({'|'.join(SCRIPTS)})(?![\w/\\-]|\.\w)", lambda task: TASK_LABELS[task[0]], text)


def redact(text: str, overview: Overview | None, staff: bool) -> str:
    """Word a message for the launcher. Groups and conditions are masked, except for staff in an unblinded study."""
    text = in_the_launchers_words(text)
    if overview is None or (staff and not overview.study.blind):
        return text
    for secret in sorted([*overview.study.groups, *overview.study.any_conditions], key=len, reverse=True):
        if len(secret) > 2:
            text = re.sub(rf"(?<![\w/\\]){re.escape(secret)}(?![\w/\\])", "…", text)
    return text
