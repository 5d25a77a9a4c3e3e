"""The belief task's outcomes, and what must bear each out before an effect in it is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...stimuli.basics import Array
from ...stimuli.study import Primary
from ..inference import variational
from ..inference.claims import Guard, Meaning, Measure, NullRange
from ..inference.validation import check_finite
from ..task import PaperComparison
from . import adjusted, hidden_knowledge
from .adjusted import ADJUSTED
from .cohort import BeliefCohort, Updates
from .models import BY_NAME, M2, BeliefModel

_MORE_FROM = "people learn more from {} news than from {}"
MEANINGS = {
    "A": Meaning(
        "the tendency to learn more from good news than from bad",
        above=_MORE_FROM.format("good", "bad"),
        below=_MORE_FROM.format("bad", "good"),
    ),
    "alpha": Meaning("the learning rate"),
    "S": Meaning("the size of updates against a Bayesian's"),
    "W": Meaning("the weight of personal knowledge"),
}
_REPEATS = "people keep their first answer more often after {} news"
_NOT_BORNE_OUT = "the adjusted model, which allows for other ways of updating, does not bear it out"
# A difference in repeated answers this small can come from small updates that round to none.
_NEGLIGIBLE_REPEATS = 0.03
_CAUSES = {
    "moving towards the rate that was shown": ["pull"],
    "second answers that drift one way whatever the news": ["drift", "wish"],
    "second answers that move towards the middle of the scale, or away from it": ["middle"],
    "weighing personal knowledge otherwise than m2 does, as a Bayesian would": [
        "personal",
        "bayes",
        "caution",
        "ratio",
    ],
    "moving by the same step after small and large errors": ["step"],
}


def fit_model(model: BeliefModel, updates: Updates) -> variational.Posterior:
    """The paper's way: normal noise round the predicted update, by variational Bayes."""
    mean, sd = np.reshape(list(model.priors.values()), (-1, 2)).astype(float).T
    check_finite(model.name, model.predict(updates.trials, np.tile(mean, (len(updates.e2), 1)))[updates.used])
    return variational.fit(lambda values: model.predict(updates.trials, values), updates.update, updates.used, mean, sd)


@dataclass(frozen=True)
class Fits:
    """A model is fitted when it is first needed."""

    cohort: BeliefCohort
    added: Sequence[BeliefModel] = ()

    @cached_property
    def models(self) -> dict[str, BeliefModel]:
        return BY_NAME | {model.name: model for model in self.added}

    @cached_property
    def adjusted(self) -> adjusted.AdjustedFit:
        return adjusted.fit(self.cohort.updates)

    @cached_property
    def _posteriors(self) -> dict[str, variational.Posterior]:
        return {}

    def __getitem__(self, model: str) -> variational.Posterior:
        if model not in self._posteriors:
            self._posteriors[model] = fit_model(self.models[model], self.cohort.updates)
        return self._posteriors[model]

    def estimate(self, model: str, parameter: str) -> Array:
        """Someone who had only one kind of news has no asymmetry to estimate."""
        if model == ADJUSTED.name:
            values = self.adjusted[parameter]
        else:
            values = self[model].mean[:, list(self.models[model].priors).index(parameter)]
        return np.where(self.cohort.updates.had_both, values, np.nan) if parameter == "A" else values

    def measure(self, model: str, parameter: str) -> Measure:
        name, meaning = f"{parameter} in {model}", MEANINGS.get(parameter, Meaning(parameter))
        values = self.estimate(model, parameter)
        if model == ADJUSTED.name and parameter == "A":
            return self.asymmetry(name, values, guarded=False)
        if model == ADJUSTED.name:
            return Measure(name, meaning, values, null=1)
        null = self.models[model].priors[parameter][0]
        if model not in BY_NAME and parameter != "A":
            return Measure(name, meaning, values, null)
        if parameter == "A":
            return self.asymmetry(name, values)
        guards = {
            "alpha": Guard(self.adjusted["alpha"], _NOT_BORNE_OUT, null=1),
            "S": Guard(self.adjusted["alpha"], _NOT_BORNE_OUT),
            "W": Guard(self.personal_weight, _NOT_BORNE_OUT, null=0),
        }
        return Measure(name, meaning, values, null, (guards[parameter],))

    def asymmetry(self, name: str, values: Array, guarded: bool = True) -> Measure:
        """Any measure of good against bad news."""
        guards = [Guard(self.estimate(ADJUSTED.name, "A"), _NOT_BORNE_OUT, null=0)] if guarded else []
        if ratings := self.cohort.ratings:
            terms, updates = adjusted.terms(self.cohort.updates.trials), self.cohort.updates
            others = [term for label, term in terms.items() if label != "A"]
            plain = updates.weights(terms["A"], others)
            rated = updates.weights(terms["A"], [*others, *(rating * terms["alpha"] for rating in ratings.values())])
            change = np.nan_to_num(((rated - plain) * updates.update).sum(axis=1))
            doubt = "it does not hold once the ratings of the events are allowed for"
            guards.append(Guard(self.estimate(ADJUSTED.name, "A") + change, doubt, null=0))
        null_range = hidden_knowledge.null_range(self.cohort) if self.cohort.classic and not guarded else None
        return Measure(name, MEANINGS["A"], values, 0, tuple(guards), null_range)

    @property
    def personal_weight(self) -> Array:
        """alpha times W, in the adjusted model."""
        return self.adjusted["alpha"] - self.adjusted["personal"]

    @property
    def repeats(self) -> Measure:
        meaning = Meaning(
            "the tendency to keep one's answer after bad news", _REPEATS.format("bad"), _REPEATS.format("good")
        )
        values = np.where(self.cohort.updates.had_both, self.adjusted.stays_more_after_bad_news, np.nan)
        margin = np.full(len(values), _NEGLIGIBLE_REPEATS)
        null_range = NullRange(-margin, margin, "a difference this small can come from updates that round to none")
        return Measure("repeated answers, bad − good", meaning, values, null=0, null_range=null_range)

    def leading(self, primary: Primary) -> Measure:
        """Without eBR, the paper's models cannot be fitted."""
        if self.cohort.classic and primary.belief_model in BY_NAME:
            return self.measure(ADJUSTED.name, "alpha" if primary.belief_parameter in ("alpha", "S") else "A")
        return self.measure(primary.belief_model, primary.belief_parameter)

    @property
    def paper_comparison(self) -> PaperComparison:
        """m2's A is a weighted sum of the updates, so each term's part in it is the same sum over that term."""
        paper, ours = self.measure(M2, "A"), self.measure(ADJUSTED.name, "A")
        weights, parts = self[M2].influence[:, list(BY_NAME[M2].priors).index("A")], self.adjusted.contributions
        causes = {cause: (weights * sum(parts[name] for name in names)).sum(axis=1) for cause, names in _CAUSES.items()}
        rest = paper.values - ours.values - sum(causes.values())
        return PaperComparison(
            paper, ours, causes | {"repeated answers, round numbers and the ends of the scale": rest}
        )
