"""Whether this computer and the study are ready for a participant. No Qt here."""

import math
import os
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ...analysis.formats.profile import Profile
from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ..devices import profiles
from ..sitting.display_check import refuse_unready, sensor_fault
from ..tasks import SCRIPTS

_FEWEST_FREE_MB = 200


@dataclass(frozen=True)
class Check:
    state: Literal["ready", "doubt", "fault"]
    text: str


@dataclass(frozen=True)
class Monitor:
    """A connected monitor, as the system reports it now."""

    name: str
    size_px: tuple[int, int]
    hz: float
    window_px: tuple[int, int]  # smaller than size_px on a Retina screen


def display_and_timing(
    study: Study, computer: str, screen: int | None, monitors: Sequence[Monitor], refused: bool = False
) -> tuple[Check | None, Check | None]:
    """Check the display and its timing, if a task needs that. `refused`: the last run was refused for its display."""
    needs = [need for task in study.tasks if (need := SCRIPTS[task].display_needs(study))]
    if not needs:
        return None, None
    profile = None
    try:
        profile = profiles.find(computer, screen=screen)
        refuse_unready(profile)
    except UserError as error:
        if error.action != "timing":
            return Check("fault", "Not calibrated"), Check("doubt", "Calibrate first")
    assert profile, "without one, the check above fails"
    timing = {
        True: Check("ready", "Passed"),
        False: Check("fault", "The last pilot failed"),
        None: Check("doubt", "Never tried"),
    }[profiles.latest_pilot(profile)]
    if sensor_fault(profile):
        timing = Check("fault", "Failed with a sensor")

    if fault := _changed_since(profile, monitors):
        return Check("fault", fault), timing
    if any(need.display_problem(profile.display) for need in needs):
        return Check("fault", "The stripes do not fit on it"), timing
    if timing.state == "fault":
        return Check("doubt", "Its timing must pass first"), timing
    if refused:
        return Check("fault", "The last run was refused"), timing
    return Check("ready", f"{profile.name}, {profile.made}"), timing


def _changed_since(profile: Profile, monitors: Sequence[Monitor]) -> str:
    """A message if the calibrated monitor is missing or its settings have changed, and otherwise ""."""
    then = profile.screen
    alike = [one for one in monitors if then.monitor in (one.name, "unknown")]
    if not alike or then.number > len(monitors):
        return "Its monitor is not found"
    # With scaling, the system's size is rounded.
    alike = [one for one in alike if math.dist(one.size_px, then.framebuffer_px) < 3]
    if not alike:
        return "Set it back to {} x {}".format(*then.framebuffer_px)
    if all(math.dist(one.window_px, then.window_px) >= 3 for one in alike):
        return "Set its scaling back"
    return "" if any(profile.refresh.is_at(one.hz) for one in alike) else f"Set it back to {profile.refresh.hz:.0f} Hz"


def keys(keyboard_found: bool | None, tried: bool) -> Check:
    if tried:
        return Check("ready", "Each one works")
    if keyboard_found is None:
        return Check("doubt", "Looking…")
    return Check("ready", "Keyboard found") if keyboard_found else Check("fault", "No keyboard")


def disk(folder: Path) -> Check:
    if not os.access(folder, os.W_OK):
        return Check("fault", "Cannot write there")
    free_mb = shutil.disk_usage(folder).free / 1e6
    if free_mb < _FEWEST_FREE_MB:
        return Check("fault", f"Only {free_mb:.0f} MB free")
    return Check("ready", f"{free_mb / 1000:.1f} GB free")


def study_files(problems: list[str] | None) -> Check:
    if problems is None:
        return Check("doubt", "Checking…")
    if problems:
        return Check("fault", "1 problem" if len(problems) == 1 else f"{len(problems)} problems")
    return Check("ready", "In order")
