"""The adjusted model: the asymmetry that is left once all else that could pass for one has had its say.

With v the valence and x = EE (1 - rP), the mean update is alpha x + A v x plus the terms of `terms`, none of which
knows good news from bad. The answer is either E1 again, or that update with noise, put on a grid of 1, 5 or 10 and
held within the scale. Each person is fitted alone under a weak prior, so that the estimates can be tested.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit, ndtr, ndtri, softmax, stdtrit

from ...stimuli.basics import Array
from ..inference import hierarchical
from .cohort import Updates
from .models import BeliefModel, BeliefTrials

# These priors are wide on purpose: what a narrower one held back from a term would pass into A.
TERMS = {
    "alpha": (0.7, 3),
    "A": (0, 3),
    "personal": (0, 4),
    "bayes": (0, 8),
    "caution": (0, 8),
    "ratio": (0, 2),
    "step": (0, 30),
    "pull": (0, 4),
    "drift": (0, 30),
    "wish": (0, 30),
    "middle": (0, 1),
}
# Log noise and logit stay are linear in log(1 + x) and log(1 + |BR - E1|), and stay also in the valence.
NOISE = {"log_noise": (1.2, 1.5), "noise_slope": (0.2, 0.5), "noise_gap": (0, 0.5)}
STAY = {"logit_stay": (-2.5, 2.5), "stay_slope": (-0.5, 1), "stay_gap": (0, 1), "stay_valence": (0, 0.7)}
ROUNDING = {"fives": (0, 2), "tens": (-1.5, 2)}  # log odds against a grid of 1
PRIORS = TERMS | NOISE | STAY | ROUNDING
GRIDS, FLOOR = np.array([1.0, 5.0, 10.0]), 1e-5
_EDGES = np.cumsum([0, len(TERMS), len(NOISE), len(STAY), len(ROUNDING)])
_MEAN, _NOISE, _STAY, _ROUNDING = map(slice, _EDGES, _EDGES[1:])
_TYPICAL_LOG_SIZE, _TYPICAL_NOISE = 2.0, 5.0


def terms(trials: BeliefTrials) -> dict[str, Array]:
    down, x = trials.direction, trials.error * (1 - trials.personal)
    desirable = np.broadcast_to(trials.desirable, x.shape)
    has_ebr = (trials.ebr != trials.e1).any(axis=1, keepdims=True)
    in_proportion = trials.e1 * (trials.br / np.maximum(trials.ebr, 0.5)) ** 0.7
    return {
        "alpha": x,
        "A": trials.valence * x,
        "personal": trials.error * trials.personal,  # another weight on personal knowledge than m2's
        "bayes": trials.bayes_update - x,
        "caution": 2 * trials.update(trials.bayesian(0.5)) - trials.bayes_update,  # a Bayesian who goes part way
        "ratio": (trials.update(np.clip(in_proportion, 1, 99)) - x) * has_ebr,  # scaling one's risk like the rate
        "step": np.ones_like(x),  # a move of the same size after any news
        "pull": down * (trials.e1 - trials.ebr),  # towards the rate itself
        "drift": down * 1.0,  # second answers that run lower, whatever the news
        "wish": trials.valence * (desirable != desirable[:, :1]).any(axis=1, keepdims=True),  # or rosier
        "middle": down * (trials.e1 - 50),
    }


def _mean_update(trials: BeliefTrials, **weights: Array) -> Array:
    return np.sum([weights[name] * term for name, term in terms(trials).items()], axis=0)


ADJUSTED = BeliefModel("adjusted", _mean_update, TERMS)


class AnswerLikelihood:
    def __init__(self, updates: Updates) -> None:
        trials, e2 = updates.trials, updates.e2
        self.people, self.used, self.stayed = len(e2), updates.informative, e2 == trials.e1
        self.terms = np.stack(list(terms(trials).values()), axis=-1)
        sizes = np.log1p([self.terms[..., 0], np.abs(trials.br - trials.e1)]) - _TYPICAL_LOG_SIZE
        self.habits = np.stack([np.ones_like(sizes[0]), *sizes, trials.valence], axis=-1)

        # The stretch of the scale that each grid turns into this answer, as updates. The end cells are open.
        grid, (low, high) = GRIDS[:, None, None], trials.scale
        below = np.where(e2 <= low, -1e3, np.where(e2 >= high, grid * np.ceil(high / grid), e2) - grid / 2)
        above = np.where(e2 >= high, 1e3, np.where(e2 <= low, grid * np.floor(low / grid), e2) + grid / 2)
        self.edges = np.sort([trials.update(below), trials.update(above)], axis=0)
        self.on_grid = (e2 % grid == 0) | (grid == 1) | (e2 <= low) | (e2 >= high)

        # A regression on the answers that moved gives a start near the right peak. Its leverages say how much of
        # the noise the fitted terms soak up, which is given back as restricted maximum likelihood does.
        mean, sd = np.array(list(TERMS.values()), float).T
        design = self.terms * (self.used & ~self.stayed)[..., None]
        solver = design @ np.linalg.inv(design.transpose(0, 2, 1) @ design + np.diag((_TYPICAL_NOISE / sd) ** 2))
        self.start = mean + ((updates.update - self.terms @ mean)[:, None] @ solver)[:, 0]
        self.soaked = ((solver * design).sum(axis=-1)[:, None] @ self.habits[..., :3])[:, 0]

    def curve(self, at: Array, who: Array | slice = hierarchical.EVERYONE) -> hierarchical.Curve:
        columns, habits, soaked = self.terms[who], self.habits[who], self.soaked[who]
        used, stayed = self.used[who], self.stayed[who]
        expected = (columns @ at[:, _MEAN, None])[..., 0]
        noise = np.exp((habits[..., :3] @ at[:, _NOISE, None])[..., 0])
        stay = expit((habits @ at[:, _STAY, None])[..., 0])
        grids = softmax(np.column_stack([np.zeros(len(at)), at[:, _ROUNDING]]), axis=1)

        z = (self.edges[:, :, who] - expected) / noise
        below, density = ndtr(z), np.exp(-0.5 * np.minimum(z * z, 100)) / np.sqrt(2 * np.pi)
        weight = (1 - stay) * grids.T[..., None] * self.on_grid[:, who]
        by_grid = weight * (below[1] - below[0])
        moved = by_grid.sum(axis=0)
        p = stay * stayed + moved + FLOOR

        # The slopes of each trial's log probability.
        scale = used / p
        by_mean = (weight * (density[0] - density[1])).sum(axis=0) / noise * scale
        by_noise = (weight * (z[0] * density[0] - z[1] * density[1])).sum(axis=0) * scale
        by_stay = stay * ((1 - stay) * stayed - moved) * scale
        by_rounding = (by_grid[1:] - grids.T[1:, :, None] * moved) * scale
        blocks = (
            columns * by_mean[..., None],
            habits[..., :3] * by_noise[..., None],
            habits * by_stay[..., None],
        )
        slopes = np.concatenate([*blocks, by_rounding.transpose(1, 2, 0)], axis=-1)
        gradient, information = slopes.sum(axis=1), slopes.transpose(0, 2, 1) @ slopes
        gradient[:, _NOISE] += soaked
        # For the mean, a regression's curvature is steadier than the square of the slopes.
        precision = moved * scale / (noise**2 + (grids @ GRIDS**2 / 12)[:, None])
        information[:, _MEAN, :] = information[:, :, _MEAN] = 0
        information[:, _MEAN, _MEAN] = (columns * precision[..., None]).transpose(0, 2, 1) @ columns
        return hierarchical.Curve(
            (np.log(p) * used).sum(axis=1) + (soaked * at[:, _NOISE]).sum(axis=1),
            gradient,
            information,
        )


@dataclass(frozen=True)
class AdjustedFit:
    likelihood: AnswerLikelihood
    fit: hierarchical.Fit

    def __getitem__(self, name: str) -> Array:
        return self.mean[:, list(PRIORS).index(name)]

    @property
    def mean(self) -> Array:
        return self.fit.mode

    @property
    def converged(self) -> Array:
        return self.fit.converged

    @cached_property
    def sd(self) -> Array:
        """Laplace's, widened for the many terms that so few moved answers have to fix."""
        moved = (self.likelihood.used & ~self.likelihood.stayed).sum(axis=1, keepdims=True)
        widening = np.sqrt((moved + len(PRIORS)) / np.maximum(moved, 1))
        return np.sqrt(np.diagonal(self.fit.covariance, axis1=1, axis2=2)) * widening

    def interval(self) -> tuple[Array, Array]:
        freedom = np.maximum(self.likelihood.used.sum(axis=1, keepdims=True) - len(PRIORS), 3)
        half = stdtrit(freedom, 0.975) * self.sd
        return self.mean - half, self.mean + half

    @property
    def contributions(self) -> dict[str, Array]:
        """Each term's part in the mean update of each trial."""
        return {name: self.likelihood.terms[..., index] * self[name][:, None] for index, name in enumerate(TERMS)}

    def predicted(self, updates: Updates, without: Array | float = 0) -> Array:
        """The mean of the updates that the model expects to see, with its repeats and the ends of the scale."""
        trials, habits = updates.trials, self.likelihood.habits
        mean = sum(self.contributions.values()) - without
        noise = np.exp((habits[..., :3] @ self.mean[:, _NOISE, None])[..., 0])
        ends = np.sort([trials.update(np.zeros_like(noise) + end) for end in trials.scale], axis=0)
        draws = ndtri((np.arange(15) + 0.5) / 15)
        moved = np.mean([np.clip(mean + noise * draw, *ends) for draw in draws], axis=0)
        return moved * expit(-(habits @ self.mean[:, _STAY, None])[..., 0])

    @property
    def stays_more_after_bad_news(self) -> Array:
        """The chance of repeating E1 after bad news minus that after good news, over the person's own trials."""
        blind = (self.likelihood.habits[..., :3] @ self.mean[:, _STAY][:, :3, None])[..., 0]
        shift = self["stay_valence"][:, None]
        return np.average(expit(blind - shift) - expit(blind + shift), axis=1, weights=self.likelihood.used)


def fit(updates: Updates) -> AdjustedFit:
    likelihood, (mean, sd) = AnswerLikelihood(updates), np.array(list(PRIORS.values()), float).T
    start = np.tile(mean, (likelihood.people, 1))
    start[:, _MEAN] = likelihood.start
    return AdjustedFit(likelihood, hierarchical.under_prior(likelihood, mean, sd, start, within=1e-3))
