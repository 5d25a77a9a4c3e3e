"""Simulated participants for the belief task. Their answers match the paper's Table 1."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtr

from ...stimuli.base_rates import BaseRates
from ...stimuli.basics import Array, generator
from ...stimuli.belief_design import HIGHEST, LOWEST, BeliefDesign, Event, schedule
from .models import BY_NAME, M2, BeliefTrials


@dataclass(frozen=True)
class BeliefPopulation:
    """Means and SDs are the paper's; a mean may differ by person. The response noise is our assumption."""

    model: str = M2
    means: dict[str, Any] = field(default_factory=lambda: {"S": 0.61, "alpha": 0.75, "A": 0.06, "W": 0.86})
    sds: dict[str, float] = field(default_factory=lambda: {"S": 0.15, "alpha": 0.17, "A": 0.10, "W": 0.25})
    noise_sd: float = 0.8  # percentage points
    noise_growth: float = 0.25  # further SD for each point of the expected update
    rounding: float = 0.5  # share of answers that go to the nearest multiple of 5


class BeliefPeople:
    """People who exist from their seeds alone, and answer alike with or without a screen."""

    def __init__(self, population: BeliefPopulation, seeds: Sequence[int], session: str, trials: int) -> None:
        self.population, self.model = population, BY_NAME[population.model]
        traits = np.stack([generator(seed, "belief traits").standard_normal(7) for seed in seeds])
        luck = np.stack([generator(seed, "belief answers", session).standard_normal((trials, 8)) for seed in seeds])
        level, outlook, pace = traits.T[:3, :, None]
        spread, direction, distance, self._noise, *rounding, hesitation = luck.transpose(2, 0, 1)
        self._rounds = ndtr(rounding) < population.rounding

        drawn = {name: traits[:, 3 + index] for index, name in enumerate(("S", "alpha", "A", "W"))}
        free = [population.means[name] + population.sds[name] * drawn[name] for name in self.model.priors]
        self.parameters = np.reshape(free, (len(free), len(seeds))).T
        self.ebr = _answer(100 * ndtr(-0.12 + 0.39 * level + 0.95 * spread), self._rounds[0])
        leaning, share = direction + 0.5 * outlook + (self.ebr - 46) / 80, ndtr(distance)
        below = self.ebr - 0.8 * share * (self.ebr - LOWEST)
        above = self.ebr + 0.7 * share**2 * (HIGHEST - self.ebr)
        own = np.select([leaning < 0.3, leaning > 0.6], [below, above], self.ebr)
        self.e1 = _answer(own, self._rounds[1] & (own != self.ebr))
        self.e2_rt = 2.75 * np.exp(0.3 * pace + 0.45 * hesitation)

    def e2(self, br: Array, trials: slice = slice(None)) -> Array:
        shown = BeliefTrials(self.ebr[:, trials], self.e1[:, trials], br)
        expected = self.model.predict(shown, self.parameters)
        noise = (self.population.noise_sd + self.population.noise_growth * np.abs(expected)) * self._noise[:, trials]
        # Rounding a small step would turn it round, which people do not do.
        rounds = self._rounds[2][:, trials] & (np.abs(expected) > 3)
        return _answer(shown.e1 - shown.valence * (expected + noise), rounds)


@dataclass(frozen=True)
class BeliefSession:
    people: BeliefPeople
    trials: BeliefTrials
    e2: Array
    p_good: Array


def play(
    design: BeliefDesign, events: tuple[Event, ...], population: BeliefPopulation, seeds: Sequence[int], session: str
) -> BeliefSession:
    """One session for many people at once, through the schedule and base-rate rule of a real run."""
    people = BeliefPeople(population, seeds, session, design.length(session))
    br, p_good = np.zeros_like(people.ebr), np.full(people.ebr.shape, np.nan)
    if design.base_rates == "fixed":
        br[:] = [[trial.event.base_rate for trial in schedule(design, events, session, seed)] for seed in seeds]
    else:
        rule = BaseRates(design, session, seeds)
        for index, (ebr, e1) in enumerate(zip(people.ebr.T, people.e1.T, strict=True)):
            br[:, index], p_good[:, index] = rule.draw(index, ebr, e1)
            rule.record(ebr, e1, br[:, index])
    return BeliefSession(people, BeliefTrials(people.ebr, people.e1, br), people.e2(br), p_good)


def _answer(value: Array, to_five: Array) -> Array:
    return np.clip(np.where(to_five, 5 * np.round(value / 5), np.round(value)), LOWEST, HIGHEST).astype(int)
