"""Simulated participants for the judgement task."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from ...stimuli.basics import Array, generator
from ...stimuli.judgement.schedule import coins, stimuli, swapped
from ..simulation import Limits, MeanAndSD, Population, SimulatedPeople, SimulationSetup
from .cohort import JudgementTrials
from .models import JudgementModel, models_for, whiteley_sahani, with_vertical

_ASSUMED = {
    "log_sigma": (-1.1, 0.3),
    "delta": (-0.1, 0.15),
    "log_c_loss": (0.0, 0.5),
    "logit_lapse": (-3.3, 0.8),
    "net_bias": (-0.3, 0.55),
    "stake_weight": (0.5, 0.4),
    "vertical": (0.0, 0.14),  # 0.2 degrees
}


@dataclass(frozen=True)
class JudgementPopulation(Population[JudgementModel]):
    """Simulated people for the judgement task.

    The paper prints no estimates, so these are assumptions. The stake weight follows Locke et al. (2020). Everyone has
    their own sense of vertical, whether or not the design can fit it.

    Args:
        model: The name of one of our models, or a `JudgementModel`.
        means, sds: The mean and SD over people of each parameter on its fitted scale, as {"net_bias": 0.3}.
        sigma_ratio: In a design with two Gabor contrasts, sigma at the lower over sigma at the higher.
    """

    in_units_of_noise: ClassVar = ("net_bias",)

    model: str | JudgementModel = "lapse"
    means: Mapping[str, float] = field(default_factory=lambda: {name: mean for name, (mean, _) in _ASSUMED.items()})
    sds: Mapping[str, float] = field(default_factory=lambda: {name: sd for name, (_, sd) in _ASSUMED.items()})
    sigma_ratio: float = 3.0

    def models(self, setup: SimulationSetup) -> dict[str, JudgementModel]:
        two_gabor_contrasts = bool(setup.study.judgement.low_contrast)
        return models_for(True, two_gabor_contrasts, setup.plan.added_models(JudgementModel))

    def generating(self, setup: SimulationSetup) -> JudgementModel:
        return with_vertical(super().generating(setup))

    def typical(self, model: JudgementModel) -> dict[str, MeanAndSD]:
        """A parameter for the lower contrast follows from the one for the higher."""
        own = {p.fitted_name: _ASSUMED.get(p.fitted_name, (p.prior_mean, p.prior_sd / 4)) for p in model.parameters}
        return {name: value for name, value in own.items() if name not in ("log_sigma_low", "net_bias_low")}

    def others(self, setup: SimulationSetup) -> dict[str, Limits]:
        return {"sigma_ratio": (0.1, 20)} if setup.study.judgement.low_contrast else {}

    def noisier(self, factor: float) -> "JudgementPopulation":
        """Everyone's bias stays the same tilt, which is then another number of sigmas."""
        means = {name: mean for name, (mean, _) in _ASSUMED.items()} | dict(self.means)
        sds = {name: sd for name, (_, sd) in _ASSUMED.items()} | dict(self.sds)
        means["log_sigma"] += np.log(factor)
        means["net_bias"] /= factor
        sds["net_bias"] /= factor
        return replace(self, means=means, sds=sds)

    def draw(self, setup: SimulationSetup, people: SimulatedPeople, condition: str = "") -> Array:
        model = self.generating(setup)
        drawn = dict(zip(self.typical(model), super().draw(setup, people, condition).T, strict=True))
        # People's own errors are as likely either way, so this changes nothing but that their choices do not hang on
        # which side they were dealt.
        mean = self.spread(model)["vertical"][0]
        sides = np.where(_wins_on_the_right(people), 1, -1)
        drawn["vertical"] = mean + sides * (drawn["vertical"] - mean)
        lower = {
            "log_sigma_low": drawn.get("log_sigma", 0) + np.log(self.sigma_ratio),
            "net_bias_low": drawn.get("net_bias"),
        }
        return np.column_stack([(lower | drawn)[parameter.fitted_name] for parameter in model.parameters])

    def shifted(self, setup: SimulationSetup, values: Array, parameter: str, shift: Array) -> Array:
        model = self.generating(setup)
        if parameter == "net_bias" and model.probit is whiteley_sahani:  # delta moves it by exactly this much
            return super().shifted(setup, values, "delta", shift * np.exp(values[:, 0]))
        fitted_names = {p.name: p.fitted_name for p in model.parameters}
        return super().shifted(setup, values, fitted_names[parameter], shift)

    def mean_of(self, setup: SimulationSetup, parameter: str) -> float:
        """Also of net_bias where it only follows from the parameters."""
        model = self.generating(setup)
        spread = self.spread(model)
        means, sds = np.array([spread[p.fitted_name.removesuffix("_low")] for p in model.parameters]).T
        traits = generator("population mean").standard_normal((50_000, len(means)))
        return float(model.outcomes(means + sds * np.concatenate([traits, -traits]))[parameter].mean())


