"""The rule that invents each base rate, for many people at once.

The balanced rule is minimisation, as in clinical trials. A biased coin favours the news that would make
good and bad trials more alike in number, eBR and E1. The error's size then comes from that news's own pool
of sizes; the two pools are the same, and a size that has been used is less likely to come again.
With two bands of sizes, each band fills half of a pool.
Events of each valence and condition are balanced among themselves.
"""

from collections.abc import Sequence

import numpy as np

from ..basics import Array, generator
from .design import BeliefDesign, Event

LOWER = 0
HIGHER = 1
# Each weight is (its value throughout, a further amount divided by the trials that remain): the rule is
# loose while there is time to recover, which keeps the news unpredictable, and strict near the end.
_COUNT_WEIGHT = 0.2, 26.0  # log odds against the news that leads by one trial
_ANSWER_WEIGHT = 0.4, 5.0  # the same for a lead of one SD in eBR or E1, on a trial that is itself one SD out
_STEERING_WEIGHT = 0.004, 0.35  # log weight of a size, for each point by which its pool's total is off course
# An answer near an end of the scale forces the news. The coin makes room in advance for as many of those as the
# person has been giving, over this many trials plus this share of those that remain.
_FORESIGHT = 6.0, 1.0
_FORESEEN = 1.0, 0.75  # how much of that holds for eBR, and for E1
_REUSE_WEIGHT = 0.8
_ANSWER_SD = 26.0
_MOST_COIN_BIAS = 0.995
# Log weights against a rate that is hard to believe: for each point outside the event's range, and for being
# three times the person's estimate or a third of it.
_OUTSIDE_WEIGHT = 0.1
_FAR_WEIGHT = 4.0


