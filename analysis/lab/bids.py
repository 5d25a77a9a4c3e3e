"""The tidy tables as a BIDS behavioural data set: a subject for each person, a session for each visit."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd

from ...stimuli.basics import derive_seed
from ..formats.columns import Columns
from ..formats.writing import table_lines
from ..loading.dataset import Dataset
from ..loading.tasks import TASKS
from ..rendering.templates import sentences
from ..store.output import OutputFolder
from ..store.records import START_PULSE, RunRecord, scan_name
from ..task import TaskDefinition

TO_FILL_IN = ("dataset_description.json", "README", ".bidsignore")
_DESCRIPTIONS = {name: task.source for name, task in TASKS.items()} | {
    "mood": "Mood ratings",
    "questionnaires": "Answers to the study's questionnaires",
    "funnel": "Questions about what the person suspected, before the debriefing",
}
_TIMING = {
    "trial_type": "The screen that appeared, or the moment of a choice. pulse is one of the scanner's",
    "session": "The part of the task",
    "sitting": "1 at first, and one more after each resume",
}


def write(
    tables: Mapping[str, pd.DataFrame], declared: Mapping[str, Columns], dataset: Dataset, out: OutputFolder
) -> None:
    """Add the BIDS files for these exported tables, whose columns are `declared`, to `out`."""
    tasks = [task for task in _DESCRIPTIONS if task in tables]
    labels = _labels(sorted({person for task in tasks for person in tables[task]["participant"]}))

    def stem(person: object, visit: object, task: str) -> str:
        subject = f"sub-{labels[str(person)]}"
        session = f"ses-{visit}"
        return f"{subject}/{session}/beh/{subject}_{session}_task-{task}"

    for task in tasks:
        about = {"TaskName": task, "TaskDescription": _DESCRIPTIONS[task]}
        out.add(f"task-{task}_beh.json", _json(about | _described(declared[task])))
        table = tables[task]
        for (person, visit), text in _split_into_files(table, [table["participant"], table["visit"]]):
            out.add(f"{stem(person, visit, task)}_beh.tsv", text)
    for task in dataset.trials:
        meanings = _TIMING | sentences(f"{task}/names").regressors
        columns = _described(declared[task]) | {name: {"Description": text} for name, text in meanings.items()}
        out.add(f"task-{task}_events.json", _json({"TaskName": task} | columns))
    for runs in _alike(dataset.runs):
        task = TASKS[runs[0].task]
        visit = runs[0].visit
        trials = dataset.trials[task.name]
        theirs = trials[trials["participant"].isin([run.participant for run in runs]) & (trials["visit"] == visit)]
        numbers = Counter[str]()
        for person, text in _events(task, runs, theirs) if len(theirs) else ():
            numbers[person] += 1
            out.add(f"{stem(person, visit, task.name)}_run-{numbers[person]}_events.tsv", text)

    people = pd.DataFrame(
        {"participant_id": [f"sub-{label}" for label in labels.values()], "participant": list(labels)}
    )
    out.add("participants.tsv", "".join(table_lines(people.merge(tables["participants"], how="left"), "\t", "n/a")))
    out.add("participants.json", _json(_described(declared["participants"])))
    made_by = [{"Name": "valencelab", "Version": version("valencelab")}]
    name = f"valencelab study: {', '.join(task for task in tasks if task in TASKS)}"
    out.add(
        "dataset_description.json",
        _json({"Name": name, "BIDSVersion": "1.10.0", "DatasetType": "raw", "GeneratedBy": made_by}),
    )
    about = "\n".join(f"- {task}: {_DESCRIPTIONS[task]}" for task in tasks)
    out.add(
        "README",
        f"Behavioural data collected with valencelab. A session is one visit.\n\n{about}\n\nEach events file is one "
        "stretch of time on one clock, which began with a sitting or a scanner's start pulse. The CSV files hold the "
        "same trials as one table each; codebook.csv describes them.\n",
    )
    out.add(".bidsignore", "*.csv\n*.txt\nsettings.json\n")


def _alike(runs: Sequence[RunRecord]) -> list[list[RunRecord]]:
    """Group the runs by task, visit and design, so that each group's regressors can be computed together."""
    alike = defaultdict(list)
    for run in runs:
        if run.trials_saved:
            alike[run.task, run.visit, run.settings.design(run.task).model_dump_json()].append(run)
    return list(alike.values())


def _events(task: TaskDefinition, runs: Sequence[RunRecord], trials: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """For each stretch of a run whose onsets share a clock: the person, and the text of its file."""
    scans = zip(trials["session"], trials["scan"].fillna(1).astype(int), strict=True)
    trials = trials.assign(scan=[scan_name(*scan) for scan in scans])
    onsets = task.analysis().onsets(trials, runs[0].settings)
    pulses = [
        (run.participant, time, 0, "pulse", scan, number)
        for run in runs
        for number, sitting in enumerate(run.sittings, 1)
        for scan, times in sitting.pulses.items()
        for time in times
    ]
    first = ["onset", "duration", "trial_type"]
    if pulses:
        of_pulses = pd.DataFrame(pulses, columns=["participant", *first, "scan", "sitting"])
        onsets = pd.concat([onsets, of_pulses.assign(session=of_pulses["scan"].str.partition(",")[0])])

    # The clock starts again with each sitting, and with each scan that waited for a pulse.
    in_order = trials.sort_values("row").groupby("participant")["scan"].unique()
    clocks = []
    for run in runs:
        notes = {note.what for sitting in run.sittings for note in sitting.log}
        own = in_order.get(run.participant, [])
        restarts = accumulate(int(START_PULSE + scan in notes) for scan in own)
        clocks += [(run.participant, scan, clock) for scan, clock in zip(own, restarts, strict=True)]
    onsets = onsets.merge(pd.DataFrame(clocks, columns=["participant", "scan", "clock"]))
    onsets = onsets.sort_values("onset", kind="stable")
    shown = onsets[[*first, *onsets.columns.drop([*first, "participant", "scan", "clock"])]]
    # What came before a start pulse goes last, so that the first scan is run 1.
    keys = [onsets["participant"], onsets["clock"] == 0, onsets["sitting"], onsets["clock"]]
    for (person, *_), text in _split_into_files(shown, keys):
        yield person, text


def _split_into_files(table: pd.DataFrame, keys: list[pd.Series]) -> Iterator[tuple[Any, str]]:
    """Each combination of the keys, in order, with the text of a file that holds its rows."""
    header, *rows = table_lines(table, "\t", "n/a")
    lines = np.array(rows, object)
    places: Any = table.groupby([key.to_numpy() for key in keys]).indices
    for key in sorted(places):
        yield key, header + "".join(lines[places[key]])


def _labels(people: list[str]) -> dict[str, str]:
    """Each person's BIDS label, of letters and digits only. IDs that would clash, as p-1 and p_1, get a hash."""
    plain = {person: re.sub(r"[^A-Za-z0-9]", "", person) for person in people}
    folded = pd.Series(plain).str.casefold()
    clashing = folded.duplicated(keep=False) | (folded == "")
    return {
        person: f"{label}x{derive_seed(person) % 16**4:04x}" if clashing[person] else label
        for person, label in plain.items()
    }


def _described(columns: Columns) -> dict[str, dict[str, str]]:
    """The columns' entries for a BIDS sidecar file."""
    units = {"years": "year"}
    return {
        c.name: {"Description": c.meaning} | ({"Units": units.get(c.unit, c.unit)} if c.unit else {}) for c in columns
    }


def _json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
