"""The judgement task's outcomes, and what must bear each out before an effect in it is claimed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..inference.claims import Guard, Measure
from ..inference.confounds import Nuisance
from ..plan import AnalysisPlan, Outcome
from .cohort import JudgementCohort
from .likelihood import ModelFit, Ridge, choices_for, design_ridge, fit_alone
from .models import JudgementModel, models_for, with_vertical

RIDGE_PARAMETERS = ("delta", "c_loss")
_NOISE_OF = {"net_bias": "sigma", "net_bias_low": "sigma_low"}


@dataclass(frozen=True)
class Fits:
    """Each person's fits under the fixed prior, as in fits["lapse"]. A model is fitted when it is first needed."""

    cohort: JudgementCohort
    plan: AnalysisPlan
    _fitted: dict[str, ModelFit] = field(default_factory=dict, init=False)

    @cached_property
    def models(self) -> dict[str, JudgementModel]:
        cohort = self.cohort
        models = models_for(cohort.stakes_vary, cohort.gabor_contrasts == 2, self.plan.added_models(JudgementModel))
        if cohort.sides_swap:
            return {name: with_vertical(model) for name, model in models.items()}
        return models

    def __getitem__(self, model: str) -> ModelFit:
        if model not in self._fitted:
            self._fitted[model] = fit_alone(self.models[model], choices_for(self.models[model], self.cohort))
        return self._fitted[model]

    @cached_property
    def lead(self) -> Outcome:
        """The planned outcome, or else net_bias in a model that need not assume ideal use of the stakes."""
        planned = self.plan.outcome("judgement")
        here = self.cohort.session == self.plan.primary.judgement_session and planned.model in self.models
        if here and planned.parameter in self[planned.model].outcomes:
            return planned
        return Outcome(self._usual_model, "net_bias")

    @property
    def _usual_model(self) -> str:
        return "stake_weight" if self.cohort.stakes_vary else "no_lapse"

    @property
    def described(self) -> ModelFit:
        """The fit by which a page describes people's bias and noise. A user's model need not have either."""
        lead = self[self.lead.model]
        return lead if lead.model.sees_one_trial else self[self._usual_model]

    @cached_property
    def confounded(self) -> Ridge | None:
        """How delta and c_loss trade off, if these trials cannot tell them apart."""
        if not self.cohort.stakes_vary:
            return None
        sigma_ratio = 1.0
        if self.cohort.gabor_contrasts == 2:
            outcomes = self["stake_weight"].outcomes
            sigma_ratio = float(np.exp(np.median(outcomes["sigma_low"] - outcomes["sigma"])))
        ridge = design_ridge(self.models["lapse"], self.cohort.choices, sigma_ratio)
        return ridge if ridge.confounded else None

    def measure(self, model: str, parameter: str) -> Measure:
        """A parameter as an outcome, on its fitted scale."""
        outcomes = self[model].outcomes
        values = outcomes[parameter]
        guards = []
        if noise := self.models[model].outcomes.get(_NOISE_OF.get(parameter, "")):
            guards.append(Guard(values * noise.natural(outcomes[noise.name]), "judgement.only_acuity"))
        if parameter == "delta" and "net_bias" in outcomes:
            guards.append(Guard(outcomes["net_bias"], "judgement.no_more_biased"))
        if parameter in (*_NOISE_OF, "delta"):
            guards.append(Guard(self[model].with_lapses_to_one_key[parameter], "judgement.lapses_to_one_key", null=0))
        if parameter in _NOISE_OF and not self.cohort.fixes_equal_stakes and self.models[model].sees_one_trial:
            ideal_shift = self.cohort.choices.trials.stakes[:, 0]
            guards.append(Guard(values - ideal_shift, "judgement.explained_by_stakes", null=0))
        if parameter in RIDGE_PARAMETERS and self.confounded:
            guards.append(Guard(np.zeros(len(values)), "judgement.not_told_apart", null=0))
        nuisances = [Nuisance("display", self.cohort.labels("display"), "judgement.other_displays")]
        if not self.cohort.sides_swap:
            nuisances.append(Nuisance("win_side", self.cohort.labels("win_side"), "judgement.other_sides"))
        return Measure.of(
            self.models[model],
            parameter,
            values,
            guards=tuple(guards),
            # A person's sense of vertical, or a monitor out of level, favours WIN on one side and LOSS on the other.
            balance=() if self.cohort.sides_swap else ("win_side",),
            nuisances=tuple(nuisances),
        )
