"""The tidy tables as a BIDS behavioural data set: a subject for each person, a session for each visit."""

import json
import re
from collections.abc import Mapping
from importlib.metadata import version

import pandas as pd

from ...stimuli.basics import derive_seed
from ..formats.columns import Column
from ..formats.output import OutputFolder, spreadsheet_safe

_TASKS = {
    "belief": "Belief updating (Kuzmanovic & Rigoux 2017, doi:10.3389/fpsyg.2017.01087)",
    "judgement": "Gabor judgement bias (Iigaya et al. 2016, doi:10.1371/journal.pone.0165840)",
    "mood": "Mood ratings during the judgement task",
    "funnel": "Questions before the belief task's debriefing",
}


def write(
    tables: Mapping[str, pd.DataFrame], declared: Mapping[str, tuple[Column, ...]], name: str, out: OutputFolder
) -> None:
    tasks = [task for task in _TASKS if task in tables]
    labels = _labels(sorted({person for task in tasks for person in tables[task]["participant"]}))
    for task in tasks:
        out.text(
            f"task-{task}_beh.json",
            _json({"TaskName": task, "TaskDescription": _TASKS[task], **_described(declared[task])}),
        )
        for (person, visit), rows in tables[task].groupby(["participant", "visit"]):
            subject, session = f"sub-{labels[str(person)]}", f"ses-{visit}"
            out.text(f"{subject}/{session}/beh/{subject}_{session}_task-{task}_beh.tsv", _tsv(rows))
    people = pd.DataFrame(
        {"participant_id": [f"sub-{label}" for label in labels.values()], "participant": list(labels)}
    )
    out.text("participants.tsv", _tsv(people.merge(tables.get("participants", people[["participant"]]), how="left")))
    out.text("participants.json", _json(_described(declared["participants"])))
    made_by = [{"Name": "valencelab", "Version": version("valencelab")}]
    out.text(
        "dataset_description.json",
        _json({"Name": name, "BIDSVersion": "1.10.0", "DatasetType": "raw", "GeneratedBy": made_by}),
    )
    about = "\n".join(f"- {task}: {_TASKS[task]}" for task in tasks)
    out.text(
        "README",
        f"Behavioural data collected with valencelab. A session is one visit.\n\n{about}\n\nThe CSV files hold the "
        "same data as one table each; codebook.csv describes them.\n",
    )
    out.text(".bidsignore", "*.csv\n")


def _labels(people: list[str]) -> dict[str, str]:
    """BIDS allows letters and digits only, so p-1 and p_1 need telling apart."""
    plain = {person: re.sub(r"[^A-Za-z0-9]", "", person) for person in people}
    folded = pd.Series(plain).str.casefold()
    clashing = folded.duplicated(keep=False) | (folded == "")
    return {
        person: label + f"x{derive_seed(person) % 16**4:04x}" * bool(clashing[person])
        for person, label in plain.items()
    }


def _described(columns: tuple[Column, ...]) -> dict[str, dict[str, str]]:
    units = {"years": "year"}
    return {
        c.name: {"Description": c.meaning} | ({"Units": units.get(c.unit, c.unit)} if c.unit else {}) for c in columns
    }


def _tsv(table: pd.DataFrame) -> str:
    safe = spreadsheet_safe(table).replace("", None)
    return safe.to_csv(sep="\t", index=False, na_rep="n/a", float_format="%.10g", lineterminator="\n")


def _json(content: object) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"
