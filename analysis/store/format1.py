"""All that a study of format 1 (release 0.1.0) needs. It had no stored schedule, no checksums and no seal.

It names tasks, as shared code otherwise does not: it describes what a release stored, and that will not change.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...stimuli.belief import schedule as belief
from ...stimuli.ids import Id
from ...stimuli.judgement import schedule as judgement
from ...stimuli.study import Study
from .records import LONG_GAP_S, Format1Checksums, RunRecord

if TYPE_CHECKING:
    import pandas as pd

Stored = dict[str, Any]


def as_format_2(run: Stored) -> Stored:
    """A stored run record, in the next format."""
    # Steps of the procedure that format 1 lacked. A study that began without them goes on without them.
    run["settings"]["comprehension"] = False
    run["settings"]["belief"]["typing"] = False
    materials, texts = run["materials"], run["materials"]["texts"]
    if items := materials.pop("mood_items"):
        materials["questionnaires"] = {
            "mood": {
                "instructions": _first(texts["mood.items_intro"]),
                "question": _first(texts["mood.ask_item"]),
                "options": rated_from_1(texts["mood.ratings"]),
                "items": items,
                "skippable": False,
            }
        }
    answers = [answer | {"questionnaire": "mood", "stretch": None} for answer in run.pop("mood")]
    return run | {"answers": answers, "began_in": 1}


def _first(entry: str | list[str]) -> str:
    return entry if isinstance(entry, str) else entry[0]


def rated_from_1(labels: list[str]) -> dict[str, float]:
    """Score the labels from 1 upwards. Repeated labels, which may be empty, get trailing spaces to tell them apart."""
    return {label + " " * labels[:index].count(label): index + 1 for index, label in enumerate(labels)}


def as_it_began(study: Study, earlier: Sequence[RunRecord]) -> Study:
    """The settings, with steps that a later release added kept as in `earlier` runs unless study.toml sets them."""
    if not earlier:
        return study
    then = earlier[0].settings
    if "comprehension" not in study.model_fields_set:
        study = study.model_copy(update={"comprehension": then.comprehension})
    if "typing" not in study.belief.model_fields_set:
        study = study.model_copy(update={"belief": study.belief.model_copy(update={"typing": then.belief.typing})})
    return study


def schedule(run: RunRecord) -> Sequence[Any]:
    """The run's trials, made again from its seed."""
    if run.task == "belief":
        trials = belief.schedule(run.settings.belief, run.materials, run.visit, run.seed, run.seed)
        return [replace(trial, waits_s=[*trial.waits_s[:2], 0.0]) for trial in trials]  # no wait followed the rate
    return judgement.schedule(run.settings.judgement, run.settings.seed, run.seed)


def stretch_at(run: RunRecord, point: str) -> str:
    """The stretch of an answer whose sitting is unknown. In a run with a long gap, each point has its own."""
    had_gap = any((sitting.gap_s or 0) > LONG_GAP_S for sitting in run.sittings)
    return f"before {point}" if had_gap else "0"


def lacks_checksums(run: RunRecord) -> bool:
    return run.began_in == 1 and not run.seal


def with_checksums(run: RunRecord, taken: Format1Checksums) -> RunRecord:
    """The run with the seal and checksums taken of it, unless release 0.1.0 has continued it since."""
    seen = taken.runs.get(run.stem)
    if seen is None or not run.sittings or seen.last_active != run.sittings[-1].last_active:
        return run
    return run.model_copy(update={"seal": seen.seal, "checksums": seen.checksums})


def contradictions(run: RunRecord, trials: pd.DataFrame) -> dict[str, pd.Series]:
    """For each column, a mask of the cells that contradict the record. It is used until checksums are taken."""
    wrong = {"visit": trials["visit"] != run.visit, "pilot": trials["pilot"] != run.pilot}
    of_task = _in_belief if run.task == "belief" else _in_judgement
    return wrong | of_task(run, trials)


def _in_belief(run: RunRecord, trials: pd.DataFrame) -> dict[str, pd.Series]:
    """Find belief cells that do not fit the schedule, status or base-rate rule, as when one column was sorted."""
    design = run.settings.belief
    drawn = trials["p_good"].notna() & (design.base_rates == "balanced")
    error = (trials["br"] - trials["ebr"]).abs()
    return {
        "event": trials["event"] != [trial["event"] for trial in run.schedule[: len(trials)]],
        "e2": trials["e2"].notna() != (trials["status"] == "ok"),
        "br": drawn & ~error.between(design.error_range[0], design.error_range[1]),
    }


def _in_judgement(run: RunRecord, trials: pd.DataFrame) -> dict[str, pd.Series]:
    """Find judgement cells that differ from what the seed and each choice imply."""
    pairs = zip(schedule(run), trials["choice"], strict=False)
    shown = [trial.columns(run.settings.judgement, run.win_side, choice) for trial, choice in pairs]
    wrong = {column: trials[column] != [row[column] for row in shown] for column in shown[0]}
    return wrong | {"rt": trials["rt"].notna() != (trials["choice"] != "")}


def keeps_reason(record: Path, participant: Id) -> bool:
    """Whether another run's record holds the reason for excluding this person, as study.toml gave it then."""
    excluded = re.search(rb'"excluded": {(}|.*?\n *})', record.read_bytes(), re.DOTALL)
    reason = rf'"{re.escape(participant)}": "(?!-")'.encode()
    return bool(excluded and re.search(reason, excluded[0], re.IGNORECASE))
