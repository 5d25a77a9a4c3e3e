"""The judgement models: equations 5 and 10 of Iigaya et al. (2016), and one with a free weight on the stakes.

Each gives a probit z, and P(REW) = (1 - lapse) Phi(z) + lapse / 2. Where the WIN side is swapped, `vertical` is the
clockwise tilt that the person sees in an upright Gabor, and is added to the tilt before any model gets it.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar

import numpy as np

from ...stimuli.basics import Array
from ...stimuli.errors import UserError
from ..model import Model, Parameter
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


# The paper prints no estimates, so the populations are assumptions. That of the stakes follows Locke et al. (2020).
SIGMA = Parameter("sigma", -1, 1.2, "log", (0.005, 10), label="perceptual noise", symbol="σ", population=(-1.1, 0.3))
DELTA = Parameter(
    "delta",
    0,
    0.75,
    plausible=(-2, 2),
    label="the shift of the perceived tilt towards the winning side",
    symbol="δ",
    null=0,
    population=(-0.1, 0.15),
)
C_LOSS = Parameter(
    "c_loss",
    0,
    1,
    "log",
    (0.05, 20),
    label="the weight of a loss against a win",
    symbol="C",
    null=0,
    population=(0, 0.5),
)
LAPSE = Parameter(
    "lapse", -3, 2, "logit", (0, 0.5), label="the share of choices made at random", symbol="λ", population=(-3.3, 0.8)
)
NET_BIAS = Parameter(
    "net_bias",
    0,
    1.5,
    plausible=(-4, 4),
    label="the readiness to gamble on an unclear tilt",
    symbol="b",
    null=0,
    population=(-0.3, 0.55),
)
STAKE_WEIGHT = Parameter(
    "stake_weight",
    1,
    1,
    plausible=(-3, 5),
    label="the weight given to the stakes",
    symbol="w",
    null=1,
    population=(0.5, 0.4),
)
VERTICAL = Parameter(
    "vertical",
    0,
    0.5,
    plausible=(-1.5, 1.5),
    label="the clockwise tilt that is seen in an upright pattern",
    null=0,
    population=(0, 0.14),  # 0.2 degrees
)
# With two Gabor contrasts, these parameters get a twin for the lower one.
_TWINS = {
    "sigma": Parameter(
        "sigma_low", -0.3, 1.2, "log", (0.005, 30), label="perceptual noise at the lower Gabor contrast", symbol="σ′"
    ),
    "net_bias": Parameter(
        "net_bias_low", 0, 1.5, "", (-4, 4), label="the readiness to gamble at the lower Gabor contrast", symbol="b′"
    ),
}
PARAMETERS = {
    one.name: one for one in (SIGMA, DELTA, C_LOSS, LAPSE, NET_BIAS, STAKE_WEIGHT, VERTICAL, *_TWINS.values())
}


@dataclass(frozen=True)
class JudgementModel(Model):
    """A rule for choosing, to be fitted, simulated or planned with.

    Args:
        name: What the tables call it.
        probit: A function `probit(trials, **parameters)` that gives the probit of choosing REW, as people x trials.
            `trials` is a `JudgementTrials`. It gets every parameter but `lapse` and `vertical`, on its natural scale.
        parameters: A tuple of `Parameter`s.
        label: What the documents call it, as "the model with recent wins".
        equation: Its equation for the documents, with s for the tilt, as "z = s / sigma + net_bias".
    """

    task: ClassVar = "judgement"

    name: str
    probit: Callable[..., Array]
    parameters: tuple[Parameter, ...]
    _: KW_ONLY
    label: str = ""
    equation: str = ""

    def __post_init__(self) -> None:
        self._declare(self.parameters, PARAMETERS)
        if not self.parameters:
            raise UserError(f"The model '{self.name}' needs at least one parameter.")
        if "lapse" in self.names and self.outcomes["lapse"].scale != "logit":
            raise UserError(f"In the model '{self.name}', lapse is the lapse rate, and needs the scale \"logit\".")

    @property
    def sees_one_trial(self) -> bool:
        """Whether its function is known to read only a trial's stimulus, so that identical trials count as one."""
        return self.probit in (whiteley_sahani, weighted_stakes)

    @property
    def outcomes(self) -> dict[str, Parameter]:
        return ({"net_bias": NET_BIAS} if self.probit is whiteley_sahani else {}) | super().outcomes

    def parts(self, trials: JudgementTrials, fitted: Array) -> tuple[Array, Array | float]:
        """z on each trial and the lapse rate, for `fitted` values of people x parameters."""
        values = self.natural(fitted)
        lapse = values.pop("lapse", 0.0)
        if not self.sees_one_trial:
            trials = trials.copy()
        if "vertical" in values:
            trials = replace(trials, ambiguity=trials.ambiguity + trials.side * values.pop("vertical"))
        with self.errors_named():
            shape = np.broadcast_shapes(trials.ambiguity.shape, (len(fitted), 1))
            return np.broadcast_to(np.asarray(self.probit(trials, **values), float), shape), lapse

    def p_rew(self, trials: JudgementTrials, fitted: Array) -> Array:
        """The chance of REW on each trial."""
        from scipy.special import ndtr  # which `status` should not wait for

        z, lapse = self.parts(trials, fitted)
        return (1 - lapse) * ndtr(z) + lapse / 2

    def outcome_values(self, fitted: Array) -> dict[str, Array]:
        """Each of the `outcomes` on its fitted scale. In the paper's models, net_bias follows from the others."""
        values = dict(zip(self.names, fitted.T, strict=True))
        if self.probit is not whiteley_sahani:
            return values
        natural = self.natural(fitted)
        bias = net_bias(natural["sigma"], natural["delta"], natural.get("c_loss", 1))
        return {"net_bias": bias[:, 0], **values}


