"""The terms of the adjusted model that ignore valence. Each is people x terms x trials."""

import numpy as np
from scipy.special import ndtr

from ...stimuli.basics import Array
from .models import BeliefTrials

_GAP_KNOTS = (-35, -12, 0, 12, 35)
_LEVEL_KNOTS = (-49, -25, 0, 25, 49)
# Close together where the range of the rates begins to rule out large news, or one direction.
_GUESS_KNOTS = (1, 3, 12, 21, 26, 35, 50, 65, 70, 88, 99)
_TYPICAL_ERROR = 13
_TYPICAL_RATE = 0.7
_ROUNDED_TO = 5


def weight(trials: BeliefTrials) -> Array:
    """One over the SD of an update, which grows with the news."""
    return 1 / (4 + 0.2 * trials.surprise)


def share_answered_afresh(error: Array, update: Array) -> np.poly1d:
    """The share of these trials on which E1 was not simply repeated, as a straight line in the size of the news.

    Rounding gives an update of 0 about as often as one of 5 points either way, so only the excess counts as repeats.
    """
    repeated = (update == 0) - ((update != 0) & (np.abs(update) <= _ROUNDED_TO)) / 2
    return np.poly1d(np.linalg.lstsq(np.vander(error, 2), 1 - repeated)[0])


def own_terms(trials: BeliefTrials) -> Array:
    """A person's learning rate, fixed step, pull towards the rate, pull towards the middle, and drift."""
    down = trials.direction
    return np.stack([trials.surprise, np.ones_like(down), *_pulls(trials), down], axis=1)


def terms_of_alpha(trials: BeliefTrials, news: Array) -> Array:
    """The learning rate, what W falls short of 1, the person's asymmetry, their two pulls, and their drift."""
    rates = [trials.surprise, trials.error * trials.personal, news * trials.surprise]
    return np.stack([*rates, *_pulls(trials), trials.direction], axis=1)


def _pulls(trials: BeliefTrials) -> list[Array]:
    return [trials.direction * (trials.e1 - trials.ebr), trials.direction * (trials.e1 - 50)]


def shared_terms(trials: BeliefTrials, kinds: Array, afresh: Array) -> list[Array]:
    """The terms that a group shares. With one kind of event, they are only those that mirror up and down.

    With several `kinds`, each kind can also have its own learning rate, and its own shift of E2. A shift shows only
    in the share of answers that were given `afresh`, and that no end of the scale stopped.
    """
    down = trials.direction
    level = trials.e1 - 50
    gap = trials.e1 - trials.ebr
    if len(kinds) == 1:
        return [_surface(down * level, down * gap, trials.error), _ends(trials), _named_rules(trials), _gains(trials)]
    either = np.concatenate([_surface(level, gap, trials.error), _ends(trials)], axis=1)
    heed = np.stack([np.ones_like(down), trials.surprise / _TYPICAL_ERROR], axis=1)
    shown = afresh * _chance_within_scale(trials)
    of_a_kind = np.concatenate([heed, _shifts(trials) * (down * shown)[:, None]], axis=1)
    by_direction = [either * (down == way)[:, None] for way in (1, -1)]
    by_kind = [of_a_kind * np.where(trials.kind == kind, 1, -1)[:, None] for kind in kinds[1:]]
    return [*by_direction, _trends(trials), _named_rules(trials), *by_kind]


def _trends(trials: BeliefTrials) -> Array:
    """The surface's broad trends with the size of the news, in units so small that the prior hardly shrinks them.

    The kinds of event differ in level and gap, so what the prior left of these trends would pass for an asymmetry.
    """
    gap = trials.e1 - trials.ebr
    trends = np.stack([np.ones_like(gap), (trials.e1 - 50) / 25, gap / 12, np.sign(gap), 3 * trials.personal], axis=1)
    sloping = trends * trials.error[:, None]
    return np.concatenate([sloping, sloping * trials.direction[:, None]], axis=1)


def _chance_within_scale(trials: BeliefTrials) -> Array:
    """The chance that a typical person's E2 is not stopped by an end of the scale."""
    e2 = trials.e1 - trials.direction * _TYPICAL_RATE * trials.surprise
    return ndtr(np.minimum(e2 - trials.scale[0], trials.scale[1] - e2) / (3 + 0.15 * trials.surprise))


def _shifts(trials: BeliefTrials) -> Array:
    """Terms for a shift of E2, which can depend on the first answers but not on the news.

    They are finest in eBR, since the size of the news depends on it, and could otherwise stand in for it.
    """
    level = _hats(trials.e1 - 50, _LEVEL_KNOTS)
    gap = _hats(trials.e1 - trials.ebr, _GAP_KNOTS)
    return np.concatenate([level, gap, _hats(trials.ebr, _GUESS_KNOTS), (1 - trials.personal)[:, None]], axis=1)


def _surface(level: Array, gap: Array, error: Array) -> Array:
    """A piecewise linear basis over level and gap, alone and multiplied by the size of the news."""
    gaps = np.concatenate([_hats(gap, _GAP_KNOTS), np.stack([gap > 0, gap < 0], axis=1)], axis=1)
    both = _hats(level, _LEVEL_KNOTS[::2])[:, :, None] * gaps[:, None]
    shape = [both.reshape(len(both), -1, both.shape[-1]), _hats(level, _LEVEL_KNOTS), (level > 0)[:, None]]
    flat = np.concatenate(shape, axis=1)
    return np.concatenate([flat, flat * (error / _TYPICAL_ERROR)[:, None]], axis=1)


def _ends(trials: BeliefTrials) -> Array:
    """Terms for an update that an end of the scale cuts short."""
    cut_short = [np.maximum(share * trials.error - trials.room, 0) / 5 for share in (0.4, 0.8, 1.3)]
    return np.stack([*cut_short, np.exp(-trials.room / 5)], axis=1)


def _named_rules(trials: BeliefTrials) -> Array:
    """Terms for updating in odds, updating in proportion, and stopping at the rate."""
    in_proportion = np.clip(trials.e1 * (trials.br / np.maximum(trials.ebr, 0.5)) ** 0.7, 1, 99)
    rules = [trials.bayes_update, trials.update(in_proportion), np.clip(trials.update(trials.br), 0, trials.error)]
    return np.stack(rules, axis=1) / 10


def _gains(trials: BeliefTrials) -> Array:
    """Terms for moving further at some levels or gaps, in either direction."""
    level = trials.e1 - 50
    gap = trials.e1 - trials.ebr
    return np.stack([trials.error * level / 300, trials.error * gap / 150, level / 25, gap / 12], axis=1)


def _hats(values: Array, knots: tuple[int, ...]) -> Array:
    """A term for each knot, which is 1 there and falls in a straight line to 0 at its neighbours."""
    return np.stack([np.interp(values, knots, row) for row in np.eye(len(knots))], axis=1)
