"""Refusing another program's table with the option that would mend it. A guess is offered only where it is safe."""

import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError, did_you_mean, nearest
from ..cautions import Caution
from ..formats.columns import Column, Columns, names
from ..formats.options import Options, option, quoted
from ..formats.rows import plain_name
from ..formats.tables import Table
from ..formats.trials import known_names
from .steps import step_names

_RECIPE = "a few lines of pandas mend that: see '{}' in the manual's page importing.md"
_WAYS_IN = (
    "Give its name for each with --column OURS=THEIRS.\n"
    "If each estimate has a row of its own, give --steps STEP_COLUMN:ANSWER_COLUMN.\n"
    'If the ID is only in the file\'s name, give a pattern such as --from-name "{participant}_*".\n'
    "If there were no stakes, give --constant win=1 --constant loss=1."
)
_ANSWER_COLUMNS = ("answer", "response", "value", "estimate", "rating")
_SUGGESTS_A_CONDITION = re.compile(
    r"cond|treat|target|perspective|fram(e$|ing)|drug|dose|manip|context|stress|self|(^|_)(arm|day|wave|phase)($|_)"
)
_SUGGESTS_A_GROUP = re.compile(r"diagnos|cohort|patient|group|grp|(^|_)site($|_)")
# Ignoring a misspelt column of one of these would silently change the analysis.
_WATCHED = ("group", "visit", "session", "condition", "block")
_FEWEST_FOR_BOTH_SIDES = 12  # trials, below which a run that was stopped may have had one side by chance


class Lacking(UserError):
    """A table lacks a column or a value, as the file of a run that was stopped early can."""

    def __init__(self, table: Table, message: str) -> None:
        super().__init__(message)
        self.file = table.name
        self.rows = len(table.cells)


def if_wide(table: Table) -> str:
    """The remedy for a table whose columns are numbered by trial, or else nothing."""
    stems = Counter(re.sub(r"\d+", "", name) for name in table.cells.columns if name)
    has_a_row_a_trial = any(re.fullmatch(r"trial_?(n|nr|num|number|index)?", name) for name in table.cells.columns)
    if has_a_row_a_trial or sum(count >= 6 for count in stems.values()) < 2:
        return ""
    return f"Its trials seem to stand side by side, and {_RECIPE.format('Wide files')}."


def for_no_task(table: Table, tasks: Mapping[str, Columns]) -> str:
    """The remedy for a table that has too few of our names for its task to be known."""
    if wide := if_wide(table):
        return wide
    for columns in tasks.values():
        absent = [column for column in columns if column.needed and column.name not in table]
        if sum(any(name in table for name in column.also) for column in absent if column.name != "participant") > 1:
            return _offer_columns(table, absent, columns)
    lines = []
    for task, columns in tasks.items():
        also = [column.name for column in columns if column.answer and column.also and not column.needed]
        needed = ", ".join(names(column for column in columns if column.needed))
        lines.append(
            f"The {task} task needs {needed}" + "".join(f", and {name} if it was asked" for name in also) + "."
        )
    return "\n".join([*lines, _WAYS_IN])


def refuse_absent(table: Table, options: Options, columns: Columns) -> None:
    """Refuse a table that lacks a column which the task needs, or which an option names."""
    for ours, theirs in options.renames.items():
        taken_over = ours in (*options.renames.values(), *options.ignore)
        if theirs and ours in known_names(columns) and ours not in table and not taken_over:
            given = option("--column", f"{ours}={theirs}")
            raise Lacking(
                table, f"{given}: {table.name} has no column '{theirs}'. {did_you_mean(theirs, table.header)}"
            )
    if absent := [column for column in columns if column.needed and column.name not in table]:
        remedy = if_wide(table) or _offer_columns(table, absent, columns)
        raise Lacking(table, f"{table.name} has no column '{absent[0].name}' ({table.header_reads}).\n{remedy}")


