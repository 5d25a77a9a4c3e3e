"""What the launcher has to say: whether this computer is ready, and what comes next for a person. No Qt here."""

import os
import re
import shutil
from dataclasses import dataclass
from typing import Literal

from ...analysis.study.status import Overview, ParticipantStatus, Slot
from ...stimuli.errors import UserError
from ..devices import profiles
from ..sitting.display_check import refuse_unready
from ..tasks import SCRIPTS

_FEWEST_FREE_MB = 200


@dataclass(frozen=True)
class Check:
    name: str
    state: Literal["ready", "doubt", "fault"]
    text: str
    button: str


@dataclass(frozen=True)
class Step:
    label: str
    note: str
    done: bool
    kind: Literal["enrol", "start", "resume", "debrief", "pay"]
    button: str
    slot: Slot | None = None


def display_checks(found: Overview | None, computer: str, screen: int | None) -> list[Check]:
    if found and not any(SCRIPTS[task].display_needs(found.study) for task in found.study.tasks):
        return [
            Check("Display", "ready", "Not needed", "Calibrate"),
            Check("Timing", "ready", "Not needed", "Timing pilot"),
        ]
    try:
        profile = profiles.find(computer, screen=screen)
        refuse_unready(profile)
    except UserError as error:
        if error.action != "timing":
            return [
                Check("Display", "fault", "Not calibrated", "Calibrate"),
                Check("Timing", "doubt", "Calibrate first", "Timing pilot"),
            ]
        profile = profiles.find(computer, screen=screen)
    assert profile, "without one, the check above fails"
    timing: dict[bool | None, Check] = {
        True: Check("Timing", "ready", "Passed", "Timing pilot"),
        False: Check("Timing", "fault", "The last pilot failed", "Timing pilot"),
        None: Check("Timing", "doubt", "Never tried", "Timing pilot"),
    }
    return [
        Check("Display", "ready", f"{profile.name}, {profile.made}", "Calibrate"),
        timing[profiles.latest_pilot(profile)],
    ]


def keys_check(keyboard_found: bool | None, tried: bool) -> Check:
    if tried:
        return Check("Keys", "ready", "Each one works", "Try the keys")
    if keyboard_found is None:
        return Check("Keys", "doubt", "Looking…", "Try the keys")
    return (
        Check("Keys", "ready", "Keyboard found", "Try the keys")
        if keyboard_found
        else Check("Keys", "fault", "No keyboard", "Try the keys")
    )


def disk_check(found: Overview | None) -> Check:
    if found is None:
        return Check("Disk", "doubt", "No study is open", "Show folder")
    if not os.access(found.folder.root, os.W_OK):
        return Check("Disk", "fault", "Cannot write there", "Show folder")
    free_mb = shutil.disk_usage(found.folder.root).free / 1e6
    if free_mb < _FEWEST_FREE_MB:
        return Check("Disk", "fault", f"Only {free_mb:.0f} MB free", "Show folder")
    return Check("Disk", "ready", f"{free_mb / 1000:.1f} GB free", "Show folder")


def study_check(found: Overview | None, problems: list[str] | None) -> Check:
    if problems is None:
        return Check("Study", "doubt", "Checking…", "Settings")
    if problems:
        return Check(
            "Study", "fault", "1 problem" if len(problems) == 1 else f"{len(problems)} problems", "Show problems"
        )
    return (
        Check("Study", "ready", "In order", "Settings")
        if found
        else Check("Study", "fault", "None is open", "Open study")
    )


def slot_label(found: Overview, slot: Slot) -> str:
    return SCRIPTS[slot[0]].label + (f", visit {slot[1]}" if found.study.visits > 1 else "")


def steps(found: Overview, one: ParticipantStatus | None) -> list[Step]:
    """In their order. `one` is None for someone who is not enrolled yet."""
    enrolled = one is not None and one.state != "no-show"
    made = [] if one and one.state == "pilot" else [Step("Enrol", "", enrolled, "enrol", "Enrol")]
    runs = one.runs if one else {}
    for slot in list(runs) if one and one.state == "pilot" else found.slots:
        label, run = slot_label(found, slot), runs.get(slot)
        if one is None or run is None:
            made.append(Step(label, "", False, "start", f"Start {label}", slot))
        elif run.sittings[-1].ending == "planned stop" and run.status == "started":
            made.append(
                Step(label, "change rooms, then go on there", False, "resume", f"Go on with {label} in this room", slot)
            )
        else:
            made.append(Step(label, one.progress(*slot), run.status != "started", "resume", f"Resume {label}", slot))
    finished = all(step.done for step in made)
    made.append(Step("Debriefing", "", finished and one is not None and not one.owed, "debrief", "Show the debriefing"))
    if one and one.person and one.paid is not None:
        due = one.paid - one.person.handed_over
        amount = found.study.payment.money(due or one.paid)
        pay = Step("Payment", amount, due == 0, "pay", f"Pay {amount}")
        # Money that is due at the end of a visit comes before the next visit.
        latest = max((visit for _, visit in runs), default=0)
        later = [index for index, step in enumerate(made) if step.slot and step.slot[1] > latest]
        made.insert(later[0] if later else len(made), pay)
    return made


def next_step(found: Overview, one: ParticipantStatus | None) -> Step | None:
    """A run that is on pause comes first. Someone who is out of the study may still be owed a debriefing or money."""
    left = [step for step in steps(found, one) if not step.done]
    if one and one.state not in ("enrolled", "no-show", "pilot"):
        left = [step for step in left if step.kind == "pay" or (step.kind == "debrief" and one.owed)]
    return next((step for step in left if step.kind == "resume"), next(iter(left), None))


def redact(text: str, found: Overview | None, staff: bool) -> str:
    """Without what a participant, or an assistant who must stay blind, should not read."""
    if found is None:
        return text
    hidden: dict[str, str] = {}
    if found.study.blind or not staff:
        hidden |= dict.fromkeys([*found.study.groups, *found.study.conditions], "…")
    if not staff:
        text = text.replace("valencelab ", "")
        hidden |= {str(found.folder.root): "(study)"} | {task: script.label for task, script in SCRIPTS.items()}
    for secret, shown in sorted(hidden.items(), key=lambda pair: -len(pair[0])):
        if len(secret) > 2:
            text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", shown, text)
    return text
