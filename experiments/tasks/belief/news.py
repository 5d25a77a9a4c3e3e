"""Which base rate a person is shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....analysis.store.records import Row, Value
from ....stimuli.basics import Array
from ....stimuli.belief.base_rates import BaseRates
from ....stimuli.belief.schedule import BeliefTrial
from ....stimuli.belief.steps import STEPS, reverse_if
from ...sitting.run import Run
from ...study.recording import Recording


class Rate(NamedTuple):
    percent: int
    p_good: float | None  # the chance that it would be good news; None if it was not drawn


class News:
    """One session's base rates. A resumed run takes up the rule where it stood.

    The rule works with the chance that an event happens. Rows and rates hold what the person saw.
    """

    def __init__(self, run: Run, trials: Sequence[BeliefTrial]) -> None:
        self._design = run.study.belief
        session = trials[0].session
        self._steps = self._design.sessions[session]
        events = run.record.materials.events
        texts = [event.text for event in events]
        shown = np.array([[texts.index(trial.event) for trial in trials]])
        conditions = np.array([[trial.condition for trial in trials]], object)
        self._settled = {event.text: event.base_rate for event in events} | run.record.earlier_rates
        name = "practice" if session == "practice" else "main"
        self._rule = BaseRates(self._design, name, [run.record.seed], events, shown, conditions)
        self._answered: dict[Value, Row] = {}  # by event: what all passes so far have asked about it
        for row in run.recording.trials.values():
            self._answered[row["event"]] = self._answered.get(row["event"], {}) | row
        for trial in trials:
            self.count(trial, run.recording.trials.get((session, trial.number), {}))

    def rate(self, trial: BeliefTrial, row: Row) -> Rate:
        """The event's rate from an earlier visit or from its list, or else one that is invented round eBR."""
        if settled := self._settled[trial.event]:
            return Rate(reverse_if(settled, row.get("reversed")), None)
        percent, p_good = self._rule.draw(trial.number - 1, *self._numbers(trial, row)[:2])
        return Rate(reverse_if(int(percent[0]), row.get("reversed")), round(float(p_good[0]), 4))

    def count(self, trial: BeliefTrial, row: Row) -> None:
        """Count a trial towards the balance of good and bad news, unless it lacks an estimate that this pass asks."""
        if "br" in row and ("e2" in row or "e2" not in self._steps):
            self._rule.record(trial.number - 1, *self._numbers(trial, row))

    def _numbers(self, trial: BeliefTrial, row: Row) -> Array:
        """eBR, E1 and BR for the rule. E1 replaces an eBR that is not asked, and the scale's middle a missed E1."""
        known = self._answered.get(trial.event, {}) | row
        numbers = {name: reverse_if(int(known[name] or 0), row.get("reversed")) for name in STEPS if name in known}
        e1 = numbers.get("e1", sum(self._design.answer_range) // 2)
        return np.array([[numbers.get("ebr", e1)], [e1], [numbers.get("br", 0)]])


def remember_earlier_rates(run: Run) -> None:
    """Note the rates of the person's other visits, so that an event never gets two."""
    for other in run.others:
        if other.task == run.record.task:
            for row in [*Recording(run.folder, other).trials.values(), other.open_trial or {}]:
                if rate := row.get("br"):
                    run.record.earlier_rates[str(row["event"])] = reverse_if(int(rate), row.get("reversed"))
