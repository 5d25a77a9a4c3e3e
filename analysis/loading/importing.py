"""Reading trials that come without a run record: another program's file, an export, or a notebook's DataFrame."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, refuse_together
from ...stimuli.tasks import Task
from ..cautions import Caution
from ..formats import trials as generic
from ..formats.columns import FITTED, names
from ..formats.options import Options
from ..formats.rows import plain_name
from ..formats.tables import Table, read_table
from ..formats.values import value_of
from ..importing import advice, translation
from ..importing.steps import step_names
from ..task import TaskDefinition
from .covariates import may_be_missing
from .tasks import TASKS

_KNOWN = {name for task in TASKS.values() for name in generic.known_names(task.columns)}
_TRUTH = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0, "": np.nan}
_NEEDED: dict[Task, list[str]] = {
    name: [column.name for column in task.columns if column.needed] for name, task in TASKS.items()
}


class NoTrials(UserError):
    """A table that has the columns of no task."""


@dataclass(frozen=True)
class Imported:
    """One file's checked trials, and what else it held."""

    task: TaskDefinition
    trials: pd.DataFrame
    rows_in_file: int
    rows_picked: int
    notes: list[Caution]
    covariates: Table  # columns that are constant for each person and visit
    left_out_by_study: pd.Series  # in an export of ours: the rows of sessions of which its study fitted no trial
    unexplained: pd.DataFrame  # the labels of each unknown column that splits people's trials into a few levels


def import_file(path: Path, options: Options, every_column: bool = False) -> Imported:
    """A file's trials, for whichever task its columns belong to."""
    theirs = [*options.renames.values(), *options.steps.split(":")]
    table = read_table(path, _KNOWN | {plain_name(name) for name in theirs if name})
    return import_table(table, options, _task_of(table, options), every_column)


def import_table(table: Table, options: Options, task: TaskDefinition, every_column: bool = False) -> Imported:
    """A table's trials of this task, read with the user's options. A user's own model may need `every_column`."""
    picked = translation.picked(table, options)
    ours = translation.translated(picked, options, task.columns, _KNOWN)
    declared = (*task.columns, *task.derived_columns, FITTED)  # an export has these too
    unknown = advice.unknown_columns(ours, declared)
    checks = [partial(advice.refuse_if_it_matters, ours, *column, declared, task.vital) for column in unknown.items()]
    trials, *_ = refuse_together([partial(_checked_trials, ours, task, options), *checks])
    notes = advice.on_unused_columns(ours, trials, unknown, task.vital)
    unexplained = pd.DataFrame({name: ours.labels(name) for name, splits in unknown.items() if splits}, trials.index)
    others = [name for name in ours.cells.columns if name and name not in (*_KNOWN, *names(declared))]
    covariates = _constant_columns(ours, others, trials)
    if every_column:
        # --ignore keeps a column of the user's own from our checks. Their model can still ask for it.
        ignored = picked.cells.filter([name for name in map(plain_name, options.ignore) if name not in _KNOWN])
        cells = ours.cells.assign(**{name: ignored[name] for name in ignored.columns})
        trials = _with_every_column(trials, replace(ours, cells=cells), task, options)
    left_out = pd.Series(False, trials.index)
    if FITTED.name in ours and "simulated" in table:
        # By the whole file, since --where may have picked only rows that are never fitted.
        fitted = table.switches(FITTED.name).groupby([table.text("participant"), table.text("visit")]).transform("any")
        left_out = ~fitted.loc[trials.index]
    return Imported(task, trials, len(table.cells), len(picked.cells), notes, covariates, left_out, unexplained)


def _checked_trials(table: Table, task: TaskDefinition, options: Options) -> pd.DataFrame:
    refuse_together(partial(advice.refuse_other_forms, table, column, options) for column in task.columns)
    trials = generic.typed(table, task.columns)
    task.check(table, trials, options)
    return trials


def _with_every_column(trials: pd.DataFrame, table: Table, task: TaskDefinition, options: Options) -> pd.DataFrame:
    """Add the columns that no fit of ours reads: as numbers where they all are, and else as text."""
    read = names(column for column in task.columns if column.kind != "number" or column.needed or column.analysed)
    read += ["", "file", "row", *(names(task.derived_columns) if FITTED.name in table else ())]  # as in an export
    if codes := [code for code in options.missing_codes if may_be_missing(code)]:
        table = replace(table, cells=table.cells.mask(table.cells.map(str).map(value_of).isin(codes), ""))
    further = {}
    for name in table.cells.columns.difference(read, sort=False):
        try:
            further[name] = table.numbers(name)
        except UserError:
            words = table.words(name)
            further[name] = words.map(_TRUTH) if words.isin(list(_TRUTH)).all() else table.labels(name)
    return trials.assign(**further)


def _constant_columns(table: Table, candidates: list[str], trials: pd.DataFrame) -> Table:
    """The `candidates` that are constant within each person and visit, with a row for each person and visit."""
    occasion = trials.groupby(["participant", "visit"], sort=False).ngroup().to_numpy()
    first = np.unique(occasion, return_index=True)[1]
    cells = table.cells[candidates].to_numpy()
    constant = table.cells[candidates].iloc[first, (cells == cells[first][occasion]).all(axis=0)]
    constant = constant.assign(participant=trials["participant"], visit=trials["visit"].astype(str))
    return replace(table, cells=constant)


def _task_of(table: Table, options: Options) -> TaskDefinition:
    """The task of which the table has most needed columns. Raises NoTrials unless it has at least two."""
    named = {*table.cells, *(ours for ours, theirs in options.rename_entries if plain_name(theirs) in table)}
    if options.steps and all(plain_name(name) in table for name in options.steps.split(":")):
        named.update(name for task in TASKS.values() for name in step_names(task.columns))
    columns_met: dict[Task, int] = {name: len(named.intersection(needed)) for name, needed in _NEEDED.items()}
    if max(columns_met.values()) <= 1:
        remedy = advice.for_no_task(table, {name: task.columns for name, task in TASKS.items()})
        raise NoTrials(f"{table.name} has the columns of neither task ({table.header_reads}).\n{remedy}")
    return TASKS[max(columns_met, key=lambda name: columns_met[name])]
