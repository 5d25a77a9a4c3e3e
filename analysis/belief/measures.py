"""The belief task's outcomes, and what must bear each out before an effect in it is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...stimuli.basics import Array
from ...stimuli.study import Primary
from ..inference import variational
from ..inference.claims import Guard, Measure, NullRange
from ..inference.validation import check_finite
from ..task import PaperComparison
from . import adjusted, hidden_knowledge
from .adjusted import ADJUSTED
from .cohort import BeliefCohort, Updates
from .models import BY_NAME, M2, BeliefModel, with_added

_NOT_BORNE_OUT = "belief.not_borne_out"
# A difference in repeated answers this small can come from small updates that round to none.
_NEGLIGIBLE_REPEATS = 0.03
# What can part m2's A from the adjusted one, as the codes of cautions, each with its terms in the adjusted model.
_CAUSES = {
    "belief.cause_pull": ["pull"],
    "belief.cause_drift": ["drift", "wish"],
    "belief.cause_middle": ["middle"],
    "belief.cause_personal": ["personal", "bayes", "caution", "ratio"],
    "belief.cause_step": ["step"],
}


def fit_model(model: BeliefModel, updates: Updates) -> variational.Posterior:
    """Fit each person in the paper's way: normal noise round the predicted update, by variational Bayes."""
    mean, sd = np.reshape(list(model.priors.values()), (-1, 2)).astype(float).T
    check_finite(model.name, model.predict(updates.trials, np.tile(mean, (len(updates.e2), 1)))[updates.used])
    return variational.fit(lambda values: model.predict(updates.trials, values), updates.update, updates.used, mean, sd)


@dataclass(frozen=True)
class Fits:
    """A cohort's fits, as in fits["m2_alpha+A"]. A model is fitted when it is first needed."""

    cohort: BeliefCohort
    added: Sequence[BeliefModel] = ()
    _posteriors: dict[str, variational.Posterior] = field(default_factory=dict, init=False)

    @cached_property
    def models(self) -> dict[str, BeliefModel]:
        return with_added(self.added)

    @cached_property
    def adjusted(self) -> adjusted.AdjustedFit:
        return adjusted.fit(self.cohort.updates)

    def __getitem__(self, model: str) -> variational.Posterior:
        if model not in self._posteriors:
            self._posteriors[model] = fit_model(self.models[model], self.cohort.updates)
        return self._posteriors[model]

    def predicted(self, model: str) -> Array:
        """The update that each person's fit of this model expects on each of their trials."""
        return self.models[model].predict(self.cohort.updates.trials, self[model].mean)

    def estimate(self, model: str, parameter: str) -> Array:
        """Each person's estimate. Someone who had only one kind of news has no asymmetry to estimate."""
        if model == ADJUSTED.name:
            values = self.adjusted[parameter]
        else:
            values = self[model].mean[:, list(self.models[model].priors).index(parameter)]
        if parameter == "A":
            return np.where(self.cohort.updates.had_both, values, np.nan)
        return values

    def measure(self, model: str, parameter: str) -> Measure:
        """A parameter as an outcome. An effect in one of the paper's models must show in the adjusted model too."""
        measure = Measure(parameter=parameter, model=model, meaning=parameter, values=self.estimate(model, parameter))
        if model == ADJUSTED.name and parameter == "A":
            null_range = hidden_knowledge.null_range(self.cohort) if self.cohort.classic else None
            return replace(measure, null=0, guards=self._guard_of_ratings, null_range=null_range)
        if model == ADJUSTED.name:
            return replace(measure, null=1)
        if parameter == "A":
            return replace(measure, null=0, guards=self._guards_of_asymmetry)
        measure = replace(measure, null=self.models[model].priors[parameter][0])
        if model not in BY_NAME:
            return measure
        guards = {
            "alpha": Guard(self.adjusted["alpha"], _NOT_BORNE_OUT, null=1),
            "S": Guard(self.adjusted["alpha"], _NOT_BORNE_OUT),
            "W": Guard(self.personal_weight, _NOT_BORNE_OUT, null=0),
        }
        return replace(measure, guards=(guards[parameter],))

    def asymmetry(self, name: str, values: Array) -> Measure:
        """A measure of good against bad news that comes from no model."""
        return Measure(parameter=name, meaning="A", values=values, null=0, guards=self._guards_of_asymmetry)

    @property
    def _guards_of_asymmetry(self) -> tuple[Guard, ...]:
        return Guard(self.estimate(ADJUSTED.name, "A"), _NOT_BORNE_OUT, null=0), *self._guard_of_ratings

    @cached_property
    def _guard_of_ratings(self) -> tuple[Guard, ...]:
        """The adjusted A, moved by as much as a regression's A moves once ratings may change the learning rate."""
        ratings = self.cohort.ratings
        if not ratings:
            return ()
        updates = self.cohort.updates
        terms = adjusted.terms(updates.trials)
        others = [term for name, term in terms.items() if name != "A"]
        plain = updates.weights(terms["A"], others)
        rated = updates.weights(terms["A"], [*others, *(rating * terms["alpha"] for rating in ratings.values())])
        change = np.nan_to_num(((rated - plain) * updates.update).sum(axis=1))
        return (Guard(self.estimate(ADJUSTED.name, "A") + change, "belief.explained_by_ratings", null=0),)

    @property
    def personal_weight(self) -> Array:
        """alpha times W, in the adjusted model."""
        return self.adjusted["alpha"] - self.adjusted["personal"]

    @property
    def repeats(self) -> Measure:
        """How much more often E1 is given again after bad news than after good."""
        values = np.where(self.cohort.updates.had_both, self.adjusted.stays_more_after_bad_news, np.nan)
        margin = np.full(len(values), _NEGLIGIBLE_REPEATS)
        return Measure(
            parameter="repeated answers, bad − good",
            meaning="repeats",
            values=values,
            # Without eBR, private knowledge could give any such difference. So it is described, and never claimed.
            null=None if self.cohort.classic else 0,
            null_range=NullRange(-margin, margin, "belief.rounds_to_none"),
        )

    def leading(self, primary: Primary) -> Measure:
        """The planned outcome. Without eBR the paper's models cannot be fitted, and the adjusted one stands in."""
        if self.cohort.classic and primary.belief_model in BY_NAME:
            return self.measure(ADJUSTED.name, "alpha" if primary.belief_parameter in ("alpha", "S") else "A")
        return self.measure(primary.belief_model, primary.belief_parameter)

    @property
    def paper_comparison(self) -> PaperComparison:
        """m2's A is a weighted sum of the updates, so each term's part in it is the same sum over that term."""
        paper = self.measure(M2, "A")
        ours = self.measure(ADJUSTED.name, "A")
        weights = self[M2].influence[:, list(BY_NAME[M2].priors).index("A")]
        parts = self.adjusted.contributions
        causes = {cause: (weights * sum(parts[name] for name in terms)).sum(axis=1) for cause, terms in _CAUSES.items()}
        causes["belief.cause_habits"] = paper.values - ours.values - sum(causes.values())
        return PaperComparison(paper, ours, causes)
