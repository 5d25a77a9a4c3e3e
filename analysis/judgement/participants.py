"""Simulated participants for the judgement task."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ...stimuli.basics import Array, generator
from ...stimuli.judgement_design import JudgementDesign, stimuli
from .fitting import Choices
from .models import JudgementModel, JudgementTrials, models_for

_ASSUMED = {
    "log_sigma": (-1.1, 0.3),
    "delta": (-0.1, 0.15),
    "log_c_loss": (0.0, 0.5),
    "logit_lapse": (-3.3, 0.8),
    "net_bias": (-0.3, 0.55),
    "stake_weight": (0.5, 0.4),
}


@dataclass(frozen=True)
class JudgementPopulation:
    """The paper prints no estimates, so these are assumptions. The stake weight follows Locke et al. (2020)."""

    model: str = "lapse"
    means: dict[str, float] = field(default_factory=lambda: {name: mean for name, (mean, _) in _ASSUMED.items()})
    sds: dict[str, float] = field(default_factory=lambda: {name: sd for name, (_, sd) in _ASSUMED.items()})
    sigma_ratio: float = 3.0  # of the lower contrast to the higher, in a design with two

    def generating(self, design: JudgementDesign) -> JudgementModel:
        return next(model for model in models_for(True, bool(design.low_contrast)) if model.name == self.model)

    def draw(self, model: JudgementModel, seeds: Sequence[int]) -> Array:
        """People x the model's parameters, on their fitted scales."""
        traits = np.stack([generator(seed, "judgement traits").standard_normal(len(_ASSUMED)) for seed in seeds])
        return self._with_traits(model, traits)

    def mean_of(self, model: JudgementModel, outcome: str) -> float:
        """Also of net_bias where it only follows from the parameters."""
        traits = generator("population mean").standard_normal((100_000, len(_ASSUMED)))
        return float(model.outcomes(self._with_traits(model, np.concatenate([traits, -traits])))[outcome].mean())

    def _with_traits(self, model: JudgementModel, traits: Array) -> Array:
        drawn = {name: self.means[name] + self.sds[name] * traits[:, index] for index, name in enumerate(_ASSUMED)}
        drawn |= {"log_sigma_low": drawn["log_sigma"] + np.log(self.sigma_ratio), "net_bias_low": drawn["net_bias"]}
        return np.column_stack([drawn[parameter.fitted_name] for parameter in model.parameters])


def play(
    design: JudgementDesign,
    model: JudgementModel,
    parameters: Array,
    study_seed: int,
    seeds: Sequence[int],
    session: str,
) -> tuple[Choices, Array]:
    """One session's choices and response times, through the schedule of a real run."""
    shared = session in ("2", "3")
    shown = np.stack([stimuli(design, session, study_seed, seed) for seed in seeds[: 1 if shared else None]])
    ambiguity, win, loss, contrast = np.broadcast_to(shown, (len(seeds), *shown.shape[1:])).transpose(2, 0, 1).copy()
    trials = JudgementTrials(ambiguity, np.maximum(win, 0.5), np.maximum(loss, 0.5), contrast < design.contrast)
    luck = np.stack([generator(seed, "judgement answers", session).random((len(shown[0]), 2)) for seed in seeds])
    p_rew = model.p_rew(trials, parameters)
    rt = 0.4 + (0.3 + 1.2 * p_rew * (1 - p_rew)) * np.sqrt(-np.log1p(-luck[..., 1]))
    return Choices(trials, np.where(luck[..., 0] < p_rew, 1, -1), np.ones(p_rew.shape)), rt
