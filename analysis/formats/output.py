"""A folder of derived files. Writing it again replaces what the last writing left, and nothing else."""

import contextlib
import re
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ...stimuli.basics import derive_seed
from ...stimuli.errors import UserError
from .folder import StudyFolder
from .study import FILE_NAME
from .tables import as_text

_MANIFEST = ".valencelab-files"


def spreadsheet_safe(table: pd.DataFrame) -> pd.DataFrame:
    safe = table.copy()
    for name in safe.select_dtypes(["object", "string"]):
        safe[name] = safe[name].map(lambda value: as_text(value) if isinstance(value, str) else value)
    return safe.astype(dict.fromkeys(safe.select_dtypes("bool"), int))


def csv_text(table: pd.DataFrame) -> str:
    return spreadsheet_safe(table).to_csv(index=False, float_format="%.10g", lineterminator="\n")


class OutputFolder:
    """Files are held until `save`, so that a failure halfway leaves the earlier results whole."""

    def __init__(self, root: Path) -> None:
        for folder in (root.resolve(), *root.resolve().parents):
            if folder.name in ("data", "participants") and (folder.parent / FILE_NAME).is_file():
                raise UserError(f"{root} is among the study's raw data. Choose another folder for --out.")
        if root.is_file():
            raise UserError(f"{root} is a file. Give a folder for --out.")
        self.root = root
        self._files: dict[str, bytes] = {}

    def text(self, name: str, content: str) -> None:
        self._files[name] = content.encode()

    def table(self, name: str, table: pd.DataFrame) -> None:
        self.text(f"{name}.csv", csv_text(table))

    def save(self, kind: str, sources: Iterable[StudyFolder] = (), only_of: str = "") -> None:
        """`kind` names the command, so that two commands can share a folder without removing each other's files.

        The studies in `sources` keep a note of this folder, and of the person if it is about one alone.
        """
        manifest = self.root / _MANIFEST
        owners = dict(line.split("\t")[::-1] for line in _lines(manifest))
        if foreign := [name for name in self._files if name not in owners and (self.root / name).exists()]:
            raise UserError(f"{self.root / foreign[0]} exists and is not ours to replace. Choose another --out.")
        stale = [name for name, owner in owners.items() if owner == kind and name not in self._files]
        for path in (self.root / name for name in stale):
            if path.resolve().is_relative_to(self.root.resolve()):
                path.unlink(missing_ok=True)
                with contextlib.suppress(OSError):
                    for parent in path.relative_to(self.root).parents[:-1]:
                        (self.root / parent).rmdir()
        owners = {name: owner for name, owner in owners.items() if name not in stale} | dict.fromkeys(self._files, kind)
        self.root.mkdir(parents=True, exist_ok=True)
        for study in sources:
            self._register(study, only_of if set(owners.values()) == {kind} else "")  # an export may share the folder
        draft = manifest.with_suffix(".tmp")  # a manifest cut short would make our own files look like someone else's
        draft.write_text("".join(f"{owner}\t{name}\n" for name, owner in owners.items()), encoding="utf-8")
        draft.replace(manifest)
        for name, content in self._files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content)

    def _register(self, study: StudyFolder, only_of: str) -> None:
        root = self.root.resolve()
        place = root.relative_to(study.root).as_posix() if root.is_relative_to(study.root) else root
        # A study in a read-only archive can still be fitted.
        with contextlib.suppress(OSError), study.derived_list.open("a", encoding="utf-8") as listing:
            if derived_folders(study).get(root) != only_of:
                listing.write(f"{place}\t{only_of}\n")


def derived_folders(study: StudyFolder) -> dict[Path, str]:
    """Each folder that was written from the study, with the one person whom it was last about, or else ""."""
    entries = (line.partition("\t") for line in _lines(study.derived_list))
    return {study.root.resolve() / place: person for place, _, person in entries}


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines() if path.is_file() else []


def file_name(label: str) -> str:
    """A user's label as part of a file name: safe on every system, and different for different labels."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", label)[:40]
    return plain if plain == label else f"{plain}-{derive_seed(label) % 16**6:06x}"


def person_page(participant: str) -> str:
    """Where a study's fit puts one person's report."""
    return f"people/report_{file_name(participant)}.html"
