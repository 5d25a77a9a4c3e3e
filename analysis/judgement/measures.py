"""The judgement task's outcomes, and what must bear each out before an effect in it is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...stimuli.study import Primary
from ..inference.claims import Guard, Meaning, Measure
from .cohort import JudgementCohort
from .likelihood import ModelFit, Ridge, design_ridge, fit_alone
from .models import NO_EFFECT, JudgementModel, models_for, with_vertical

RIDGE_PARAMETERS = ("delta", "c_loss")
_LEAN = "people lean towards {} when the tilt is unclear"
MEANINGS = {
    "net_bias": Meaning(
        "the readiness to gamble on an unclear tilt",
        above=_LEAN.format("the gamble (REW)"),
        below=_LEAN.format("the safe choice (SAFE)"),
    ),
    "sigma": Meaning("perceptual noise"),
    "delta": Meaning("the shift of the perceived tilt towards the WIN side"),
    "c_loss": Meaning("the weight of a loss against a win"),
    "lapse": Meaning("the share of choices made at random"),
    "stake_weight": Meaning("the weight given to the stakes"),
    "sigma_low": Meaning("perceptual noise at the lower contrast"),
    "net_bias_low": Meaning("the readiness to gamble at the lower contrast"),
    "vertical": Meaning("the clockwise tilt that is seen in an upright pattern"),
}
_ACUITY = "net_bias is in units of perceptual noise, and it may be only that noise which differs"


@dataclass(frozen=True)
class Fits:
    """Each person under the fixed prior. A model is fitted when it is first needed."""

    cohort: JudgementCohort
    primary: Primary
    added: Sequence[JudgementModel] = ()

    @cached_property
    def models(self) -> dict[str, JudgementModel]:
        models = [*models_for(self.cohort.stakes_vary, self.cohort.contrasts == 2), *self.added]
        return {model.name: with_vertical(model) if self.cohort.sides_swap else model for model in models}

    @cached_property
    def _fitted(self) -> dict[str, ModelFit]:
        return {}

    def __getitem__(self, model: str) -> ModelFit:
        if model not in self._fitted:
            self._fitted[model] = fit_alone(self.models[model], self.cohort.choices)
        return self._fitted[model]

    @cached_property
    def lead(self) -> tuple[str, str]:
        """The study's model and parameter, or else a model that need not assume ideal use of the stakes."""
        model, parameter = self.primary.judgement_model, self.primary.judgement_parameter
        here = self.cohort.session == self.primary.judgement_session and model in self.models
        if here and parameter in self[model].outcomes:
            return model, parameter
        return "stake_weight" if self.cohort.stakes_vary else "no_lapse", "net_bias"

    @cached_property
    def ridge(self) -> Ridge | None:
        if not self.cohort.stakes_vary:
            return None
        ratio = 1.0
        if self.cohort.contrasts == 2:
            noise = self["stake_weight"].outcomes
            ratio = float(np.exp(np.median(noise["sigma_low"] - noise["sigma"])))
        return design_ridge(self.models["lapse"], self.cohort.choices, ratio)

    def label(self, model: str, parameter: str) -> str:
        return f"{self[model].parameter(parameter).fitted_name} in {model}"

    def measure(self, model: str, parameter: str) -> Measure:
        outcomes, guards = self[model].outcomes, []
        values, noise = outcomes[parameter], outcomes.get(parameter.replace("net_bias", "sigma"))
        if parameter.startswith("net_bias") and noise is not None:
            guards.append(Guard(values * np.exp(noise), _ACUITY))
        if parameter == "delta" and "net_bias" in outcomes:
            guards.append(Guard(outcomes["net_bias"], "the choices themselves are no more biased"))
        if parameter in RIDGE_PARAMETERS and self.ridge and self.ridge.confounded:
            guards.append(Guard(np.zeros(len(values)), "this design cannot tell delta from c_loss", null=0))
        # A person's sense of vertical, or a monitor out of level, favours WIN on one side and LOSS on the other.
        balance = () if self.cohort.sides_swap else ("win_side",)
        meaning = MEANINGS.get(parameter, Meaning(parameter))
        return Measure(
            self.label(model, parameter), meaning, values, NO_EFFECT.get(parameter), tuple(guards), balance=balance
        )
