"""The belief task's outcomes, and what must bear each out before an effect in it is claimed."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ...stimuli.basics import Array
from ..inference import variational
from ..inference.claims import Guard, Measure
from ..inference.confounds import Nuisance
from ..plan import Outcome
from .adjusted import FEWEST_IN_STUDY, Asymmetry, Estimates, asymmetry, learning_rates, relative_asymmetry
from .cohort import BeliefCohort, Updates
from .models import ADJUSTED, CLASSIC, M2, MODELS, PAPERS_MODELS, UPDATE, BeliefModel, further_models

_NOT_BORNE_OUT = "belief.not_borne_out"


def _direction(slopes: Array) -> Array:
    """The sign of each row's slopes: 1 or -1 if nearly all of its weight has that sign, and else 0."""
    lean = slopes.sum(axis=1) / (np.abs(slopes).sum(axis=1) + 1e-9)
    return np.sign(lean) * (np.abs(lean) > 0.9)


def fit_model(model: BeliefModel, updates: Updates) -> variational.Posterior:
    """Fit each person in the paper's way: normal noise round the predicted update, by variational Bayes."""
    mean, sd = model.prior
    model.refuse_nan(model.predict(updates.trials, np.tile(mean, (len(updates.e2), 1)))[updates.used])
    return variational.fit(lambda values: model.predict(updates.trials, values), updates.update, updates.used, mean, sd)


