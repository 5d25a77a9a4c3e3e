"""The judgement task's data: its schedule, and which of its trials count."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from ...stimuli.judgement.schedule import JudgementTrial, schedule
from ..cautions import Caution
from ..formats.options import Options
from ..formats.tables import Table
from ..store.records import RunRecord
from ..task import Flags, SortedTrials, TaskDefinition
from . import cohort, columns

if TYPE_CHECKING:
    from .analysis import JudgementAnalysis
    from .simulation import JudgementSimulation


class JudgementTask(TaskDefinition):
    name = "judgement"
    title = "Judgement task"
    source = "Gabor judgement bias (Iigaya et al. 2016, doi:10.1371/journal.pone.0165840)"
    person_columns = columns.PERSON_COLUMNS
    columns = columns.COLUMNS

    def check(self, table: Table, trials: pd.DataFrame, options: Options) -> None:
        columns.check(table, trials)

    def schedule(self, run: RunRecord) -> list[JudgementTrial]:
        stored: list[Any] = run.schedule
        if stored:
            return [JudgementTrial(**row) for row in stored]
        return schedule(run.settings.judgement, run.settings.seed, run.seed)

    def flags(self, run: RunRecord, their_runs: Sequence[RunRecord]) -> list[Caution]:
        last_rounds = {attempt.check: attempt for attempt in run.attempts if attempt.check in ("practice", "swap")}
        if all(attempt.passed for attempt in last_rounds.values()):
            return []
        return [Caution("judgement.failed_practice")]

    def exclude_trials(self, rows: pd.DataFrame, known_flags: Flags) -> SortedTrials[cohort.JudgementCohort]:
        return cohort.exclude_trials(rows, known_flags)

    def analysis(self) -> JudgementAnalysis:
        from .analysis import JudgementAnalysis

        return JudgementAnalysis()

    def simulation(self) -> JudgementSimulation:
        from .simulation import JudgementSimulation

        return JudgementSimulation()


JUDGEMENT = JudgementTask()
