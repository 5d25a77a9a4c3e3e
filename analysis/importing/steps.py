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
    """`steps` is STEP_COLUMN:ANSWER_COLUMN. A trial's row number is that of its first estimate."""
    step_column, _, answer_column = map(plain_name, steps.partition(":"))
    ours = step_names(columns)
    if not ours:
        return table
    for name in (step_column, answer_column):
        if name not in table:
            raise UserError(f"--steps: {table.name} has no column '{name}'. {did_you_mean(name, table.header)}")
    step = table.words(step_column)
    if not step.isin(ours).all():
        recoding = option("--value", f"{step_column}:{step[~step.isin(ours)].iloc[0]}=OURS")
        remedy = f"Recode it with {recoding}, or pick the estimates' rows with --where"
        table.refuse(~step.isin(ours), step_column, f"but must be one of {', '.join(ours)}. {remedy}")

    others = table.cells.drop(columns=[step_column, answer_column])
    trial = _trial_of_each_row(replace(table, cells=others), step)
    answers = pd.DataFrame({name: table.cells[answer_column].where(step == name) for name in step.unique()})
    given = answers.combine_first(others.mask(others.map(str.lower).isin(MISSING)))
    for name in given.columns.intersection([*ours, "valence", "event"]):
        values = given[name].map(value_of, na_action="ignore")
        differing = values.notna() & (values != values.groupby(trial).transform("first"))
        table.refuse(differing, name, "but an earlier row of the same trial has another. Correct one")
    joined = given.groupby(trial).transform("first")[~trial.duplicated()]
    return replace(table, cells=joined.astype(object).where(joined.notna(), ""))


def _trial_of_each_row(table: Table, step: pd.Series) -> pd.Series:
    """By the event or the trial's number, whichever makes fewer trials: some programs number every screen."""
    run = [table.text(name) for name in _OF_A_RUN]
    possible = []
    for name in ("event", "trial"):
        trial = step.groupby([*run, table.words(name)]).ngroup()
        doubled = pd.concat([trial, step], axis=1).duplicated()
        if (table.words(name) != "").all() and not doubled.any():
            possible.append(trial)
    if possible:
        return min(possible, key=pd.Series.nunique)
    raise UserError(
        f"--steps: in {table.name}, neither event nor trial tells which rows belong together: every row needs one, "
        "and a trial can have each estimate only once. Name that column, as in --column event=THEIRS, and any that "
        "tells a person's runs apart, as in --column visit=THEIRS."
    )
