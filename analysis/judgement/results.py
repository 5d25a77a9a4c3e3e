"""Everything in the second paper's Results, for one cohort, as tidy tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import ndtr

from ...stimuli.basics import Array
from ...stimuli.study import MOST_GROUPS
from ..cautions import Caution
from ..inference.claims import Measure
from ..inference.classical import Result, t_test
from ..inference.evidence import first_draws
from ..inference.hierarchical import EVERYONE
from ..inference.paper_tests import group_names
from ..task_analysis import CohortResult, PersonFit, Tables
from ..workers import in_parallel
from . import cautions
from .cohort import JudgementCohort, JudgementTrials
from .likelihood import FEWEST_FOR_HIERARCHY, ModelFit, choices_for, fit_together
from .measures import Fits
from .models import USUAL_MODELS, JudgementModel
from .paper_tests import paper_tests

_APPARATUS = ["win_side", "display"]
TILTS = np.linspace(-1, 1, 41)  # at which a curve is drawn


@dataclass(frozen=True)
class JudgementResults(CohortResult):
    """Three fits of each model, each for its own purpose.

    `alone` has the fixed prior. It gives a person's report, and every test with its interval.
    `together` has one prior for everyone. It gives the best estimate of each person, and iBIC.
    `separate` has a prior for each group. It serves iBIC and the description of each group.
    """

    alone: Fits
    together: Mapping[str, ModelFit]
    separate: Mapping[str, Mapping[str, ModelFit]]  # by model, then group

    @property
    def cohort(self) -> JudgementCohort:
        return self.alone.cohort

    @property
    def models(self) -> dict[str, JudgementModel]:
        return self.alone.models

    @property
    def further_models(self) -> dict[str, JudgementModel]:
        return {name: model for name, model in self.models.items() if name not in USUAL_MODELS}

    @property
    def paper_model(self) -> str:
        """The name of the model that the paper's figures show for such a session."""
        return "lapse" if self.cohort.stakes_vary else "no_lapse"

    @property
    def lead(self) -> ModelFit:
        """The fit that gives the leading outcome."""
        return self.alone[self.alone.lead.model]

    @cached_property
    def measures(self) -> list[Measure]:
        model, first = self.alone.lead
        return [self.alone.measure(model, parameter) for parameter in dict.fromkeys([first, *self.lead.outcomes])]

    @cached_property
    def with_mood(self) -> list[Measure]:
        """The leading model's outcomes, and the paper's parameters that it lacks, as in the paper's Figure 8."""
        papers = [name for name in self.alone[self.paper_model].outcomes if name not in self.lead.outcomes]
        return [*self.measures, *(self.alone.measure(self.paper_model, name) for name in papers)]

    @property
    def behaviour(self) -> pd.DataFrame:
        rows = self.rows_with_model.rename(columns={"level": "x", "rew": "observed"})
        return rows.groupby(["participant", "x"])[["observed", "model"]].mean().reset_index()

    @cached_property
    def cautions(self) -> list[Caution]:
        return cautions.on_the_outcome(self.alone)

    @cached_property
    def paper_cautions(self) -> dict[str, list[Caution]]:
        """The cautions about the paper's own analyses, by their topic in templates/cohort.html."""
        topics = {"parameters": cautions.on_the_hierarchy(self.cohort, self.together, self.separate, self.paper_model)}
        if self.alone.confounded:
            topics["ridge"] = [cautions.on_the_ridge(self.alone.confounded)]
        if (self.tests["section"] == "separate priors").any():
            topics["separate_priors"] = [Caution("judgement.separate_priors")]
        return topics

    @cached_property
    def predicted(self) -> dict[str, Array]:
        """P(REW) for each of the cohort's rows, by model."""
        models = [self.alone.lead.model, self.paper_model, *self.further_models, self.alone.described.model.name]
        return {name: self.alone[name].predicted(self.cohort) for name in dict.fromkeys(models)}

    @property
    def rows_with_model(self) -> pd.DataFrame:
        """The cohort's rows, with the lead model's P(REW) as `model`."""
        return self.cohort.rows.assign(model=self.predicted[self.alone.lead.model])

    @cached_property
    def papers_curves(self) -> pd.DataFrame:
        """P(REW) under the paper's hierarchical fit, as people x levels, for its Figure 6. Only session 1 has it."""
        if self.cohort.session != "1":
            return pd.DataFrame()
        rows = self.cohort.rows.assign(model=self.together[self.paper_model].predicted(self.cohort))
        return rows.pivot_table("model", "participant", "level").reindex(self.cohort.people)

    @cached_property
    def curves_of_means(self) -> dict[str, Array]:
        """P(REW) at TILTS for the mean parameters of each group and of "all", for the paper's Figure 6."""
        fit = self.together[self.paper_model]
        trials = JudgementTrials.of(self.cohort.rows.iloc[[0] * len(TILTS)].assign(ambiguity=TILTS))
        modes = {group: fit.fit.mode[self.cohort.groups == group] for group in group_names(self.cohort.groups)}
        modes |= {group: own.fit.mode for group, own in self.separate[self.paper_model].items()} | {"all": fit.fit.mode}
        return {group: fit.model.p_rew(trials, own.mean(axis=0)[None])[:, 0] for group, own in modes.items()}

    @property
    def gambles_at_vertical(self) -> float:
        """The mean chance of REW on an upright Gabor, lapses aside."""
        return float(ndtr(self.alone.described.outcomes["net_bias"]).mean())

    @cached_property
    def mean_stake_weight(self) -> Result | None:
        return t_test(self.alone["stake_weight"].outcomes["stake_weight"]) if self.cohort.stakes_vary else None

    @cached_property
    def bias_by_apparatus(self) -> list[tuple[dict[str, str | None], Result]]:
        """The mean net_bias of each WIN side, of each display and, with several displays, of each pair.

        None stands for any side or display. What is not on record is left out.
        """
        people = self.cohort.quality.loc[self.cohort.people, _APPARATUS]
        people = people.assign(bias=self.alone.described.outcomes["net_bias"])
        known = [column for column in _APPARATUS if (people[column] != "").any()]
        splits = [[column] for column in known]
        if known == _APPARATUS and people["display"].nunique() > 1:
            splits.append(known)
        means = []
        for split in splits:
            for labels, members in people.groupby(split):
                place = dict.fromkeys(known) | dict(zip(split, labels, strict=True))
                means.append((place, t_test(members["bias"].to_numpy())))
        return means

    @cached_property
    def curves(self) -> pd.DataFrame:
        """The share of REW, the lead model's P(REW) and the mean time, by person, contrast and level of ambiguity."""
        cells = self.rows_with_model.groupby(["participant", "group", "faint", "level"])
        means = cells.agg(
            trials=("rew", "size"), share_rew=("rew", "mean"), model_rew=("model", "mean"), rt=("rt", "mean")
        )
        return means.reset_index()

    @cached_property
    def tests(self) -> pd.DataFrame:
        return paper_tests(self.alone, self.paper_model, self.separate[self.paper_model])

    @cached_property
    def tests_of_the_papers_model(self) -> pd.DataFrame:
        """The rows of `tests` about the means of the parameters in the paper's model."""
        names = [self.alone.measure(self.paper_model, name).name for name in self.alone[self.paper_model].outcomes]
        return self.tests[self.tests["measure"].isin(names)]

    def _hierarchical_fits(self) -> Iterator[tuple[str, ModelFit]]:
        """Yield each hierarchical fit with its group's name, which is "all" for the fit to everyone."""
        for model, fit in self.together.items():
            yield "all", fit
            yield from self.separate[model].items()

    @cached_property
    def evidence(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "group": group,
                "model": fit.model.name,
                "log_marginal": fit.log_marginal.sum(),
                "ibic": fit.ibic(),
                "ibic_paper": fit.ibic(1),
                "people": fit.likelihood.people,
                "choices": int(fit.likelihood.choices.count.sum()),
                "parameters": len(fit.model.parameters),
                "converged": fit.fit.settled and fit.fit.converged.all(),
            }
            for group, fit in self._hierarchical_fits()
        )

    @property
    def ranking(self) -> list[tuple[str, float]]:
        """Each model with how far its iBIC lies behind the best, which comes first. Empty without a hierarchy."""
        scores = pd.Series({name: fit.ibic() for name, fit in self.together.items()}).dropna().sort_values()
        return [(str(name), score - scores.min()) for name, score in scores.items()]

    @cached_property
    def group_evidence(self) -> pd.DataFrame:
        """The paper's Table 2. Separate priors are one model of all choices, with that many more parameters."""
        rows = []
        for name, fits in self.separate.items():
            if sum(fit.likelihood.people for fit in fits.values()) == len(self.cohort.people):
                whole = self.together[name]
                marginal = np.concatenate([fit.log_marginal for fit in fits.values()])
                ours = whole.ibic(), whole.ibic(2 * len(fits), marginal)
                papers = whole.ibic(1), whole.ibic(len(fits), marginal)
                rows.append((name, *ours, *papers))
        columns = ["model", "ibic_one", "ibic_separate", "ibic_paper_one", "ibic_paper_separate"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def population(self) -> pd.DataFrame:
        """The mean and SD of each estimated prior."""
        rows = []
        for group, own in self._hierarchical_fits():
            if own.fit.estimated:
                names = [parameter.fitted_name for parameter in own.model.parameters]
                priors = zip(names, own.fit.prior_mean, own.fit.prior_sd, own.fit.collapsed, strict=True)
                rows += [(group, own.model.name, *prior) for prior in priors]
        return pd.DataFrame(rows, columns=["group", "model", "parameter", "mean", "sd", "collapsed"])

    def _estimates(self, fits: Mapping[str, ModelFit]) -> pd.DataFrame:
        frames = []
        for model, fit in fits.items():
            for parameter, (value, lower, upper) in fit.intervals.items():
                labels = pd.DataFrame({"participant": self.cohort.people, "model": model, "parameter": parameter})
                frames.append(
                    labels.assign(estimate=value, lower=lower, upper=upper, degenerate=fit.degenerate[parameter])
                )
        return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)

    def _predictions(self) -> pd.DataFrame:
        trials = self.cohort.trial_labels
        return pd.concat(
            trials.assign(model=name, predicted=self.predicted[name], observed=self.cohort.rows["rew"].astype(int))
            for name in dict.fromkeys([self.alone.lead.model, self.paper_model, *self.further_models])
        )

    @cached_property
    def tables(self) -> Tables:
        return {
            "parameters": self._estimates(self.together),
            "individual": self._estimates({name: self.alone[name] for name in self.alone.models}),
            "population": self.population,
            "evidence": self.evidence,
            "group_evidence": self.group_evidence,
            "curves": self.curves,
            "predictions": self._predictions(),
            "tests": self.tests,
        }


