"""What can go wrong in a session of the judgement task. A bias, however strong, is nothing wrong."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.judgement.design import PRACTICE_SESSIONS
from ...stimuli.quality import QualityRules
from ..cautions import Caution
from ..inference.arrays import bin_means
from ..quality import Inspection, Place, QualityIndicator, Series, Trials, habit, places_of, series_of, timed
from .cohort import (
    FEWEST_TRIALS,
    STIMULUS,
    JudgementTrials,
    follow_the_tilt,
    mistimed,
    tilt_z,
    too_early,
    with_stimulus,
)
from .models import FREE_WEIGHT, JudgementModel, for_design, with_vertical

MOST_ON_OTHER_KEY = 0.05
_SOME_TREND_Z = 1.5  # a handful of presses cannot show much more
MOST_MISTIMED = 0.1
BLOCK = 20  # trials, for the strip
# The model is fitted to each of these parts of the session, and each fit is tried with each of these rates of lapses.
_PARTS = np.array([(0, 1), (0, 1 / 2), (1 / 2, 1), (0, 1 / 4), (1 / 3, 2 / 3), (3 / 4, 1)])
_LAPSES = (0.02, 0.15)
_LAPSE_IN_FIT = 0.06
_STEPS = 5
_DIFFERENCE = 1e-5
# In probits. Any attentive observer makes this much of a tilt of ordinary size, and has a bias that goes at most this
# far beyond what they make of the clearest tilt.
_LEAST_USE_OF_TILT = 0.53
_MOST_BIAS_BEYOND = 1.06


def trials_for_quality_check(rows: pd.DataFrame) -> pd.DataFrame:
    """One visit's trials of the test sessions."""
    rows = rows[~rows["session"].isin(PRACTICE_SESSIONS)].sort_values("session", kind="stable")
    kept = ["participant", "session", "trial", *STIMULUS, "rew", "rt", "paused", "simulated", "sitting"]
    faults = {"chose": rows["choice"] != "", "too_early": too_early(rows), "mistimed": mistimed(rows)}
    # A trial without a choice need not have a stimulus.
    return with_stimulus(rows)[kept].fillna({"ambiguity": 0, "win": 1, "loss": 1}).assign(**faults)


def inspect(trials: Trials, rules: QualityRules) -> Inspection:
    """Look for signs of poor quality in one person's test sessions, taking sessions 1 and 3 as one."""
    places = places_of(trials["session"], trials["trial"])
    chose = trials["chose"]
    hasty = chose & (trials["rt"] < rules.judgement_choice_s)
    if follow_the_tilt(trials["ambiguity"][hasty], trials["rew"][hasty]):  # so it was seen
        hasty[:] = False
    signs = [
        _choices(trials, places),
        habit("judgement.hasty", hasty, timed(trials, "rt"), places, most=0.3, spoiled=0.9),
        habit("judgement.missed", ~chose, np.ones(len(chose), bool), places, most=0.2, spoiled=0.8),
    ]
    fitted = int((chose & ~trials["mistimed"] & ~trials["too_early"]).sum())
    doubts = []
    if trials["mistimed"].mean() > MOST_MISTIMED:
        doubts.append(Caution("judgement.many_mistimed", count=int(trials["mistimed"].sum())))
    strip = [
        *map(_in_blocks, series_of("accuracy", places, _accuracy(trials))),
        *series_of("time", places, trials["rt"]),
    ]
    return Inspection(signs, doubts, fitted, len(chose), strip, "judgement.one_key" if _one_key(trials) else "")


def _one_key(trials: Trials) -> bool:
    """Whether nearly all choices used one key, and the rest ignore the tilt. Under a strong bias they follow it."""
    rew = trials["rew"][trials["chose"]]
    tilt = trials["ambiguity"][trials["chose"]]
    if len(rew) < FEWEST_TRIALS or min(rew.mean(), 1 - rew.mean()) > MOST_ON_OTHER_KEY:
        return False
    return tilt_z(tilt, rew) <= _SOME_TREND_Z


