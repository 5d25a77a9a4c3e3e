"""A study folder: where each file lives, and reading its people and runs."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ...stimuli.basics import Task
from ...stimuli.errors import UserError
from .files import read_json
from .materials import read_materials
from .records import Person, RunRecord, protocol, protocol_changes
from .study import FILE_NAME, Study, read_study

_RUN_FILE = re.compile(r"(?P<person>[\w-]+)_(belief|judgement)_visit\d+(?P<pilot>_pilot)?(?P<rest>.*)\.(csv|json)")


@dataclass(frozen=True)
class StudyFolder:
    root: Path

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def set_aside(self) -> Path:
        """Torn rows, and data files that another program changed during a run."""
        return self.data / "set-aside"

    @property
    def participants(self) -> Path:
        return self.root / "participants"

    @property
    def reports(self) -> Path:
        return self.root / "reports"

    @property
    def derived_list(self) -> Path:
        """Folders that `fit` and `export` wrote from this study, so that a withdrawal can name them."""
        return self.root / "derived.txt"

    @classmethod
    def holding(cls, file: Path) -> "StudyFolder | None":
        root = file.resolve().parent.parent
        return cls(root) if file.resolve().parent.name == "data" and (root / FILE_NAME).is_file() else None

    def settings(self) -> Study:
        for copy in self.root.glob("study*.toml"):
            if re.search(r"conflict|konflikt", copy.name, re.IGNORECASE):
                raise _conflict(copy, FILE_NAME)
        return read_study(self.root)

    def trials_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.csv"

    def record_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.json"

    def person_file(self, participant: str) -> Path:
        return self.participants / f"{participant.casefold()}.json"

    def person(self, participant: str) -> Person | None:
        path = self.person_file(participant)
        return read_json(path, Person) if path.exists() else None

    def people(self) -> dict[str, Person]:
        """By ID in lower case."""
        people = {}
        for path in _visible(self.participants, "*.json"):
            person = read_json(path, Person)
            if path.stem != person.participant.casefold():
                raise _conflict(path, f"{person.participant.casefold()}.json")
            people[path.stem] = person
        return people

    def files(self, participant: str | None = None) -> list[Path]:
        """The CSV and JSON files under data/, or one person's. A synced folder's conflicting copy is refused."""
        found = []
        for path in sorted([*_visible(self.data, "*.csv"), *_visible(self.data, "*.json")]):
            match = _RUN_FILE.fullmatch(path.name)
            if participant is None or (match and match["person"].casefold() == participant.casefold()):
                if match and match["rest"]:
                    raise _conflict(path, path.name[: match.start("rest")] + path.suffix)
                found.append(path)
        return found

    def runs(self, participant: str | None = None) -> list[RunRecord]:
        return [read_json(path, RunRecord) for path in self.files(participant) if is_run_record(path)]

    def changes_since(self, runs: list[RunRecord]) -> list[str]:
        """How the protocols of these runs, all of one task and visit, differ from each other and from today's."""
        if not runs:
            return []
        study, task, visit = self.settings(), runs[0].task, runs[0].visit
        today = protocol(study, read_materials(self.root, study, task, visit), task, visit)
        return protocol_changes({run.participant: run.protocol() for run in runs} | {"new runs": today})

    def real_runs(self, participant: str) -> list[RunRecord]:
        return [run for run in self.runs(participant) if not run.pilot]


def is_run_record(path: Path) -> bool:
    return path.suffix == ".json" and bool(_RUN_FILE.fullmatch(path.name)) and path.is_file()


def finished_rows(content: bytes) -> bytes:
    """In a run's own CSV a row counts once its newline is on disk: 27 torn to 2 would look valid."""
    return content[: content.rfind(b"\n") + 1]


def total_paid(runs: Iterable[RunRecord]) -> int | None:
    totals = [run.payment.total for run in runs if run.payment and not run.pilot]
    return sum(totals) if totals else None


def owed_debriefings(runs: list[RunRecord]) -> list[Task]:
    """The tasks that one person has met since they were last debriefed about them."""
    owed: list[Task] = []
    for run in runs:
        told = [other.debriefed[run.task] for other in runs if run.task in other.debriefed and other is not run]
        met = run.trials_saved or run.open_trial
        if met and run.task not in run.debriefed and not any(when > run.sittings[-1].started for when in told):
            owed.append(run.task)
    return list(dict.fromkeys(owed))


def _visible(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if not path.name.startswith((".", "~$")))


def _conflict(path: Path, original: str) -> UserError:
    return UserError(
        f"{path} looks like a conflicting copy of {original}, as synced folders make them. "
        f"Compare the two, keep the right one as {original}, and move the other out of the study."
    )
