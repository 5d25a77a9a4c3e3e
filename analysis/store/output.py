"""A folder of derived files. Writing it again replaces all that the last writing left, or nothing."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...stimuli.basics import derive_seed
from ...stimuli.errors import UserError
from ..formats import disk
from ..formats.tables import csv_text
from .folder import StudyFolder
from .settings import FILE_NAME

MANIFEST = ".valencelab-files"
NEW = ".valencelab-new"
OLD = ".valencelab-old"


class OutputFolder:
    """Files are held until `save`, which builds them beside the earlier ones and then swaps the two."""

    def __init__(self, root: Path) -> None:
        for folder in (root.resolve(), *root.resolve().parents):
            if folder.name in ("data", "participants") and (folder.parent / FILE_NAME).is_file():
                raise UserError(f"{root} is among the study's raw data. Choose another folder for --out.")
        if root.is_file():
            raise UserError(f"{root} is a file. Give a folder for --out.")
        self.root = root
        self._files: dict[str, bytes] = {}

    def add(self, name: str, content: str | bytes) -> None:
        self._files[name] = content.encode() if isinstance(content, str) else content

    def table(self, name: str, table: pd.DataFrame) -> None:
        self.add(f"{name}.csv", csv_text(table))

    def owners(self) -> dict[str, str]:
        """Each of our files here, with the command that wrote it."""
        manifest = self.root / MANIFEST
        entries = [line.partition("\t") for line in _lines(manifest)]
        root = self.root.resolve()
        if not all(name and (root / name).resolve().is_relative_to(root) for _, _, name in entries):
            raise UserError(f"{manifest}, the list of our files there, is damaged. Delete that folder, or use another.")
        return {name: kind for kind, _, name in entries}

    def save(self, kind: str, sources: Iterable[StudyFolder] = ()) -> None:
        """`kind` names the command, so that two commands can share a folder without removing each other's files.

        The studies in `sources` keep a note of this folder.
        """
        owners = self.owners()
        if foreign := [name for name in self._files if name not in owners and (self.root / name).exists()]:
            raise UserError(f"{self.root / foreign[0]} exists and is not ours to replace. Choose another --out.")
        earlier = [name for name, owner in owners.items() if owner == kind or name in self._files]
        for study in sources:
            self._register(study)
        try:
            self._build()
            self._list(owners | dict.fromkeys(self._files, kind))  # first, so that none of ours looks like another's
            self._swap([name for name in earlier if (self.root / name).exists()])
        finally:
            with contextlib.suppress(OSError):
                disk.remove(self.root / NEW)
        self._list(
            {name: owner for name, owner in owners.items() if name not in earlier} | dict.fromkeys(self._files, kind)
        )
        disk.remove(self.root / OLD)
        self._prune(earlier)

    def forget_missing(self) -> None:
        owners = self.owners()
        self._list({name: kind for name, kind in owners.items() if (self.root / name).exists()})
        self._prune(owners)

    def _prune(self, names: Iterable[str]) -> None:
        """Remove the folders that these files have left empty."""
        for parent in sorted({parent for name in names for parent in Path(name).parents[:-1]}, reverse=True):
            with contextlib.suppress(OSError):
                (self.root / parent).rmdir()

    def _build(self) -> None:
        for leftover in (NEW, OLD):
            disk.remove(self.root / leftover)
        for name, content in self._files.items():
            path = self.root / NEW / name
            disk.make_folder(path.parent)
            disk.with_retries(lambda path=path, content=content: path.write_bytes(content))
            disk.share(path)

    def _swap(self, earlier: list[str]) -> None:
        """All of the old files go before any new one comes, so that even a power cut cannot mix them."""
        moves = [(self.root / name, self.root / OLD / name) for name in earlier]
        moves += [(self.root / NEW / name, self.root / name) for name in self._files]
        made = []
        try:
            for source, target in moves:
                disk.move(source, target)
                made.append((source, target))
        except BaseException:
            for source, target in reversed(made):
                disk.move(target, source)
            disk.remove(self.root / OLD)
            raise

    def _list(self, owners: dict[str, str]) -> None:
        disk.replace_file(self.root / MANIFEST, "".join(f"{kind}\t{name}\n" for name, kind in owners.items()).encode())

    def _register(self, study: StudyFolder) -> None:
        root = self.root.resolve()
        if root not in derived_folders(study):
            place = root.relative_to(study.root).as_posix() if root.is_relative_to(study.root) else root
            with contextlib.suppress(OSError):  # a study in a read-only archive can still be fitted
                disk.write_synced(study.derived_list, f"\n{place}\n".encode(), "ab")


def derived_folders(study: StudyFolder) -> list[Path]:
    """Each folder that was written from the study. A line that is damaged names none that exists."""
    places = (line.partition("\t")[0] for line in _lines(study.derived_list))
    return list(dict.fromkeys(study.root.resolve() / place for place in places))


def forget_folders(study: StudyFolder, gone: list[Path]) -> None:
    if gone:
        places = (line.partition("\t")[0] for line in _lines(study.derived_list))
        kept = [place for place in places if study.root.resolve() / place not in gone]
        disk.replace_file(study.derived_list, "".join(f"{place}\n" for place in kept).encode())


def _lines(path: Path) -> list[str]:
    text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
    return [line.replace("\0", "") for line in text.splitlines() if line.strip()]


def file_name(label: str) -> str:
    """A user's label as part of a file name: safe on every system, and different for different labels."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", label)[:40]
    return plain if plain == label else f"{plain}-{derive_seed(label) % 16**6:06x}"


def person_page(participant: str) -> str:
    """Where a study's fit puts one person's report."""
    return f"people/report_{file_name(participant)}.html"
