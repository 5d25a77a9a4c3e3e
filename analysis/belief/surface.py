"""The terms of the adjusted model that ignore valence. Each is people x terms x trials."""

import numpy as np

from ...stimuli.basics import Array
from .models import BeliefTrials

_GAP_KNOTS = (-35, -12, 0, 12, 35)
_LEVEL_KNOTS = (-49, -25, 0, 25, 49)
_TYPICAL_ERROR = 13


def weight(trials: BeliefTrials) -> Array:
    """One over the SD of an update, which grows with the news."""
    return 1 / (4 + 0.2 * trials.surprise)


def own_terms(trials: BeliefTrials) -> Array:
    """A person's learning rate, fixed step, pull towards the rate, pull towards the middle, and drift."""
    down = trials.direction
    terms = [trials.surprise, np.ones_like(down), down * (trials.e1 - trials.ebr), down * (trials.e1 - 50), down]
    return np.stack(terms, axis=1)


def terms_of_alpha(trials: BeliefTrials, news: Array) -> Array:
    """The learning rate, what W falls short of 1, the person's asymmetry, their two pulls, and their drift."""
    rates = np.stack([trials.surprise, trials.error * trials.personal, news * trials.surprise], axis=1)
    return np.concatenate([rates, own_terms(trials)[:, 2:]], axis=1)


def shared_terms(trials: BeliefTrials, kinds: Array) -> list[Array]:
    """With several `kinds` of event, any rule of the numbers. With one, any rule that mirrors up and down."""
    down = trials.direction
    level = trials.e1 - 50
    gap = trials.e1 - trials.ebr
    if len(kinds) == 1:
        return [_surface(down * level, down * gap, trials.error), _ends(trials), _unmirrored(trials)]
    either = np.concatenate([_surface(level, gap, trials.error), _ends(trials)], axis=1)
    # People may also heed one kind of event more than another, whichever way its news goes.
    heeded = [(trials.kind == kind) * size for kind in kinds[1:] for size in (1, trials.surprise / _TYPICAL_ERROR)]
    return [either * (down > 0)[:, None], either * (down < 0)[:, None], np.stack(heeded, axis=1)]


def _surface(level: Array, gap: Array, error: Array) -> Array:
    gaps = np.concatenate([_hats(gap, _GAP_KNOTS), np.stack([gap > 0, gap < 0], axis=1)], axis=1)
    both = _hats(level, _LEVEL_KNOTS[::2])[:, :, None] * gaps[:, None]
    shape = [both.reshape(len(both), -1, both.shape[-1]), _hats(level, _LEVEL_KNOTS), (level > 0)[:, None]]
    flat = np.concatenate(shape, axis=1)
    return np.concatenate([flat, flat * (error / _TYPICAL_ERROR)[:, None]], axis=1)


def _ends(trials: BeliefTrials) -> Array:
    """An end of the scale cuts an update short."""
    cut_short = [np.maximum(share * trials.error - trials.room, 0) / 5 for share in (0.4, 0.8, 1.3)]
    return np.stack([*cut_short, np.exp(-trials.room / 5)], axis=1)


def _unmirrored(trials: BeliefTrials) -> Array:
    level = trials.e1 - 50
    gap = trials.e1 - trials.ebr
    in_proportion = np.clip(trials.e1 * (trials.br / np.maximum(trials.ebr, 0.5)) ** 0.7, 1, 99)
    rules = [trials.bayes_update, trials.update(in_proportion), np.clip(trials.update(trials.br), 0, trials.error)]
    gains = [trials.error * level / 300, trials.error * gap / 150, level / 25, gap / 12]
    return np.stack([*(rule / 10 for rule in rules), *gains], axis=1)


def _hats(values: Array, knots: tuple[int, ...]) -> Array:
    """A term for each knot, which is 1 there and falls in a straight line to 0 at its neighbours."""
    return np.stack([np.interp(values, knots, row) for row in np.eye(len(knots))], axis=1)
