"""The judgement models: equations 5 and 10 of Iigaya et al. (2016), and one with a free weight on the stakes.

Each gives a probit z, and P(REW) = (1 - lapse) Phi(z) + lapse / 2. Where the WIN side is swapped, `vertical` is the
clockwise tilt that the person sees in an upright Gabor, and is added to the tilt before any model gets it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, ndtr

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ...stimuli.judgement.design import MODEL_PARAMETERS
from ..inference.validation import blaming_the_model, check_prior
from .cohort import JudgementTrials
from .stakes import probit_of_share


def whiteley_sahani(
    trials: JudgementTrials, sigma: Array, delta: Array, c_loss: Array | float = 1, sigma_low: Array | None = None
) -> Array:
    """The paper's z. A c_loss above 1 means that losses weigh more than wins."""
    stakes = probit_of_share(trials.win, c_loss * trials.loss)
    return (trials.ambiguity + delta) / _by_contrast(trials, sigma, sigma_low) + stakes


def weighted_stakes(
    trials: JudgementTrials,
    sigma: Array,
    net_bias: Array,
    stake_weight: Array,
    sigma_low: Array | None = None,
    net_bias_low: Array | None = None,
) -> Array:
    """z with a free weight on the stakes. A weight of 1 is the ideal use that the paper's model assumes."""
    stakes = stake_weight * trials.stakes
    seen = trials.ambiguity / _by_contrast(trials, sigma, sigma_low)
    return seen + _by_contrast(trials, net_bias, net_bias_low) + stakes


def net_bias(sigma: Array, delta: Array, c_loss: Array | float = 1) -> Array:
    """The probit of choosing REW at vertical with equal stakes: what the data fix, when delta and c_loss trade off."""
    return delta / sigma + probit_of_share(1, c_loss)


def _by_contrast(trials: JudgementTrials, high: Array, low: Array | None) -> Array:
    return high if low is None else np.where(trials.faint, low, high)


@dataclass(frozen=True)
class Parameter:
    """A free parameter of a `JudgementModel`.

    Args:
        name: The name under which the model's function takes it.
        prior_mean: The mean of its fixed, weak prior, on the fitted scale.
        prior_sd: The SD of that prior.
        scale: "log" or "logit", if it is fitted on one of those scales.
        plausible: The lowest and highest value. Estimates outside them are flagged.
    """

    name: str
    prior_mean: float
    prior_sd: float
    scale: Literal["", "log", "logit"] = ""
    plausible: tuple[float, float] = (-np.inf, np.inf)

    def __post_init__(self) -> None:
        check_prior(f"the parameter '{self.name}'", (self.prior_mean, self.prior_sd))
        if self.scale not in ("", "log", "logit"):
            raise UserError(f'The scale of the parameter \'{self.name}\' must be "log", "logit" or "".')

    @property
    def fitted_name(self) -> str:
        return f"{self.scale}_{self.name}" if self.scale else self.name

    def natural(self, fitted: Array) -> Array:
        """From the fitted scale to the parameter's own."""
        if self.scale == "log":
            return np.exp(np.clip(fitted, -100, 100))
        if self.scale == "logit":
            return expit(fitted)
        return np.asarray(fitted)


PARAMETERS = {
    parameter.name: parameter
    for parameter in (
        Parameter("sigma", -1.0, 1.2, "log", plausible=(0.005, 10)),
        Parameter("sigma_low", -0.3, 1.2, "log", plausible=(0.005, 30)),
        Parameter("delta", 0.0, 0.75, plausible=(-2, 2)),
        Parameter("c_loss", 0.0, 1.0, "log", plausible=(0.05, 20)),
        Parameter("lapse", -3.0, 2.0, "logit", plausible=(0, 0.5)),
        Parameter("net_bias", 0.0, 1.5, plausible=(-4, 4)),
        Parameter("net_bias_low", 0.0, 1.5, plausible=(-4, 4)),
        Parameter("stake_weight", 1.0, 1.0, plausible=(-3, 5)),
        Parameter("vertical", 0.0, 0.5, plausible=(-1.5, 1.5)),
    )
}
# What "no effect" is, on the fitted scale. sigma and lapse have no such value.
NO_EFFECT = {"net_bias": 0.0, "delta": 0.0, "c_loss": 0.0, "stake_weight": 1.0, "vertical": 0.0}


