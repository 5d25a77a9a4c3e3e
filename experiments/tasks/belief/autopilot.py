"""A simulated person at the belief task's screens. They answer just as in `simulate`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ....analysis.belief.simulated import BeliefPopulation, Believers
from ....analysis.simulation import SimulatedPeople, SimulationSetup
from ...sitting.autopilot import steps


class SimulatedBeliever:
    """Gives a simulated person's estimates as key presses."""

    def __init__(self, setup: SimulationSetup, person: SimulatedPeople) -> None:
        self._setup = setup
        self._person = person
        self._answers: dict[str, Believers] = {}  # by session
        self._met: dict[str, tuple[int, int]] = {}  # by event: the place of its trial, and the rate shown

    def keys_for(self, kind: str, facts: Mapping[str, Any]) -> list[str] | None:
        """The keys that dial and confirm the answer. None if the screen is not this task's."""
        keys = self._setup.study.keys
        if kind == "br":
            self._met[facts["event"]] = facts["trial"] - 1, facts["br"]
        if kind not in ("ebr", "e1", "e2", "recalled"):
            return None
        if facts[kind] is None:  # the first move brings a number
            return [keys.up]
        return [*steps(self._answer(kind, facts) - facts[kind], keys.up, keys.down), keys.confirm]

    def _answer(self, kind: str, facts: Mapping[str, Any]) -> int:
        session = "practice" if facts["session"] == "practice" else "main"
        if session not in self._answers:
            events = self._setup.materials[0].events
            self._answers[session] = Believers(self._setup, BeliefPopulation(), self._person, session, events)
        own = self._answers[session]
        index = facts["trial"] - 1
        if kind == "ebr":
            return int(own.ebr[0, index])
        if kind == "e1":
            return int(own.e1[0, index])
        # After a resume, the rates of the earlier sitting are forgotten.
        index, rate = self._met.get(facts["event"], (index, facts[kind]))
        if kind == "recalled":
            return rate
        return int(own.e2(np.full_like(own.e1, rate))[0, index])