def _offer_columns(table: Table, absent: list[Column], columns: Columns) -> str:
    """Suggest options that would supply the `absent` columns, one suggestion on each line."""
    spare = [name for name in table.cells.columns if name and name not in known_names(columns)]
    steps = {column.name for column in absent}.intersection(step_names(columns))
    for name in spare if steps else []:
        if steps <= set(table.words(name)):
            answer = next((one for one in _ANSWER_COLUMNS if one in spare), "THEIRS")
            return f"It has a row for each estimate, so add: {option('--steps', f'{name}:{answer}')}"

    spelled = {plain_name(name): name for name in table.header}
    likely = {}
    for column in absent:
        theirs = next((name for name in column.also if name in spare), nearest(column.name, spare, likeness=0.8))
        if theirs:
            likely[column.name] = option("--column", f"{column.name}={spelled.get(theirs, theirs)}")
    offers = [f"If only the names differ, add: {' '.join(likely.values())}"] if likely else []
    unnamed = [column for column in absent if column.name not in likely]
    if unnamed:
        examples = " ".join(f"--column {column.name}=THEIRS" for column in unnamed)
        offers.append(f"If it has another name there, give that, as in {examples}")
    if constants := [f"--constant {column.name}={column.usual}" for column in unnamed if column.usual]:
        offers.append(f"If it was the same on every trial, add: {' '.join(constants)}")
    if "participant" in names(unnamed):
        offers.append(f"If each file holds one person, add: {_id_from_the_name(Path(table.name))}")
    if steps.intersection(names(unnamed)):
        offers.append("If each estimate has a row of its own, see --steps")
    return "\n".join(offers)


def _id_from_the_name(path: Path) -> str:
    """Suggest an option that gives the ID: the first part of the name in which the folder's files differ."""
    parts = re.split(r"([_\- ])", path.stem)
    others = [re.split(r"([_\- ])", other.stem) for other in path.parent.glob(f"*{path.suffix}")] if path.suffix else []
    for place, part in enumerate(parts):
        if sum(other[place : place + 1] != [part] for other in others) >= len(others) / 2 > 0:
            after = f"{parts[place + 1]}*" if place + 1 < len(parts) else ""
            return option("--from-name", f"{''.join(parts[:place])}{{participant}}{after}")
    return "--constant participant=p1"


def refuse_words(table: Table, name: str, is_answer: bool) -> None:
    """Refuse cells that are no numbers, where an option or a recipe would mend them."""
    wrong = (table.words(name) != "") & table.readable(name, percent=True).isna()
    words = table.cells[name][wrong].unique().tolist()
    if any(word.startswith("{") for word in words):
        table.refuse(wrong, name, f"which is JSON, and {_RECIPE.format('JSON cells')}")
    if is_answer and 0 < len(words) <= 3 and not any(letter.isdigit() for word in words for letter in word):
        offer = " ".join(option("--missing", word) for word in words)
        table.refuse(wrong, name, f"which is not a number. If it stands for no answer, add: {offer}")


def refuse_other_forms(table: Table, column: Column, options: Options) -> None:
    """Refuse a column of numbers that is written in another way, or in other units."""
    name = f"{column.name}_ms" if f"{column.name}_ms" in table else column.name
    if column.kind != "number" or name not in table or not (column.needed or column.analysed):
        return
    numbers = table.readable(name, percent=True)
    if numbers.hasnans:
        refuse_words(table, name, column.answer)
    if column.unit == "s" and numbers.isna().all():
        table.refuse(
            table.words(name) != "", name, f"which is not a number. No fit needs it, so you can add: --ignore {name}"
        )
    factor = options.factors.get(name, 1)
    if name not in options.factors:  # or else it was looked at before it was multiplied
        table.refuse_thousands_points(name)
    if column.low == -column.high and math.isfinite(column.high) and "simulated" not in table:
        table.numbers(name)  # a negative number that cannot be read is another matter
        _refuse_one_sided(table, name, numbers, options)
    if column.low == 0 and numbers.max() <= 0:
        offer = f"--factor {name}={-factor:g}"
        table.refuse(numbers < 0, name, f"but we take its size, without the sign. Add: {offer}")
    if column.low == -column.high and (numbers.abs() > column.high).mean() > 0.1:
        offer = f"--factor {name}={column.high:g}/{numbers.abs().max() / factor:.10g}"
        cause = f"but must be from {column.low:g} to {column.high:g}. If it is in other units, such as degrees, add"
        table.refuse(numbers.abs() > column.high, name, f"{cause}: {offer}")
    if column.unit == "s" and name == column.name and (numbers > 100).sum() > numbers.count() / 2:
        table.refuse(numbers > 100, name, f"which looks like milliseconds. If so, add: --column {name}_ms={name}")


