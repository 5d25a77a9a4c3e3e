"""A study's log: everything that has happened in it, apart from its people's own records and runs.

Each entry is a small file with a name that no other computer would choose, and nobody rewrites it. So entries survive
a synced folder, and a backup that is copied over the study. Every file is a `History`, and the study's history is all
of them put together. What earlier formats kept in history.json and derived.txt is read as the first entries.
"""

import contextlib
import json
import os
import re
import secrets
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from ...stimuli.assignment import Cell
from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ...stimuli.study import Study
from ..formats import disk
from .checksums import sha256
from .folder import StudyFolder
from .migrations import read_json
from .records import Record

# The key for anyone enrolled before format 4. It is used for outputs of which only the location was logged.
ANYONE_EARLIER = "earlier"
CARRIED_OVER = "0"  # in the place of an entry's time, so that it sorts first
_ENROLMENT = re.compile(r"[\dT.]+_\w{8}_enrolled_([\w-]+)\.json")


class PlanOfAnalysis(Record):
    day: date
    at: datetime | None = None
    primary: dict[str, object]
    excluded: list[str]

    @classmethod
    def of(cls, study: Study, day: date) -> "PlanOfAnalysis":
        """A study's plan on `day`. Reasons for exclusion are omitted: a withdrawal could not erase them here."""
        return cls(day=day, primary=planned(study), excluded=sorted(map(Id, study.excluded)))

    def changes_to(self, later: "PlanOfAnalysis") -> list[tuple[str, object, object]]:
        """Each setting that differs, with both values. One that an earlier release did not have had its default."""
        before = planned(Study(seed=0)) | {"blind": later.primary.get("blind")} | self.primary
        return [(name, before.get(name), value) for name, value in later.primary.items() if before.get(name) != value]


def planned(study: Study) -> dict[str, object]:
    """The settings of the plan of analysis, by name."""
    quality = {f"quality.{name}": value for name, value in study.quality}
    primary = study.primary.model_dump(mode="json", exclude={"separate_priors"})
    return primary | quality | {"pool": list(study.pool), "blind": study.blind}


class Look(Record):
    """An occasion on which a blind study's groups and outcomes were shown."""

    day: date
    at: datetime | None = None
    how: Literal["fit", "export", "notebook"]
    people: int


class Registration(Record):
    """The plan as a preregistration stated it."""

    day: date
    at: datetime | None = None
    runs: int  # how many real ones there were by then
    settings: dict[str, object]

    @property
    def text(self) -> str:
        return json.dumps(self.settings, indent=1, sort_keys=True, ensure_ascii=False) + "\n"

    @property
    def checksum(self) -> str:
        return sha256(self.text.encode())


class ReturnedPlace(Record):
    """A place that was given back, and the block into which it was shuffled."""

    at: datetime
    cell: Cell
    block: int


class MovedRun(Record):
    """A run that was reassigned. The reason stands in the person's own record, which a withdrawal empties."""

    at: datetime
    key: str
    stem: str  # the name that its files had
    owner: str  # the ID that it was under
    to: str  # empty if it was discarded
    enrolment: str = ""  # the key of a person's record that went along, since two people had the ID


class Place(NamedTuple):
    """Where a file or folder is, so that it is found after the study has moved, with it or without it."""

    from_study: str
    absolute: str = ""  # empty if it lies within the study
    study: str = ""  # where the study was then

    @classmethod
    def of(cls, path: Path, root: Path) -> "Place":
        """The location of `path`, seen from the study's folder `root`. Both are absolute."""
        if path.is_relative_to(root):
            return cls(path.relative_to(root).as_posix())
        with contextlib.suppress(ValueError):  # on another drive
            return cls(Path(os.path.relpath(path, root)).as_posix(), str(path), str(root))
        return cls(str(path), str(path))

    def paths(self, root: Path) -> list[Path]:
        """The paths at which it may be now or, if it is gone, the path at which it was."""
        beside = Path(os.path.normpath(root / self.from_study))
        was = Path(self.absolute or beside)
        found = [path for path in dict.fromkeys([beside, was]) if os.path.lexists(path)] or [was]
        # If the study is still where it was, this is a copy, and what lies there is the original's.
        return found[:1] if StudyFolder(Path(self.study)).settings_file.exists() else found


class WrittenOutput(Record):
    """A folder that was written from the study."""

    place: Place
    keys: list[str]  # of the people who were not in it before
    kind: str = ""
    command: list[str] = Field(default=[])  # the command that remakes it, without --out


