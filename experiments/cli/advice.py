"""A person's next step, as the terminal says it."""

from typing import TYPE_CHECKING

from .shared import say

if TYPE_CHECKING:
    from ...analysis.lab.steps import ParticipantStatus, Step


def what_to_do(one: "ParticipantStatus", step: "Step") -> str:
    """The instruction for a step, with the command that does it or records it."""
    from ...analysis.lab.steps import TALK

    name = one.participant
    task, visit = step.slot or ("", 1)
    run = f"valencelab run {task} --participant {name}"
    run += f" --visit {visit}" if visit > 1 else ""
    run += "" if one.person else " --pilot"
    if step.kind == "debrief" and step.key:
        return f"Debrief them in person or by letter. Then: valencelab done {name} debrief"
    return {
        "enrol": f"If they come after all: valencelab enrol {name}",
        "alert": f"{step.note} Follow your lab's procedure before they leave. Then: valencelab done {name} alert",
        "start": f"Start the {task} task: {run}",
        "resume": f"The run is on pause. To continue, here or on another computer: {run} --resume",
        "move": f"Take them to the other room. There: {run} --resume",
        "debrief": f"They are owed a debriefing: valencelab debrief {name}{' --end' if one.unfinished else ''}",
        "talk": f"{TALK} Then: valencelab done {name} talk",
        "details": f"Ask their age or sex, whichever is missing: valencelab note {name} --age N --sex S. "
        f"If they would rather not say: valencelab done {name} details",
        "pay": f"Pay {step.note}. Then: valencelab payments --paid {name}",
    }[step.kind]


def say_alerts(one: "ParticipantStatus") -> None:
    """Print each alert that nobody has acknowledged, framed so that it cannot be missed."""
    for step in one.steps:
        if step.kind == "alert" and not step.done:
            print("\n" + "!" * 72)
            say(f"{one.participant}: {what_to_do(one, step)}", "ALERT ")
            print("!" * 72)


def say_what_is_next(one: "ParticipantStatus") -> None:
    """Print any alerts, and then the next step. Its commands assume the study's folder."""
    say_alerts(one)
    step = one.next_step
    if step is None and one.person:
        print(f"\nNothing is left to do for {one.participant}.")
    elif step and step.kind != "alert":
        print(f"\nNext for {one.participant}, in the study's folder or with --study:")
        say(what_to_do(one, step), "  ")
