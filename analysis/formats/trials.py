"""From a table of text to typed trials, for any task's columns."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from ...stimuli.errors import UserError, did_you_mean, nearest
from .columns import Columns, names
from .options import Options
from .rows import plain_name
from .tables import Table
from .values import value_of

MOST_PEOPLE = 2000
MOST_TRIALS_A_PERSON = 12_500
_SUGGESTS_A_CONDITION = re.compile(
    r"cond|treat|target|perspective|fram(e$|ing)|drug|dose|manip|context|stress|self|(^|_)(arm|day|wave|phase)($|_)"
)
# A near miss of one of these would change the analysis without a word.
_WATCHED = ("group", "visit", "session", "condition", "block")


def known_names(columns: Columns) -> set[str]:
    """A time in seconds may also be given in milliseconds, as rt_ms."""
    return {*names(columns), *(f"{column.name}_ms" for column in columns if column.unit == "s")}


def picked(table: Table, options: Options) -> Table:
    """The rows that --where asks for."""
    cells = table.cells
    for given, values in options.wanted.items():
        column = _column(table, given, options, "--where")
        matching = cells[column].map(str).map(value_of).isin([value_of(value) for value in values])
        if len(cells) and not matching.any():
            raise UserError(
                f"--where: no row of {table.name} has {given} = {values[0]}. "
                f"{did_you_mean(values[0], map(str, cells[column].unique()))}"
            )
        cells = cells[matching]
    return replace(table, cells=cells)


def translated(table: Table, options: Options, known: Collection[str], needed: Collection[str]) -> Table:
    """With our names and our values. A --column for a name that this file lacks is left for another file."""
    cells = table.cells.copy()
    sources = {}
    for given, values in options.recodings.items():
        column = _column(table, given, options, "--value")
        ours_for = {value_of(theirs): ours for theirs, ours in values.items()}
        cells[column] = cells[column].map(lambda cell, ours_for=ours_for: ours_for.get(value_of(str(cell)), cell))
    for ours, theirs in options.renames.items():
        if ours not in known:
            raise UserError(f"--column: we have no column '{ours}'. {did_you_mean(ours, sorted(known))}")
        if (source := plain_name(theirs)) in sources:
            raise UserError(f"--column: '{theirs}' cannot be both {sources[source]} and {ours}. Leave one out.")
        if source in needed and source != ours and source not in options.renames:
            raise UserError(
                f"--column {ours}={theirs} would leave {table.name} without its {source} ({table.header_reads}): one "
                f"column cannot serve twice. If the file has no {ours}, leave this option out, and it is fitted "
                "without."
            )
        if theirs and source in table:
            sources[source] = ours
    replaced = [ours.removesuffix("_ms") for ours in sources.values()] + list(sources.values())
    emptied = [ours for ours, theirs in options.renames.items() if not theirs]
    dropped = {*replaced, *emptied, *map(plain_name, options.ignore)} - set(sources)
    return replace(table, cells=cells.drop(columns=list(dropped), errors="ignore").rename(columns=sources))


def _column(table: Table, given: str, options: Options, option: str) -> str:
    """It may be named as in the file, or by our name for it."""
    for name in (plain_name(options.renames.get(given.lower(), given)), plain_name(given)):
        if name and name in table:
            return name
    raise UserError(f"{option}: {table.name} has no column '{given}'. {did_you_mean(given, table.header)}")


def typed(table: Table, columns: Columns, options: Options, own: bool = False) -> pd.DataFrame:
    """All declared columns with their types, plus `file` and `row`. `own` is a file that a run wrote."""
    _refuse_absent(table, columns, options)
    table.refuse_summary_rows("participant")
    if options.missing and not own:
        codes = [value_of(str(code)) for code in options.missing]
        answers = names(column for column in columns if column.answer)
        given = table.cells.filter([*answers, *(f"{name}_ms" for name in answers)])
        blanked = given.mask(given.map(value_of).isin(codes), "")
        table = replace(table, cells=table.cells.assign(**{name: blanked[name] for name in blanked.columns}))
    values = {}
    for column in columns:
        name = column.name
        if column.kind == "text":
            values[name] = table.labels(name) if name in ("group", "condition", "block") else table.text(name)
        elif column.unit == "s" and f"{name}_ms" in table:
            values[name] = table.numbers(f"{name}_ms") / 1000
        elif name not in table or not (own or column.needed or column.analysed):
            values[name] = False if column.kind == "switch" else np.nan
        elif column.kind == "switch":
            values[name] = table.switches(name)
        else:
            times = values[name] = table.numbers(name, column.low, column.high, percent=column.unit == "percent")
            if column.unit == "s" and column.answer and not own and (times > 100).sum() > times.count() / 2:
                table.refuse(times > 100, name, f"which looks like milliseconds. If so, add --column {name}_ms={name}")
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


def completed(trials: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Simulated trials need no checks, only the columns that they lack."""
    empty = {"text": "", "number": np.nan, "switch": False}
    defaults = {column.name: empty[column.kind] for column in columns} | {"visit": 1, "file": "the simulation"}
    return trials.assign(**{name: value for name, value in defaults.items() if name not in trials})


