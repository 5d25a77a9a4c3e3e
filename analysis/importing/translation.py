"""Applying the options of `fit` to another program's table."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ...stimuli.errors import UserError, did_you_mean
from ..formats.columns import Columns, names
from ..formats.options import Options, option
from ..formats.rows import plain_name
from ..formats.tables import Table
from ..formats.trials import known_names
from ..formats.values import value_of
from . import advice
from .advice import Lacking
from .steps import joined_steps


def picked(table: Table, options: Options) -> Table:
    """The rows that --where asks for."""
    cells = table.cells
    for given, values in options.wanted.items():
        column = _column(table, given, options, "--where")
        matching = cells[column].map(str).map(value_of).isin([value_of(value) for value in values])
        if len(cells) and not matching.any():
            likely = did_you_mean(values[0], map(str, cells[column].unique()))
            raise Lacking(table, f"--where: no row of {table.name} has {given} = {values[0]}. {likely}")
        cells = cells[matching]
    return replace(table, cells=cells)


def translated(table: Table, options: Options, columns: Columns, known: Collection[str]) -> Table:
    """The table with our names, values and units, and a row for each trial.

    `columns` are those of the table's task, and `known` the names of every task's. An option that names another task's
    column is left for that task's files.
    """
    named = [*options.renames, *options.constants, *options.name_pattern.groupindex]
    if unknown := [name for name in named if name not in known]:
        raise UserError(f"We have no column '{unknown[0]}'. {did_you_mean(unknown[0], sorted(known))}")
    table = _recoded(table, options)
    table = _renamed(table, options, columns)
    if options.steps:
        table = joined_steps(table, options.steps, columns)
    advice.refuse_absent(table, options, columns)
    return _rescaled(_without_codes(table, options, columns), options, columns, known)


def _column(table: Table, given: str, options: Options, option_name: str) -> str:
    """Find the column that an option names, either as the file does or by our name for it."""
    theirs = options.renames.get(given.lower(), given)
    for name in (plain_name(theirs), plain_name(given)):
        if name and name in table:
            return name
    raise Lacking(table, f"{option_name}: {table.name} has no column '{theirs}'. {did_you_mean(theirs, table.header)}")


def _recoded(table: Table, options: Options) -> Table:
    """Apply --value."""
    cells = table.cells.copy()
    for given, values in options.recodings.items():
        column = _column(table, given, options, "--value")
        ours_for = {value_of(theirs): ours for theirs, ours in values.items()}
        cells[column] = cells[column].map(lambda cell, ours_for=ours_for: ours_for.get(value_of(str(cell)), cell))
    return replace(table, cells=cells)


def _renamed(table: Table, options: Options, columns: Columns) -> Table:
    """Apply --column, --ignore, --constant and --from-name. --column may use a name that another option gave."""
    in_file = {ours: theirs for ours, theirs in options.rename_entries if not theirs or _parts(table, theirs)}
    later = {ours: theirs for ours, theirs in options.renames.items() if in_file.get(ours) != theirs}
    ignored = set(map(plain_name, options.ignore))
    ours = _with_names(table, in_file, ignored, columns)
    ours = _with_columns(ours, options.constants | _from_name(table, options))
    later = {name: theirs for name, theirs in later.items() if _parts(ours, theirs)}
    return _with_names(ours, later, ignored - set(table.cells), columns)


def _parts(table: Table, theirs: str) -> list[str]:
    """The column of this name, or the several of "group+id". Empty if the table lacks any."""
    for parts in ([plain_name(theirs)], [plain_name(part) for part in theirs.split("+")]):
        if all(part in table for part in parts):
            return parts
    return []


def _with_names(table: Table, renames: Mapping[str, str], ignored: set[str], columns: Columns) -> Table:
    """Rename or join columns as `renames` says, and drop the `ignored` ones."""
    answers = names(column for column in columns if column.answer)
    needed = names(column for column in columns if column.needed)
    dropped = {*ignored, *renames, *(ours.removesuffix("_ms") for ours in renames)}
    made = {}
    for ours, theirs in renames.items():
        parts = _parts(table, theirs) if theirs else []
        if len(parts) > 1:
            whole = (table.cells[parts] != "").all(axis=1)
            made[ours] = table.cells[parts[0]].str.cat(table.cells[parts[1:]], sep="_").where(whole, "")
        elif parts:
            made[ours] = table.cells[parts[0]]
            uses = [name for name, source in renames.items() if plain_name(source) == parts[0]]
            if parts[0] in needed and parts[0] not in renames:
                uses.append(parts[0])
            else:
                dropped.add(parts[0])
            if len(uses) > 1 and set(uses) & set(answers):
                raise UserError(
                    f"--column: in {table.name}, '{theirs}' cannot be both {uses[0]} and {uses[1]} "
                    f"({table.header_reads}). If the file has no ebr, it is fitted without."
                )
    return replace(table, cells=table.cells.drop(columns=list(dropped), errors="ignore").assign(**made))


def _from_name(table: Table, options: Options) -> dict[str, str]:
    """The columns' values that --from-name reads from the file's path."""
    if not options.from_name:
        return {}
    path = Path(table.name).absolute()
    for name in (path.with_suffix(""), path):
        if match := re.search(options.name_pattern, name.as_posix()):
            return match.groupdict()
    raise UserError(
        f"--from-name: the name of {table.name} does not follow {options.from_name}. A * stands for any text."
    )


def _with_columns(table: Table, values: Mapping[str, str]) -> Table:
    """Add constant columns, refusing any cell that already holds a different value."""
    for name, value in values.items():
        given = table.text(name)
        differing = (given != "") & (given.map(value_of) != value_of(value))
        table.refuse(differing, name, f"but an option makes it '{value}'. If the option is right, add --ignore {name}")
    return replace(table, cells=table.cells.assign(**values))


def _without_codes(table: Table, options: Options, columns: Columns) -> Table:
    """Empty the answers that hold a --missing code."""
    if not options.missing:
        return table
    answers = names(column for column in columns if column.answer)
    given = table.cells.filter([*answers, *(f"{name}_ms" for name in answers)])
    emptied = given.mask(given.map(value_of).isin(options.missing_codes), "")
    return replace(table, cells=table.cells.assign(**{name: emptied[name] for name in emptied.columns}))


def _rescaled(table: Table, options: Options, columns: Columns, known: Collection[str]) -> Table:
    """Apply --centre and then --factor."""
    products = {}
    for name in options.centres | options.factors:
        centre = options.centres.get(name, 0)
        factor = options.factors.get(name, 1)
        if name in known and name not in known_names(columns):
            continue
        if name not in table:
            given = option("--centre", f"{name}={centre:g}") if centre else option("--factor", f"{name}={factor:g}")
            raise UserError(f"{given}: {table.name} has no column '{name}'. {did_you_mean(name, table.header)}")
        advice.refuse_words(table, name, is_answer=name in names(one for one in columns if one.answer))
        table.refuse_thousands_points(name)
        numbers = ((table.numbers(name) - centre) * factor).round(9) + 0.0
        products[name] = pd.Series(numbers.map("{:.12g}".format), dtype=object)
    return replace(table, cells=table.cells.assign(**products))
