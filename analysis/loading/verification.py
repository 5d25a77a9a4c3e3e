"""Reading runs' CSVs against their records. A re-save with the same values passes; any other change is refused."""

import contextlib
import io
import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError
from ...stimuli.tasks import Task
from ..formats import disk
from ..formats.columns import Columns, names
from ..formats.files import read_bytes
from ..formats.options import Options
from ..formats.tables import Table, read_table
from ..formats.trials import known_names, typed
from ..formats.values import value_of
from ..store import format1
from ..store.checksums import LABELS, Checksums, sha256
from ..store.locks import study_lock
from ..store.records import FirstSeen, RunRecord
from ..store.snapshot import Snapshot
from .tasks import TASKS

_REMEDY = "Put back the file that the run wrote, from a backup or the folder's version history"
_MOST_AHEAD = 2  # rows that a crash can leave in the CSV before the record has them


class Saved(NamedTuple):
    """The rows of one or more runs of a task, as text and as checked trials. Those name their `file` and `row`."""

    task: Task
    table: Table
    trials: pd.DataFrame


@dataclass(frozen=True)
class ReadRuns:
    saved: list[Saved] = field(default_factory=list)
    faults: dict[Path, UserError] = field(default_factory=dict)


def read_runs(runs: Iterable[tuple[Path, RunRecord]]) -> ReadRuns:
    """Read the runs' CSVs. Each is hashed every time, and compared cell by cell only if its hash has changed."""
    read = ReadRuns()
    untouched: dict[tuple[Task, bytes], dict[Path, bytes]] = defaultdict(dict)
    with_header: dict[tuple[Task, bytes], RunRecord] = {}  # any one run that has it
    for path, run in runs:
        try:
            content = read_bytes(path) if path.exists() else b""
            if run.trials_saved and run.checksums and run.checksums.file == sha256(content):
                header, _, rows = content.partition(b"\n")
                untouched[run.task, header][path] = rows
                with_header[run.task, header] = run
            elif saved := read_run(path, run):
                read.saved.append(saved)
        except UserError as error:
            read.faults[path] = error
    read.saved.extend(_read_together(with_header[key], key[1], rows) for key, rows in untouched.items())
    return read


def _read_together(run: RunRecord, header: bytes, rows: dict[Path, bytes]) -> Saved:
    """Parse unchanged files that share a header as one table, which is far faster than hundreds of small ones."""
    content = io.BytesIO(b"".join([header, b"\n", *rows.values()]))
    numbers = names(column for column in columns_of(run) if column.kind == "number")
    kinds: Any = defaultdict(lambda: object, dict.fromkeys(numbers, float))
    empty = {name: [""] for name in numbers}
    cells = pd.read_csv(content, dtype=kinds, keep_default_na=False, na_values=empty)
    table = Table(f"the {run.task} runs", cells)
    lengths = [own.count(b"\n") for own in rows.values()]
    places = {"file": np.repeat(list(map(str, rows)), lengths), "row": np.concatenate([*map(np.arange, lengths)]) + 2}
    return Saved(run.task, table, _checked(run, table).assign(**places))


def columns_of(run: RunRecord) -> Columns:
    """The columns that the run's CSV may have."""
    return TASKS[run.task].columns_in(run.settings)


def _checked(run: RunRecord, table: Table) -> pd.DataFrame:
    trials = typed(table, columns_of(run), own=True)
    TASKS[run.task].check(table, trials, Options())
    return trials


def finished_rows(content: bytes) -> bytes:
    """A run's CSV up to its last newline. A torn row must not count: 27 cut to 2 would look valid."""
    return content[: content.rfind(b"\n") + 1]


def verified_table(path: Path, run: RunRecord) -> Table | None:
    """The run's finished rows in their order, with its labels as the record spells them. None if it has none."""
    content = read_bytes(path) if path.exists() else b""
    as_written = content.startswith(b"participant,") and b"\r" not in content
    if run.status == "started" and (as_written or b"\n" not in content):
        whole = finished_rows(content)
        content = whole if whole.count(b"\n") > run.trials_saved or not run.trials_saved else content
    if not content.strip():
        if run.trials_saved:
            raise UserError(f"{path} is empty, but its run saved {run.trials_saved} trials. {_REMEDY}.")
        return None
    table = read_table(path, known_names(columns_of(run)), content)
    if run.checksums and run.checksums.file == sha256(content):
        return table
    table.require(["session", "trial", *(run.checksums.columns if run.checksums else ())], f"{_REMEDY}.")
    table = _with_labels(_in_order(table, run), run)
    if run.checksums:
        _compare(table, run.checksums, run.trials_saved)
    return table


