"""Everything that a fit or an export works on, gathered from study folders and files. No row goes uncounted."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.study import Study
from ...stimuli.tasks import Task
from ..cautions import Caution, without_repeats
from ..formats import trials as generic
from ..formats.options import Options
from ..formats.tables import MOST_ROWS, Table
from ..plan import AnalysisPlan, Model
from ..rendering.templates import worded
from ..store.folder import RUN_NAME, Contents, StudyFolder, owner_of
from ..store.migrations import read_json
from ..store.records import History, Person, RunRecord
from ..store.settings import FILE_NAME
from ..task import Flags
from . import protocols
from .importing import Imported, NoTrials, import_file
from .tasks import TASKS
from .verification import read_run

_TABLES = (".csv", ".tsv", ".xlsx")
_PILOT = "study.pilot_run"
_EXCLUDED = "study.excluded"


@dataclass(frozen=True)
class LoadOptions:
    pilots: bool = False
    excluded: bool = False
    options: Options = field(default_factory=Options)
    pooled: bool = True  # so the runs' protocols must agree


@dataclass
class Dataset:
    trials: dict[Task, pd.DataFrame] = field(default_factory=dict)
    runs: list[RunRecord] = field(default_factory=list)
    studies: dict[StudyFolder, Study] = field(default_factory=dict)
    histories: list[History] = field(default_factory=list)
    people: dict[str, Person] = field(default_factory=dict)  # by ID in lower case
    withdrawn: set[str] = field(default_factory=set)
    excluded: dict[str, str] = field(default_factory=dict)
    covariates: list[Table] = field(default_factory=list)  # from trial files
    rows_in_files: Counter[str] = field(default_factory=Counter)  # by task
    set_aside: Counter[tuple[str, str, str]] = field(default_factory=Counter)  # rows, by task, person and code
    notes: list[Caution] = field(default_factory=list)  # which the researcher should act on
    remarks: list[Caution] = field(default_factory=list)  # which the report only records

    @property
    def settings(self) -> Study:
        return next(iter(self.studies.values()), Study(seed=0))

    def plan(self, added: Sequence[Model] = ()) -> AnalysisPlan:
        """The plan of analysis of the first study, or the default one for files that belong to none."""
        chosen = any(person.group_overridden for person in self.people.values())
        return AnalysisPlan.of(self.settings if self.studies else None, added, groups_chosen=chosen)

    def runs_of(self, task: str, visit: int | None = None) -> list[RunRecord]:
        return [run for run in self.runs if run.task == task and visit in (None, run.visit)]

    def flags(self, task: Task, visit: int) -> Flags:
        return flags_from_records(self.runs, task, visit)


def flags_from_records(runs: Sequence[RunRecord], task: Task, visit: int) -> Flags:
    """What the run records hold against a person, beyond what the trials show."""
    theirs = defaultdict(list)
    for run in runs:
        theirs[run.participant].append(run)
    flags = {}
    for run in runs:
        if (run.task, run.visit) == (task, visit):
            unfinished = [Caution("study.unfinished")] if run.trials_saved < run.planned_trials else []
            flags[run.participant] = unfinished + TASKS[task].flags(run, theirs[run.participant])
    return flags


def load(paths: Sequence[Path], wanted: LoadOptions, study: Path | None = None) -> Dataset:
    """`study` lends its settings to files that belong to none."""
    reader = _Reader(wanted, only_files=not any(path.is_dir() or path.name == FILE_NAME for path in paths))
    if study:
        reader.dataset.studies[StudyFolder(study.resolve())] = StudyFolder(study).settings()
    for path in paths:
        reader.read(path.parent if path.name == FILE_NAME else path)
    dataset = reader.finish(", ".join(map(str, paths)))
    if study:
        _check_against(StudyFolder(study), dataset)
    return dataset


def _check_against(folder: StudyFolder, dataset: Dataset) -> None:
    """Files that borrow a study's plan must have its groups, and the people whom it excludes."""
    study = folder.settings()
    ids = {*dataset.excluded, *(name for trials in dataset.trials.values() for name in trials["participant"].unique())}
    refuse_unknown_exclusions(folder, study, folder.contents(), ids)
    spelled = {"": ""} | {group.casefold(): group for group in study.groups}
    for trials in dataset.trials.values() if study.groups else ():
        groups = trials["group"].str.casefold().map(spelled)
        if groups.isna().any():
            row = trials[groups.isna()].iloc[0]
            raise UserError(
                f"{row['file']}, row {row['row']}: {folder.root / FILE_NAME} has no group '{row['group']}'. "
                f"{did_you_mean(row['group'], study.groups)}"
            )
        trials["group"] = groups


