"""Writes that survive a crash, and the locks that keep two processes apart."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, SoftFileLock, Timeout
from pydantic import BaseModel

from ...analysis.formats.folder import StudyFolder
from ...stimuli.errors import UserError

_ENROLMENT_WAIT_S = 20


def write_synced(path: Path, content: bytes, mode: str) -> None:
    with path.open(mode) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def replace_file(path: Path, content: bytes) -> None:
    """Readers see the old file or the new one, never part of either."""
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f".{path.name}.tmp")
    write_synced(draft, content, "wb")
    draft.replace(path)


def save_json(path: Path, model: BaseModel) -> None:
    replace_file(path, model.model_dump_json(indent=1).encode() + b"\n")


@contextmanager
def person_lock(folder: StudyFolder, participant: str) -> Iterator[None]:
    """Held throughout a run. The system frees it if the process dies."""
    try:
        lock = FileLock(folder.root / ".locks" / f"{participant.casefold()}.lock").acquire(timeout=0)
    except Timeout:
        raise UserError(
            f"{participant} is being run right now, on this computer or another. Close that run first."
        ) from None
    with lock:
        yield


@contextmanager
def enrolment_lock(folder: StudyFolder) -> Iterator[None]:
    """Held for a moment. It is the file's mere existence, which every kind of network folder honours."""
    path = folder.root / ".locks" / ".enrolment"
    try:
        lock = SoftFileLock(path).acquire(timeout=_ENROLMENT_WAIT_S)
    except Timeout:
        raise UserError(f"Another computer is enrolling someone. Try again; if none is, delete {path}.") from None
    with lock:
        yield
