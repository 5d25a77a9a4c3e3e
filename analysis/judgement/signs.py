"""What can go wrong in a session of the judgement task. A bias, however strong, is nothing wrong."""

from itertools import product

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.judgement.design import EARLIEST_CHOICE_S, WITH_FEEDBACK
from ...stimuli.quality import QualityRules
from ..cautions import Caution
from ..quality import Inspection, Place, Series, Sign, Trials, habit, places_of, timed
from .cohort import CLEAR_TREND_Z, mistimed

FEWEST_TRIALS = 30
MOST_ON_OTHER_KEY = 0.05
MOST_MISTIMED = 0.1
BLOCK = 20  # trials, for the strip
# An attentive observer is fitted to each of these parts of the session, with each of these rates of lapses.
_PARTS = ((0, 1), (0, 1 / 2), (1 / 2, 1), (0, 1 / 4), (1 / 3, 2 / 3), (3 / 4, 1))
_LAPSES = (0.02, 0.15)
# In log odds. Any such observer makes this much of a tilt of ordinary size, and has a bias that goes at most this far
# beyond what they make of the clearest tilt.
_LEAST_USE_OF_TILT = 0.85
_MOST_BIAS_BEYOND = 1.7


def along(rows: pd.DataFrame) -> pd.DataFrame:
    """One visit's trials without feedback."""
    rows = rows[~rows["session"].isin(WITH_FEEDBACK)].sort_values("session", kind="stable")
    kept = ["participant", "session", "trial", "ambiguity", "rt", "paused", "simulated", "sitting"]
    odds = np.log((rows["win"] + 0.01 * rows["loss"] + 1e-9) / (rows["loss"] + 0.01 * rows["win"] + 1e-9))
    choices = {"chose": rows["choice"] != "", "rew": rows["choice"] == "REW"}
    return rows[kept].assign(**choices, odds=odds, mistimed=mistimed(rows))


def inspect(trials: Trials, rules: QualityRules) -> Inspection:
    """Sessions 1 and 3 are looked at as one."""
    places = places_of(trials["session"], trials["trial"])
    chose = trials["chose"]
    hasty = trials["rt"] < rules.judgement_choice_s
    signs = [
        _choices(trials, places),
        habit("judgement.hasty", hasty, timed(trials, "rt"), places, most=0.3, spoiled=0.9),
        habit("judgement.missed", ~chose, np.ones(len(chose), bool), places, most=0.2, spoiled=0.8),
    ]
    fitted = int((chose & ~trials["mistimed"] & ~(trials["rt"] < EARLIEST_CHOICE_S)).sum())
    doubts = []
    if fitted < FEWEST_TRIALS:
        doubts.append(Caution("judgement.few_trials", count=fitted))
    if trials["mistimed"].mean() > MOST_MISTIMED:
        doubts.append(Caution("judgement.many_mistimed", count=int(trials["mistimed"].sum())))
    position = np.arange(len(chose)) + 1
    strip = [_accuracy(trials), Series("time", position, trials["rt"])]
    return Inspection(signs, doubts, fitted, len(chose), strip, "judgement.one_key" if _one_key(trials) else "")


def _one_key(trials: Trials) -> bool:
    """A strong bias also leaves few presses of the other key, but those come on the tilts that call for it."""
    rew = trials["rew"][trials["chose"]]
    tilt = trials["ambiguity"][trials["chose"]]
    if len(rew) < FEWEST_TRIALS or min(rew.mean(), 1 - rew.mean()) > MOST_ON_OTHER_KEY:
        return False
    trend = (rew - rew.mean()) @ tilt
    return bool(trend <= CLEAR_TREND_Z * rew.std() * tilt.std() * np.sqrt(len(rew)))


def _choices(trials: Trials, places: list[Place]) -> Sign:
    def log_likelihood(p_rew: Array | float) -> Array:
        return np.log(np.where(trials["rew"], p_rew, 1 - p_rew)) * trials["chose"]

    p_rew, on_the_wrong_side = _attentive_observers(trials)
    by_stakes_alone = [0.5 + 0.49 * np.tanh(steepness * trials["odds"]) for steepness in (1, 20)]
    spoiled = {
        "judgement.one_key": [log_likelihood(0.995), log_likelihood(0.005)],
        "judgement.guessed": [log_likelihood(share) for share in (0.3, 0.5, 0.7, *by_stakes_alone)],
        "judgement.reversed": [log_likelihood(1 - p_rew), log_likelihood(on_the_wrong_side)],
    }
    return Sign(log_likelihood(p_rew), spoiled, places)


def _attentive_observers(trials: Trials) -> tuple[Array, Array]:
    """Observers x trials: the chance of REW, and the same if they took the LOSS side for the WIN side.

    Each is a logistic regression on the tilt and the stakes, with lapses.
    """
    tilt = trials["ambiguity"] / max(np.sqrt(np.mean(trials["ambiguity"] ** 2)), 1e-9)
    terms = np.column_stack([tilt, np.ones(len(tilt)), trials["odds"]])
    along = np.arange(len(tilt)) / len(tilt)
    kinds = list(product(_PARTS, _LAPSES))
    counted = np.array([(start <= along) & (along < end) & trials["chose"] for (start, end), _ in kinds])
    lapses = np.array([[rate] for _, rate in kinds])
    weights = np.tile([1.0, 0, 0], (len(kinds), 1))
    for _ in range(8):  # Fisher scoring, held back a little so that it settles even where the choices are all one way
        seen = _logistic(weights @ terms.T)
        p_rew = lapses / 2 + (1 - lapses) * seen
        slope = (1 - lapses) * seen * (1 - seen)
        precision = counted * slope / (p_rew * (1 - p_rew))
        information = terms.T @ ((precision * slope)[..., None] * terms) + np.eye(3)
        weights += np.linalg.solve(information, (precision * (trials["rew"] - p_rew) @ terms)[..., None])[..., 0]
        weights[:, 0] = np.maximum(weights[:, 0], _LEAST_USE_OF_TILT)
        most_bias = weights[:, 0] * np.abs(tilt).max() + _MOST_BIAS_BEYOND
        weights[:, 1] = np.clip(weights[:, 1], -most_bias, most_bias)
    right, wrong = (_logistic(weights * [side, 1, 1] @ terms.T) for side in (1, -1))
    return lapses / 2 + (1 - lapses) * right, lapses / 2 + (1 - lapses) * wrong


def _logistic(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _accuracy(trials: Trials) -> Series:
    """In each block, the share of the clearer half of the tilts on which the choice went with the tilt."""
    size = np.abs(trials["ambiguity"])
    clear = np.flatnonzero(trials["chose"] & (size >= np.median(size)) & (size > 0))
    right = trials["rew"][clear] == (trials["ambiguity"][clear] > 0)
    block = np.unique(clear // BLOCK, return_inverse=True)[1]
    counts = np.bincount(block)
    return Series("accuracy", np.bincount(block, clear + 1) / counts, np.bincount(block, right) / counts)
