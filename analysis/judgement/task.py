"""The judgement task's record for the analysis."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ...stimuli.judgement.schedule import JudgementTrial, schedule
from ..formats.records import RunRecord
from ..task import Modelling, TaskRecord
from . import cohort, columns


def _schedule(run: RunRecord) -> list[JudgementTrial]:
    stored: list[Any] = run.schedule
    return [JudgementTrial(**row) for row in stored] or schedule(run.settings.judgement, run.settings.seed, run.seed)


def _contradictions(run: RunRecord, trials: pd.DataFrame) -> dict[str, Any]:
    """Everything that was shown follows from the seed, and each outcome from its choice."""
    rows = [
        trial.columns(run.settings.judgement, run.win_side, choice) | {"session": trial.session, "trial": trial.number}
        for trial, choice in zip(_schedule(run), trials["choice"], strict=False)
    ]
    expected = pd.DataFrame(rows, index=trials.index)
    return {column: trials[column] != expected[column] for column in expected.columns} | {
        "rt": trials["rt"].notna() != (trials["choice"] != "")
    }


def _flags(run: RunRecord, _theirs: Sequence[RunRecord]) -> list[str]:
    last_rounds = {attempt.check: attempt for attempt in run.attempts if attempt.check in ("practice", "swap")}
    return ["never passed the practice"] if any(not attempt.passed for attempt in last_rounds.values()) else []


def _modelling() -> Modelling:
    from .modelling import MODELLING

    return MODELLING


JUDGEMENT = TaskRecord(
    name="judgement",
    title="Judgement task",
    source="Gabor judgement bias (Iigaya et al. 2016, doi:10.1371/journal.pone.0165840)",
    columns=columns.COLUMNS,
    check=columns.check,
    materials=lambda _folder, _study, _visit, _earlier: {},
    schedule=_schedule,
    optional_columns=lambda _study: [],
    contradictions=_contradictions,
    flags=_flags,
    exclude_trials=cohort.exclude_trials,
    modelling=_modelling,
)
