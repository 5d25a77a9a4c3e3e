"""From a table of text to typed trials, for any task's columns."""

from functools import partial

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, refuse_together
from .columns import Column, Columns, names
from .tables import Table

MOST_PEOPLE = 2000
MOST_TRIALS_A_PERSON = 12_500
_WHY_DOUBLED = (
    " Remove one, or name the column that tells them apart:\n"
    "--column group=THEIRS if they are two people, since IDs start again in each group;\n"
    "--column visit=THEIRS or --column condition=THEIRS if one person did the task twice;\n"
    "--column block=THEIRS if the numbers start again within one run."
)


def known_names(columns: Columns) -> set[str]:
    """The names under which these columns are recognised. A time in seconds may also be given as in rt_ms."""
    return {*names(columns), *(f"{column.name}_ms" for column in columns if column.unit == "s")}


def typed(table: Table, columns: Columns, own: bool = False) -> pd.DataFrame:
    """All declared columns with their types, plus `file` and `row`. `own` is a file that a run wrote."""
    table.require(names(column for column in columns if column.needed))
    table.refuse_summary_rows("participant")
    typed_columns = refuse_together(partial(_typed_column, table, column, own) for column in columns)
    values = dict(zip(names(columns), typed_columns, strict=True))
    trials = pd.DataFrame(values, index=table.cells.index)
    table.refuse(trials["participant"] == "", "participant", "but every row needs an ID. Fill it in, or use --where")
    if trials["visit"].notna().any():
        table.refuse(trials["visit"] % 1 != 0, "visit", "but must be a whole number. Correct it")
    trials["visit"] = trials["visit"].fillna(1).astype(int)
    table.refuse(table.words("group") == "all", "group", "which stands for everyone in the results. Rename it")
    trials["session"] = table.words("session").str.replace(r"^session[ _]?|[.,]0+$", "", regex=True)
    if (trials["session"] != "").any():
        table.refuse(trials["session"] == "", "session", "but other rows have one. Fill it in")
    return trials.assign(file=table.name, row=trials.index)


def _typed_column(table: Table, column: Column, own: bool) -> pd.Series | float:
    name = column.name
    if column.kind == "text":
        return table.labels(name) if name in ("group", "condition", "block") else table.text(name)
    if column.unit == "s" and f"{name}_ms" in table:
        return table.numbers(f"{name}_ms") / 1000
    if name not in table or not (own or column.needed or column.analysed):
        return False if column.kind == "switch" else np.nan
    if column.kind == "switch":
        return table.switches(name)
    return table.numbers(name, column.low, column.high, percent=column.unit == "percent")


def completed(trials: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Add any absent columns, with default values, to simulated trials. These need no checks."""
    empty = {"text": "", "number": np.nan, "switch": False}
    defaults = {column.name: empty[column.kind] for column in columns} | {"visit": 1, "file": "the simulation"}
    return trials.assign(**{name: value for name, value in defaults.items() if name not in trials})


def combine(trials: pd.DataFrame, item: str) -> pd.DataFrame:
    """The rows of one task's files in a fixed order. Doubled trials and clashing labels are refused.

    `item` names any column that tells a person's trials apart where they are not numbered.
    """
    trials = trials.reset_index(drop=True)
    for label in ("group", "condition"):
        trials[label] = trials.groupby(trials[label].str.casefold())[label].transform(_commonest_spelling)
    _refuse_too_many(trials)
    people = trials.drop_duplicates("participant")
    _refuse_duplicates(people.assign(id=people["participant"].str.casefold()), ["id"], "IDs differ only in letter case")
    _refuse_duplicates(
        trials.drop_duplicates(["participant", "group"]),
        ["participant"],
        "one person is in two groups",
        "\nIf these are two people, since IDs start again in each group, add: --column participant=group+participant"
        "\nIf each person meets both, as in a crossover, add: --column condition=group",
    )
    run = ["participant", "visit", "session", "condition", "block"]
    numbered = trials["trial"].notna()
    _refuse_duplicates(trials[numbered], [*run, "trial"], "the trial is doubled", _WHY_DOUBLED)
    _refuse_duplicates(
        trials[~numbered].drop_duplicates([*run, "file"]), run, "one person's session is in two files", _WHY_DOUBLED
    )
    if item:
        _refuse_duplicates(
            trials[~numbered & (trials[item] != "")], [*run, item], f"the {item} is doubled", _WHY_DOUBLED
        )
    order = ["participant", "visit", "session", "block", "trial", "condition", "row"]
    return trials.sort_values(order, key=_in_order, ignore_index=True)


def _commonest_spelling(spellings: pd.Series) -> str:
    return spellings.mode().iloc[0]


def _in_order(column: pd.Series) -> pd.Series:
    """The sort key of a column. Blocks are padded with zeros, so that 2 comes before 10."""
    return column.str.zfill(12) if column.name == "block" else column


def _refuse_too_many(trials: pd.DataFrame) -> None:
    if (people := trials["participant"].nunique()) > MOST_PEOPLE:
        raise UserError(f"The data hold {people:,} people; the limit is {MOST_PEOPLE:,}. Fit them in parts.")
    counts = trials.groupby(["participant", "visit"]).size()
    if counts.max() > MOST_TRIALS_A_PERSON:
        name = counts.index.get_level_values("participant")[int(counts.argmax())]
        raise UserError(
            f"{name} has {counts.max():,} trials in one visit; the limit is {MOST_TRIALS_A_PERSON:,} a person. Check "
            "the participant column."
        )


def _refuse_duplicates(rows: pd.DataFrame, key: list[str], cause: str, remedy: str = " Correct or remove one.") -> None:
    """Refuse two rows that have the same `key`, naming both."""
    if (doubled := rows.duplicated(key)).any():
        second = rows[doubled].iloc[0]
        first = rows[(rows[key] == second[key]).all(axis=1)].iloc[0]
        raise UserError(
            f"{second['file']}, row {second['row']} ('{second['participant']}') clashes with {first['file']}, "
            f"row {first['row']} ('{first['participant']}'): {cause}.{remedy}"
        )
