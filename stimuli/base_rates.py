"""The rule that invents each base rate, for many people at once.

The balanced rule is minimisation, as in clinical trials. A biased coin favours the news that would make
good and bad trials more alike in number, eBR and E1. The error's size then comes from that news's own pool
of sizes; the two pools are the same, and a size that has been used is less likely to come again.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .basics import Array, generator
from .belief_design import BeliefDesign

GOOD, BAD = 0, 1
# Each weight is (its value throughout, a further amount divided by the trials that remain): the rule is
# loose while there is time to recover, which keeps the news unpredictable, and strict near the end.
_COUNT_WEIGHT = 0.2, 26.0  # log odds against the news that leads by one trial
_ANSWER_WEIGHT = 0.4, 5.0  # the same for a lead of one SD in eBR or E1, on a trial that is itself one SD out
_STEERING_WEIGHT = 0.004, 0.35  # log weight of a size, for each point by which its pool's total is off course
_REUSE_WEIGHT, _ANSWER_SD, _SUREST = 0.8, 26.0, 0.995


class BaseRates:
    """A pure function of the seeds and of the trials passed to `record`, so a resumed run continues it."""

    def __init__(self, design: BeliefDesign, session: str, seeds: Sequence[int]) -> None:
        self._design = design
        self._luck = np.stack([generator(s, "base rates", session).random((design.length(session), 2)) for s in seeds])
        self._sizes = np.arange(design.error_range[0], design.error_range[1] + 1)
        self._middle = (self._sizes[0] + self._sizes[-1] + 1) / 2  # 13.5 by default, as in the paper's Table 1
        people = len(seeds)
        self._people = np.arange(people)
        self._count = np.zeros((people, 2))
        self._answers = np.zeros((people, 2, 2))  # sums of eBR and E1 for each kind of news
        self._excess = np.zeros((people, 2))
        self._used = np.zeros((people, 2, len(self._sizes)))

    def draw(self, index: int, ebr: Array, e1: Array) -> tuple[Array, Array]:
        """Each person's base rate on this trial (counted from 0), and the chance that it was good news."""
        coin, pick = self._luck[:, index].T
        low, high = self._design.base_rate_range
        if self._design.base_rates == "shuffled":
            size = self._sizes[(pick * len(self._sizes)).astype(int)]
            return np.clip(np.where(coin < 0.5, ebr - size, ebr + size), low, high), np.full(len(ebr), 0.5)

        left = self._luck.shape[1] - index
        rates = ebr[:, None, None] + np.stack([-self._sizes, self._sizes])
        allowed = (rates >= low) & (rates <= high)
        possible: Array = np.asarray(allowed.any(axis=2))
        p_good = np.where(possible.all(axis=1), self._coin(ebr, e1, left), possible[:, GOOD])
        chosen = self._people, np.where(coin < p_good, GOOD, BAD)

        steering = _weight(_STEERING_WEIGHT, left) * self._excess[chosen][:, None] * (self._sizes - self._middle)
        score = np.where(allowed[chosen], -_REUSE_WEIGHT * self._used[chosen] - steering, -np.inf)
        weights = np.exp(score - score.max(axis=1, keepdims=True)).cumsum(axis=1)
        size_index = (weights <= pick[:, None] * weights[:, -1:]).sum(axis=1)
        return rates[(*chosen, size_index)], p_good

    def record(self, ebr: Array, e1: Array, br: Array) -> None:
        """Count a fully answered trial towards the balance."""
        size = np.abs(ebr - br)
        news: tuple[Any, ...] = self._people[size > 0], np.where(br < ebr, GOOD, BAD)[size > 0]
        self._count[news] += 1
        self._answers[news] += np.column_stack([ebr, e1])[size > 0]
        self._excess[news] += size[size > 0] - self._middle
        self._used[news] += size[size > 0, None] == self._sizes

    def _coin(self, ebr: Array, e1: Array, left: int) -> Array:
        now = np.column_stack([ebr, e1])
        mean = (self._answers.sum(axis=1) + now) / (self._count.sum(axis=1, keepdims=True) + 1)
        lead = self._count[:, GOOD] - self._count[:, BAD]
        answer_lead = self._answers[:, GOOD] - self._answers[:, BAD] - lead[:, None] * mean
        against_good = _weight(_COUNT_WEIGHT, left) * lead
        against_good += _weight(_ANSWER_WEIGHT, left) * (answer_lead * (now - mean)).sum(axis=1) / _ANSWER_SD**2
        return np.clip(0.5 - 0.5 * np.tanh(against_good / 2), 1 - _SUREST, _SUREST)


def _weight(weight: tuple[float, float], left: int) -> float:
    return weight[0] + weight[1] / left