def read_run(path: Path, run: RunRecord) -> Saved | None:
    """One run's trials. None if it has none."""
    table = verified_table(path, run)
    if table is None or table.cells.empty:
        return None
    trials = _checked(run, table)
    if not run.checksums:
        for column, wrong in format1.contradictions(run, trials).items():
            table.refuse(wrong, column, f"which does not fit the run's record. {_REMEDY}")
    return Saved(run.task, table, trials)


def take_format1_checksums(snapshot: Snapshot) -> None:
    """Save checksums for each format 1 run that has none and fits its record, unless the study is read-only."""
    folder = snapshot.folder
    taken = {}
    for run in filter(format1.lacks_checksums, snapshot.runs if os.access(folder.root, os.W_OK) else ()):
        with contextlib.suppress(UserError):  # whoever reads the run is told
            if saved := read_run(folder.trials_file(run), run):
                checksums = _checksums_of(saved.table, run)
                taken[run.stem] = FirstSeen(
                    last_active=run.sittings[-1].last_active, seal=run.current_seal, checksums=checksums
                )
    if taken:
        with contextlib.suppress(OSError), study_lock(folder):
            now = Snapshot(folder)
            still_there = {stem: seen for stem, seen in taken.items() if (folder.data / f"{stem}.json").exists()}
            now.format1_checksums.runs.update(still_there)
            disk.save_json(folder.format1_checksums, now.format1_checksums)


def _checksums_of(table: Table, run: RunRecord) -> Checksums:
    """Checksums of the saved rows. `file` hashes them as a run writes them, so a re-saved file will not match it."""
    ours = known_names(columns_of(run))
    cells = table.cells[[name for name in table.cells if name in ours]].head(run.trials_saved)
    checksums = Checksums(file=sha256(cells.to_csv(index=False, lineterminator="\n").encode()))
    for row in cells.to_dict("records"):
        checksums.add({str(name): cell for name, cell in row.items()})
    return checksums


def _in_order(table: Table, run: RunRecord) -> Table:
    """Put the rows back in schedule order, since sorting is harmless. Doubled, unknown or lost trials are refused."""
    places = {(trial.session, str(trial.number)): index for index, trial in enumerate(TASKS[run.task].schedule(run))}
    order = pd.Series(
        [
            places.get(place, -1)
            for place in zip(*(table.cells[name].map(value_of) for name in ("session", "trial")), strict=True)
        ],
        table.cells.index,
    )
    most = run.trials_saved + (_MOST_AHEAD if run.status == "started" else 0)
    table.refuse((order < 0) | order.duplicated(), "trial", f"which is doubled or not in the run's schedule. {_REMEDY}")
    if lost := sorted(set(range(max(run.trials_saved, len(order)))) - set(order)):
        session, number = list(places)[min(lost[0], len(places) - 1)]
        raise UserError(
            f"{table.name} holds {len(order)} trials, but the run saved {run.trials_saved}: trial {number} of session "
            f"{session} is missing. {_REMEDY}, or wait until the folder has finished syncing."
        )
    table.refuse(order >= most, "trial", "which the run's record does not know. Wait until the folder has synced")
    return replace(table, cells=table.cells.loc[order.sort_values().index])


def _with_labels(table: Table, run: RunRecord) -> Table:
    """Check the ID, group and condition against the record, and spell them as it does."""
    labels = run.participant, run.group, TASKS[run.task].condition_of_rows(run, table)
    expected = pd.DataFrame(dict(zip(LABELS, labels, strict=True)), table.cells.index)
    for name in (name for name in LABELS if name in table or (expected[name] != "").any()):
        table.require([name], f"{_REMEDY}.")
        wrong = table.cells[name].map(value_of) != expected[name].map(value_of)
        remedy = "To correct a group, use `valencelab regroup`" if name == "group" else "It cannot be changed here"
        if wrong.any():
            table.refuse(
                wrong, name, f"but the run's record has '{expected[name][wrong].iloc[0]}'. {remedy}. {_REMEDY}"
            )
    return replace(table, cells=table.cells.assign(**{name: expected[name] for name in LABELS if name in table}))


def _compare(table: Table, kept: Checksums, saved: int) -> None:
    """Refuse a table whose saved rows do not match the `kept` checksums, naming the rows and columns."""
    found = Checksums()
    rows = table.cells[list(kept.columns)].head(saved).to_dict("records")
    changed = [
        found.add({str(k): v for k, v in row.items()}) != own for row, own in zip(rows, kept.rows.split(), strict=False)
    ]
    columns = [name for name, total in kept.columns.items() if found.columns.get(name) != total]
    if columns or any(changed):
        numbers = [str(number) for number, wrong in zip(table.cells.index, changed, strict=False) if wrong]
        more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
        raise UserError(
            f"{table.name} has been changed since the run wrote it: row {', '.join(numbers[:5])}{more}, column "
            f"{', '.join(columns)}. {_REMEDY}."
        )
