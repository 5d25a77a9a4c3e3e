"""Who took part, what became of their rows, and how the plan of analysis changed: for the report and the manuscript."""

from itertools import pairwise

import pandas as pd

from ..inference.wide import changes_within_people
from ..rendering import words
from ..rendering.document import Table
from ..rendering.words import number
from .covariates import KEY
from .dataset import Dataset
from .fitting import Analysis

_MOST_LEVELS, _MOST_ROWS = 6, 8


def who_took_part(dataset: Dataset, analysis: Analysis) -> pd.DataFrame:
    """A row for each count and characteristic, and a column for each group. Scores are those of the first visit."""
    groups = pd.concat([trials[["participant", "group"]] for trials in dataset.trials.values()]).drop_duplicates(
        "participant"
    )
    people = groups.merge(analysis.covariates.sort_values("visit").drop_duplicates("participant"))
    enrolled = pd.DataFrame(
        [(person.participant, person.group, person.state) for person in dataset.people.values()],
        columns=["participant", "group", "state"],
    )
    enrolled.loc[enrolled["participant"].isin(list(dataset.excluded)), "state"] = "excluded"
    enrolled.loc[enrolled["participant"].str.casefold().isin(dataset.withdrawn), "state"] = "withdrawn"
    labels = sorted({*people["group"], *enrolled["group"]})
    columns = {label or "No group": [label] for label in labels if 1 < len(labels) <= _MOST_LEVELS} | {"All": labels}
    rows: dict[str, list[str]] = {}

    def count(name: str, groups: pd.Series) -> None:
        if len(groups):
            rows[name] = [str(groups.isin(members).sum()) for members in columns.values()]

    count("Enrolled", enrolled["group"])
    for state, name in (("no-show", "Did not come"), ("withdrawn", "Withdrew"), ("excluded", "Excluded")):
        count(name, enrolled["group"][enrolled["state"] == state])
    for found in analysis.tasks:
        data = found.lead.data.drop_duplicates(KEY)
        for visit, some in data.groupby("visit"):
            count(f"{found.task.title} fitted" + (f", visit {visit}" if data["visit"].max() > 1 else ""), some["group"])
        if len(data) == len(found.lead.data) and changes_within_people(data, "condition"):
            for condition, some in data[data["visit"] == data["visit"].min()].groupby("condition"):
                count(f"Began with {condition}", some["group"])
    asked = [analysis.primary.contrast, *analysis.primary.adjust, "age", "sex", "handedness"]
    described = [name for name in people.columns.drop([*KEY, "group"]) if "_after_" not in name]
    for name in sorted(described, key=lambda name: name not in asked)[:_MOST_ROWS]:
        values = [people[name][people["group"].isin(members)].dropna() for members in columns.values()]
        if pd.api.types.is_numeric_dtype(people[name]):
            rows[f"{words.capital(name)}: mean (SD)"] = [
                f"{number(v.mean(), 1)} ({number(v.std(), 1)})" for v in values
            ]
        elif len(levels := sorted(set(people[name].dropna()))) <= _MOST_LEVELS:
            rows[f"{words.capital(name)}: {' / '.join(levels)}"] = [
                " / ".join(str((some == level).sum()) for level in levels) for some in values
            ]
        count(f"{words.capital(name)}: not known", people["group"][people[name].isna()])
    return pd.DataFrame([[name, *cells] for name, cells in rows.items()], columns=["People", *columns])


def as_table(frame: pd.DataFrame, caption: str) -> Table:
    return Table([dict(zip(frame.columns, row, strict=True)) for row in frame.to_numpy()], caption)


def account(dataset: Dataset, analysis: Analysis, task: str) -> str:
    table = analysis.tables["account"]
    table = table[table["task"] == task]
    left_out = table[~table["used"]].groupby("reason")["rows"].sum().sort_values(ascending=False, kind="stable")
    told = "; ".join(f"{reason} ({rows:,})" for reason, rows in left_out.items() if rows)
    return (
        f"Of {words.count(dataset.rows_in_files[task], 'row')} in the files, {table['rows'][table['used']].sum():,} "
        "were used." + (f" Left out: {told}." if told else "")
    )


def changes_of_plan(dataset: Dataset, analysis: Analysis, named: bool) -> list[str]:
    told = []
    for plans in (history.plans for history in dataset.histories):
        for before, after in pairwise(plans):
            changes = [
                f"{name} went from {before.primary.get(name) or 'none'} to {value or 'none'}"
                for name, value in after.primary.items()
                if value != before.primary.get(name)
            ]
            for verb, now, then in (("excluded", after, before), ("included again", before, after)):
                if names := sorted(set(now.excluded) - set(then.excluded) - dataset.withdrawn):
                    changes.append(f"{words.who(names, named)} {'was' if len(names) == 1 else 'were'} {verb}")
            if changes:
                told.append(
                    f"The plan changed after the first run of {plans[0].day}: by {after.day}, "
                    f"{words.listed(changes, 20)}."
                )
    planned, used = dataset.settings.primary, analysis.primary
    if dataset.studies and (used.contrast, used.adjust) != (planned.contrast, planned.adjust):
        told.append("The contrast or its covariates were chosen for this fit, and are not those in study.toml.")
    remaining = [person for name, person in dataset.people.items() if name not in dataset.withdrawn]
    for person in remaining:
        for change in person.regrouped:
            who = words.who([person.participant], named)
            told.append(f"{who} was moved out of group {change.before} on {change.day}: {change.reason}.")
    return told