def _refuse_absent(table: Table, columns: Columns, options: Options) -> None:
    spare = [name for name in table.cells.columns if name not in known_names(columns)]
    for ours, theirs in options.renames.items():
        if theirs and ours in known_names(columns) and ours not in table:
            raise UserError(
                f"--column {ours}={theirs}: {table.name} has no column '{theirs}'. {did_you_mean(theirs, table.header)}"
            )
    if absent := [column.name for column in columns if column.needed and column.name not in table]:
        offered = " ".join(f"--column {name}={nearest(name, spare, likeness=0.4) or 'THEIRS'}" for name in absent)
        table.require(absent, f"If these have other names there, add options such as: {offered}")


def unused_splits(table: Table, trials: pd.DataFrame, columns: Columns, vital: Collection[str]) -> list[str]:
    """Columns that we do not know, and that split people's trials into a few levels. Some of those are refused.

    `vital` names the task's own columns whose absence changes the analysis.
    """
    splitting = []
    watched = [name for name in (*_WATCHED, *vital) if name in names(columns) and name not in table]
    unknown = [name for name in table.cells.columns if name and name not in known_names(columns)]
    for name in unknown:
        likely = nearest(name, watched, likeness=0.8)
        given = table.labels(name)
        levels = given[given != ""].groupby(trials["participant"]).agg(["nunique", "size"])
        few = levels["nunique"].between(2, 8) & (levels["size"] >= 3 * levels["nunique"])
        splits = len(few) and few.mean() >= 0.5
        if likely or (splits and _SUGGESTS_A_CONDITION.search(name)):
            raise UserError(
                f"{table.name} has a column '{name}' ({', '.join(given.unique()[:4])}) that looks like our "
                f"'{likely or 'condition'}', and would be passed over. Add --column {likely or 'condition'}={name} to "
                f"use it, --where {name}=VALUE to pick rows, or --ignore {name} to pool them."
            )
        if splits:
            splitting.append(name)
    return splitting


def combine(trials: pd.DataFrame, item: str) -> pd.DataFrame:
    """The rows of one task's files in a fixed order. Doubled trials and clashing labels are refused.

    `item` names any column that tells a person's trials apart where they are not numbered.
    """
    trials = trials.reset_index(drop=True)
    for label in ("group", "condition"):
        trials[label] = trials.groupby(trials[label].str.casefold())[label].transform(_usual)
    _refuse_too_many(trials)
    people = trials.drop_duplicates("participant")
    _refuse_twins(people.assign(id=people["participant"].str.casefold()), ["id"], "IDs differ only in letter case")
    _refuse_twins(
        trials.drop_duplicates(["participant", "group"]),
        ["participant"],
        "one person is in two groups",
        "If each person meets both, as in a crossover, add --column condition=group",
    )
    run = ["participant", "visit", "session", "condition", "block"]
    numbered = trials["trial"].notna()
    _refuse_twins(
        trials[numbered],
        [*run, "trial"],
        "the trial is doubled",
        "Remove one or, if the numbers start again, name the cause as in --column block=THEIRS or visit=THEIRS",
    )
    _refuse_twins(trials[~numbered].drop_duplicates([*run, "file"]), run, "one person's session is in two files")
    if item:
        _refuse_twins(trials[~numbered & (trials[item] != "")], [*run, item], f"the {item} is doubled")
    order = ["participant", "visit", "session", "block", "trial", "condition", "row"]
    return trials.sort_values(order, key=_in_order, ignore_index=True)


def _usual(spellings: pd.Series) -> str:
    return spellings.mode().iloc[0]


def _in_order(column: pd.Series) -> pd.Series:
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


def _refuse_twins(rows: pd.DataFrame, key: list[str], cause: str, remedy: str = "Correct or remove one") -> None:
    if (doubled := rows.duplicated(key)).any():
        second = rows[doubled].iloc[0]
        first = rows[(rows[key] == second[key]).all(axis=1)].iloc[0]
        raise UserError(
            f"{second['file']}, row {second['row']} ('{second['participant']}') clashes with {first['file']}, "
            f"row {first['row']} ('{first['participant']}'): {cause}. {remedy}."
        )
