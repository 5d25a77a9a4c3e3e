"""The facts of how the judgement task was run and analysed. templates/methods.txt words them."""

from collections import Counter

import pandas as pd

from ...stimuli.judgement.design import EARLIEST_CHOICE_S, JudgementDesign
from ..formats.profile import Physical
from ..store.records import Sitting
from ..task_analysis import TaskMethods
from .results import JudgementResults
from .timing import FlashTiming, flash_timing

_TOLD_IN_WORDS = ("swap_sides", "stop_after", "feedback", "ask", "scan_trials")


class JudgementMethods(TaskMethods[JudgementResults]):
    earliest_choice_ms = 1000 * EARLIEST_CHOICE_S

    @property
    def designs(self) -> list[JudgementDesign]:
        return self.designs_of("judgement")

    @property
    def sittings(self) -> list[Sitting]:
        """The sittings whose display is on record."""
        return [sitting for run in self.runs for sitting in run.sittings if sitting.geometry]

    @property
    def physical(self) -> list[Physical]:
        """What a light sensor had found before these runs, of flashes as long as theirs."""
        known = [(run, sitting.physical) for run in self.runs for sitting in run.sittings]
        return list(dict.fromkeys(one for run, one in known if one and one.flash_ms == run.settings.judgement.flash_ms))

    @property
    def payments(self) -> list[int]:
        """The total payment of each run that was settled."""
        return [run.payment.total for run in self.runs if run.payment]

    @property
    def win_sides(self) -> dict[str, int]:
        """How many people began with each WIN side. Empty if that is not known."""
        people = pd.concat(result.cohort.quality["win_side"] for result in self.results)
        return dict(sorted(Counter(side for side in people[~people.index.duplicated()] if side).items()))

    @property
    def timing(self) -> FlashTiming | None:
        return flash_timing(pd.concat(result.cohort.rows for result in self.results))

    @property
    def kept_early_choices(self) -> bool:
        return any((result.cohort.rows["rt"] < EARLIEST_CHOICE_S).any() for result in self.results)

    @property
    def hierarchical(self) -> bool:
        """Whether there were enough people to estimate a prior."""
        return any(fit.fit.estimated for result in self.results for fit in result.together.values())

    def is_the_papers(self, setting: str) -> bool:
        section, _, name = setting.partition(".")
        return section == "judgement" and name not in (*_TOLD_IN_WORDS, *JudgementDesign.incidental)
