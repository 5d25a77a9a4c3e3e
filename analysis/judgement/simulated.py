"""Simulated participants for the judgement task."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
import pandas as pd

from ...stimuli.basics import Array, generator
from ...stimuli.judgement.schedule import stimuli, swapped, trial_draws
from ..history import TrialHistory
from ..model import Distribution
from ..simulation import Limits, Population, SimulatedPeople, SimulationSetup
from .cohort import JudgementTrials
from .models import NET_BIAS, PARAMETERS, SIGMA, JudgementModel, models_for, whiteley_sahani, with_vertical

TWINS = ("log_sigma_low", "net_bias_low")


@dataclass(frozen=True)
class JudgementPopulation(Population[JudgementModel]):
    """Simulated people for the judgement task.

    The paper prints no estimates, so the means and SDs are assumptions. Everyone has their own sense of vertical,
    whether or not the design can fit it.

    Args:
        model: The name of one of our models, or a `JudgementModel`.
        means, sds: The mean and SD over people of each parameter on its fitted scale, as {"net_bias": 0.3}.
        sigma_ratio: In a design with two Gabor contrasts, sigma at the lower over sigma at the higher.
    """

    usual: ClassVar = PARAMETERS
    in_units_of_noise: ClassVar = ("net_bias",)

    model: str | JudgementModel = "lapse"
    sigma_ratio: float = 3.0

    def models(self, setup: SimulationSetup) -> dict[str, JudgementModel]:
        two_gabor_contrasts = bool(setup.study.judgement.low_contrast)
        return models_for(True, two_gabor_contrasts, setup.plan.added_models(JudgementModel))

    def generating(self, setup: SimulationSetup) -> JudgementModel:
        return with_vertical(super().generating(setup))

    def typical(self, model: JudgementModel) -> dict[str, Distribution]:
        """Each parameter's mean and SD, except those for the lower contrast, which follow from the higher's."""
        own = super().typical(model)
        return {name: one for name, one in own.items() if not (name in TWINS and name.removesuffix("_low") in own)}

    def others(self, setup: SimulationSetup) -> dict[str, Limits]:
        return {"sigma_ratio": (0.1, 20)} if setup.study.judgement.low_contrast else {}

    def noisier(self, factor: float) -> "JudgementPopulation":
        """Multiply sigma by `factor` and divide net_bias by it, so that everyone's bias stays the same tilt."""
        means = {one.fitted_name: one.typical.mean for one in (SIGMA, NET_BIAS)} | dict(self.means)
        sds = {NET_BIAS.name: NET_BIAS.typical.sd} | dict(self.sds)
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
        return super().shifted(setup, values, parameter, shift)

    def mean_of(self, setup: SimulationSetup, parameter: str) -> float:
        """An outcome's true mean, found by sampling, since net_bias may only follow from the parameters."""
        model = self.generating(setup)
        spread = self.spread(model)
        means, sds = np.array(
            [spread.get(p.fitted_name) or spread[p.fitted_name.removesuffix("_low")] for p in model.parameters]
        ).T
        traits = generator("population mean").standard_normal((50_000, len(means)))
        return float(model.outcome_values(means + sds * np.concatenate([traits, -traits]))[parameter].mean())


class Observers:
    """What simulated people are shown in one session, through the schedule of a real run, and how they choose."""

    def __init__(
        self, setup: SimulationSetup, population: JudgementPopulation, people: SimulatedPeople, session: str
    ) -> None:
        self._design = design = setup.study.judgement
        self._people = people
        self._session = session
        self._model = population.generating(setup)
        self._parameters = population.draw(setup, people)
        seeds = people.seeds
        schedules = seeds[:1] if session in ("2", "3") else seeds  # those two sessions are the same for everyone
        rows = np.stack([stimuli(design, session, setup.study.seed, seed) for seed in schedules])
        self._shown = np.broadcast_to(rows, (len(seeds), *rows.shape[1:])).transpose(2, 0, 1)
        ambiguity, win, loss, contrast = self._shown
        side = np.where(_wins_on_the_right(people)[:, None] != swapped(design, session), 1, -1)
        stakes = np.maximum(win, 0.5), np.maximum(loss, 0.5)
        self.trials = JudgementTrials(ambiguity, *stakes, contrast < design.contrast, side)
        luck = [generator(seed, "judgement answers", session).random((ambiguity.shape[1], 2)) for seed in seeds]
        self._luck, self._slowness = np.stack(luck).transpose(2, 0, 1)

    def choose(self, trials: JudgementTrials) -> tuple[Array, Array]:
        """The chance of REW on each of their trials, and whether they chose it."""
        p_rew = self._model.p_rew(trials, self._parameters)
        self._model.refuse_nan(p_rew)
        return p_rew, self._luck < p_rew

    @cached_property
    def _leans_to_win(self) -> Array:
        heads = np.stack([trial_draws(self._design, self._session, seed)[:, 0] < 0.5 for seed in self._people.seeds])
        return np.where(self.trials.ambiguity == 0, heads, self.trials.ambiguity > 0)

    def __call__(self, history: TrialHistory | None, start: int) -> pd.DataFrame:
        """The session's trials with these people's choices, as `Answers` requires."""
        ambiguity, win, loss, contrast = self._shown
        side = self.trials.side
        p_rew, gambled = np.zeros(ambiguity.shape), np.zeros(ambiguity.shape, bool)
        if history:
            index = start + np.arange(ambiguity.size).reshape(ambiguity.shape)
            p_rew, gambled = self.choose(replace(self.trials, history=history, index=index))
        columns = {
            "participant": np.array(self._people.ids, object)[:, None],
            "trial": np.arange(ambiguity.shape[1]) + 1,
            "win_side": _words(side > 0, "right", "left"),
            "ambiguity": ambiguity,
            "tilt_deg": (ambiguity * self._design.max_tilt_deg * side).round(6) + 0.0,
            "contrast": contrast,
            "win": win.astype(int),
            "loss": loss.astype(int),
            "leaned": _words(self._leans_to_win, "WIN", "LOSS"),
            "choice": _words(gambled, "REW", "SAFE"),
            "rt": (0.4 + (0.3 + 1.2 * p_rew * (1 - p_rew)) * np.sqrt(-np.log1p(-self._slowness))).round(3),
            "outcome": np.where(gambled, np.where(self._leans_to_win, win, -loss), 0).astype(int),
        }
        return pd.DataFrame({name: np.broadcast_to(values, p_rew.shape).ravel() for name, values in columns.items()})


def _wins_on_the_right(people: SimulatedPeople) -> Array:
    return np.array([cell.win_side == "right" for cell in people.cells])


def _words(holds: Array, if_so: str, if_not: str) -> Array:
    return np.array([if_not, if_so], object)[holds.astype(int)]
