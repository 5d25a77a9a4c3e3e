"""Whether this computer and the study are ready for a participant. No Qt here."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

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


def display_and_timing(study: Study, computer: str, screen: int | None) -> tuple[Check | None, Check | None]:
    """Neither, if the study's tasks run on any screen."""
    if not any(SCRIPTS[task].display_needs(study) for task in study.tasks):
        return None, None
    profile = None
    try:
        profile = profiles.find(computer, screen=screen)
        refuse_unready(profile)
    except UserError as error:
        if error.action != "timing":
            return Check("fault", "Not calibrated"), Check("doubt", "Calibrate first")
    assert profile, "without one, the check above fails"
    display = Check("ready", f"{profile.name}, {profile.made}")
    if sensor_fault(profile):
        return display, Check("fault", "Failed with a sensor")
    timing = {
        True: Check("ready", "Passed"),
        False: Check("fault", "The last pilot failed"),
        None: Check("doubt", "Never tried"),
    }
    return display, timing[profiles.latest_pilot(profile)]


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
