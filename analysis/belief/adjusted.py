"""The adjusted model: the asymmetry that is left once a wide class of rules that ignore valence is allowed for.

With v the valence and x = EE (1 - rP), a trial's update is A v x, plus a few terms of the person's own, plus a surface
that everyone shares (surface.py). It is fitted to a group's trials together, by weighted least squares. Leaving out one
person at a time gives each a pseudo-value of A, and those are what is tested. docs/adjusted.md has the equations.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from ...stimuli.basics import Array
from . import surface
from .cohort import Updates

FEWEST_PEOPLE = 4  # of a group, at a visit and in a condition
FEWEST_IN_STUDY = 6
FEWEST_TRIALS = 8  # of a person
_OWN_TERMS = 6  # degrees of freedom used for each participant
_RIDGE = 1e-3  # on the surface, some of whose terms no trial may reach
# Several kinds of event have over twice as many terms. Each gets a normal prior with this SD, in points.
_PRIOR_SD = 2.0
_LEAST_AFRESH = 0.1  # the lowest share of answers that a shift is taken to show in
_LEAST_ALPHA = 0.01  # the floor on the divisor of A / alpha, for a group that does not move towards the news
_LEAST_SHARE = 0.005  # the share of the information about A that the other terms must leave
_CELLS_AT_ONCE = 20_000  # people x trials, each with over a hundred terms


@dataclass(frozen=True)
class Estimates:
    """A value for each person, or NaN, with its standard error and that error's degrees of freedom."""

    values: Array
    errors: Array
    freedom: Array

    def interval(self) -> tuple[Array, Array]:
        half = stdtrit(self.freedom, 0.975) * self.errors
        return self.values - half, self.values + half


@dataclass(frozen=True)
class Asymmetry(Estimates):
    """Pseudo-values of A. Their mean is the group's estimate, and one alone says little about its person."""

    fitted: Array  # people x trials: the fitted update, with the group's A
    blind: Array  # the fitted update without A's part
    inseparable: Array  # who is in a group whose trials cannot tell A from the other terms


def asymmetry(updates: Updates, groups: Array, news: Array, counted: Array, further: Sequence[Array] = ()) -> Asymmetry:
    """Estimate A by fitting the adjusted model to each group separately, on the `counted` trials.

    Args:
        news: People x trials: 1 and -1 for the two kinds of news that are compared, and 0 for neither.
        further: More terms for the surface, each as people x trials.
    """
    by_person = [np.full(len(news), np.nan) for _ in range(3)]
    by_trial = [np.full(news.shape, np.nan) for _ in range(2)]
    everyone = Asymmetry(*by_person, *by_trial, inseparable=np.zeros(len(news), bool))
    able = has_enough_trials(news, counted)
    for group in dict.fromkeys(groups[able]):
        members = np.flatnonzero(able & (groups == group))
        if len(members) >= FEWEST_PEOPLE:
            _Regression(updates, news, counted, further, members).fill_in(everyone)
    return everyone


def has_enough_trials(news: Array, counted: Array) -> Array:
    """Who has enough trials for the model, and both kinds of news among them."""
    both = (counted & (news > 0)).any(axis=1) & (counted & (news < 0)).any(axis=1)
    return both & (counted.sum(axis=1) >= FEWEST_TRIALS)


class _Block(NamedTuple):
    """Some of a group's people. `update` and `terms` are weighted, and have had the person's own terms taken out."""

    people: Array
    weight: Array  # people x trials
    tested: Array  # people x trials: v x itself
    update: Array  # people x trials
    terms: Array  # people x terms x trials: v x, then the surface
    squares: Array  # people x terms x terms: their sums of squares and products