class BaseRates:
    """Draws base rates. They depend only on the seeds and the trials passed to `record`, so a run can be resumed.

    `shown` and `conditions` are people x trials: the position in `events` of each trial's event, and its condition.
    """

    def __init__(
        self,
        design: BeliefDesign,
        session: str,
        seeds: Sequence[int],
        events: Sequence[Event],
        shown: Array,
        conditions: Array,
    ) -> None:
        self._design = design
        people, trials = shown.shape
        self._uniforms = np.stack([generator(seed, "base rates", session).random((trials, 2)) for seed in seeds])
        bands = design.size_bands
        self._sizes = np.concatenate(bands)
        # How often each size should come, against the average size.
        self._size_weights = np.concatenate(
            [np.full(len(band), len(self._sizes) / len(bands) / len(band)) for band in bands]
        )
        self._middle = np.mean(self._size_weights * self._sizes) + 0.5  # 13.5 by default, as in the paper's Table 1
        self._positive = np.array([event.valence == "positive" for event in events])[shown]
        self._believable = np.array([(event.lowest, event.highest) for event in events], float)[shown]
        valences = np.array([event.valence for event in events], object)[shown]
        kinds = {name: number for number, name in enumerate(set((valences + conditions).flat))}
        self._kind = np.vectorize(kinds.get, [int])(valences + conditions)
        self._people = np.arange(people)
        low, high = design.base_rate_range
        rates = np.arange(101)[:, None, None] + np.stack([-self._sizes, self._sizes])
        # By eBR: whether a lower rate is possible, and whether a higher one is.
        self._possible = np.asarray(((rates >= low) & (rates <= high)).any(axis=2))

        # By person, kind of event, and whether the rate was lower or higher.
        self._count = np.zeros((people, len(kinds), 2))
        self._excess = np.zeros_like(self._count)
        self._answers = np.zeros((*self._count.shape, 2))  # sums of eBR and E1
        self._forced = np.zeros((*self._count.shape, 3))  # the same sums and a count, where the news was forced
        self._used = np.zeros((*self._count.shape, len(self._sizes)))

    def draw(self, index: int, ebr: Array, e1: Array) -> tuple[Array, Array]:
        """Each person's base rate on this trial (counted from 0), and the chance that it was good news."""
        coin, pick = self._uniforms[:, index].T
        low, high = self._design.base_rate_range
        if self._design.base_rates == "shuffled":
            size = self._sizes[_drawn(self._size_weights[None], pick)]
            return np.clip(np.where(coin < 0.5, ebr - size, ebr + size), low, high), np.full(len(ebr), 0.5)

        kind = self._people, self._kind[:, index]
        left = (self._kind[:, index:] == self._kind[:, [index]]).sum(axis=1)
        possible = self._possible[ebr]
        p_lower = np.where(possible.all(axis=1), self._coin(kind, ebr, e1, left), possible[:, LOWER])
        side = np.where(coin < p_lower, LOWER, HIGHER)
        rates = ebr[:, None] + np.where(side == LOWER, -1, 1)[:, None] * self._sizes
        allowed = (rates >= low) & (rates <= high)
        pool = (*kind, side)

        off_course = _weight(_STEERING_WEIGHT, left) * self._excess[pool]
        cost = _REUSE_WEIGHT * self._used[pool] / self._size_weights + off_course[:, None] * (
            self._sizes - self._middle
        )
        score = np.where(allowed, -cost - self._disbelief(index, ebr, rates), -np.inf)
        size_index = _drawn(self._size_weights * np.exp(score - score.max(axis=1, keepdims=True)), pick)
        return rates[self._people, size_index], np.where(self._positive[:, index], 1 - p_lower, p_lower)

    def record(self, index: int, ebr: Array, e1: Array, br: Array) -> None:
        """Count a fully answered trial towards the balance."""
        size = np.abs(ebr - br)
        told = size > 0
        pool = self._people[told], self._kind[told, index], np.where(br < ebr, LOWER, HIGHER)[told]
        self._count[pool] += 1
        self._answers[pool] += np.column_stack([ebr, e1])[told]
        low, high = self._design.base_rate_range
        smallest = self._sizes[0]
        forced = (ebr - smallest < low) | (ebr + smallest > high)
        self._forced[pool] += np.column_stack([ebr * forced, e1 * forced, forced])[told]
        self._excess[pool] += size[told] - self._middle
        self._used[pool] += size[told, None] == self._sizes

    def _coin(self, kind: tuple[Array, Array], ebr: Array, e1: Array, left: Array) -> Array:
        """Each person's chance of a rate below their estimate. `left` counts their remaining trials of this kind."""
        count = self._count[kind]
        answers = self._answers[kind]
        now = np.column_stack([ebr, e1])
        mean = (answers.sum(axis=1) + now) / (count.sum(axis=1, keepdims=True) + 1)
        lead = count[:, LOWER] - count[:, HIGHER]
        answer_lead = answers[:, LOWER] - answers[:, HIGHER] - lead[:, None] * mean
        forced = self._forced[kind][:, LOWER] - self._forced[kind][:, HIGHER]
        ahead = (_FORESIGHT[0] + _FORESIGHT[1] * left) / (count.sum(axis=1) + 5)
        answer_lead += np.outer(ahead, _FORESEEN) * (forced[:, :2] - forced[:, 2:] * mean)
        against_lower = _weight(_COUNT_WEIGHT, left) * lead
        against_lower += _weight(_ANSWER_WEIGHT, left) * (answer_lead * (now - mean)).sum(axis=1) / _ANSWER_SD**2
        return np.clip(0.5 - 0.5 * np.tanh(against_lower / 2), 1 - _MOST_COIN_BIAS, _MOST_COIN_BIAS)

    def _disbelief(self, index: int, ebr: Array, rates: Array) -> Array:
        """The log penalty of each rate for being hard to believe. It is 0 if the event has no believable range."""
        lowest, highest = self._believable[:, index].T[..., None]
        outside = np.maximum(np.maximum(lowest - rates, rates - highest), 0)
        far = (rates >= 3 * ebr[:, None]) | (3 * rates <= ebr[:, None])
        return np.where(np.isnan(lowest), 0, _OUTSIDE_WEIGHT * outside + _FAR_WEIGHT * far)


def _drawn(weights: Array, luck: Array) -> Array:
    """For each row of weights, the index that a uniform number picks."""
    totals = weights.cumsum(axis=1)
    return (totals <= luck[:, None] * totals[:, -1:]).sum(axis=1)


def _weight(weight: tuple[float, float], left: Array) -> Array:
    return weight[0] + weight[1] / left
