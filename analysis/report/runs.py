"""What a report says about how the runs went: settings really used, interruptions and timing."""

from collections.abc import Callable, Sequence

import pandas as pd

from ..formats.records import RunRecord
from ..formats.study import Study
from ..judgement.cohort import mistimed
from . import words
from .document import Block, Caution

UNKNOWN = "The data came without run records, so the settings of their collection are not known."


def used(runs: Sequence[RunRecord], setting: Callable[[Study], object]) -> str:
    """A setting as the runs had it; all of its values if they differ."""
    values = (setting(run.settings) for run in runs)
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
    logs = {run.participant: [note.what for sitting in run.sittings for note in sitting.log] for run in runs}
    if unfocused := [person for person, log in logs.items() if "lost focus" in log]:
        blocks.append(f"The window lost focus, which put the task on hold, for {words.listed(unfocused, 20)}.")
    if overridden := [run.participant for run in runs if run.group_overridden]:
        blocks.append(
            Caution(f"The assistant chose the group of {words.listed(overridden, 20)}: it was not randomised.")
        )
    return blocks


def timing(trials: pd.DataFrame) -> list[Block]:
    """The flashes as they were really shown."""
    timed = trials[trials["duration_ms"].notna()]
    if timed.empty:
        return []
    rates = sorted(set(timed["refresh_hz"].dropna().round()))
    how = [f"by counting frames at {words.listed(f'{rate:.0f}' for rate in rates)} Hz"] * bool(rates)
    how += ["by the clock, on a screen without vertical sync"] * bool((timed["timed_by"] == "clock").any())
    duration, flags = timed["duration_ms"], timed["timing_flag"]
    return [
        f"Timing: {words.count(len(timed), 'flash', 'flashes')}, timed {' and '.join(how) or 'by other software'}. "
        f"They lasted {duration.mean():.1f} ms on average (SD {words.number(duration.std(), 1)}, range "
        f"{duration.min():.1f} to {duration.max():.1f}) by the software's own clock. {(flags == 'long').sum()} were "
        f"long and {(flags == 'short').sum()} short, of which {mistimed(timed).sum()} too far off to be fitted."
    ]