def of_table(imported: Imported) -> Dataset:
    """A notebook's trials are all wanted, pilots too."""
    reader = _Reader(LoadOptions(pilots=True), only_files=True)
    reader.keep(imported)
    return reader.finish("the DataFrame")


class _Reader:
    def __init__(self, wanted: LoadOptions, only_files: bool) -> None:
        self.wanted = wanted
        self.only_files = only_files
        self.dataset = Dataset()
        self.frames: dict[Task, list[pd.DataFrame]] = defaultdict(list)
        self.seen: set[Path] = set()
        self.passed_over: list[str] = []

    def read(self, path: Path) -> None:
        holder = StudyFolder.holding(path / "any" if path.is_dir() else path)
        if (path / FILE_NAME).is_file():
            self._read_study(StudyFolder(path), None)
        elif holder and (path.is_dir() or path.is_file()):
            self._read_study(holder, None if path.is_dir() else path)
        elif path.is_dir():
            for file in sorted(file for file in path.glob("[!.~]*") if file.suffix.lower() in _TABLES):
                try:
                    self._read_file(file)
                except NoTrials:
                    self.passed_over.append(file.name)
        else:
            self._read_file(path)

    def _read_study(self, folder: StudyFolder, only: Path | None) -> None:
        study = folder.settings()
        contents = folder.contents(owner_of(only) if only else None)
        dataset = self.dataset
        for problem in contents.problems:
            left_out = study.exclusion(problem.participant) and not self.wanted.excluded
            if not left_out and (not problem.pilot or self.wanted.pilots or only):
                raise _with_way_round(UserError(problem.text), problem.participant)
        dataset.studies[StudyFolder(folder.root.resolve())] = study
        dataset.people |= contents.people
        dataset.withdrawn |= contents.withdrawn
        if not only:
            self.passed_over += [path.name for path in contents.ignored]
            refuse_unknown_exclusions(folder, study, contents)
            dataset.histories.append(folder.note_plan(study, contents.runs))
        for run in (run for run in contents.runs if not only or run.stem == only.stem):
            reason = study.exclusion(run.participant)
            if reason and not self.wanted.excluded:
                self._set_aside(run.task, run.participant, _EXCLUDED, run.trials_saved)
            elif run.pilot and not (self.wanted.pilots or self.only_files):
                self._set_aside(run.task, run.participant, _PILOT, run.trials_saved)
            else:
                self._read_run(folder.trials_file(run), run, contents.people.get(run.participant.casefold()))
        for name, person in contents.people.items():
            if study.exclusion(name) and name not in contents.withdrawn:
                dataset.excluded[person.participant] = study.exclusion(name)

    def _set_aside(self, task: str, participant: str, reason: str, rows: int) -> None:
        self.dataset.rows_in_files[task] += rows
        self.dataset.set_aside[task, participant, reason] += rows

    def _read_run(self, path: Path, run: RunRecord, person: Person | None) -> None:
        if not self._is_new(path):
            return
        try:
            found = read_run(path, run)
        except UserError as error:
            raise _with_way_round(error, run.participant) from None
        if person and not run.pilot:
            run.group = person.group
        self.dataset.runs.append(run)
        if found:
            table, trials = found
            run.trials_saved = len(trials)
            kept = trials.loc[generic.picked(table, self.wanted.options).cells.index].assign(group=run.group)
            self._add(run.task, kept, len(trials))

    def _read_file(self, path: Path) -> None:
        if RUN_NAME.fullmatch(path.stem) and (beside := path.with_suffix(".json")).is_file():
            self._read_run(path, read_json(beside, RunRecord), None)
        elif self._is_new(path):
            options = self.wanted.options.beside(path)
            self.keep(import_file(path, options))
            if str(options):
                self.dataset.remarks.append(Caution("study.read_with", options=str(options)))

    def keep(self, imported: Imported) -> None:
        self._add(imported.task.name, imported.trials, imported.rows_in_file)
        self.dataset.covariates.append(imported.covariates)
        if imported.unused:
            self.dataset.notes.append(Caution("study.unused_columns", columns=imported.unused))

    def _is_new(self, path: Path) -> bool:
        new = path.resolve() not in self.seen
        self.seen.add(path.resolve())
        return new

    def _add(self, task: Task, trials: pd.DataFrame, rows_in_file: int) -> None:
        self.dataset.rows_in_files[task] += rows_in_file
        if rows_in_file > len(trials):
            self.dataset.set_aside[task, "", "study.not_picked"] += rows_in_file - len(trials)
        self.frames[task].append(trials)
        if sum(map(len, self.frames[task])) > MOST_ROWS:
            raise UserError(f"The data hold more than the limit of {MOST_ROWS:,} trials of a task. Fit them in parts.")

    def finish(self, source: str) -> Dataset:
        dataset = self.dataset
        everything: dict[Task, pd.DataFrame] = {
            task: pd.concat(self.frames[task], ignore_index=True) for task in TASKS if self.frames[task]
        }
        keep_pilots = self.wanted.pilots or (self.only_files and all(t["pilot"].all() for t in everything.values()))
        kept: dict[Task, pd.DataFrame] = {
            task: self._without_the_unwanted(task, trials, keep_pilots) for task, trials in everything.items()
        }
        dataset.runs = [run for run in dataset.runs if keep_pilots or not run.pilot]
        _set_pilots_apart(list(kept.values()), dataset.runs)
        dataset.trials = {
            task: generic.combine(trials, TASKS[task].item) for task, trials in kept.items() if len(trials)
        }
        if self.passed_over:
            dataset.remarks.append(Caution("study.passed_over", files=self.passed_over))
        if pilots := {(task, person) for task, person, reason in dataset.set_aside if reason == _PILOT}:
            dataset.remarks.append(Caution("study.pilots_left_out", count=len(pilots)))
        dataset.notes = without_repeats(dataset.notes)
        dataset.remarks = without_repeats(dataset.remarks)
        if not dataset.trials:
            why = [*map(worded, dataset.remarks), *(f"{name} is excluded in {FILE_NAME}." for name in dataset.excluded)]
            raise UserError(" ".join([f"There are no trials to use in {source}.", *why]))
        options = self.wanted.options
        if not dataset.covariates and (options.column or options.value or options.missing or options.scale):
            raise UserError(
                "--column, --value, --missing and --scale are for other programs' files, not a study's runs."
            )
        _check_protocols(dataset, self.wanted.pooled)
        return dataset

    def _without_the_unwanted(self, task: Task, trials: pd.DataFrame, keep_pilots: bool) -> pd.DataFrame:
        """Runs with a record were sorted out before they were read. This is for other files."""
        dataset = self.dataset
        ids = trials["participant"].str.casefold()
        why = {name.casefold(): reason for study in dataset.studies.values() for name, reason in study.excluded.items()}
        dataset.excluded |= {name: why[name.casefold()] for name in trials["participant"][ids.isin(why)].unique()}
        reasons = pd.Series("", trials.index).mask(trials["pilot"] & (not keep_pilots), _PILOT)
        reasons = reasons.mask(ids.isin(why) & (not self.wanted.excluded), _EXCLUDED)
        reasons = reasons.mask(ids.isin(dataset.withdrawn), "study.withdrew")
        named = trials["participant"].mask(ids.isin(dataset.withdrawn), "")
        for person, reason in zip(named[reasons != ""], reasons[reasons != ""], strict=True):
            dataset.set_aside[task, person, reason] += 1
        return trials[reasons == ""].copy()


