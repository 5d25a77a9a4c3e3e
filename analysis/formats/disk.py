"""Writes that survive a crash, a virus scanner and a second login. Every file that we write goes through here."""

import contextlib
import os
import shutil
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

Done = TypeVar("Done")
_WAITS_S = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8)


def with_retries(action: Callable[[], Done]) -> Done:
    """Run `action`, retrying while a file is busy: a virus scanner or a sync client can hold one for a moment."""
    for wait_s in _WAITS_S:
        try:
            return action()
        except (PermissionError, BlockingIOError):
            time.sleep(wait_s)
    return action()


def make_folder(path: Path) -> None:
    if not path.is_dir() and path != path.parent:
        make_folder(path.parent)
        with_retries(lambda: path.mkdir(exist_ok=True))
        share(path)


def share(path: Path) -> None:
    """Give a path the group's and others' permissions of its folder, so that another login can resume a run."""
    with contextlib.suppress(OSError):  # it is someone else's, or the drive has no permissions
        above, own = path.parent.stat().st_mode, path.stat().st_mode
        if not above & stat.S_ISVTX:  # a folder such as /tmp is open to all, but its contents are not
            path.chmod(stat.S_IMODE(own) | above & (0o077 if path.is_dir() else 0o066))


def write_synced(path: Path, content: bytes, mode: str) -> None:
    with with_retries(lambda: path.open(mode)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
        if sys.platform == "darwin":  # where fsync leaves the data in the drive's own cache
            import fcntl

            with contextlib.suppress(OSError):  # network drives do not have it
                fcntl.fcntl(file.fileno(), fcntl.F_FULLFSYNC)
    share(path)


def replace_file(path: Path, content: bytes) -> None:
    """Write a file atomically: readers see the old file or the new one, never part of either."""
    make_folder(path.parent)
    draft = path.with_name(f".{path.name}.tmp")
    try:
        write_synced(draft, content, "wb")
        with contextlib.suppress(OSError):  # a file that was private stays so
            shutil.copymode(path, draft)
        move(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            draft.unlink()
        raise


def as_json(model: BaseModel) -> bytes:
    return model.model_dump_json(indent=1).encode() + b"\n"


def save_json(path: Path, model: BaseModel) -> None:
    replace_file(path, as_json(model))


def move(source: Path, target: Path) -> None:
    make_folder(target.parent)
    with_retries(lambda: source.replace(target))


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        for inner in path.iterdir():
            remove(inner)
        with_retries(path.rmdir)
    else:
        with_retries(lambda: path.unlink(missing_ok=True))