def _choices(trials: Trials, places: list[Place]) -> QualityIndicator:
    """The indicator of choices made with one key, by guessing, or the wrong way round."""

    def log_likelihood(p_rew: Array | float) -> Array:
        return np.log(np.where(trials["rew"], p_rew, 1 - p_rew)) * trials["chose"]

    shown = JudgementTrials(*(trials[name][None] for name in STIMULUS))
    model = for_design(FREE_WEIGHT, stakes_vary=True, two_gabor_contrasts=bool(shown.faint.any()))
    if np.ptp(shown.side):
        model = with_vertical(model)
    fits = _attentive_fits(model, shown, trials["rew"], trials["chose"])

    def observers(shown: JudgementTrials) -> Array:
        seen = _phi(model.parts(shown, fits)[0])
        return np.concatenate([lapse / 2 + (1 - lapse) * seen for lapse in _LAPSES])

    p_rew = observers(shown)
    on_the_wrong_side = observers(replace(shown, ambiguity=-shown.ambiguity))
    by_stakes_alone = [0.5 + 0.49 * np.tanh(steepness * shown.stakes[0]) for steepness in (1.6, 32)]
    spoiled = {
        "judgement.one_key": [log_likelihood(0.995), log_likelihood(0.005)],
        "judgement.guessed": [log_likelihood(share) for share in (0.3, 0.5, 0.7, *by_stakes_alone)],
        "judgement.reversed": [log_likelihood(1 - p_rew), log_likelihood(on_the_wrong_side)],
    }
    return QualityIndicator(log_likelihood(p_rew), spoiled, places)


def _attentive_fits(model: JudgementModel, shown: JudgementTrials, rew: Array, chose: Array) -> Array:
    """Fit the model to each part of the session by a few steps of Fisher scoring, giving parts x parameters."""
    position = np.arange(len(rew)) / len(rew)
    counted = (_PARTS[:, :1] <= position) & (position < _PARTS[:, 1:]) & chose
    mean, sd = model.prior
    fits = np.tile(mean, (len(_PARTS), 1))
    nudges = np.vstack([np.zeros(len(mean)), np.eye(len(mean)) * _DIFFERENCE])
    for _ in range(_STEPS):
        _keep_attentive(dict(zip(model.names, fits.T, strict=True)), shown.ambiguity)
        nudged = model.parts(shown, (fits[:, None] + nudges).reshape(-1, len(mean)))[0].reshape(
            len(fits), len(nudges), -1
        )
        z = nudged[:, 0]
        slopes = (nudged[:, 1:] - z[:, None]) / _DIFFERENCE
        p_rew = _LAPSE_IN_FIT / 2 + (1 - _LAPSE_IN_FIT) * _phi(z)
        density = (1 - _LAPSE_IN_FIT) * np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        weighted = slopes * (counted * density / (p_rew * (1 - p_rew)))[:, None]
        information = (weighted * density[:, None]) @ slopes.transpose(0, 2, 1) + np.diag(sd**-2.0)
        pull = weighted @ (rew - p_rew)[..., None] - ((fits - mean) / sd**2)[..., None]
        step = np.linalg.solve(information, pull)[..., 0]
        fits += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
    _keep_attentive(dict(zip(model.names, fits.T, strict=True)), shown.ambiguity)
    return fits


def _keep_attentive(fits: dict[str, Array], tilts: Array) -> None:
    """Move these values, which are on their fitted scales, to within an attentive observer's limits."""
    ordinary = max(np.sqrt(np.mean(tilts**2)), 1e-9)
    clearest = np.abs(tilts).max()
    vertical = fits.get("vertical", np.zeros(len(_PARTS)))
    np.clip(vertical, -clearest, clearest, out=vertical)
    for contrast in ("", "_low") if "sigma_low" in fits else ("",):
        log_sigma, bias = fits[f"sigma{contrast}"], fits[f"net_bias{contrast}"]
        np.minimum(log_sigma, np.log(ordinary / _LEAST_USE_OF_TILT), out=log_sigma)
        # A sense of vertical leaves less room, or the two could give one key throughout one side of a swap.
        most_bias = np.maximum(clearest - 2 * np.abs(vertical), 0) / np.exp(log_sigma) + _MOST_BIAS_BEYOND
        np.clip(bias, -most_bias, most_bias, out=bias)


def _phi(z: Array) -> Array:
    """The normal distribution function, to within 0.0002. scipy's would keep `status` waiting."""
    return 0.5 + 0.5 * np.tanh(z * (0.7978846 + 0.0356774 * z * z))


def _accuracy(trials: Trials) -> Array:
    """On the clearer half of the tilts, whether the choice went with the tilt. It is NaN on the others."""
    size = np.abs(trials["ambiguity"])
    clear = trials["chose"] & (size >= np.median(size)) & (size > 0)
    return np.where(clear, trials["rew"] == (trials["ambiguity"] > 0), np.nan)


def _in_blocks(series: Series) -> Series:
    known = np.flatnonzero(np.isfinite(series.values))
    trials, values = (bin_means(known // BLOCK, each[known]) for each in (series.trials, series.values))
    return series._replace(trials=trials, values=values)