class _Regression:
    """One group's weighted regression. A large group is worked through in blocks, to save memory."""

    def __init__(self, updates: Updates, news: Array, counted: Array, further: Sequence[Array], members: Array) -> None:
        self._updates = updates
        self._news = news
        self._counted = counted
        self._further = further
        self._members = members
        self._kinds = np.unique(updates.trials.kind[members][counted[members]])
        sizes, moves = (values[members][counted[members]] for values in (updates.trials.error, updates.update))
        self._trials = len(sizes)
        self._afresh = surface.share_answered_afresh(sizes, moves)
        self._size = max(_CELLS_AT_ONCE // news.shape[1], 1)
        self._first = self._block(members[: self._size])

    def _blocks(self) -> Iterator[_Block]:
        yield self._first
        for start in range(self._size, len(self._members), self._size):
            yield self._block(self._members[start : start + self._size])

    def _block(self, people: Array) -> _Block:
        trials = self._updates.trials.of_people(people)
        weight = self._counted[people] * surface.weight(trials)
        tested = self._news[people] * trials.surprise
        afresh = np.clip(self._afresh(trials.error), _LEAST_AFRESH, 1)
        shared = [*surface.shared_terms(trials, self._kinds, afresh), *(term[people, None] for term in self._further)]
        terms = np.concatenate([self._updates.update[people, None], tested[:, None], *shared], axis=1)
        terms *= weight[:, None]
        own = _orthonormal(surface.own_terms(trials) * weight[:, None])
        terms -= terms @ own.transpose(0, 2, 1) @ own
        update, terms = terms[:, 0], terms[:, 1:]
        return _Block(people, weight, tested, update, terms, terms @ terms.transpose(0, 2, 1))

    def fill_in(self, everyone: Asymmetry) -> None:
        """Fit the group, and put its members' values in their places in `everyone`."""
        size = self._first.terms.shape[1]
        squares = np.zeros((size, size))
        products = np.zeros(size)
        information = 0.0  # about A, if nothing else had to be allowed for
        noise = 0.0  # the mean square that people's own terms leave
        for _, weight, tested, update, terms, own_squares in self._blocks():
            squares += own_squares.sum(axis=0)
            products += np.einsum("pkt,pt->k", terms, update)
            information += ((weight * tested) ** 2).sum()
            noise += (update**2).sum() / self._trials
        count = len(self._members)
        prior = np.diag([0.0] + [noise / _PRIOR_SD**2] * (size - 1)) * (len(self._kinds) > 1)
        squares += prior + np.diag([1e-9] + [_RIDGE] * (size - 1))
        coefficients, to_a = np.linalg.solve(squares, np.column_stack([products, np.eye(size)[0]])).T
        if 1 / to_a[0] <= _LEAST_SHARE * information + 1e-6:
            everyone.inseparable[self._members] = True
            return

        a = coefficients[0]
        for people, weight, tested, update, terms, own_squares in self._blocks():
            # Each person takes their share of the prior with them. Otherwise the pseudo-values would undo part of its
            # shrinking, and their mean would vary more than their spread says.
            of_others = squares - prior / count - own_squares
            without = np.linalg.solve(of_others, products[:, None] - terms @ update[..., None])[..., 0]
            everyone.values[people] = count * a - (count - 1) * without[:, 0]

            pull = count * (to_a @ terms)
            residuals = update - coefficients @ terms
            trials = (weight > 0).sum(axis=1)
            everyone.freedom[people] = trials - _OWN_TERMS
            unforeseen = update - np.einsum("pk,pkt->pt", without, terms)
            everyone.errors[people] = _sandwich_error(pull, _without_own_asymmetry(unforeseen, pull), trials)
            missed = np.divide(residuals, weight, out=np.full(weight.shape, np.nan), where=weight > 0)
            everyone.fitted[people] = self._updates.update[people] - missed
            everyone.blind[people] = everyone.fitted[people] - a * tested


def learning_rates(updates: Updates, who: Array) -> tuple[Estimates, Array]:
    """alpha and alpha W of the people whom this mask marks, each from a regression on their own trials.

    A trial counts only if the answer had room to move by the whole of the error, so that no end of the scale is in it.
    """
    trials = updates.trials
    counted = updates.informative & (trials.room >= trials.error) & who[:, None]
    counted &= counted.sum(axis=1, keepdims=True) >= FEWEST_TRIALS
    weight = counted * surface.weight(trials)
    terms = surface.terms_of_alpha(trials, trials.valence) * weight[:, None]
    update = updates.update * weight
    solver = np.linalg.pinv(terms @ terms.transpose(0, 2, 1), rcond=1e-12, hermitian=True) @ terms
    coefficients = np.einsum("pkt,pt->pk", solver, update)
    residuals = update - np.einsum("pk,pkt->pt", coefficients, terms)
    identified = np.einsum("pt,pt->p", solver[:, 0], terms[:, 0]) > 0.999
    alpha = np.where(identified, coefficients[:, 0], np.nan)
    count = np.where(identified, counted.sum(axis=1), np.nan)
    errors = _sandwich_error(solver[:, 0], residuals, count)
    return Estimates(alpha, errors, count - _OWN_TERMS), alpha - coefficients[:, 1]


def relative_asymmetry(a: Array, alpha: Array, groups: Array) -> Array:
    """Pseudo-values of each group's mean A over its mean alpha, which stays the same if all updating is scaled.

    Someone who has an A but no alpha is given their group's mean alpha.
    """
    relative = np.full(len(a), np.nan)
    for group in dict.fromkeys(groups[np.isfinite(a + alpha)]):
        members = (groups == group) & np.isfinite(a)
        mean_alpha = max(float(np.nanmean(alpha[members])), _LEAST_ALPHA)
        ratio = a[members].mean() / mean_alpha
        relative[members] = ratio + (a[members] - ratio * np.nan_to_num(alpha[members], nan=mean_alpha)) / mean_alpha
    return relative


def _sandwich_error(pull: Array, residuals: Array, trials: Array) -> Array:
    """The sandwich standard error of each person's sum of pull x update."""
    return np.sqrt(((pull * residuals) ** 2).sum(axis=1) * trials / (trials - _OWN_TERMS))


def _without_own_asymmetry(residuals: Array, pull: Array) -> Array:
    """The residuals without their component along `pull`: a person's own asymmetry is not noise in their answers."""
    unit = pull / np.maximum(np.linalg.norm(pull, axis=1, keepdims=True), 1e-150)
    left = residuals - unit * (unit * residuals).sum(axis=1, keepdims=True)
    return left / np.maximum(1 - unit**2, 0.05)  # a trial that pulls hard has lost some of its own noise with it


def _orthonormal(terms: Array) -> Array:
    """An orthonormal basis for each person's terms, with zeros for a term that adds nothing."""
    sizes, mixtures = np.linalg.eigh(terms @ terms.transpose(0, 2, 1))
    scale = np.where(sizes > 1e-10 * sizes[:, -1:], np.maximum(sizes, 1e-300) ** -0.5, 0)
    return (mixtures * scale[:, None]).transpose(0, 2, 1) @ terms
