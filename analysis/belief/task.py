"""The belief task's record for the analysis."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ...stimuli.belief.schedule import BeliefTrial, schedule
from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ..formats.records import RunRecord
from ..task import Modelling, TaskRecord
from . import cohort, columns
from .events import events_for


def _materials(folder: Path, study: Study, visit: int, earlier: Sequence[RunRecord]) -> dict[str, Any]:
    events = events_for(folder, study, visit, earlier)
    if study.conditions and any(event.condition for event in events):
        raise UserError("Conditions can come from the visits or from the event list, but not from both.", "settings")
    return {"events": events}


def _schedule(run: RunRecord) -> list[BeliefTrial]:
    stored: list[Any] = run.schedule
    return [BeliefTrial(**row) for row in stored] or schedule(run.settings.belief, run.materials.events, run.seed)


def _optional_columns(study: Study) -> list[str]:
    return ["recalled", *study.belief.ratings] if study.belief.recall else list(study.belief.ratings)


def _contradictions(run: RunRecord, trials: pd.DataFrame) -> dict[str, Any]:
    """A column that was sorted alone no longer fits the schedule, the status or the base-rate rule."""
    design, planned = run.settings.belief, _schedule(run)[: len(trials)]
    drawn = trials["p_good"].notna() & (design.base_rates == "balanced")
    return {
        "session": trials["session"] != [trial.session for trial in planned],
        "trial": trials["trial"] != [trial.number for trial in planned],
        "event": trials["event"] != [trial.event for trial in planned],
        "e2": trials["e2"].notna() != (trials["status"] == "ok"),
        "br": drawn & ~(trials["br"] - trials["ebr"]).abs().between(design.error_range[0], design.error_range[1]),
    }


def _flags(run: RunRecord, theirs: Sequence[RunRecord]) -> list[str]:
    told = [other.debriefed[run.task] for other in theirs if run.task in other.debriefed and other is not run]
    found = {
        "suspected the rates or the purpose": any(answer.suspicious for other in theirs for answer in other.funnel),
        "had been debriefed beforehand": any(when < run.sittings[-1].started for when in told),
    }
    return [flag for flag, holds in found.items() if holds]


def _modelling() -> Modelling:
    from .modelling import MODELLING

    return MODELLING


BELIEF = TaskRecord(
    name="belief",
    title="Belief task",
    source="Belief updating (Kuzmanovic & Rigoux 2017, doi:10.3389/fpsyg.2017.01087)",
    columns=columns.COLUMNS,
    vital=("ebr", "valence"),
    check=columns.check,
    materials=_materials,
    schedule=_schedule,
    optional_columns=_optional_columns,
    contradictions=_contradictions,
    flags=_flags,
    exclude_trials=cohort.exclude_trials,
    modelling=_modelling,
)
