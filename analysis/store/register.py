"""The list of folders that were written from a study, by which a withdrawal finds them.

An output carries a mark for each study behind it, and the study keeps that mark with the folder. So a study knows its
outputs after it has been moved, and an export holds no path.
"""

import contextlib
import os
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from ..formats import disk
from .checksums import sha256
from .folder import StudyFolder
from .locks import study_lock
from .manifest import UNMARKED, has_outputs
from .settings import read_study


class _Entry(NamedTuple):
    place: str  # from the study's folder, if it lies within
    mark: str = ""
    study_was_at: str = ""


class Register:
    def __init__(self, study: StudyFolder) -> None:
        self.study = StudyFolder(study.root.resolve())

    @cached_property
    def mark(self) -> str:
        """For what is written today. A copy of the study has another."""
        return sha256(f"{self.study.root} {read_study(self.study.root).seed}".encode())[:16]

    @cached_property
    def _entries(self) -> list[_Entry]:
        path = self.study.register_file
        text = path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""
        lines = [line.replace("\0", "").split("\t") for line in text.splitlines() if line.strip()]
        entries = [_Entry(*cells) if len(cells) == 3 else _Entry(cells[0]) for cells in lines]  # earlier: no marks
        return [entry for entry in entries if not entry.place.startswith("reports/") or entry.place.count("/") > 1]

    @property
    def folders(self) -> list[Path]:
        """Those that are listed, and any within the study, where one may have been renamed."""
        root = self.study.root
        own = [folder for folder in root.glob("[!.]*/") if not StudyFolder(folder).settings_file.exists()]
        within = [*own, *(inner for folder in own for inner in folder.glob("[!.]*/"))]
        return list(dict.fromkeys([*sorted(within), *map(self._folder, self._entries)]))

    def lists(self, folder: Path) -> bool:
        return folder.is_relative_to(self.study.root) or bool(self._entries_of(folder))

    def owns(self, folder: Path, mark: str) -> bool:
        """Whether an output in this folder that has this mark was made from this study."""
        inside = folder.is_relative_to(self.study.root)
        if folder.parent == self.study.reports or mark == self.mark:
            return True
        if mark == UNMARKED:
            return inside
        for entry in (entry for entry in self._entries if entry.mark == mark):
            came_along = inside or folder == self._beside(entry) != Path(entry.place)
            if came_along or not self._original(entry):
                return True
        return False

    def original(self, folder: Path) -> Path | None:
        """The study that wrote this folder, if this one is a copy of it."""
        return next(filter(None, map(self._original, self._entries_of(folder))), None)

    def add(self, folder: Path) -> bool:
        """Whether the folder is listed now. A read-only study cannot list another."""
        if folder.parent == self.study.reports or self.mark in [entry.mark for entry in self._entries_of(folder)]:
            return True
        if not os.access(self.study.root, os.W_OK):
            return False
        inside = folder.is_relative_to(self.study.root)
        place = folder.relative_to(self.study.root).as_posix() if inside else str(folder)
        try:
            with study_lock(self.study):
                self._write([*Register(self.study)._entries, _Entry(place, self.mark, str(self.study.root))])
        except OSError:
            return False
        return True

    def forget(self, folders: list[Path]) -> None:
        """The caller holds the study's lock."""
        if self.study.register_file.exists():
            self._write([entry for entry in self._entries if self._folder(entry) not in folders])

    def _entries_of(self, folder: Path) -> list[_Entry]:
        return [entry for entry in self._entries if folder in (self.study.root / entry.place, self._folder(entry))]

    def _folder(self, entry: _Entry) -> Path:
        """Where it is now. It may have been moved or copied along with the study, as part of one project."""
        beside = self._beside(entry)
        return beside if beside and has_outputs(beside) else self.study.root / entry.place

    def _beside(self, entry: _Entry) -> Path | None:
        """The folder that lies to the study now as the entry's did then."""
        if not entry.mark or not Path(entry.place).is_absolute():
            return None
        with contextlib.suppress(ValueError):  # on another drive
            return Path(os.path.normpath(self.study.root / os.path.relpath(entry.place, entry.study_was_at)))
        return None

    def _original(self, entry: _Entry) -> Path | None:
        """The study that made this entry, if it is still there and is not this one."""
        if not entry.mark:
            return None
        there = Register(StudyFolder(Path(entry.study_was_at)))
        is_another = entry in there._entries and not there.study.root.samefile(self.study.root)
        return there.study.root if is_another else None

    def _write(self, entries: list[_Entry]) -> None:
        lines = ["\t".join(entry).rstrip("\t") + "\n" for entry in dict.fromkeys(entries)]
        disk.replace_file(self.study.register_file, "".join(lines).encode())
