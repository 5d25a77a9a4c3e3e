"""A study's folder: where each of its files lives."""

import contextlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ...stimuli.study import Study
from ..formats.files import conflict, read_toml
from .migrations import read_record
from .records import RunRecord
from .settings import FILE_NAME, read_study

RUN_NAME = re.compile(r"(?P<person>[A-Za-z0-9][\w-]*)_[a-z]+_visit\d+(_pilot)?", re.IGNORECASE)


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def set_aside(self) -> Path:
        """The folder for torn rows, files that another program changed mid-run, and runs before `reassign`."""
        return self.data / "set-aside"

    @property
    def participants(self) -> Path:
        return self.root / "participants"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def settings_file(self) -> Path:
        return self.root / FILE_NAME

    @property
    def covariates(self) -> Path:
        return self.root / "covariates.csv"

    @property
    def log(self) -> Path:
        """The log's folder. It lies in participants/, so that a copy emptied for a new study has no history."""
        return self.participants / "log"

    @property
    def format1_checksums(self) -> Path:
        return self.root / "format1-checksums.json"

    def is_part_of_the_study(self, path: Path) -> bool:
        """Whether this is the study's folder, or one of the things in it that are no output."""
        own = (self.root, self.data, self.participants, self.reports, self.settings_file, self.covariates)
        others = ("texts", "history.json", "derived.txt", self.format1_checksums.name)
        return path in own or (path.parent == self.root and path.name in others)

    @classmethod
    def holding(cls, file: Path) -> "StudyFolder | None":
        """The study in whose data folder this file lies."""
        folder = file.resolve().parent
        return cls(folder.parent) if folder.name == "data" and (folder.parent / FILE_NAME).is_file() else None

    def trials_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.csv"

    def record_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.json"

    def person_file(self, participant: str) -> Path:
        return self.participants / f"{Id(participant)}.json"

    def settings(self) -> Study:
        """Read study.toml, refusing it while a synced folder's copy of it says something else."""
        study = read_study(self.root)
        for copy in self.root.glob("*.toml"):
            named_alike = re.match(r"(.+ )?study[ .(-]|study.*(conflict|konflikt)", copy.name, re.IGNORECASE)
            if named_alike and read_toml(copy) != read_toml(self.settings_file):
                raise UserError(conflict(copy, FILE_NAME))
        return study

    def files(self, participant: str | None = None) -> list[Path]:
        """The CSV and JSON files under data/, or those whose name says that they are this person's."""
        if participant is None:
            return visible(self.data, (".csv", ".json"))
        paths = visible(self.data, (".csv", ".json"), Id(participant))
        return [path for path in paths if named_owner(path) == Id(participant)]

    def latest_runs(self) -> list[RunRecord]:
        """The newest real run of each task and visit that can be read: what the study has been doing so far."""
        latest: dict[str, RunRecord] = {}
        for path in sorted(self.data.glob("[!.]*[0-9].json"), key=lambda path: -path.stat().st_mtime):
            slot = "_".join(path.stem.split("_")[-2:])
            if slot not in latest and RUN_NAME.fullmatch(path.stem):
                with contextlib.suppress(UserError):
                    latest[slot] = read_record(path)
        return list(latest.values())


def named_owner(path: Path) -> Id:
    """Whose run a file is named after. Empty if it is named after none."""
    match = RUN_NAME.search(path.name)
    return Id(match["person"] if match else "")


def visible(folder: Path, suffixes: tuple[str, ...], part: str = "") -> list[Path]:
    """A folder's files of these kinds that have `part` in their name, without hidden ones and Office's locks."""
    names = os.listdir(folder) if folder.is_dir() else []  # noqa: PTH208 - a large study has thousands
    paths = [folder / name for name in sorted(names) if name[0] not in ".~" and part in name.casefold()]
    return [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
