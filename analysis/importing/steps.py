"""Tables with a row for each estimate, made into a row for each trial."""

from dataclasses import replace

import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ..formats.columns import Columns, names
from ..formats.options import option
from ..formats.rows import plain_name
from ..formats.tables import MISSING, Table
from ..formats.values import value_of

_OF_A_RUN = ("participant", "group", "visit", "session", "condition", "block")


def step_names(columns: Columns) -> list[str]:
    """The answers that can each have a row of their own."""
    return names(column for column in columns if column.answer and column.unit == "percent")


def joined_steps(table: Table, steps: str, columns: Columns) -> Table:
    """Join each trial's rows into one, numbered as its first estimate's row. `steps` is STEP_COLUMN:ANSWER_COLUMN."""
    step_column, _, answer_column = map(plain_name, steps.partition(":"))
    ours = step_names(columns)
    if not ours:
        return table
    for name in (step_column, answer_column):
        if name not in table:
            raise UserError(f"--steps: {table.name} has no column '{name}'. {did_you_mean(name, table.header)}")
    step = table.words(step_column)
    if not step.isin(ours).all():
        theirs = ", ".join(f"'{word}'" for word in step[~step.isin(ours)].unique()[:12])
        recoding = option("--value", f"{step_column}:THEIRS=e1")
        remedy = (
            f"It holds {theirs}. Recode each estimate as in {recoding}, and pick their rows with a --where for each"
        )
        table.refuse(~step.isin(ours), step_column, f"but must be one of {', '.join(ours)}. {remedy}")

    others = table.cells.columns.drop([step_column, answer_column]).tolist()
    must_agree = {*ours, "valence", "event"}
    trials: dict[int, dict[str, str]] = {}
    rows = zip(table.cells.index, step.tolist(), table.cells[[*others, answer_column]].to_numpy().tolist(), strict=True)
    for first_row, (row, name_of_answer, cells) in zip(_first_rows(table, step.tolist()), rows, strict=True):
        trial = trials.setdefault(first_row, {})
        for name, cell in zip([*others, name_of_answer], cells, strict=True):
            kept = trial.get(name, "")
            if kept == cell or kept.lower() in MISSING:
                trial[name] = cell
            elif name in must_agree and cell.lower() not in MISSING and value_of(cell) != value_of(kept):
                raise UserError(
                    f"{table.name}, row {row}: {name} is '{cell}', but an earlier row of the same trial has '{kept}'. "
                    "Correct one."
                )
    return replace(table, cells=pd.DataFrame(list(trials.values()), list(trials)).fillna("").astype(object))


def _first_rows(table: Table, steps: list[str]) -> list[int]:
    """For each row, the first row of its trial.

    That goes by the event or by the trial's number, whichever makes fewer trials: some programs number every screen.
    """
    run = [table.cells[name].tolist() for name in _OF_A_RUN if name in table]
    possible = []
    for name in ("event", "trial"):
        labels = table.words(name).tolist()
        first: dict[tuple[str, ...], int] = {}
        keys = zip(*run, labels, strict=True)
        first_rows = [first.setdefault(key, row) for key, row in zip(keys, table.cells.index, strict=True)]
        if all(labels) and len(set(zip(first_rows, steps, strict=True))) == len(steps):
            possible.append(first_rows)
    if possible:
        return min(possible, key=lambda first_rows: len(set(first_rows)))
    raise UserError(
        f"--steps: in {table.name}, neither event nor trial tells which rows belong together: every row needs one, "
        "and a trial can have each estimate only once. Name that column, as in --column event=THEIRS, and any that "
        "tells a person's runs apart, as in --column visit=THEIRS."
    )