class Session(NamedTuple):
    """What simulated people were shown and chose, as people x trials."""

    shown: Array  # ambiguity, win, loss and Gabor contrast
    trials: JudgementTrials
    p_rew: Array
    gambled: Array
    slowness: Array  # from 0 to 1


def choose(setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, session: str) -> Session:
    """One session, through the schedule of a real run."""
    design = setup.study.judgement
    seeds = people.seeds
    schedules = seeds[:1] if session in ("2", "3") else seeds  # those two sessions are the same for everyone
    rows = np.stack([stimuli(design, session, setup.study.seed, seed) for seed in schedules])
    shown = np.broadcast_to(rows, (len(seeds), *rows.shape[1:])).transpose(2, 0, 1)
    ambiguity, win, loss, contrast = shown
    side = np.where(_wins_on_the_right(people)[:, None] != swapped(design, session), 1, -1)
    trials = JudgementTrials(ambiguity, np.maximum(win, 0.5), np.maximum(loss, 0.5), contrast < design.contrast, side)
    p_rew = population.generating(setup).p_rew(trials, population.draw(setup, people))
    luck = np.stack([generator(seed, "judgement answers", session).random((ambiguity.shape[1], 2)) for seed in seeds])
    return Session(shown, trials, p_rew, luck[..., 0] < p_rew, luck[..., 1])


def simulate(
    setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, session: str
) -> pd.DataFrame:
    """The same in the columns of a real run."""
    design = setup.study.judgement
    seeds = people.seeds
    shown, trials, p_rew, gambled, slowness = choose(setup, population, people, session)
    ambiguity, win, loss, contrast = shown
    side = trials.side
    heads = np.stack([coins(design, session, seed)[:, 0] < 0.5 for seed in seeds])
    leans_to_win = np.where(ambiguity == 0, heads, ambiguity > 0)
    columns = {
        "participant": np.array(people.ids, object)[:, None],
        "trial": np.arange(ambiguity.shape[1]) + 1,
        "win_side": _words(side > 0, "right", "left"),
        "ambiguity": ambiguity,
        "tilt_deg": (ambiguity * design.max_tilt_deg * side).round(6) + 0.0,
        "contrast": contrast,
        "win": win.astype(int),
        "loss": loss.astype(int),
        "leaned": _words(leans_to_win, "WIN", "LOSS"),
        "choice": _words(gambled, "REW", "SAFE"),
        "rt": (0.4 + (0.3 + 1.2 * p_rew * (1 - p_rew)) * np.sqrt(-np.log1p(-slowness))).round(3),
        "outcome": np.where(gambled, np.where(leans_to_win, win, -loss), 0).astype(int),
    }
    return pd.DataFrame({name: np.broadcast_to(values, p_rew.shape).ravel() for name, values in columns.items()})


def _wins_on_the_right(people: SimulatedPeople) -> Array:
    return np.array([cell.win_side == "right" for cell in people.cells])


def _words(holds: Array, if_so: str, if_not: str) -> Array:
    return np.array([if_not, if_so], object)[holds.astype(int)]
