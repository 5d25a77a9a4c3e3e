"""From studies and files to a dataset. A study's records apply to its people, however their files were named."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import NamedTuple

import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ...stimuli.ids import Id
from ...stimuli.tasks import Task
from ..cautions import Caution, without_repeats
from ..formats import trials as generic
from ..formats.options import Options
from ..formats.tables import MOST_ROWS, Table
from ..importing.advice import Lacking
from ..importing.translation import picked as picked_rows
from ..rendering.templates import worded
from ..store.folder import RUN_NAME
from ..store.history import plans_until_today, update_history
from ..store.log import History
from ..store.manifest import has_outputs
from ..store.migrations import read_record
from ..store.records import RunRecord
from ..store.settings import FILE_NAME
from ..store.snapshot import Snapshot
from . import protocols
from .covariates import may_be_missing
from .dataset import PILOT_SUFFIX, Dataset, Source
from .importing import Imported, NoTrials, import_file, import_table
from .membership import EXCLUDED, Membership
from .naming import Named, NamedStudy, sort_paths
from .tasks import TASKS
from .verification import read_runs, take_format1_checksums

_PILOT = "study.pilot_run"
_NOT_FITTED = "study.not_fitted_in_study"


@dataclass(frozen=True)
class LoadOptions:
    pilots: bool = False
    excluded: bool = False
    options: Options = field(default_factory=Options)
    pooled: bool = True  # the runs are fitted together, so their protocols must agree
    every_column: bool = False  # keep every column of an imported file, for a user's own model


class _Run(NamedTuple):
    path: Path
    record: RunRecord
    home: Snapshot | None  # None for a copy that lies outside any study


def load(paths: Sequence[Path], wanted: LoadOptions, study: Path | None = None) -> Dataset:
    """Read and check these studies and files. Nothing is written. `study` lends its plan and its records."""
    named = sort_paths(paths, study)
    for snapshot in named.snapshots:
        snapshot.folder.settings()
    loader = _Loader(named, wanted)
    for one in named.studies:
        loader.add_study(one)
    for path, by_itself in sorted(named.files.items()):  # so that the order of the arguments changes nothing
        loader.add_file(path, by_itself)
    return loader.dataset(", ".join(map(str, paths)))


def of_table(trials: pd.DataFrame, task: Task, options: Options, every_column: bool = False) -> Dataset:
    """A dataset of all the trials in a notebook's DataFrame, including pilots."""
    imported = import_table(Table.from_frame(trials), options, TASKS[task], every_column)
    loader = _Loader(Named(), LoadOptions(pilots=True, options=options))
    loader.add_imported(imported)
    return loader.dataset("the DataFrame")


def keep_records(snapshot: Snapshot) -> None:
    """Write into a study what `fit` and `export` record: any change of plan, and checksums that format 1 lacks."""
    if snapshot.only is None:
        update_history(snapshot)
    take_format1_checksums(snapshot)


