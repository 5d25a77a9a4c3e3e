"""The judgement task's data: its schedule, and which of its trials count."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from ...stimuli.judgement.schedule import JudgementTrial, schedule
from ...stimuli.quality import QualityRules
from ..formats.options import Options
from ..formats.tables import Table
from ..quality import Inspection, Trials
from ..store.records import RunRecord
from ..task import SortedTrials, TaskDefinition
from . import cohort, columns, signs
from .timing import TIMING_COLUMNS, FlashTiming, flash_timing

if TYPE_CHECKING:
    from .analysis import JudgementAnalysis
    from .simulation import JudgementSimulation


class JudgementTask(TaskDefinition):
    name = "judgement"
    title = "Judgement task"
    source = "Gabor judgement bias (Iigaya et al. 2016, doi:10.1371/journal.pone.0165840)"
    person_columns = columns.PERSON_COLUMNS
    columns = columns.COLUMNS
    timing_columns = TIMING_COLUMNS

    def check(self, table: Table, trials: pd.DataFrame, options: Options) -> None:
        columns.check(table, trials)

    def schedule(self, run: RunRecord) -> list[JudgementTrial]:
        stored: list[Any] = run.schedule
        if stored:
            return [JudgementTrial(**row) for row in stored]
        return schedule(run.settings.judgement, run.settings.seed, run.seed)

    def timing(self, rows: pd.DataFrame) -> FlashTiming | None:
        return flash_timing(rows)

    def along(self, rows: pd.DataFrame) -> pd.DataFrame:
        return signs.along(rows)

    def inspect(self, trials: Trials, rules: QualityRules) -> Inspection:
        return signs.inspect(trials, rules)

    def exclude_trials(self, rows: pd.DataFrame) -> SortedTrials[cohort.JudgementCohort]:
        return cohort.exclude_trials(rows)

    def analysis(self) -> JudgementAnalysis:
        from .analysis import JudgementAnalysis

        return JudgementAnalysis()

    def simulation(self) -> JudgementSimulation:
        from .simulation import JudgementSimulation

        return JudgementSimulation()


JUDGEMENT = JudgementTask()
