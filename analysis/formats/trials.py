"""From a table of text to checked trials of one task."""

import numpy as np
import pandas as pd

from ...stimuli.basics import Task
from ...stimuli.errors import UserError
from .columns import TRIALS
from .tables import Table

KNOWN = {column.name for columns in TRIALS.values() for column in columns}
MOST_PEOPLE = 2000
_REMEDY = "If it has another name there, map it as in --column participant=subject."
# Other programs use these names for other things. No fit needs them, so a word in them is no reason to refuse a file.
_ANALYSED = {"visit", "trial", "rt", "e2_rt", "contrast", "frames", "frames_planned", "pilot", "simulated", "paused"}


class NeitherTask(UserError):
    """A table that holds no trials."""


def task_of(table: Table) -> Task:
    found: dict[Task, int] = {
        task: sum(c.name in table for c in columns if c.needed) for task, columns in TRIALS.items()
    }
    if max(found.values()) <= 1:
        raise NeitherTask(
            f"{table.name} has the columns of neither task: participant, ebr, e1, br, e2 (belief) or participant, "
            "ambiguity, win, loss, choice (judgement). Map other names as in --column ebr=base_estimate."
        )
    return max(found, key=lambda task: found[task])


def clean(table: Table, task: Task, own: bool = False) -> pd.DataFrame:
    """All declared columns with their types, plus `file` and `row`. `own` is a file that a run wrote."""
    table.require((column.name for column in TRIALS[task] if column.needed), _REMEDY)
    table.refuse_summary_rows("participant")
    values = {}
    for column in TRIALS[task]:
        if column.kind == "text":
            values[column.name] = table.text(column.name)
        elif column.name in table and (own or column.needed or column.name in _ANALYSED):
            values[column.name] = (
                table.switches(column.name)
                if column.kind == "switch"
                else table.numbers(column.name, column.low, column.high, percent=column.unit == "percent")
            )
        else:
            values[column.name] = False if column.kind == "switch" else np.nan
    trials = pd.DataFrame(values, index=table.cells.index)
    table.refuse(trials["participant"] == "", "participant", "but every row needs an ID. Fill it in")
    if trials["visit"].notna().any():
        table.refuse(trials["visit"] % 1 != 0, "visit", "but must be a whole number. Correct it")
    trials["visit"] = trials["visit"].fillna(1).astype(int)
    trials["group"] = trials["group"].where(~table.words("group").eq("") | trials["group"].str.lower().eq("none"), "")
    table.refuse(table.words("group") == "all", "group", "which stands for everyone in the results. Rename it")
    trials["session"] = table.words("session").str.replace(r"^session[ _]?|[.,]0+$", "", regex=True)
    if (trials["session"] != "").any():
        table.refuse(trials["session"] == "", "session", "but other rows have one. Fill it in")
    times = "e2_rt" if task == "belief" else "rt"
    if not own and (trials[times] > 100).sum() > trials[times].count() / 2:
        cause = f"which looks like milliseconds. Divide the column by 1000, or ignore it with --column {times}="
        table.refuse(trials[times] > 100, times, cause)
    (_check_belief if task == "belief" else _check_judgement)(table, trials)
    return trials.assign(file=table.name, row=trials.index)


def combine(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """One task's files as one table in a fixed order. Doubled trials and clashing labels are refused."""
    trials = pd.concat(frames, ignore_index=True)
    trials["group"] = trials.groupby(trials["group"].str.casefold())["group"].transform("min")
    people = trials.drop_duplicates("participant")
    if len(people) > MOST_PEOPLE:
        raise UserError(f"The data hold {len(people):,} people; the limit is {MOST_PEOPLE:,}. Fit them in parts.")
    _refuse_twins(people.assign(id=people["participant"].str.casefold()), ["id"], "IDs differ only in letter case")
    person = ["participant", "visit"]
    _refuse_twins(trials.drop_duplicates([*person, "group"]), person, "one person is in two groups")
    run = [*person, "session"]
    numbered = trials["trial"].notna()
    _refuse_twins(trials[numbered], [*run, "trial"], "the trial is doubled (same participant, visit, session, trial)")
    _refuse_twins(trials[~numbered].drop_duplicates([*run, "file"]), run, "one person's session is in two files")
    if "event" in trials:
        _refuse_twins(trials[~numbered & (trials["event"] != "")], [*run, "event"], "the event is doubled")
    return trials.sort_values([*run, "trial", "row"], ignore_index=True)


def from_frame(frame: pd.DataFrame, task: Task) -> pd.DataFrame:
    """A notebook's DataFrame goes through the same checks as a file."""
    return combine([clean(Table.from_frame(frame, KNOWN), task)])


def _refuse_twins(rows: pd.DataFrame, key: list[str], cause: str) -> None:
    if (doubled := rows.duplicated(key)).any():
        second = rows[doubled].iloc[0]
        first = rows[(rows[key] == second[key]).all(axis=1)].iloc[0]
        raise UserError(
            f"{second['file']}, row {second['row']} ('{second['participant']}') clashes with {first['file']}, "
            f"row {first['row']} ('{first['participant']}'): {cause}. Correct or remove one."
        )


def _check_belief(table: Table, trials: pd.DataFrame) -> None:
    trials["session"] = trials["session"].replace("", "main")
    table.refuse(
        ~trials["session"].isin(["practice", "main"]),
        "session",
        "but must be practice or main. Use --column visit=session if it counts visits, or --column session= to "
        "ignore it",
    )
    for column in ("ebr", "e1", "br", "e2"):
        person = trials[column].groupby(trials["participant"])
        fractional = (trials[column] % 1 > 0) & (person.transform("max") <= 1)
        table.refuse(fractional, column, "which looks like a proportion. Give percent: multiply the column by 100")


def _check_judgement(table: Table, trials: pd.DataFrame) -> None:
    trials["choice"] = table.words("choice").str.upper().replace("REWARD", "REW")
    table.refuse(~trials["choice"].isin(["REW", "SAFE", ""]), "choice", "but must be REW, SAFE or empty. Recode it")
    for column in ("ambiguity", "win", "loss"):
        table.refuse(trials[column].isna() & (trials["choice"] != ""), column, "but the trial has a choice. Fill it in")
    for column in ("win_side", "timed_by", "timing_flag"):
        trials[column] = table.words(column)
    # Without a session column, the stakes tell which of the paper's sessions the data resemble.
    varied = (trials["win"] / (trials["win"] + trials["loss"])).round(9).nunique() > 1
    trials["session"] = trials["session"].replace("", "3" if varied else "1")
