"""Recognising copies of a run's files, which a backup or a synced folder has brought back."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ..formats.files import read_bytes
from .checksums import sha256
from .folder import StudyFolder
from .log import History
from .migrations import read_record


def copies_of_moved(
    folder: StudyFolder, history: History, owners: dict[str, Id], files: Sequence[Path]
) -> dict[Path, str]:
    """The `files` that repeat a moved run under its old name, each with its key. `owners` maps keys to IDs."""
    found = {}
    withdrawn = {key for clean_up in history.clean_ups for key in clean_up.keys}
    for one in history.moved:
        record, trials = (folder.set_aside / one.key / f"{one.stem}.{kind}" for kind in ("json", "csv"))
        named = [path for path in files if path.name.startswith(one.stem)]
        if owners[one.key] == Id(one.owner):
            continue
        for path in named:
            its_record = path.with_suffix(".json")
            if one.key in withdrawn:  # so nothing is left to compare it with
                found |= {path: one.key} if _is_of_the_run(path, one.key) else {}
                continue
            if its_record in named and not is_earlier_state(its_record, record):
                continue
            if path == its_record or (trials.exists() and read_bytes(trials).startswith(read_bytes(path))):
                found[path] = one.key
    return found


def _is_of_the_run(path: Path, key: str) -> bool:
    """Whether it is the record of the run with this key, or the CSV that such a record vouches for."""
    with contextlib.suppress(UserError, IndexError):
        run = read_record(path.with_suffix(".json"))
        vouched_for = path.suffix == ".json" or bool(run.checksums and run.checksums.file == sha256(read_bytes(path)))
        return run.key == key and vouched_for
    return False


def is_earlier_state(copy: Path, original: Path) -> bool:
    """Whether both are records of one run, and the run went on after the copy was made."""
    with contextlib.suppress(UserError, IndexError):
        if copy.suffix == original.suffix == ".json":
            then, now = read_record(copy), read_record(original)
            return then.key == now.key and then.sittings[-1].last_active <= now.sittings[-1].last_active
    return False
