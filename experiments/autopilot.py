"""A simulated participant at the keys. Its answers go through the same trial code as a person's."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from ..analysis.belief.participants import BeliefPeople, BeliefPopulation
from ..analysis.formats.study import Study
from ..analysis.judgement.participants import JudgementPopulation, play
from ..stimuli.basics import Array, generator
from ..stimuli.keys import MENU, PAUSE, KeyEvent
from ..stimuli.scenes.elements import Scene
from .devices.interface import Screen


class Autopilot:
    def __init__(self, screen: Screen, study: Study, seed: int) -> None:
        self._screen, self._study, self._seed = screen, study, seed
        self._mood = generator(seed, "mood")
        self._believer, self._choices = cache(self._believer_in), cache(self._choices_in)
        self._carry_on = False

    def poll(self, scene: Scene) -> list[KeyEvent]:
        time = self._screen.now()
        return [KeyEvent(key, time, down) for key in self.keys_for(scene.kind, scene.facts) for down in (True, False)]

    def keys_for(self, kind: str, facts: Mapping[str, Any]) -> list[str]:
        keys = self._study.keys
        match kind:
            case "page" | "stakes":
                return [keys.confirm]
            case "ebr" | "e1" | "e2":
                return [*_steps(self._estimate(kind, facts) - facts[kind], keys.up, keys.down), keys.confirm]
            case "choice":
                return [keys.rew if self._choices(facts["session"])[facts["trial"] - 1] > 0 else keys.safe]
            case "grid":
                across, upwards = self._mood.binomial(8, 0.55, 2) - 4
                return [*_steps(across, keys.right, keys.left), *_steps(upwards, keys.up, keys.down), keys.confirm]
            case "rating":
                return [keys.right, *_steps(self._mood.binomial(4, 0.35) - 2, keys.right, keys.left), keys.confirm]
            case "options":
                return [keys.down, keys.confirm]
            case "check":
                return ["space"]
            case "pulse":
                return [keys.pulse]
            case "fetch" | "finished" | "cannot save":
                self._carry_on = kind == "fetch"
                return [MENU]
            case "menu":  # anyone else who opens it wants the run to stop
                key, self._carry_on = keys.confirm if self._carry_on else PAUSE, False
                return [key]
        return []

    def _estimate(self, step: str, facts: Mapping[str, Any]) -> int:
        person, index = self._believer(facts["session"]), facts["trial"] - 1
        if step == "e2":
            return int(person.e2(np.array([[facts["br"]]]), slice(index, index + 1))[0, 0])
        return int(getattr(person, step)[0, index])

    def _believer_in(self, session: str) -> BeliefPeople:
        return BeliefPeople(BeliefPopulation(), [self._seed], session, self._study.belief.length(session))

    def _choices_in(self, session: str) -> Array:
        design, people, seeds = self._study.judgement, JudgementPopulation(), [self._seed]
        model = people.generating(design)
        choices, _ = play(design, model, people.draw(model, seeds), self._study.seed, seeds, session)
        return choices.sign[0]


def _steps(distance: int, more: str, less: str) -> list[str]:
    return [more if distance > 0 else less] * abs(distance)