@dataclass(frozen=True)
class JudgementModel:
    """A rule for choosing, to be fitted, simulated or planned with.

    Args:
        name: What the tables and reports call it.
        probit: A function `probit(trials, **parameters)` that gives the probit of choosing REW, as people x trials.
            `trials` is a `JudgementTrials`. It gets every parameter but `lapse` and `vertical`, on its natural scale.
        parameters: A tuple of `Parameter`s.
    """

    name: str
    probit: Callable[..., Array]
    parameters: tuple[Parameter, ...]

    def __post_init__(self) -> None:
        listed = isinstance(self.parameters, tuple | list) and all(isinstance(p, Parameter) for p in self.parameters)
        if not listed or not 0 < len(self.parameters) == len(set(self.names)):
            raise UserError(f"The parameters of the model '{self.name}' must be a tuple of different Parameters.")

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def prior(self) -> tuple[Array, Array]:
        """The means and the SDs."""
        mean, sd = np.array([(p.prior_mean, p.prior_sd) for p in self.parameters], float).T
        return mean, sd

    def natural(self, fitted: Array) -> dict[str, Array]:
        """From rows x parameters to a column for each name."""
        return {p.name: p.natural(fitted[:, index, None]) for index, p in enumerate(self.parameters)}

    def parts(self, trials: JudgementTrials, fitted: Array) -> tuple[Array, Array | float]:
        """z on each trial and the lapse rate, for `fitted` values of people x parameters."""
        values = self.natural(fitted)
        lapse = values.pop("lapse", 0.0)
        if "vertical" in values:
            trials = replace(trials, ambiguity=trials.ambiguity + trials.side * values.pop("vertical"))
        with blaming_the_model(self.name):
            shape = np.broadcast_shapes(trials.ambiguity.shape, (len(fitted), 1))
            return np.broadcast_to(self.probit(trials, **values), shape), lapse

    def p_rew(self, trials: JudgementTrials, fitted: Array) -> Array:
        """The chance of REW on each trial."""
        z, lapse = self.parts(trials, fitted)
        return (1 - lapse) * ndtr(z) + lapse / 2

    def outcomes(self, fitted: Array) -> dict[str, Array]:
        """Each parameter on its fitted scale, and net_bias where it follows from the others."""
        values = dict(zip(self.names, fitted.T, strict=True))
        if self.probit is not whiteley_sahani:
            return values
        natural = self.natural(fitted)
        bias = net_bias(natural["sigma"], natural["delta"], natural.get("c_loss", 1))
        return {"net_bias": bias[:, 0], **values}


def with_vertical(model: JudgementModel) -> JudgementModel:
    """The same model, with the person's sense of vertical as a further parameter."""
    if "vertical" in model.names:
        return model
    return replace(model, parameters=(*model.parameters, PARAMETERS["vertical"]))


def models_for(
    stakes_vary: bool, two_gabor_contrasts: bool, added: Sequence[JudgementModel] = ()
) -> dict[str, JudgementModel]:
    """The models that a design can fit, and the user's own, by name.

    Where the ratio of the stakes never varies, c_loss stays at 1 and there is no weight to fit. With two Gabor
    contrasts, sigma and net_bias each get a twin for the lower one.
    """
    models = {}
    for name, free in MODEL_PARAMETERS.items():
        if name == "stake_weight" and not stakes_vary:
            continue
        parameters = []
        for parameter in free:
            if stakes_vary or parameter != "c_loss":
                parameters.append(PARAMETERS[parameter])
            if two_gabor_contrasts and f"{parameter}_low" in PARAMETERS:
                parameters.append(PARAMETERS[f"{parameter}_low"])
        probit = weighted_stakes if name == "stake_weight" else whiteley_sahani
        models[name] = JudgementModel(name, probit, tuple(parameters))
    return models | {model.name: model for model in added}