def _refuse_one_sided(table: Table, name: str, numbers: pd.Series, options: Options) -> None:
    """Refuse a signed column whose values all lie on one side of 0, since its neutral point must be elsewhere."""
    if numbers.count() < _FEWEST_FOR_BOTH_SIDES or numbers.nunique() < 2 or numbers.min() < 0 < numbers.max():
        return
    factor = options.factors.get(name, 1)
    low, high = sorted(end / factor + options.centres.get(name, 0) for end in (numbers.min(), numbers.max()))
    middle = (low + high) / 2
    raise UserError(
        f"{table.name}: {name} runs from {low:.10g} to {high:.10g}, and never crosses its neutral point, so any bias "
        "would be counted from the wrong place. If these are sizes, give them a sign: positive towards the side that "
        f"wins.\nIf the neutral point is {middle:.10g}, add: --centre {name}={middle:.10g} "
        f"--factor {name}={math.copysign(1, factor):g}/{high - middle:.10g}"
    )


def unknown_columns(table: Table, columns: Columns) -> dict[str, bool]:
    """Each column that we do not know, and whether it splits people's trials into a few levels."""
    unknown = [name for name in table.cells.columns if name and name not in known_names(columns)]
    if "simulated" in table:  # we wrote it, perhaps with simulated mood and a study's own questions
        asked = {re.sub("_(onset|rt)$", "", name) for name in unknown if name.endswith("_onset")}
        unknown = [
            name for name in unknown if not name.startswith("mood_") and re.sub("_(onset|rt)$", "", name) not in asked
        ]
    person = pd.factorize(table.text("participant"))[0]
    return {name: _splits(table.levels(name), person) for name in unknown}


def refuse_if_it_matters(table: Table, name: str, splits: bool, columns: Columns, vital: Collection[str]) -> None:
    """Refuse an unknown column that looks like one of ours. `vital` names those whose absence changes the analysis."""
    watched = [column for column in columns if column.name in (*_WATCHED, *vital) and column.name not in table]
    if ours := _likely_meaning(table, name, watched, splits):
        _refuse_passing_over(table, name, ours)


def on_unused_columns(
    table: Table, trials: pd.DataFrame, unknown: Mapping[str, bool], vital: Collection[str]
) -> list[Caution]:
    """Cautions about the `unknown_columns`, any absent `vital` column, and conditions that vary within a visit."""
    notes = []
    if splitting := [name for name, splits in unknown.items() if splits]:
        notes.append(Caution("study.unused_columns", columns=splitting, name=quoted(splitting[0])))
    if "simulated" not in table:  # a file that we did not write
        notes += [Caution(f"study.without_{name}", unused=list(unknown)) for name in vital if name not in table]
        if trials.groupby(["participant", "visit"])["condition"].nunique().max() > 1:
            notes.append(Caution("study.conditions_within"))
    return notes


def _likely_meaning(table: Table, name: str, watched: list[Column], splits: bool) -> str:
    """Our name for a column, going by its name or by its values. Empty if it is like none of ours."""
    for column in watched:
        if name in column.also or (splits and set(table.words(name)) - {""} <= set(column.words)):
            return column.name
    likely = nearest(name, names(watched), likeness=0.8)
    if not likely and splits and _SUGGESTS_A_GROUP.search(name):
        return "group"
    return likely or ("condition" if splits and _SUGGESTS_A_CONDITION.search(name) else "")


def _refuse_passing_over(table: Table, name: str, ours: str) -> None:
    """Refuse to ignore a column that looks like our column `ours`, and list the options that settle it."""
    given = ", ".join(table.labels(name).unique()[:4])
    it_is = "it describes the event, and not the news" if ours == "valence" else "it is"
    raise UserError(
        f"{table.name} has a column '{name}' ({given}) that looks like our '{ours}', and would be passed over.\n"
        f"If {it_is}, add: {option('--column', f'{ours}={name}')}\n"
        f"To fit only some of its rows, give {option('--where', f'{name}=VALUE')}\n"
        f"To do without it, add: {option('--ignore', name)}"
    )


def _splits(level: Array, person: Array) -> bool:
    """Whether most people have from 2 to 8 levels, with at least three trials for each on average."""
    given = level >= 0
    width = level.max(initial=0) + 1
    trials = np.bincount(person[given])
    levels = np.bincount(np.unique(person[given] * width + level[given]) // width)
    few = (levels >= 2) & (levels <= 8) & (trials >= 3 * levels)
    return bool(given.any() and few[trials > 0].mean() >= 0.5)