@dataclass(frozen=True)
class Fits:
    """A cohort's fits, as in fits["m2_alpha+A"]. A model is fitted when it is first needed."""

    cohort: BeliefCohort
    added: Sequence[BeliefModel] = ()
    studies: Array | None = None  # where `power` fits many as one: each person's study, or -1 for none
    _posteriors: dict[str, variational.Posterior] = field(default_factory=dict)

    @cached_property
    def models(self) -> dict[str, BeliefModel]:
        """The models that are fitted by variational Bayes, as in the paper. The paper's own need eBR."""
        usual = {CLASSIC.name: CLASSIC} if self.cohort.classic else PAPERS_MODELS
        return usual | further_models(self.added)

    @property
    def winner(self) -> str:
        """The model that the paper settled on, or its counterpart without eBR."""
        return CLASSIC.name if self.cohort.classic else M2

    def __getitem__(self, model: str) -> variational.Posterior:
        if model not in self._posteriors:
            self._posteriors[model] = fit_model(self.models[model], self.cohort.updates)
        return self._posteriors[model]

    def predicted(self, model: str) -> Array:
        """The update that each person's fit of this model expects on each of their trials."""
        updates = self.cohort.updates
        if model == ADJUSTED.name:
            return self.adjusted.fitted
        if model == UPDATE.name:
            means = np.array(updates.by_news(updates.update))[..., None]
            return np.select([updates.trials.valence > 0, updates.trials.valence < 0], list(means), np.nan)
        return self.models[model].predict(updates.trials, self[model].mean)

    # The adjusted model

    def _pooled(self, news: Array, trials: Array | bool = True, further: Sequence[Array] = ()) -> Asymmetry:
        """Fit the adjusted model to these trials, comparing the two kinds of `news`."""
        counted = self.cohort.updates.informative & trials
        counted &= (self.cohort.people_in_study or FEWEST_IN_STUDY) >= FEWEST_IN_STUDY
        if self.studies is not None:
            counted &= self.studies[:, None] >= 0
        return asymmetry(self.cohort.updates, self._groups, news, counted, further)

    @cached_property
    def _groups(self) -> Array:
        """A label for each person. Those who share one are fitted together."""
        if self.studies is None:
            return self.cohort.groups
        return self.studies.astype(str).astype(object) + " " + self.cohort.groups

    @cached_property
    def adjusted(self) -> Asymmetry:
        return self._pooled(self.cohort.updates.trials.valence)

    @cached_property
    def by_direction(self) -> dict[str, Asymmetry]:
        """How much further people move after a lower rate, for each kind of event if there are several."""
        kinds = self.cohort.kinds if len(self.cohort.kinds) > 1 else {}
        return {kind: self._pooled(self.cohort.updates.trials.direction, trials) for kind, trials in kinds.items()}

    @cached_property
    def learning_rates(self) -> tuple[Estimates, Array]:
        """alpha, and alpha times W, of everyone whose group is large enough for the adjusted model."""
        pooled = np.isfinite(self.adjusted.values) | self.adjusted.inseparable
        return learning_rates(self.cohort.updates, pooled)

    # Outcomes

    def estimate(self, model: str, parameter: str) -> Array:
        """Each person's estimate. Someone who had only one kind of news has no asymmetry to estimate."""
        updates = self.cohort.updates
        if model == ADJUSTED.name:
            return self.adjusted.values if parameter == "A" else self.learning_rates[0].values
        if model == UPDATE.name:
            return np.subtract(*updates.by_news(updates.update))
        values = self[model].mean[:, self.models[model].names.index(parameter)]
        return np.where(updates.had_both, values, np.nan) if self._favours(model, parameter) else values

    def _favours(self, model: str, parameter: str) -> int:
        """1 if the parameter favours good news over bad, -1 for the reverse, and 0 if it is no asymmetry.

        A further model's asymmetry is known by what it does, so that it is guarded under any name. It moves updates
        after the two kinds of news opposite ways; or it moves one kind alone, and no parameter does so for the other.
        """
        if model in further_models(self.added):
            slopes = self[model].slopes.transpose(1, 0, 2)
            news = self.cohort.updates.good, self.cohort.updates.bad
            good, bad = (_direction(slopes[:, kind]) for kind in news)
            only_good, only_bad = (np.abs(slopes[:, kind]).sum(axis=1) < 1e-6 for kind in reversed(news))
            alone = (only_good & ~only_bad & ~only_bad.any()) | (only_bad & ~only_good & ~only_good.any())
            index = self.models[model].names.index(parameter)
            if good[index] * bad[index] < 0 or (alone[index] and good[index] != bad[index]):
                return int(np.sign(good[index] - bad[index]))
        return int(parameter == "A")

    def measure(self, model: str, parameter: str) -> Measure:
        """A parameter as an outcome. The adjusted model guards any asymmetry, and all the paper's parameters."""
        values = self.estimate(model, parameter)
        measure = Measure.of((MODELS | self.models)[model], parameter, values, nuisances=self._nuisances)
        if model == UPDATE.name:
            measure = replace(measure, label="Raw asymmetry")
        if favours := self._favours(model, parameter):
            return self.as_asymmetry(measure, favours)
        if model not in PAPERS_MODELS:
            return measure
        alpha, personal_weight = self.learning_rates
        guards = {
            "alpha": Guard(alpha.values, _NOT_BORNE_OUT, null=1),
            "S": Guard(alpha.values, _NOT_BORNE_OUT),
            "W": Guard(personal_weight, _NOT_BORNE_OUT, null=0),
        }
        return replace(measure, guards=(guards[parameter],))

    def as_asymmetry(self, measure: Measure, favours: int = 1) -> Measure:
        """Guard a measure of good against bad news. Without eBR, private knowledge could explain any effect in one."""
        borne_out = [] if measure.model == ADJUSTED.name else [Guard(self.adjusted.values, _NOT_BORNE_OUT, null=0)]
        guards = (*borne_out, *self._guard_of_ratings, self._guard_of_overall_learning)
        return replace(
            measure,
            meaning=self._meaning_of_a if (measure.parameter, favours, measure.scale) == ("A", 1, "") else "",
            guards=tuple(replace(guard, values=favours * guard.values) for guard in guards),
            doubt="belief.private_knowledge" if self.cohort.classic else "",
        )

    def leading(self, planned: Outcome) -> Measure:
        """The planned outcome. The adjusted model stands in for one that these trials cannot be fitted with."""
        model = ({one.name: one for one in (ADJUSTED, UPDATE)} | self.models).get(planned.model)
        if model and planned.parameter in model.outcomes:
            return self.measure(*planned)
        return self.measure(ADJUSTED.name, "alpha" if planned.parameter in ("alpha", "S") else "A")

    @property
    def _meaning_of_a(self) -> str:
        """The key of A's wording. With one kind of event, A says only that people move further in one direction."""
        if len(self.cohort.kinds) > 1:
            return "A"
        return "A_higher" if "positive" in self.cohort.kinds else "A_lower"

    @cached_property
    def _nuisances(self) -> tuple[Nuisance, ...]:
        had = [np.where(trials.any(axis=1), kind, "").astype(object) for kind, trials in self.cohort.kinds.items()]
        kinds = Nuisance("kinds of event", np.sum(had, axis=0), "belief.other_events")
        return kinds, Nuisance("events", self.cohort.events, "belief.other_lists", only_in="visit")

    @cached_property
    def _guard_of_overall_learning(self) -> Guard:
        """The guard that a difference or slope shows in A / alpha too, since updating half as far halves A."""
        relative = relative_asymmetry(self.adjusted.values, self.learning_rates[0].values, self._groups)
        return Guard(relative, "belief.only_overall_learning")

    @cached_property
    def _guard_of_ratings(self) -> tuple[Guard, ...]:
        """The guard that the adjusted A holds when each rating of the events may change the learning rate."""
        trials = self.cohort.updates.trials
        terms = [rating * trials.surprise for rating in self.cohort.ratings.values()]
        if not terms:
            return ()
        return (Guard(self._pooled(trials.valence, further=terms).values, "belief.explained_by_ratings", null=0),)
