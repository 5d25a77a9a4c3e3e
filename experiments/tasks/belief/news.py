"""Which base rate a person is shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....analysis.store.records import Row
from ....stimuli.belief.base_rates import BaseRates
from ....stimuli.belief.schedule import BeliefTrial
from ...sitting.run import Run
from ...study.recording import Recording


class Rate(NamedTuple):
    percent: int
    p_good: float | None  # the chance that it would be good news; None if it was not drawn


class News:
    """One session's base rates. A resumed run takes up the rule where it stood."""

    def __init__(self, run: Run, trials: Sequence[BeliefTrial]) -> None:
        events = run.record.materials.events
        texts = [event.text for event in events]
        shown = np.array([[texts.index(trial.event) for trial in trials]])
        self._settled = {event.text: event.base_rate for event in events} | run.record.earlier_rates
        self._rule = BaseRates(run.study.belief, trials[0].session, [run.record.seed], events, shown)
        for trial in trials:
            self.count(trial, run.recording.trials.get((trial.session, trial.number), {}))

    def rate(self, trial: BeliefTrial, ebr: int, e1: int) -> Rate:
        """The event's rate from an earlier visit or from its list, or else one that is invented round `ebr`."""
        if settled := self._settled[trial.event]:
            return Rate(settled, None)
        percent, p_good = self._rule.draw(trial.number - 1, np.array([ebr]), np.array([e1]))
        return Rate(int(percent[0]), round(float(p_good[0]), 4))

    def count(self, trial: BeliefTrial, row: Row) -> None:
        """Count a trial towards the balance of good and bad news, if it had all its answers."""
        classic = "ebr" not in row
        if "br" in row and ("e2" in row or classic):
            numbers = row.get("ebr", row["e1"]), row["e1"], row["br"]
            self._rule.record(trial.number - 1, *(np.array([number], int) for number in numbers))


def remember_earlier_rates(run: Run) -> None:
    """Note the rates of the person's other visits, so that an event never gets two."""
    for other in run.others:
        if other.task == run.record.task:
            rows = [*Recording(run.folder, other).trials.values(), other.open_trial or {}]
            run.record.earlier_rates |= {str(row["event"]): int(row["br"] or 0) for row in rows if row.get("br")}