def _with_way_round(error: UserError, participant: str) -> UserError:
    return UserError(f"{error} To go on without {participant}, exclude them in {FILE_NAME}.") if participant else error


def refuse_unknown_exclusions(
    folder: StudyFolder, study: Study, contents: Contents, others: Iterable[str] = ()
) -> None:
    known = {*contents.people, *contents.withdrawn, *(run.participant.casefold() for run in contents.runs)}
    known |= {problem.participant for problem in contents.problems} | {name.casefold() for name in others}
    for name in study.excluded:
        if name.casefold() not in known:
            raise UserError(
                f"{folder.root / FILE_NAME} excludes '{name}', but nobody has that ID. "
                f"{did_you_mean(name, sorted(known))}",
                "settings",
            )


def _set_pilots_apart(frames: list[pd.DataFrame], runs: list[RunRecord]) -> None:
    """A pilot may share an ID with a participant, but is someone else."""
    real = {name.casefold() for trials in frames for name in trials["participant"][~trials["pilot"]].unique()}
    for trials in (trials for trials in frames if trials["pilot"].any()):
        trials.loc[trials["pilot"] & trials["participant"].str.casefold().isin(real), "participant"] += "-pilot"
    for run in runs:
        if run.pilot and run.participant.casefold() in real:
            run.participant += "-pilot"


def _check_protocols(dataset: Dataset, pooled: bool) -> None:
    allowed = {name for study in dataset.studies.values() for name in study.pool}
    for task in TASKS:
        for difference in protocols.differences(protocols.of_runs(dataset.runs_of(task))):
            if pooled and difference.name not in allowed:
                raise UserError(
                    f"{worded(difference.caution)} To fit these runs together all the same, "
                    f'add "{difference.name}" to pool in {FILE_NAME}. Or exclude the people who differ.',
                    "settings",
                )
            dataset.remarks.append(difference.caution)
