"""Everything that a fit or an export works on, gathered from study folders and files."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...stimuli.basics import TASKS, Task
from ...stimuli.errors import UserError
from . import trials as checked
from .columns import FUNNEL, MOOD, TRIALS, names
from .files import read_bytes, read_json
from .folder import StudyFolder, finished_rows, is_run_record
from .records import Person, RunRecord, protocol_changes
from .study import FILE_NAME, Study
from .tables import MOST_ROWS, read_table

_TABLES = (".csv", ".tsv", ".xlsx")


@dataclass
class Dataset:
    trials: dict[Task, pd.DataFrame] = field(default_factory=dict)
    runs: list[RunRecord] = field(default_factory=list)
    studies: dict[StudyFolder, Study] = field(default_factory=dict)
    people: dict[str, Person] = field(default_factory=dict)
    excluded: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def settings(self) -> Study:
        return next(iter(self.studies.values()), Study(seed=0))

    def rows(self, task: Task, visit: int) -> pd.DataFrame:
        return self.trials[task][self.trials[task]["visit"] == visit]

    def runs_of(self, task: Task, visit: int) -> list[RunRecord]:
        return [run for run in self.runs if (run.task, run.visit) == (task, visit)]

    def answers(self, kind: str) -> pd.DataFrame:
        """The "mood" or "funnel" answers that the run records hold."""
        who = {"participant", "group", "visit", "pilot", "simulated"}
        rows = [run.model_dump(include=who) | answer.model_dump() for run in self.runs for answer in getattr(run, kind)]
        return pd.DataFrame(rows, columns=names(MOOD if kind == "mood" else FUNNEL))

    def flags(self, task: Task, visit: int) -> dict[str, list[str]]:
        """What the run records hold against a person, beyond what the trials show."""
        flags: dict[str, list[str]] = {}
        theirs: dict[str, list[RunRecord]] = {}
        for run in self.runs:
            theirs.setdefault(run.participant, []).append(run)
        for run in self.runs_of(task, visit):
            found = flags.setdefault(run.participant, [])
            if run.trials_saved < run.planned_trials:
                found.append("did not finish")
            if task == "belief":
                if any(answer.suspicious for other in theirs[run.participant] for answer in other.funnel):
                    found.append("suspected the rates or the purpose")
                told = [
                    other.debriefed[task]
                    for other in theirs[run.participant]
                    if task in other.debriefed and other is not run
                ]
                if any(when < run.sittings[-1].started for when in told):
                    found.append("had been debriefed beforehand")
        return flags


def load(
    paths: Iterable[Path],
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    keep_excluded: bool = False,
) -> Dataset:
    dataset, paths = Dataset(), list(paths)
    frames: dict[Task, list[pd.DataFrame]] = {task: [] for task in TASKS}
    records: dict[str, RunRecord] = {}
    passed_over: list[str] = []
    for file in _files(paths, dataset):
        record = read_json(beside, RunRecord) if is_run_record(beside := file.with_suffix(".json")) else None
        if record:
            records[str(file)] = record
        try:
            if found := _read(file, record, columns, dataset.notes):
                frames[found[0]].append(found[1])
        except checked.NeitherTask:
            if record or file in paths:
                raise
            passed_over.append(file.name)
        if any(sum(map(len, some)) > MOST_ROWS for some in frames.values()):
            raise UserError(f"The data hold more than the limit of {MOST_ROWS:,} trials of a task. Fit them in parts.")

    everything = [frame for some in frames.values() for frame in some]
    named_pilots = not any(path.is_dir() for path in paths) and all(frame["pilot"].all() for frame in everything)
    keep_pilots = include_pilots or named_pilots
    withdrawn = {name for name, person in dataset.people.items() if person.state == "withdrawn"}
    reasons = {name.casefold(): why for study in dataset.studies.values() for name, why in study.excluded.items()}
    absent = withdrawn | (set() if keep_excluded else set(reasons))
    pilots = 0
    for task, some in frames.items():
        if some:
            trials = pd.concat(some, ignore_index=True)
            ids = trials["participant"].str.casefold()
            for name in trials["participant"][ids.isin(reasons.keys() - withdrawn)].unique():
                dataset.excluded[name] = reasons[name.casefold()]
            pilots += 0 if keep_pilots else len(trials[trials["pilot"]].drop_duplicates(["participant", "visit"]))
            trials = trials[~ids.isin(absent) & (keep_pilots | ~trials["pilot"])]
            if len(trials):
                dataset.trials[task] = checked.combine([_set_pilots_apart(trials)])
    kept = [r for r in records.values() if r.participant.casefold() not in absent and (keep_pilots or not r.pilot)]
    real = {run.participant.casefold() for run in kept if not run.pilot}
    for run in kept:
        clash = run.pilot and run.participant.casefold() in real
        dataset.runs.append(run.model_copy(update={"participant": f"{run.participant}-pilot"}) if clash else run)

    if passed_over:
        dataset.notes.append(
            f"These files have the columns of neither task, and were passed over: {', '.join(passed_over)}."
        )
    if pilots:
        dataset.notes.append(f"Pilot runs left out: {pilots}. Add --include-pilots to use them.")
    if any(path.is_dir() for path in paths):
        known = {name.casefold() for name in dataset.excluded} | dataset.people.keys()
        dataset.notes += [f"{FILE_NAME} excludes '{n}', but nobody has that ID." for n in reasons if n not in known]
    for task in TASKS:
        dataset.notes += protocol_changes({run.stem: run.protocol() for run in dataset.runs if run.task == task})
    if not dataset.trials:
        why = [*dataset.notes, *(f"{name} is excluded in {FILE_NAME}." for name in dataset.excluded)]
        raise UserError(" ".join([f"There are no trials to use in {', '.join(map(str, paths))}.", *why]))
    return dataset


def _files(paths: list[Path], dataset: Dataset) -> list[Path]:
    """Each table once. The studies that they belong to are noted in the dataset."""
    files: dict[Path, Path] = {}
    for path in paths:
        path = path.parent if path.name == FILE_NAME else path
        if (path / FILE_NAME).is_file():
            studies = [StudyFolder(path.resolve())]
            inside = StudyFolder(path).files()
            found = [file for file in inside if file.suffix == ".csv"]
            for lost in (file for file in inside if is_run_record(file) and file.with_suffix(".csv") not in found):
                if read_json(lost, RunRecord).trials_saved:
                    dataset.notes.append(f"{lost.with_suffix('.csv').name} is missing, though its run saved trials.")
        else:
            listed = [f for f in path.glob("[!.~]*") if f.suffix.lower() in _TABLES] if path.is_dir() else [path]
            found, studies = sorted(listed), [StudyFolder.holding(file) for file in listed]
        for study in studies:
            if study and study not in dataset.studies:
                dataset.studies[study] = study.settings()
                dataset.people |= study.people()
        files |= {file.resolve(): file for file in found}
    return list(files.values())


def _read(
    file: Path, record: RunRecord | None, columns: Mapping[str, str] | None, notes: list[str]
) -> tuple[Task, pd.DataFrame] | None:
    content = read_bytes(file)
    own = next((task for task in TASKS if content.startswith(",".join(names(TRIALS[task])).encode() + b"\n")), None)
    tail = content[len(finished_rows(content)) :]
    # Without its record, a last row that lacks a newline may be whole, and then ends in its two switches.
    unfinished = record.status == "started" if record else tail[-4:] not in (b",0,0", b",0,1", b",1,0", b",1,1")
    if tail and unfinished and (own or (record and tail == content)):
        notes.append(f"{file.name} ends in an unfinished row, which was skipped.")
        content = finished_rows(content)
    if record and not content:
        return None
    table = read_table(file, checked.KNOWN, None if own else columns, content)
    task = checked.task_of(table)
    trials = checked.clean(table, task, own=bool(own or record))
    if record:
        if len(trials) < record.trials_saved:
            notes.append(f"{file.name} has {len(trials)} rows, but its run saved {record.trials_saved}.")
        record.trials_saved = len(trials)
        if len(trials) and (trials["participant"] != record.participant).all():  # a spreadsheet turns 007 into 7
            trials["participant"] = record.participant
    return (task, trials) if len(trials) else None


def _set_pilots_apart(trials: pd.DataFrame) -> pd.DataFrame:
    """A pilot may share an ID with a participant, but is someone else."""
    ids = trials["participant"]
    clash = trials["pilot"] & ids.str.casefold().isin(ids[~trials["pilot"]].str.casefold())
    return trials.assign(participant=ids.where(~clash, ids + "-pilot"))
