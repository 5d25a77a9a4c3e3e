"""The table of who took part: a row for each count and characteristic, and a column for each group."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

import pandas as pd

from ..inference.people import changes_within_people, has_levels
from ..loading.covariates import KEY
from ..loading.dataset import Dataset
from ..loading.tasks import TASKS
from ..loading.verdicts import Verdicts
from ..plan import AnalysisPlan
from ..rendering.formatting import capital, number
from .result import TaskResult

_MOST_LEVELS = 6  # of a factor, for a column or a count of each
_MOST_CHARACTERISTICS = 12
_STATES = {"no-show": "Did not come", "withdrawn": "Withdrew", "excluded": "Excluded"}


def who_took_part(
    dataset: Dataset, plan: AnalysisPlan, tasks: Sequence[TaskResult], covariates: pd.DataFrame
) -> pd.DataFrame:
    """Counts of people, then the characteristics of those who were analysed."""
    with_trials = pd.concat(trials[["participant", "group"]] for trials in dataset.trials.values())
    analysed = {name for task in tasks for name in task.people_in_a_test}
    people = with_trials[with_trials["participant"].isin(analysed)].drop_duplicates("participant")
    groups = sorted({*with_trials["group"], *dataset.enrolment["group"]})
    columns = {"All": groups}
    if 1 < len(groups) <= _MOST_LEVELS:
        columns = {group or "No group": [group] for group in groups} | columns

    def by_column(rows: pd.DataFrame) -> list[pd.DataFrame]:
        return [rows[rows["group"].isin(members)] for members in columns.values()]

    def counts(rows: pd.DataFrame) -> list[str]:
        return [str(len(members)) for members in by_column(rows)]

    flow = _flow(dataset, tasks, analysed)
    counted = {"Enrolled": dataset.enrolment} if dataset.people else {"Took part": pd.concat(flow.values())}
    counted |= flow | dict(_by_task(tasks))
    table = [[label, *counts(rows)] for label, rows in counted.items() if len(rows)]

    for label, name, rows in _characteristics(people.merge(covariates), plan):
        values = [members[name].dropna() for members in by_column(rows)]
        levels = sorted(set(rows[name].dropna()))
        if not has_levels(rows, name):
            cells = [f"{number(own.mean(), 1)} ({number(own.std(), 1)})" for own in values]
            table.append([f"{label}: mean (SD)", *cells])
        elif len(levels) <= _MOST_LEVELS:
            cells = [" / ".join(str((own == level).sum()) for level in levels) for own in values]
            table.append([f"{label}: {' / '.join(levels)}", *cells])
        if rows[name].isna().any():
            table.append([f"{label}: not known", *counts(rows[rows[name].isna()])])
    return pd.DataFrame(table, columns=["People", *columns])


def _characteristics(visits: pd.DataFrame, plan: AnalysisPlan) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """The label, the column and the people of each. One that changes between visits is given for every visit."""
    question = plan.main_question(())
    first = [question.contrast, *question.adjust, "age", "sex", "handedness"]
    # A score from after a task may be an effect of it.
    names = [name for name in visits.columns.drop([*KEY, "group"]) if "_after_" not in name]
    names.sort(key=lambda name: (name not in first, name.endswith("_start")))  # mood comes last
    for name in names[:_MOST_CHARACTERISTICS]:
        label = capital(question.label(name))
        if changes_within_people(visits, name):
            yield from ((f"{label}, visit {visit}", name, rows) for visit, rows in visits.groupby("visit"))
        else:
            yield label, name, visits.groupby("participant").first()


def recruitment(dataset: Dataset, verdicts: Verdicts) -> pd.DataFrame:
    """A blind study's table of participants: the counts of people and of verdicts, over all groups."""
    states = dataset.enrolment["state"]
    counts = {"Enrolled": len(states)} | {label: sum(states == state) for state, label in _STATES.items()}
    rows = [(label, count) for label, count in counts.items() if count]
    grades = Counter((TASKS[session.task].title, verdict.grade) for session, verdict in verdicts.items())
    rows += [(f"{task}, {grade} sessions", count) for (task, grade), count in sorted(grades.items())]
    return pd.DataFrame(rows, columns=["People", "All"]).astype(str)


def _flow(dataset: Dataset, tasks: Sequence[TaskResult], analysed: set[str]) -> dict[str, pd.DataFrame]:
    """What became of everyone who was enrolled or has trials. Each stands under the first label that fits."""
    sessions = pd.concat(trials[[*KEY, "group"]] for trials in dataset.trials.values()).drop_duplicates(KEY)
    unenrolled = sessions[~sessions["participant"].isin(dataset.enrolment["participant"])]
    people = pd.concat([dataset.enrolment, unenrolled.drop_duplicates("participant")], ignore_index=True)
    names = people["participant"]
    visits = names.map(sessions["participant"].value_counts()).fillna(0)
    fits = {label: people["state"] == state for state, label in _STATES.items()}
    fits["Excluded"] &= visits == 0  # unless the fit was told to keep them
    fits["Analysed"] = names.isin(analysed)
    fits["No trials to analyse"] = visits == 0
    fits["Lost to follow-up"] = ~names.isin(sessions["participant"][sessions["visit"] == sessions["visit"].max()])
    fits["Missed a visit"] = visits < sessions["visit"].nunique()
    unusable = [name for task in tasks for one in task.set_aside for name in one.cohort.people]
    fits["Left out for an unusable session"] = names.isin(unusable)
    fits["Left out for lack of a value that the test needs"] = pd.Series(True, people.index)
    labels = pd.DataFrame(fits).idxmax(axis=1)
    flow = {}
    for label in sorted(fits, key=lambda label: label == "Analysed"):
        theirs = people[labels == label]
        if label == "Excluded":
            reasons = [_without_ids(reason, dataset) for reason in theirs["reason"]]
            flow |= {f"Excluded: {reason}": rows for reason, rows in theirs.groupby(pd.Index(reasons))}
        else:
            flow[label] = theirs
    return flow


def _without_ids(reason: str, dataset: Dataset) -> str:
    """A reason for exclusion with each ID replaced by "a participant", so that a manuscript can print it."""
    ids = sorted({*dataset.people, *dataset.withdrawn, *dataset.excluded}, key=len, reverse=True)
    return re.sub(rf"(?<!\w)({'|'.join(map(re.escape, ids))})(?!\w)", "a participant", reason, flags=re.IGNORECASE)


def _by_task(tasks: Sequence[TaskResult]) -> Iterator[tuple[str, pd.DataFrame]]:
    """Further counts, each with a row for each person in it."""
    for task in tasks:
        if task.set_aside:
            unusable = pd.concat(one.cohort.quality[["group"]] for one in task.set_aside)
            yield f"{task.task.title}: a session left out as unusable", unusable[~unusable.index.duplicated()]
        visits = task.estimates.drop_duplicates(KEY)
        for visit, rows in visits.groupby("visit"):
            when = f", visit {visit}" if visits["visit"].max() > 1 else ""
            yield f"{task.task.title} fitted{when}", rows
        one_condition_a_visit = len(visits) == len(task.estimates)
        if one_condition_a_visit and changes_within_people(visits, "condition"):
            for condition, rows in visits[visits["visit"] == visits["visit"].min()].groupby("condition"):
                yield f"Began with {condition}", rows