class _Loader:
    """Collects studies and files. Its `dataset` method then decides who counts, and reads their runs."""

    def __init__(self, named: Named, wanted: LoadOptions) -> None:
        self.named = named
        self.wanted = wanted
        self.runs: list[_Run] = []
        self.imported: list[Imported] = []
        self.passed_over: list[str] = []
        self.without_trials: list[NoTrials] = []
        self.lacking: list[Lacking] = []
        self.covariate_files: list[Path] = []
        self.missing_codes = set(wanted.options.missing_codes)
        self.remarks: list[Caution] = []
        self.rows_in_files = Counter[str]()
        self.set_aside = Counter[tuple[str, str, str]]()
        self.members = Membership(named, wanted.excluded)
        self.unenrolled: dict[str, tuple[str, str, str]] = {}

    def add_study(self, study: NamedStudy) -> None:
        snapshot = study.snapshot
        for problem in snapshot.problems:
            left_out = snapshot.state(problem.participant) == "excluded" and not self.wanted.excluded
            if not left_out and (not problem.pilot or self.wanted.pilots or self.named.only_files):
                raise _offering_exclusion(problem.text, problem.participant)
        self.passed_over += [path.name for path in snapshot.ignored if study.has(path.stem)]
        self.runs += [
            _Run(snapshot.folder.trials_file(run), run, snapshot) for run in snapshot.runs if study.has(run.stem)
        ]

    def add_file(self, path: Path, by_itself: bool) -> None:
        if RUN_NAME.fullmatch(path.stem) and path.with_suffix(".json").is_file():
            record = read_record(path.with_suffix(".json"))
            if not any(study.was_moved_away(record) for study in self.named.snapshots):
                self.runs.append(_Run(path, record, None))
            return
        options = self.wanted.options.beside(path)
        self.missing_codes.update(options.missing_codes)
        try:
            self.add_imported(import_file(path, options, self.wanted.every_column))
        except Lacking as error:
            self.lacking.append(error)
            return
        except NoTrials as error:
            if by_itself:
                raise
            if path.name.lower() == "covariates.csv":
                self.covariate_files.append(path)
            else:
                self.without_trials.append(error)
                self.passed_over.append(path.name)
            return
        if not self.named.given_study and has_outputs(path.parent) and path.with_name("codebook.csv").is_file():
            self.remarks.append(Caution("study.from_an_export"))
        if str(options):
            self.remarks.append(Caution("study.read_with", options=str(options)))

    def add_imported(self, imported: Imported) -> None:
        self.imported.append(imported)
        _refuse_too_many(sum(len(one.trials) for one in self.imported if one.task is imported.task))

    def _pass_over_stopped_runs(self) -> list[Caution]:
        """A file that lacks what the others have is passed over only if it is far shorter than they are."""
        if self.without_trials and not (self.imported or self.lacking or self.named.studies or self.runs):
            raise self.without_trials[0]
        usual_rows = median([one.rows_in_file for one in self.imported] or [0])
        for error in self.lacking:
            if error.rows >= usual_rows / 2:
                raise error
            task = self.imported[0].task.name
            self.rows_in_files[task] += error.rows
            self.set_aside[task, "", "study.stopped_file"] += error.rows
        files = [Path(error.file).name for error in self.lacking]
        return [Caution("study.stopped_files", files=files)] if files else []

    def dataset(self, source: str) -> Dataset:
        notes = self._pass_over_stopped_runs()
        notes += [note for one in self.imported for note in one.notes]
        for definition in TASKS.values():
            if files := [one for one in self.imported if one.task is definition and not one.unexplained.empty]:
                definition.check_unexplained(
                    pd.concat([one.trials for one in files], ignore_index=True),
                    pd.concat([one.unexplained for one in files], ignore_index=True),
                )
        in_data = {run.record.id for run in self.runs}
        in_data |= {Id(name) for one in self.imported for name in one.trials["participant"].unique()}
        for snapshot in self.named.snapshots:
            if snapshot.only is None:
                snapshot.refuse_unknown_exclusions(frozenset(in_data if snapshot is self.named.given_study else ()))
        with_pilots = self.wanted.pilots or (self.named.only_files and not self._has_real_trials())

        kept = [run for run in self.runs if self._counts(run, with_pilots)]
        known = frozenset().union(*(snapshot.known for snapshot in self.named.snapshots))
        if copied := [run for run in kept if not run.home and not run.record.pilot and run.record.id not in known]:
            notes.append(Caution("study.copied_runs", count=len(copied)))
        _refuse_namesakes(kept)
        records, frames = self._read(kept)
        for imported in self.imported:
            frames[imported.task.name].append(self._counted_rows(imported, with_pilots))
        joined: dict[Task, pd.DataFrame] = {
            task: pd.concat(frames[task], ignore_index=True) for task in TASKS if frames[task]
        }
        _set_pilots_apart(list(joined.values()), records)
        trials: dict[Task, pd.DataFrame] = {
            task: generic.combine(rows, TASKS[task].item) for task, rows in joined.items() if len(rows)
        }
        sources = [self._source(snapshot, kept, in_data) for snapshot in self.named.snapshots]

        if people := sorted({person for _, person, reason in self.set_aside if reason == _NOT_FITTED}):
            self.remarks.append(Caution("study.left_out_by_study", people=people))
        if self.passed_over:
            self.remarks.append(Caution("study.passed_over", files=self.passed_over))
        if pilots := {(task, person) for task, person, reason in self.set_aside if reason == _PILOT}:
            self.remarks.append(Caution("study.pilots_left_out", count=len(pilots)))
        if not trials:
            why = [worded(remark) for remark in without_repeats(self.remarks)]
            why += [f"{name} is excluded in {FILE_NAME}." for name in self.members.excluded]
            raise UserError(" ".join([f"There are no trials to use in {source}.", *why]))
        self._refuse_needless_options()
        self._check_protocols(records)
        if self.named.given_study:
            _spell_groups_as_in(self.named.given_study, list(trials.values()))
        return Dataset(
            trials=trials,
            runs=records,
            sources=sources,
            excluded=self.members.excluded,
            unenrolled=list(self.unenrolled.values()),
            covariates=[one.covariates for one in self.imported],
            covariate_files=self.covariate_files,
            missing_codes=self.missing_codes,
            rows_in_files=self.rows_in_files,
            set_aside=self.set_aside,
            notes=without_repeats(notes),
            remarks=without_repeats(self.remarks),
        )

    def _has_real_trials(self) -> bool:
        real_runs = any(run.record.trials_saved and not run.record.pilot for run in self.runs)
        return real_runs or not all(one.trials["pilot"].all() for one in self.imported)

    def _counts(self, run: _Run, with_pilots: bool) -> bool:
        """Whether a run is analysed. One that is not is entered in the account of rows, and never read."""
        record = run.record
        reason, label = self.members.left_out(record.participant, run.home)
        if not reason and record.pilot and not with_pilots:
            reason = _PILOT
        if reason:
            self.rows_in_files[record.task] += record.trials_saved
            self.set_aside[record.task, label, reason] += record.trials_saved
        return not reason

    def _read(self, runs: list[_Run]) -> tuple[list[RunRecord], dict[Task, list[pd.DataFrame]]]:
        """Read the runs into copies of their records and each task's trials, both with the person's current group."""
        for task in TASKS:
            _refuse_too_many(sum(run.record.trials_saved for run in runs if run.record.task == task))
        read = read_runs((run.path, run.record) for run in runs)
        rows_in = Counter(file for saved in read.saved for file in saved.trials["file"].to_numpy())
        records = {}
        for path, record, home in runs:
            if path in read.faults:
                raise _offering_exclusion(str(read.faults[path]), record.participant)
            group = record.group if record.pilot else self.members.group_now(record.participant, record.group, home)
            records[str(path)] = record.model_copy(update={"group": group, "trials_saved": rows_in[str(path)]})
        groups = {file: record.group for file, record in records.items()}
        frames = defaultdict(list)
        for task, table, trials in read.saved:
            picked = trials.loc[picked_rows(table, self.wanted.options).cells.index]
            self._count(task, len(trials), len(picked))
            frames[task].append(picked.assign(group=picked["file"].map(groups)))
        return list(records.values()), frames

    def _counted_rows(self, imported: Imported, with_pilots: bool) -> pd.DataFrame:
        """The rows of a file without a record that count, with the group that each person is in now."""
        task = imported.task.name
        trials = imported.trials.copy()
        self._count(task, imported.rows_in_file, imported.rows_picked)
        if imported.rows_picked > len(trials):
            self.set_aside[task, "", "study.joined"] += imported.rows_picked - len(trials)
        counts = pd.Series(True, trials.index)
        if not (self.named.given_study or self.wanted.excluded):  # an export says whom its study left out
            counts = ~imported.left_out_by_study
            self.set_aside.update((task, name, _NOT_FITTED) for name in trials["participant"][~counts])
        for rows in trials[counts].groupby(["participant", "group", "pilot"]).groups.values():
            name, group, pilot = (trials.at[rows[0], column] for column in ("participant", "group", "pilot"))
            reason, label = self.members.left_out(str(name), None)
            if not reason and pilot and not with_pilots:
                reason = _PILOT
            if reason:
                self.set_aside[task, label, reason] += len(rows)
                counts[rows] = False
                if reason == EXCLUDED and not any(Id(str(name)) in one.people for one in self.named.snapshots):
                    self.unenrolled[label] = str(name), str(group), self.members.excluded[label]
            elif not pilot and (now := self.members.group_now(str(name), str(group), None)) != group:
                trials.loc[rows, "group"] = now
        return trials[counts]

    def _count(self, task: Task, in_file: int, picked: int) -> None:
        """Enter a file's rows in the account, and those that --where did not pick."""
        self.rows_in_files[task] += in_file
        if in_file > picked:
            self.set_aside[task, "", "study.not_picked"] += in_file - picked

    def _source(self, snapshot: Snapshot, kept: list[_Run], in_data: set[Id]) -> Source:
        """Work out how a study bears on the dataset, and note the people whom it excludes."""
        is_home = any(study.snapshot is snapshot for study in self.named.studies)
        elsewhere = {run.record.id for run in kept if run.home not in (None, snapshot)}
        own = {run.record.id for run in kept if run.home is snapshot}
        namesakes = (snapshot.known & elsewhere) - own
        present = (snapshot.known & in_data) - namesakes
        history = History()
        if snapshot.only is None:
            history = snapshot.history.model_copy(update={"plans": plans_until_today(snapshot)})
        if is_home or present:
            for name in sorted(snapshot.known):
                if snapshot.state(name) == "excluded" and (name in snapshot.people or name not in in_data):
                    self.members.note_exclusion(
                        snapshot.people[name].participant if name in snapshot.people else name, snapshot
                    )
            present |= {name for name, person in snapshot.people.items() if person.regrouped or person.reassigned}
        named = present | {Id(name) for plan in history.plans for name in plan.excluded}
        return Source(snapshot, history, named - snapshot.withdrawn, namesakes, not is_home and not present)

    def _refuse_needless_options(self) -> None:
        options = self.wanted.options
        of_answers = tuple(code for code in options.missing_codes if not may_be_missing(code))
        needless = options.model_copy(update={"where": (), "ignore": (), "missing": of_answers})
        if not self.imported and str(needless):
            raise UserError(f"These options are for other programs' files, and not for a study's runs: {needless}")

    def _check_protocols(self, runs: list[RunRecord]) -> None:
        allowed = {name for snapshot in self.named.snapshots for name in snapshot.study.pool}
        for task in TASKS:
            for difference in protocols.differences(protocols.of_runs([run for run in runs if run.task == task])):
                if self.wanted.pooled and difference.name not in allowed:
                    raise UserError(
                        f"{worded(difference.caution)} To fit these runs together all the same, "
                        f'add "{difference.name}" to pool in {FILE_NAME}. Or exclude the people who differ.',
                        "settings",
                    )
                self.remarks.append(difference.caution)


