"""A simulated person at the belief task's screens. They answer just as in `simulate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....analysis.belief.simulated import BeliefPopulation, Believers
from ....analysis.simulation import SimulatedPeople, SimulationSetup
from ....stimuli.belief.steps import STEPS, reverse_if
from ...sitting.autopilot import steps


class SimulatedBeliever:
    """Gives a simulated person's estimates as key presses."""

    def __init__(self, setup: SimulationSetup, person: SimulatedPeople) -> None:
        self._setup = setup
        self._person = person
        self._answers: dict[str, Believers] = {}  # by session
        self._rates: dict[str, int] = {}  # that were shown, by event

    def keys_for(self, kind: str, facts: Mapping[str, Any]) -> list[str] | None:
        """The keys that dial and confirm the answer. None if the screen is not this task's."""
        keys = self._setup.study.keys
        if kind == "br":
            self._rates[facts["event"]] = facts["br"]
        if kind == "br" or kind not in STEPS:
            return None
        if facts[kind] is None:  # the first move brings a number
            return [keys.up]
        return [*steps(self._answer(kind, facts) - facts[kind], keys.up, keys.down), keys.confirm]

    def _answer(self, kind: str, facts: Mapping[str, Any]) -> int:
        session = "practice" if facts["session"] == "practice" else "main"
        if session not in self._answers:
            self._answers[session] = Believers(self._setup, BeliefPopulation(), self._person, session)
        own = self._answers[session]
        index = [own.events[place].text for place in own.shown[0]].index(facts["event"])
        is_reversed = own.reversed[0, index]
        # After a resume, the rates of the earlier sitting are forgotten.
        rate = self._rates.get(facts["event"]) or int(facts[kind])
        if kind in ("recalled", "ebr2"):
            return rate
        answers = own.e2(np.full_like(own.e1, reverse_if(rate, is_reversed))) if kind == "e2" else getattr(own, kind)
        return reverse_if(int(answers[0, index]), is_reversed)
