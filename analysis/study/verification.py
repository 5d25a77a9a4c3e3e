"""Reading a run's CSV against its record. A re-save with the same values passes; any other change is refused."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...stimuli.errors import UserError
from ..formats.files import read_bytes
from ..formats.options import Options
from ..formats.tables import Table, read_table, value_of
from ..formats.trials import known_names, typed
from ..store.checksums import LABELS, Checksums, sha256
from ..store.folder import finished_rows
from ..store.records import RunRecord
from .tasks import TASKS

_REMEDY = "Put back the file that the run wrote, from a backup or the folder's version history"
_MOST_AHEAD = 2  # rows that a crash can leave in the CSV before the record has them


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
    table = read_table(path, known_names(TASKS[run.task].columns), content)
    if run.checksums and run.checksums.file == sha256(content):
        return table
    table.require(["session", "trial", *(run.checksums.columns if run.checksums else ())], f"{_REMEDY}.")
    table = _with_labels(_in_order(table, run), run)
    if run.checksums:
        _compare(table, run.checksums, run.trials_saved)
    return table


def read_run(path: Path, run: RunRecord) -> tuple[Table, pd.DataFrame] | None:
    table, task = verified_table(path, run), TASKS[run.task]
    if table is None or table.cells.empty:
        return None
    trials = typed(table, task.columns, Options(), own=True)
    task.check(table, trials, Options())
    if not run.checksums:
        same = {"visit": trials["visit"] != run.visit, "pilot": trials["pilot"] != run.pilot}
        for column, wrong in (same | task.contradictions(run, trials)).items():
            table.refuse(wrong, column, f"which does not fit the run's record. {_REMEDY}")
    return table, trials


def _in_order(table: Table, run: RunRecord) -> Table:
    """Sorting all the columns together is harmless."""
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