class CleanUp(Record):
    """What came of one attempt to delete someone's data."""

    participant: str
    keys: list[str] = Field(default=[])  # the keys by which outputs name the person
    searched: list[Place] = Field(default=[])  # the outputs that were looked through
    left: list[Place] = Field(default=[])  # what we could not clean there, or could not tell
    dealt_with: list[Place] = Field(default=[])  # what the user says they have cleaned


class History(Record):
    """One entry of the log, or all of them together."""

    format: Literal[4] = 4
    enrolled: list[str] = Field(default=[])  # IDs, so that the loss of all of a person's files is noticed
    returned: list[ReturnedPlace] = Field(default=[])
    plans: list[PlanOfAnalysis] = Field(default=[])  # as it stood at the first real run, and after each change
    registrations: list[Registration] = Field(default=[])
    looks: list[Look] = Field(default=[])
    moved: list[MovedRun] = Field(default=[])
    begun_again: list[tuple[str, str]] = Field(default=[])  # the name and key of each run that took a moved one's name
    outputs: list[WrittenOutput] = Field(default=[])
    withdrawn: list[str] = Field(default=[])
    clean_ups: list[CleanUp] = Field(default=[])

    @classmethod
    def of(cls, entries: Iterable["History"]) -> "History":
        """Merge entries into one history. An item that several have, as copies of one file do, counts once."""
        lists: dict[str, dict] = {name: {} for name in cls.model_fields if name != "format"}
        for entry in entries:
            for name in entry.model_fields_set & lists.keys():
                seen = Counter[str]()
                for item in getattr(entry, name):
                    seen[text := repr(item)] += 1
                    lists[name][text, seen[text]] = item
        history = cls.model_construct(None, **{name: list(items.values()) for name, items in lists.items()})
        for dated in (history.plans, history.registrations, history.looks):
            dated.sort(key=lambda one: one.day)
        return history


def now() -> datetime:
    return datetime.now().astimezone()


def append(folder: StudyFolder, about: str, entry: History, time: str = "") -> None:
    """Add an entry. `about` goes into its name."""
    name = f"{time or format(datetime.now(UTC), '%Y%m%dT%H%M%S.%f')}_{secrets.token_hex(4)}_{about}.json"
    content = entry.model_dump(mode="json", exclude_defaults=True)
    disk.replace_file(folder.log / name, json.dumps({"format": entry.format} | content, indent=1).encode() + b"\n")


def read_entries(paths: Iterable[Path], faults: list[str]) -> list[History]:
    """The entries in these files. What is wrong with any is added to `faults`, and keeps no other from being read."""
    entries = []
    for path in paths:
        try:
            entries.append(read_json(path, History))
        except UserError as error:
            faults.append(f"{error} If there is no backup, and the folder has finished syncing, delete the file.")
    return entries


def logged_entries(folder: StudyFolder, faults: list[str]) -> list[History]:
    """The log's entries in time order. Enrolments, which are many, come last and are read from file names alone."""
    names = sorted(os.listdir(folder.log)) if folder.log.is_dir() else []  # noqa: PTH208
    enrolled = [match[1] for match in map(_ENROLMENT.fullmatch, names) if match]
    others = [name for name in names if name[0].isdigit() and name.endswith(".json") and not _ENROLMENT.fullmatch(name)]
    return [
        *read_entries((folder.log / name for name in others), faults),
        History(enrolled=list(dict.fromkeys(enrolled))),
    ]


def earlier_entries(folder: StudyFolder, faults: list[str]) -> list[History]:
    """The entries in the files of formats 1 to 3, and in any conflicting copies of those."""
    entries = read_entries(sorted(folder.root.glob("history*.json")), faults)
    for path in sorted(folder.root.glob("derived*.txt")):
        outputs = []
        for line in filter(str.strip, path.read_text("utf-8-sig", "replace").replace("\0", "").splitlines()):
            written, _, study_was_at = [*line.split("\t"), "", ""][:3]
            place = Place(written, written if Path(written).is_absolute() else "")
            if place.absolute and study_was_at:
                place = Place.of(Path(written), Path(study_was_at))
            if Path(written).parent.name != folder.reports.name:  # a run's own report is known by its name
                outputs.append(WrittenOutput(place=place, keys=[ANYONE_EARLIER]))
        entries.append(History(outputs=outputs))
    return entries
