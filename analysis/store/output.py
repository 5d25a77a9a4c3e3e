"""A folder of derived files. We replace there only what we wrote, for the same study, and nobody has changed."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import Timeout

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ..formats import disk
from .checksums import sha256
from .locks import acquire
from .log import History, Place, WrittenOutput, append
from .manifest import Output, read_outputs, write_outputs
from .settings import FILE_NAME
from .snapshot import NOBODY, Snapshot

if TYPE_CHECKING:
    import pandas as pd

EXPORT = "export"
PAYMENTS = "payments"
STUDY = "{study}"  # in a logged command: wherever the study is by then
UNFINISHED = "valencelab-UNFINISHED.txt"
_NEW = ".valencelab-new"
_OLD = ".valencelab-old"
_LOCK = ".valencelab.lock"
_WAIT_S = 120
_UNFINISHED_TEXT = b"valencelab was stopped while it saved these files, and some are missing. Run the command again.\n"


class OutputFolder:
    """Collects files in memory until `save`. It also checks at once, before any work, what would refuse a save.

    Args:
        root: The folder.
        kind: The command. Two commands can share a folder, and neither removes the other's files.
        front: One file that it is sure to write.
        editable: Files that the user is meant to fill in. Once they have, theirs stay.
    """

    def __init__(self, root: Path, kind: str, front: str = "report.html", editable: Collection[str] = ()) -> None:
        self.root = root
        self._place = root.resolve()
        self._kind = kind
        self._editable = editable
        self._files: dict[str, bytes] = {}
        self._sources: dict[Snapshot, list[Id]] = {}
        _refuse_among_raw_data(root)
        if root.is_file():
            raise UserError(f"{root} is a file. Give a folder for --out.")
        with output_lock(root) if (root / _LOCK).exists() else contextlib.nullcontext():
            self._check(read_outputs(root), [front])

    def add(self, name: str, content: str | bytes) -> None:
        self._files[name] = content.encode() if isinstance(content, str) else content

    def table(self, name: str, table: pd.DataFrame) -> None:
        from ..formats.writing import csv_text

        self.add(f"{name}.csv", csv_text(table))

    def made_from(self, people: Mapping[Snapshot, Iterable[Id]], command: Sequence[object] = ()) -> bool:
        """Record whose data this output holds, and log it in each study with the command that remakes it.

        Returns False if a study is read-only, so that its withdrawals will not reach the output.
        """
        self._sources = {study: sorted(theirs) for study, theirs in people.items()}
        self._refuse_another_studys(read_outputs(self.root))
        return all([self._log_in_study(study, command) for study, theirs in self._sources.items() if theirs])

    def _keys_from(self, study: Snapshot) -> set[str]:
        return {key for name in self._sources[study] for key in study.keys_of(name)}

    def _log_in_study(self, study: Snapshot, command: Sequence[object]) -> bool:
        """Log this output in one study, if need be. Returns False if the log cannot be written."""
        root = study.folder.root.resolve()
        if self._place.parent == root / study.folder.reports.name or self._kind == PAYMENTS:
            return True  # a run's own report is known by its name, and a withdrawal leaves the accounts as they are
        words = [str(word) for word in command]
        words = [STUDY + word.removeprefix(str(root)) if Path(word).is_relative_to(root) else word for word in words]
        place = Place.of(self._place, root)
        logged = [one for one in study.history.outputs if (one.place, one.kind) == (place, self._kind)]
        keys = sorted(self._keys_from(study).difference(*(one.keys for one in logged)))
        if not keys and logged[-1].command == words:
            return True
        with contextlib.suppress(OSError):
            if os.access(root, os.W_OK):
                written = WrittenOutput(place=place, keys=keys, kind=self._kind, command=words)
                append(study.folder, self._kind, History(outputs=[written]))
                return True
        return False

    def save(self) -> list[Path]:
        """Replace what this command last wrote here. Returns the editable files that it left as the user has them."""
        disk.make_folder(self.root)
        with output_lock(self.root):
            outputs = read_outputs(self.root)
            self._refuse_another_studys(outputs)
            self._refuse_the_withdrawn()
            left = self._check(outputs, self._files)
            files = {name: content for name, content in self._files.items() if name not in left}
            keys = sorted(key for study in self._sources for key in self._keys_from(study))
            earlier = [output for output in outputs if output.kind == self._kind]
            replace_outputs(self.root, earlier, Output(kind=self._kind, keys=keys), files)
        return [self.root / name for name in left]

    def _check(self, outputs: list[Output], names: Iterable[str]) -> list[str]:
        """Refuse a save of these files that would lose anything. Returns the editable ones that the user has edited."""
        self._keep_exports_apart(outputs)
        earlier = [output for output in outputs if output.kind == self._kind]
        listed = {name for output in earlier for name in output.files}
        # As where `power` follows `recover`: a page that belongs to no study may give way to another command's.
        replaceable = [output for output in outputs if output.kind == self._kind or not output.keys]
        ours = {name for output in replaceable for name in output.unchanged(self.root)}
        in_the_way = [name for name in sorted({*listed, *names} - ours) if os.path.lexists(self.root / name)]
        for name in in_the_way:
            if name not in self._editable:
                cause = "has been changed since we wrote it" if name in listed else "exists and is not ours to replace"
                raise UserError(f"{self.root / name} {cause}. Rename, move or delete it, or write somewhere else.")
        return in_the_way

    def _keep_exports_apart(self, outputs: list[Output]) -> None:
        """Refuse to mix an export, which is published, with outputs that hold notes, payments or exclusions."""
        if self._kind == EXPORT:
            within = [output for folder in self.root.glob("[!.]*/") for output in read_outputs(folder)]
            others = [output.kind for output in (*outputs, *within) if output.kind != EXPORT and output.files]
            if others or (self.root / FILE_NAME).exists():
                what = f"the output of {others[0]}" if others else "a study"
                raise UserError(f"{self.root} holds {what}, which is not fit to publish. Export to another folder.")
            return
        for folder in (self._place, *self._place.parents):
            if (folder / FILE_NAME).exists():
                break
            if any(output.kind == EXPORT for output in read_outputs(folder)):
                raise UserError(f"{folder} holds an export, which must stay fit to publish. Write somewhere else.")

    def _refuse_another_studys(self, outputs: list[Output]) -> None:
        for output in outputs:
            if output.kind == self._kind and output.keys and not self._is_own(output) and output.unchanged(self.root):
                raise UserError(
                    f"{self.root} holds the {self._kind} of another study, or one that cannot be traced to this "
                    "study. Choose another folder, or move that one."
                )

    def _is_own(self, output: Output) -> bool:
        """Whether the folder is within one of the source studies, or `output` holds any of their people."""
        for study in self._sources:
            keys = study.keys_in(output, self._place)
            if self._place.is_relative_to(study.folder.root.resolve()) or keys & self._keys_from(study):
                return True
            whole = Snapshot(study.folder)
            if any(keys & whole.every_key_of(name) for name in whole.known):
                return True
        return False

    def _refuse_the_withdrawn(self) -> None:
        for study, theirs in self._sources.items():
            if gone := sorted(set(map(Id, Snapshot(study.folder, NOBODY).history.withdrawn)).intersection(theirs)):
                raise UserError(f"{gone[0]} has just withdrawn, so nothing was saved. Run the command again.")


def save_file(path: Path, content: bytes) -> None:
    """Write one file that the user has named, by the same rule as a folder."""
    if not (path.is_file() and path.read_bytes() == content):
        folder = OutputFolder(path.parent, path.name, front=path.name)
        folder.add(path.name, content)
        folder.save()


@contextlib.contextmanager
def output_lock(root: Path) -> Iterator[None]:
    """Lock an output folder, to keep every other process from changing it."""
    try:
        lock = acquire(root / _LOCK, _WAIT_S)
    except Timeout:
        raise UserError(f"Another command is still writing to {root}. Try again when it has finished.") from None
    with lock:
        yield


def replace_outputs(root: Path, earlier: list[Output], new: Output | None, files: Mapping[str, bytes]) -> None:
    """Put `files` in the place of those of `earlier` that are unchanged. The caller has the `output_lock`.

    They are built beside the old ones first, and any error undoes everything. Then the old ones go, last first, before
    any new one comes. So even a power cut leaves no mixture, and no report without all of its tables.
    """
    outputs = read_outputs(root)
    added = [new.model_copy(update={"files": {name: sha256(files[name]) for name in files}})] if new else []
    going = sorted({name for output in earlier for name in output.unchanged(root)}, key=_pages_last)
    moves = [(root / name, root / _OLD / name) for name in reversed(going)]
    moves += [(root / _NEW / name, root / name) for name in sorted(files, key=_pages_last)]
    write_outputs(root, [*outputs, *added])  # first, so that nothing of ours is ever unlisted
    try:
        _build(root, files)
        _move_all(root, moves)
    except BaseException:
        with contextlib.suppress(OSError):
            disk.remove(root / _NEW)
            if not (root / UNFINISHED).exists():
                disk.remove(root / _OLD)
                write_outputs(root, outputs)
        raise
    _remove_scaffolding(root, going)
    write_outputs(root, [output for output in outputs if output not in earlier] + added)


def remove_if_unused(root: Path) -> None:
    """Take our lock file from a folder that holds nothing of ours any more."""
    if not read_outputs(root):
        disk.remove(root / _LOCK)


def _refuse_among_raw_data(root: Path) -> None:
    for folder in (root.resolve(), *root.resolve().parents):
        if folder.name in ("data", "participants") and (folder.parent / FILE_NAME).is_file():
            raise UserError(f"{root} is among the study's raw data. Choose another folder for --out.")


def _pages_last(name: str) -> tuple[bool, bool]:
    """A sort key that puts pages after tables, and the report and codebook last of all."""
    return name in ("report.html", "codebook.csv"), name.endswith(".html")


def _build(root: Path, files: Mapping[str, bytes]) -> None:
    """Write the new files into the staging folder."""
    disk.remove(root / _NEW)
    for folder in {(root / _NEW / name).parent for name in files}:
        disk.make_folder(folder)
    for name, content in files.items():
        path = root / _NEW / name
        disk.with_retries(partial(path.write_bytes, content))
        disk.share(path)


def _move_all(root: Path, moves: list[tuple[Path, Path]]) -> None:
    """Make all the moves, or undo them on an error. A marker file says meanwhile that the folder is unfinished."""
    was_unfinished = (root / UNFINISHED).exists()
    (root / UNFINISHED).write_bytes(_UNFINISHED_TEXT)
    made = []
    try:
        for source, target in moves:
            disk.move(source, target)
            made.append((source, target))
    except BaseException:
        for source, target in reversed(made):
            disk.move(target, source)
        if not was_unfinished:
            disk.remove(root / UNFINISHED)
        raise
    disk.remove(root / UNFINISHED)


def _remove_scaffolding(root: Path, gone: list[str]) -> None:
    """Remove the staging folders, and any folder that the old files have left empty."""
    disk.remove(root / _NEW)
    disk.remove(root / _OLD)
    for parent in sorted({parent for name in gone for parent in Path(name).parents[:-1]}, reverse=True):
        with contextlib.suppress(OSError):
            (root / parent).rmdir()
