"""An output folder's own list: which files we wrote there, their checksums, and whose data they hold."""

import os
import re
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from ...stimuli.errors import UserError
from ..formats import disk
from .checksums import sha256
from .migrations import read_json
from .records import Record

FILE_NAME = ".valencelab.json"
PLAIN_LIST = ".valencelab-files"  # of formats 1 and 2. It has no checksums, so their files count as the user's


class Output(Record):
    """What one command wrote."""

    kind: str
    files: dict[str, str] = Field(default={})  # the SHA-256 of each, by its name
    keys: list[str] = Field(default=[])  # of the people whom it holds, as `Snapshot.keys_of` gives them

    def unchanged(self, root: Path) -> list[str]:
        """The files that are still as we wrote them. A power cut can leave one empty, which is nobody's work."""
        paths = {name: root / name for name in self.files}
        plain = {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
        contents = ((name, disk.with_retries(path.read_bytes)) for name, path in plain.items())
        return [name for name, content in contents if not content or sha256(content) == self.files[name]]


class _Manifest(Record):
    format: Literal[4] = 4
    outputs: list[Output]


def has_outputs(root: Path) -> bool:
    """Whether any release has left its list in this folder."""
    return _is_file(root / FILE_NAME) or _is_file(root / PLAIN_LIST)


def read_outputs(root: Path) -> list[Output]:
    """The outputs that a folder's manifest lists. While one is replacing another, both are listed."""
    try:
        outputs = read_json(root / FILE_NAME, _Manifest).outputs if _is_file(root / FILE_NAME) else []
    except UserError as error:
        raise UserError(f"{error} Or else use another folder.") from None
    for name in (name for output in outputs for name in output.files):
        _refuse_outside(root, name)
    return outputs


def write_outputs(root: Path, outputs: list[Output]) -> None:
    if outputs:
        disk.save_json(root / FILE_NAME, _Manifest(outputs=outputs))
    else:
        disk.remove(root / FILE_NAME)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - False, and no error, in a folder that is closed to us


def _refuse_outside(root: Path, name: str) -> None:
    """Refuse a listed file name that could point outside the folder."""
    if not name or name.startswith("/") or ".." in PurePosixPath(name).parts or re.search(r"[\\:\0]", name):
        raise UserError(f"The list of our files in {root} is damaged. Delete that folder, or use another.")