def _offering_exclusion(fault: str, participant: str) -> UserError:
    """An error for a fault in someone's files, which adds that they can be excluded instead."""
    offer = f" To go on without {participant}, exclude them in {FILE_NAME}." if participant else ""
    return UserError(fault + offer)


def _refuse_too_many(trials: int) -> None:
    if trials > MOST_ROWS:
        raise UserError(f"The data hold more than the limit of {MOST_ROWS:,} trials of a task. Fit them in parts.")


def _refuse_namesakes(runs: list[_Run]) -> None:
    """Refuse an ID that has runs in two studies, since two people would be analysed as one."""
    homes: dict[tuple[Id, bool], Snapshot] = {}
    for _, record, home in runs:
        if home and (first := homes.setdefault((record.id, record.pilot), home)) is not home:
            raise UserError(
                f"{record.participant} has data in both {first.folder.root} and {home.folder.root}. If these are two "
                "people, export each study, give one of them another ID there, and fit the exports. If it is one "
                "person, fit the studies apart."
            )


def _set_pilots_apart(frames: list[pd.DataFrame], runs: list[RunRecord]) -> None:
    """Add a suffix to the ID of a pilot who shares it with a participant, since they are different people."""
    real = {Id(name) for trials in frames for name in trials["participant"][~trials["pilot"]].unique()}
    for trials in frames:
        sharing = [name for name in trials["participant"][trials["pilot"]].unique() if Id(name) in real]
        trials.loc[trials["pilot"] & trials["participant"].isin(sharing), "participant"] += PILOT_SUFFIX
    for run in runs:
        if run.pilot and run.id in real:
            run.participant += PILOT_SUFFIX


def _spell_groups_as_in(given_study: Snapshot, frames: list[pd.DataFrame]) -> None:
    """Spell the trials' groups as the study of --study does, and refuse a group that it lacks."""
    known = given_study.study.groups
    spelled = {"": ""} | {group.casefold(): group for group in known}
    for trials in frames if known else ():
        groups = trials["group"].str.casefold().map(spelled)
        if groups.isna().any():
            row = trials[groups.isna()].iloc[0]
            raise UserError(
                f"{row['file']}, row {row['row']}: {given_study.folder.settings_file} has no group '{row['group']}'. "
                f"{did_you_mean(row['group'], known)}"
            )
        trials["group"] = groups
