"""An output folder's own list: which files we wrote there, their checksums, and from which study and people."""

import csv
import os
import re
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import Field

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ..formats import disk
from .checksums import sha256
from .migrations import read_json
from .records import Record

FILE_NAME = ".valencelab.json"
_PLAIN_LIST = ".valencelab-files"  # of formats 1 and 2
UNMARKED = "not known"  # their mark


class Output(Record):
    """What one command wrote."""

    kind: str
    files: dict[str, str] = Field(default={})  # the SHA-256 of each, by its name
    people: dict[str, list[str]] = Field(default={})  # whom it holds, by the mark of each study behind it

    def unchanged(self, root: Path) -> list[str]:
        """The files that are still as we wrote them. A power cut can leave one empty, which is nobody's work."""
        paths = {name: root / name for name in self.files}
        plain = {name: path for name, path in paths.items() if path.is_file() and not path.is_symlink()}
        contents = ((name, disk.with_retries(path.read_bytes)) for name, path in plain.items())
        return [name for name, content in contents if not content or sha256(content) == self.files[name]]


class _Manifest(Record):
    format: Literal[3] = 3
    outputs: list[Output]


def has_outputs(root: Path) -> bool:
    return _is_file(root / FILE_NAME) or _is_file(root / _PLAIN_LIST)


def read_outputs(root: Path) -> list[Output]:
    """While one output is taking the place of another, both are listed."""
    try:
        outputs = read_json(root / FILE_NAME, _Manifest).outputs if _is_file(root / FILE_NAME) else _earlier(root)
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
    disk.remove(root / _PLAIN_LIST)


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - False, and no error, in a folder that is closed to us


def _refuse_outside(root: Path, name: str) -> None:
    if not name or name.startswith("/") or ".." in PurePosixPath(name).parts or re.search(r"[\\:\0]", name):
        raise UserError(f"The list of our files in {root} is damaged. Delete that folder, or use another.")


def _earlier(root: Path) -> list[Output]:
    """Formats 1 and 2 listed only each file's kind and name. Whether one was changed since, its time must tell."""
    listing = root / _PLAIN_LIST
    if not _is_file(listing):
        return []
    names_by_kind: dict[str, list[str]] = {}
    for line in filter(str.strip, listing.read_text("utf-8-sig", "replace").splitlines()):
        kind, _, name = line.partition("\t")
        _refuse_outside(root, name)
        if (root / name).is_file():
            names_by_kind.setdefault(kind, []).append(name)
    outputs = []
    for kind, names in names_by_kind.items():
        times = {name: (root / name).stat().st_mtime for name in names}
        first = min(times.values())
        listed = listing.stat().st_mtime
        # Format 1 wrote the list just before the files. Format 2 wrote it just after, and again at a withdrawal.
        latest = listed + 5 if first >= listed else min(listed, first + 60)
        files = {name: sha256((root / name).read_bytes()) if times[name] <= latest else "" for name in names}
        people = {UNMARKED: _people_in(root, names)} if kind in ("fit", "export") else {}
        outputs.append(Output(kind=kind, files=files, people=people))
    return outputs


def _people_in(root: Path, names: list[str]) -> list[str]:
    people = set()
    for name in names:
        if name.endswith(".csv"):
            with (root / name).open(encoding="utf-8-sig", errors="replace", newline="") as file:
                rows = csv.DictReader(file)
                if "participant" in (rows.fieldnames or ()):
                    people |= {row["participant"] or "" for row in rows}
    if "report.html" in names and "account.csv" not in names:  # format 1 named an excluded person there alone
        page = (root / "report.html").read_text("utf-8", "replace")
        people |= set(re.findall(r'<td><span class="short">([\w-]+)</span>', page))
    return sorted(map(Id, people - {""}))
