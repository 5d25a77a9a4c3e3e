"""The locks that keep two processes apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import AcquireReturnProxy, FileLock, SoftFileLock, Timeout

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ..formats import disk
from .folder import StudyFolder

_WAIT_S = 20


def acquire(path: Path, wait_s: float) -> AcquireReturnProxy:
    """Take the system's lock or, on a network folder without locks, create a lock file. Raises Timeout."""
    if _has_locks(path.parent):
        return FileLock(path, mode=0o666).acquire(timeout=wait_s)
    return SoftFileLock(path.with_suffix(".held")).acquire(timeout=wait_s)


def _has_locks(folder: Path) -> bool:
    """Whether locks work in a folder. Some shares refuse every lock as if taken, so this tries a fresh one."""
    probe = folder / f".{uuid4()}.lock"
    try:
        with FileLock(probe, timeout=0, fallback_to_soft=False):
            return True
    except OSError:
        return False
    finally:
        probe.unlink(missing_ok=True)


def lock_file(folder: StudyFolder, name: str) -> Path:
    return folder.root / ".locks" / f"{Id(name)}.lock"


@contextmanager
def person_lock(folder: StudyFolder, participant: str) -> Iterator[None]:
    """Lock a person for a whole run. The system frees the lock if the process dies; a file server may be slow to."""
    path = lock_file(folder, participant)
    disk.make_folder(path.parent)
    try:
        lock = disk.with_retries(lambda: acquire(path, 0))
    except Timeout as taken:
        raise UserError(
            f"{participant} is being run right now, on this computer or another. Close that run first. If you are sure "
            f"that there is none, as after a power cut, delete {taken.lock_file}."
        ) from None
    except PermissionError:
        raise UserError(f"{path} belongs to another login. If {participant} is not being run, delete it.") from None
    with lock:
        yield


@contextmanager
def study_lock(folder: StudyFolder) -> Iterator[None]:
    """Lock the study briefly, to change a file that all computers share.

    The lock is a file's mere existence, which every kind of network folder honours.
    """
    path = folder.root / ".locks" / ".enrolment"
    disk.make_folder(path.parent)
    try:
        lock = disk.with_retries(lambda: SoftFileLock(path).acquire(timeout=_WAIT_S))
    except Timeout:
        raise UserError(f"Another computer is changing this study. Try again; if none is, delete {path}.") from None
    with lock:
        yield
