"""This computer's display profiles. They belong to the computer, never to a study, and none is ever overwritten."""

import os
import re
from pathlib import Path

from platformdirs import user_config_path

from ...analysis.formats import disk
from ...analysis.formats.profile import Physical, Profile
from ...analysis.store.checksums import sha256
from ...analysis.store.migrations import read_json
from ...stimuli.errors import UserError, did_you_mean


def home() -> Path:
    """The folder for this computer's display profiles."""
    return Path(os.environ.get("VALENCELAB_HOME") or user_config_path("valencelab", appauthor=False))


def check_name(name: str) -> None:
    """Refuse a name that cannot be part of a file name."""
    if not re.fullmatch(r"[\w-]{1,40}", name):
        raise UserError(f"{name!r} cannot name a display. Use up to 40 letters, digits, _ and -, as in booth-1.")


def all_profiles(computer: str) -> list[Profile]:
    """This computer's profiles, oldest first. A roaming home folder can hold other computers' too."""
    profiles = [read_json(path, Profile) for path in sorted((home() / "displays").glob("[!.]*.json"))]
    return [profile for profile in profiles if profile.computer == computer]


def find(computer: str, name: str | None = None, screen: int | None = None) -> Profile | None:
    """The newest profile that has this name and screen, where those are given. An unknown name is refused."""
    profiles = [profile for profile in all_profiles(computer) if screen in (None, profile.screen.number)]
    named = [profile for profile in profiles if name is None or profile.name.casefold() == name.casefold()]
    if name is not None and not named:
        remedy = did_you_mean(name, {profile.name for profile in profiles}) if profiles else "Run: valencelab calibrate"
        raise UserError(f"--display: this computer has no profile '{name}'. {remedy}", "calibrate")
    return named[-1] if named else None


def save(profile: Profile) -> Path:
    """Keep the profile beside the earlier ones, and return its file."""
    folder = home() / "displays"
    number = 1 + max((int(path.name[:4]) for path in folder.glob("[0-9][0-9][0-9][0-9]_*.json")), default=0)
    path = folder / f"{number:04}_{profile.name}_{profile.made}.json"
    disk.save_json(path, profile)
    return path


def note_pilot(profile: Profile, passed: bool, physical: Physical | None) -> None:
    """Remember whether a timing pilot on this display passed, and what any light sensor found."""
    disk.replace_file(_verdict_file(profile), b"pass\n" if passed else b"fail\n")
    if physical:
        disk.save_json(_verdict_file(profile).with_suffix(".json"), physical)


def latest_pilot(profile: Profile) -> bool | None:
    """Whether the profile's latest timing pilot passed. None if it has had none."""
    path = _verdict_file(profile)
    return path.read_bytes().startswith(b"pass") if path.exists() else None


def latest_physical(profile: Profile) -> Physical | None:
    """The latest light-sensor measurement of this profile's flashes, or None if there has been none."""
    path = _verdict_file(profile).with_suffix(".json")
    return read_json(path, Physical) if path.exists() else None


def _verdict_file(profile: Profile) -> Path:
    """The file for a profile's timing verdict. Its name hashes the refresh and curve, unique to a calibration."""
    own = sha256(repr((profile.computer, profile.made, profile.refresh.hz, profile.luminance.curve)).encode())[:12]
    return home() / "timing" / f"{profile.name}_{own}.txt"
