"""The tidy tables as a BIDS behavioural data set: a subject for each person, a session for each visit."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version
from itertools import accumulate

import pandas as pd

from ...stimuli.basics import derive_seed
from ..formats.columns import Columns
from ..formats.tables import spreadsheet_safe
from ..rendering.templates import sentences
from ..store.output import OutputFolder
from ..store.records import START_PULSE, RunRecord
from ..task import TaskDefinition
from .dataset import Dataset
from .tasks import TASKS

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
        for (person, visit), rows in tables[task].groupby(["participant", "visit"]):
            out.add(f"{stem(person, visit, task)}_beh.tsv", _tsv(rows))
    for task in dataset.trials:
        meanings = _TIMING | sentences(f"{task}/names").regressors
        columns = _described(declared[task]) | {name: {"Description": text} for name, text in meanings.items()}
        out.add(f"task-{task}_events.json", _json({"TaskName": task} | columns))
    for run in dataset.runs:
        if run.trials_saved:
            trials = dataset.trials[run.task]
            theirs = trials[(trials["participant"] == run.participant) & (trials["visit"] == run.visit)]
            for number, onsets in enumerate(_onsets(TASKS[run.task], run, theirs), 1):
                out.add(f"{stem(run.participant, run.visit, run.task)}_run-{number}_events.tsv", _tsv(onsets))

    people = pd.DataFrame(
        {"participant_id": [f"sub-{label}" for label in labels.values()], "participant": list(labels)}
    )
    out.add("participants.tsv", _tsv(people.merge(tables["participants"], how="left")))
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
    out.add(".bidsignore", "*.csv\n*.txt\n")


def _onsets(task: TaskDefinition, run: RunRecord, trials: pd.DataFrame) -> list[pd.DataFrame]:
    """A table for each stretch whose onsets share a clock."""
    onsets = task.analysis().onsets(trials)
    pulses = [
        {"onset": time, "duration": 0, "trial_type": "pulse", "session": session, "sitting": number}
        for number, sitting in enumerate(run.sittings, 1)
        for session, times in sitting.pulses.items()
        for time in times
    ]
    if pulses:
        onsets = pd.concat([onsets, pd.DataFrame(pulses)])
    sessions = list(trials.sort_values("row")["session"].unique())
    onsets = onsets[onsets["session"].isin(sessions)]
    # The clock starts again with each sitting, and with each session that waited for a pulse.
    notes = {note.what for sitting in run.sittings for note in sitting.log}
    restarts = accumulate(START_PULSE + session in notes for session in sessions)
    clock = onsets["session"].map(dict(zip(sessions, restarts, strict=True)))
    first = ["onset", "duration", "trial_type"]
    stretches = onsets[[*first, *onsets.columns.drop(first)]].groupby([onsets["sitting"].to_numpy(), clock.to_numpy()])
    return [rows.sort_values("onset", kind="stable") for _, rows in stretches]


def _labels(people: list[str]) -> dict[str, str]:
    """BIDS allows letters and digits only, so p-1 and p_1 need telling apart."""
    plain = {person: re.sub(r"[^A-Za-z0-9]", "", person) for person in people}
    folded = pd.Series(plain).str.casefold()
    clashing = folded.duplicated(keep=False) | (folded == "")
    return {
        person: f"{label}x{derive_seed(person) % 16**4:04x}" if clashing[person] else label
        for person, label in plain.items()
    }


def _described(columns: Columns) -> dict[str, dict[str, str]]:
    units = {"years": "year"}
    return {
        c.name: {"Description": c.meaning} | ({"Units": units.get(c.unit, c.unit)} if c.unit else {}) for c in columns
    }


def _tsv(table: pd.DataFrame) -> str:
    safe = spreadsheet_safe(table).replace("", None)
    return safe.to_csv(sep="\t", index=False, na_rep="n/a", float_format="%.10g", lineterminator="\n")


def _json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
