"""A study folder: where each file lives, and whether its people and runs agree with each other."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..formats.disk import save_json
from ..formats.files import read_bytes, read_toml
from .migrations import read_json
from .records import History, Person, PlanOfAnalysis, RunRecord
from .settings import FILE_NAME, read_study

RUN_NAME = re.compile(r"(?P<person>[A-Za-z0-9][\w-]*)_[a-z]+_visit\d+(_pilot)?", re.IGNORECASE)


@dataclass(frozen=True)
class Problem:
    participant: str  # in lower case; empty if it concerns the whole study
    text: str  # with its remedy
    pilot: bool = False


@dataclass
class Contents:
    """What can be read of a study. Nothing of someone who withdrew is among the runs."""

    people: dict[str, Person] = field(default_factory=dict)  # by ID in lower case
    runs: list[RunRecord] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    withdrawn: set[str] = field(default_factory=set)
    ignored: list[Path] = field(default_factory=list)  # identical copies, and files that hold no trials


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
    def covariates(self) -> Path:
        return self.root / "covariates.csv"

    @property
    def history_file(self) -> Path:
        return self.root / "history.json"

    @property
    def derived_list(self) -> Path:
        """Folders that were written from this study, so that a withdrawal can reach them."""
        return self.root / "derived.txt"

    @classmethod
    def holding(cls, file: Path) -> "StudyFolder | None":
        root = file.resolve().parent.parent
        return cls(root) if file.resolve().parent.name == "data" and (root / FILE_NAME).is_file() else None

    def trials_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.csv"

    def record_file(self, run: RunRecord) -> Path:
        return self.data / f"{run.stem}.json"

    def person_file(self, participant: str) -> Path:
        return self.participants / f"{participant.casefold()}.json"

    def settings(self) -> Study:
        """Refused while a synced folder's copy of study.toml says something else."""
        study = read_study(self.root)
        for copy in self.root.glob("*.toml"):
            named_alike = re.match(r"(.+ )?study[ .(-]|study.*(conflict|konflikt)", copy.name, re.IGNORECASE)
            if named_alike and read_toml(copy) != read_toml(self.root / FILE_NAME):
                raise UserError(_conflict(copy, FILE_NAME))
        return study

    def history(self) -> History:
        if not self.history_file.exists():
            return History()
        try:
            return read_json(self.history_file, History)
        except UserError as error:
            raise UserError(f"{error} Without one, delete it: it is made again from the runs' records.") from None

    def note_plan(self, study: Study, runs: Iterable[RunRecord]) -> History:
        """Date any change to the plan of analysis. A study without a history gets it from its real runs."""
        history = self.history()
        news = not history.plans
        if news:
            for run in sorted((run for run in runs if not run.pilot), key=lambda run: run.sittings[0].started):
                history.note(PlanOfAnalysis.of(run.settings, run.sittings[0].started.date()))
        if history.plans and (history.note(PlanOfAnalysis.of(study, date.today())) or news):
            with contextlib.suppress(OSError):  # a study in a read-only archive can still be fitted
                save_json(self.history_file, history)
        return history

    def person(self, participant: str) -> Person | None:
        path = self.person_file(participant)
        return read_json(path, Person) if path.exists() else None

    def people(self) -> dict[str, Person]:
        """Everyone whose file can be read, by ID in lower case."""
        found = Contents()
        self._read_people(found, None)
        return found.people

    def files(self, participant: str | None = None) -> list[Path]:
        """The CSV and JSON files under data/, or those whose name says that they are this person's."""
        paths = _visible(self.data, (".csv", ".json"))
        return [path for path in paths if participant is None or named_owner(path) == participant.casefold()]

    def runs(self, participant: str | None = None) -> list[RunRecord]:
        """Refused at the first problem with these files."""
        found = self.contents(participant)
        if found.problems:
            raise UserError(found.problems[0].text)
        return found.runs

    def latest_runs(self) -> list[RunRecord]:
        """The newest real run of each task and visit that can be read: what the study has been doing so far."""
        latest: dict[str, RunRecord] = {}
        for path in sorted(self.data.glob("[!.]*[0-9].json"), key=lambda path: -path.stat().st_mtime):
            slot = "_".join(path.stem.split("_")[-2:])
            if slot not in latest and RUN_NAME.fullmatch(path.stem):
                with contextlib.suppress(UserError):
                    latest[slot] = read_json(path, RunRecord)
        return list(latest.values())

    def real_runs(self, participant: str) -> list[RunRecord]:
        return [run for run in self.runs(participant) if not run.pilot]

    def contents(self, participant: str | None = None) -> Contents:
        """Everyone's files, or one person's. A fault in one person's keeps nobody else's from being read."""
        found = Contents()
        self._read_people(found, participant)
        files = self.files(participant)
        for path in files:
            owner = owner_of(path)
            try:
                if owner not in found.withdrawn:
                    self._read_file(path, files, found)
            except UserError as error:
                found.problems.append(Problem(owner, str(error), pilot="_pilot" in path.name))
        stems = {path.stem for path in files}
        for name, person in found.people.items():
            for told in person.debriefings:
                before = [run for run in found.runs if run.participant == person.participant and not run.pilot]
                if before := [run for run in before if run.sittings[-1].started <= told.at]:
                    max(before, key=lambda run: run.sittings[-1].started).debriefed[told.task] = told.at
            for stem in person.runs:
                if stem not in stems and name not in found.withdrawn:
                    found.problems.append(Problem(name, _missing(self.data / f"{stem}.csv", "the run was begun")))
        return found

    def _read_people(self, found: Contents, participant: str | None) -> None:
        with contextlib.suppress(UserError):  # `status` and `fit` tell of it
            found.withdrawn |= set(self.history().withdrawn)
        paths = _visible(self.participants, (".json",))
        for path in (path for path in paths if participant is None or participant.casefold() in path.name.casefold()):
            try:
                person = read_json(path, Person)
                name, own = person.participant.casefold(), self.person_file(person.participant)
                if person.state == "withdrawn":
                    found.withdrawn.add(name)
                if path.name == own.name:
                    found.people[name] = person
                elif own.exists() and read_bytes(own) == read_bytes(path):
                    found.ignored.append(path)
                else:
                    found.problems.append(Problem(name, _conflict(path, own.name)))
            except UserError as error:
                found.problems.append(Problem(path.stem.casefold(), str(error)))
        if participant is not None:
            found.people = {name: person for name, person in found.people.items() if name == participant.casefold()}
        wanted = [one for one in found.problems if participant is None or one.participant == participant.casefold()]
        found.problems = [problem for problem in wanted if problem.participant not in found.withdrawn]

    def _read_file(self, path: Path, files: list[Path], found: Contents) -> None:
        if not RUN_NAME.fullmatch(path.stem):
            _refuse_unless_harmless(path, files)
            found.ignored.append(path)
        elif path.suffix != ".json":
            if not path.with_suffix(".json").exists():
                raise UserError(_missing(path.with_suffix(".json"), f"{path.name} is there"))
        else:
            run = read_json(path, RunRecord)
            if run.stem != path.stem:
                raise UserError(f"{path} is the record of {run.stem}. Give it its own name back, or move it out.")
            if not run.sittings or (run.seal != run.sealed and (run.seal or run.began_in > 1)):
                raise UserError(f"{path} has been changed since the run wrote it. Restore it from a backup.")
            if run.trials_saved and not self.trials_file(run).exists():
                raise UserError(_missing(self.trials_file(run), f"its run saved {run.trials_saved} trials"))
            if not run.pilot:
                self._compare_with_enrolment(run, found)
            found.runs.append(run)

    def _compare_with_enrolment(self, run: RunRecord, found: Contents) -> None:
        person, path = found.people.get(run.participant.casefold()), self.person_file(run.participant)
        if person is None:
            if not path.exists():
                raise UserError(_missing(path, f"{run.participant} has data"))
            return  # it is damaged, and that is listed already
        groups = [person.group, *(change.before for change in person.regrouped)]
        given = run.participant, run.win_side, run.condition
        if run.group not in groups or given != (person.participant, person.win_side, person.cell.condition(run.visit)):
            raise UserError(
                f"{path} gives another ID, group, WIN side or condition than {self.record_file(run).name}. Restore "
                "the one that was changed. To correct a group, use: valencelab regroup"
            )


