"""The facts of how the belief task was run and analysed. templates/methods.txt words them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.belief.design import KINDS, BeliefDesign
from ...stimuli.belief.steps import PROTOCOLS, Pass
from ...stimuli.study import Materials
from ..task_analysis import TaskMethods
from .adjusted_results import AdjustedResults
from .cohort import OUTLIER_SD, BeliefCohort
from .events import SHIPPED
from .models import FAMILIES

_PAPERS_SETTINGS = ("trials", "practice_trials", "answer_range", "error_range", "base_rate_range")


class BeliefMethods(TaskMethods[AdjustedResults]):
    outlier_sd = OUTLIER_SD
    families = FAMILIES

    @property
    def cohort(self) -> BeliefCohort:
        return self.results[0].cohort

    @property
    def has_adjusted(self) -> bool:
        return any(result.has_adjusted for result in self.results)

    @cached_property
    def kinds(self) -> dict[str, float]:
        """The share of the fitted trials that each kind of event had."""
        counts = {kind: sum(np.sum(result.cohort.kinds.get(kind, 0)) for result in self.results) for kind in KINDS}
        return {kind: count / sum(counts.values()) for kind, count in counts.items() if count}

    @property
    def designs(self) -> list[BeliefDesign]:
        return self.designs_of("belief")

    @property
    def passes(self) -> Sequence[Pass]:
        """The passes of the design with the most steps or, if no settings are known, those that the trials show."""
        if self.studies:
            return max(self.designs, key=lambda design: len(design.steps)).every_pass
        return self.cohort.passes

    @property
    def source(self) -> str:
        """The protocol whose passes these begin with, or "" for a study's own."""
        return next((name for name, passes in PROTOCOLS.items() if tuple(self.passes[: len(passes)]) == passes), "")

    @property
    def has_reversed(self) -> bool:
        return any(result.cohort.rows["reversed"].any() for result in self.results)

    @property
    def scale(self) -> list[float]:
        """The lowest and the highest answer."""
        return [np.ravel(end)[0] for end in self.cohort.updates.trials.scale]

    @property
    def rates_were_kept(self) -> bool:
        """Whether anyone met an event again at a later visit."""
        return any(trial["event"] in run.earlier_rates for run in self.runs for trial in run.schedule)

    @staticmethod
    def lists_differ(materials: Sequence[Materials]) -> bool:
        """Whether any two runs had different events."""
        return len({frozenset(event.text for event in shown.events) for shown in materials}) > 1

    def share_of_ours(self, materials: Sequence[Materials]) -> float:
        """The share of their events that stand word for word in one of our lists."""
        texts = {event.text for shown in materials for event in shown.events}
        ours = {text for path in SHIPPED.glob("*.csv") for text in pd.read_csv(path)["event"]}
        return len(texts & ours) / len(texts)

    def is_the_papers(self, setting: str) -> bool:
        return not self.cohort.classic and setting.removeprefix("belief.") in _PAPERS_SETTINGS
