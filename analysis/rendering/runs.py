"""What a report says about how the runs went: settings really used, and interruptions."""

from collections.abc import Callable, Sequence

from ...stimuli.study import Study
from ..formats.records import RunRecord
from . import words
from .document import Block, Caution

UNKNOWN = "The data came without run records, so the settings of their collection are not known."


def used(studies: Sequence[Study], setting: Callable[[Study], object]) -> str:
    """A setting as the runs had it; all of its values if they differ."""
    values = (setting(study) for study in studies)
    return " or ".join(dict.fromkeys(f"{value:g}" if isinstance(value, float) else str(value) for value in values))


def software(runs: Sequence[RunRecord]) -> str:
    sittings = [sitting.software for run in runs for sitting in run.sittings]
    versions = {name: " or ".join(sorted({s.get(name, "?") for s in sittings})) for name in ("valencelab", "psychopy")}
    return f"valencelab {versions['valencelab']} and PsychoPy {versions['psychopy']}"


def interruptions(runs: Sequence[RunRecord]) -> list[Block]:
    blocks: list[Block] = []
    if resumed := [run for run in runs if run.interruptions]:
        told = [
            f"{run.participant} ({words.count(run.interruptions, 'time')}, "
            f"{sum(sitting.gap_s or 0 for sitting in run.sittings) / 60:.0f} min away)"
            for run in resumed
        ]
        blocks.append(f"Interrupted and resumed: {words.listed(told, 20)}.")
    logs: dict[str, list[str]] = {}
    for run in runs:
        logs.setdefault(run.participant, []).extend(note.what for sitting in run.sittings for note in sitting.log)
    if unfocused := [person for person, log in logs.items() if "lost focus" in log]:
        blocks.append(f"The window lost focus, which put the task on hold, for {words.listed(unfocused, 20)}.")
    if cut_off := [person for person, log in logs.items() if any(what.startswith("lost the recorder") for what in log)]:
        blocks.append(
            Caution(f"The recorder was lost for a while, so markers are missing, for {words.listed(cut_off, 20)}.")
        )
    if slow := dict.fromkeys(run.participant for run in runs if any(not attempt.passed for attempt in run.attempts)):
        blocks.append(f"Needed a second go at a comprehension question or the practice: {words.listed(slow, 20)}.")
    if overridden := dict.fromkeys(run.participant for run in runs if run.group_overridden):
        blocks.append(
            Caution(f"The assistant chose the group of {words.listed(overridden, 20)}: it was not randomised.")
        )
    return blocks