def named_owner(path: Path) -> str:
    match = RUN_NAME.search(path.name)
    return match["person"].casefold() if match else ""


def owner_of(path: Path) -> str:
    """By its name or, for a copy that was renamed, by the first ID in it."""
    if owner := named_owner(path):
        return owner
    with path.open("rb") as file:
        start = file.read(4096).decode(errors="replace")
    pattern = r'"participant": "([\w-]+)' if path.suffix == ".json" else r'^\W*participant\b.*\n"?([\w-]+)'
    match = re.search(pattern, start)
    return match[1].casefold() if match else ""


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


def _refuse_unless_harmless(stray: Path, files: list[Path]) -> None:
    """Harmless are a file that is about nobody, and a copy that holds nothing which its original lacks."""
    if not (owner := owner_of(stray)):
        return
    content = read_bytes(stray)
    originals = [path for path in files if RUN_NAME.fullmatch(path.stem) and named_owner(path) == owner]
    if not any(read_bytes(path).startswith(content) for path in originals):
        if match := RUN_NAME.search(stray.name):
            raise UserError(_conflict(stray, match[0] + stray.suffix))
        raise UserError(f"{stray} holds answers, but no run wrote it. Move it out of the data folder.")


def _visible(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    paths = (path for path in folder.glob("[!.~]*") if path.suffix.lower() in suffixes)
    return sorted(path for path in paths if path.is_file())


def _missing(path: Path, though: str) -> str:
    return f"{path} is missing, though {though}. Put it back, or wait until the folder has finished syncing."


def _conflict(path: Path, original: str) -> str:
    return (
        f"{path} looks like a conflicting copy of {original}, as synced folders make them. "
        f"Compare the two, keep the right one as {original}, and move the other out of the study."
    )