_PAPERS_EQUATION = "z = (s + δ) / σ + Φ⁻¹(win / (win + C × loss))"
NO_LAPSE = JudgementModel(
    "no_lapse",
    whiteley_sahani,
    (SIGMA, DELTA, C_LOSS),
    label="the original model without lapses",
    equation=_PAPERS_EQUATION,
)
WITH_LAPSE = JudgementModel(
    "lapse",
    whiteley_sahani,
    (SIGMA, DELTA, C_LOSS, LAPSE),
    label="the original model with lapses",
    equation=_PAPERS_EQUATION,
)
FREE_WEIGHT = JudgementModel(
    "stake_weight",
    weighted_stakes,
    (SIGMA, NET_BIAS, STAKE_WEIGHT, LAPSE),
    label="the model with a free weight on the stakes",
    equation="z = s / σ + b + w × Φ⁻¹(win / (win + loss))",
)
USUAL_MODELS = {model.name: model for model in (NO_LAPSE, WITH_LAPSE, FREE_WEIGHT)}
# Any further model that is listed here is fitted, compared and described just as a user's is.
MODELS = dict(USUAL_MODELS)


def with_vertical(model: JudgementModel) -> JudgementModel:
    """The model with the person's sense of vertical added as a parameter."""
    parameters = model.parameters if "vertical" in model.names else (*model.parameters, VERTICAL)
    if "vertical" in model.equation:
        return replace(model, parameters=parameters)
    equation = re.sub(r"(?<![\w'’])s\b", "(s + side × vertical)", model.equation)
    equation = equation.replace("((s + side × vertical) + ", "(s + side × vertical + ")
    return replace(model, parameters=parameters, equation=equation)


def for_design(model: JudgementModel, stakes_vary: bool, two_gabor_contrasts: bool) -> JudgementModel:
    """Adapt one of our models to a design: twins for a second Gabor contrast, and c_loss only if the stakes vary."""
    if not model.sees_one_trial:
        return model
    parameters = []
    for parameter in model.parameters:
        if stakes_vary or parameter.name != "c_loss":
            parameters.append(parameter)
        if two_gabor_contrasts and parameter.name in _TWINS:
            parameters.append(_TWINS[parameter.name])
    equation = model.equation if stakes_vary else model.equation.replace("C × ", "")
    return replace(model, parameters=tuple(parameters), equation=equation)


def models_for(
    stakes_vary: bool, two_gabor_contrasts: bool, added: Sequence[JudgementModel] = ()
) -> dict[str, JudgementModel]:
    """Our models that a design can fit, and the user's own, by name. A weight on the stakes needs stakes that vary."""
    possible = [model for model in MODELS.values() if stakes_vary or model is not FREE_WEIGHT]
    ours = [for_design(model, stakes_vary, two_gabor_contrasts) for model in possible]
    return {model.name: model for model in (*ours, *added)}