class JudgementPerson(PersonFit[JudgementResults]):
    """One person's numbers in one session, for their own page."""

    @property
    def session(self) -> str:
        return self.result.cohort.session

    def estimates(self, model: str) -> dict[str, Array]:
        """Each parameter's estimate, lower and upper end, on its natural scale."""
        return {name: values[:, self.index] for name, values in self.result.alone[model].intervals.items()}

    def evidence(self, model: str) -> float:
        """The log evidence, by Laplace's approximation."""
        return self.result.alone[model].fit.laplace_evidence[self.index]

    @property
    def gambles_at_vertical(self) -> Array:
        """The chance of REW on an upright Gabor, with its interval."""
        return ndtr(self.result.alone.described.intervals["net_bias"][:, self.index])

    @property
    def cautions(self) -> list[Caution]:
        return cautions.on_a_person(self.result.alone, self.index, self.result.cautions)

    @property
    def on_the_ridge(self) -> Caution | None:
        ridge = self.result.alone.confounded
        return cautions.on_the_ridge(ridge) if ridge else None


def fit_cohort(alone: Fits) -> JudgementResults:
    """Add the hierarchical fits, and then their evidence. Both are shared over the cores."""
    choices = {name: choices_for(model, alone.cohort) for name, model in alone.models.items()}
    members: dict[str | None, Array | slice] = {None: EVERYONE, **_large_groups(alone.cohort.groups)}
    places = [(model, group) for group in members for model in alone.models]
    jobs = [partial(fit_together, alone.models[model], choices[model][members[group]]) for model, group in places]
    fits = dict(zip(places, in_parallel(jobs), strict=True))
    # A group's evidence begins with the draws of the fit to everyone.
    jobs = [partial(first_draws, fits[model, None].likelihood, fits[model, None].fit) for model in alone.models]
    draws = dict(zip(alone.models, in_parallel(jobs), strict=True))
    jobs = [
        partial(fits[model, group].with_evidence, draws[model][members[group]], lent=group is not None)
        for model, group in places
    ]
    fits = dict(zip(places, in_parallel(jobs), strict=True))
    together = {model: fits[model, None] for model in alone.models}
    separate = {model: {group: fits[model, group] for group in members if group is not None} for model in alone.models}
    return JudgementResults(alone, together, separate)


def _large_groups(groups: Array) -> dict[str, Array]:
    """Who is in each group that can have a prior of its own."""
    names = group_names(groups)
    if len(names) > MOST_GROUPS:
        return {}
    members = {name: groups == name for name in names}
    return {name: who for name, who in members.items() if FEWEST_FOR_HIERARCHY <= who.sum() < len(who)}
