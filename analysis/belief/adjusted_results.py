"""The results that both protocols have: the adjusted model's."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...stimuli.basics import Array
from ...stimuli.belief.design import ADJUSTED_OUTCOMES
from ...stimuli.study import Primary
from ..cautions import Caution
from ..inference import populations
from ..inference.claims import Measure
from ..inference.classical import t_test
from ..inference.paper_tests import PaperTests
from ..task import CohortResult, PaperComparison, PersonFit, Tables
from .adjusted import FEWEST_IN_STUDY, FEWEST_PEOPLE, FEWEST_TRIALS, Estimates, has_enough_trials
from .cohort import BeliefCohort
from .measures import Fits
from .models import ADJUSTED, UPDATE

GoodAndBad = tuple[Array, Array]  # each person's value after good news, and after bad news


@dataclass(frozen=True)
class AdjustedResults(CohortResult):
    """One cohort's results. Each protocol adds the analyses of its own literature."""

    population_scale: ClassVar = 0.1  # of the priors on A's mean and SD: the paper found 0.06 and 0.10

    fits: Fits
    primary: Primary

    @property
    def cohort(self) -> BeliefCohort:
        return self.fits.cohort

    @property
    def measures(self) -> list[Measure]:
        own = [self.fits.measure(ADJUSTED.name, parameter) for parameter in ADJUSTED_OUTCOMES]
        measures = [self.fits.leading(self.primary), *own, *self.further_measures]
        return list({measure.name: measure for measure in measures}.values())

    @property
    def further_measures(self) -> list[Measure]:
        """The first of them is the asymmetry that this protocol's literature reports."""
        return [self.fits.measure(UPDATE.name, "A")]

    @property
    def paper_comparison(self) -> PaperComparison:
        return PaperComparison(self.further_measures[0], self.fits.measure(ADJUSTED.name, "A"))

    @property
    def has_adjusted(self) -> bool:
        return bool(np.isfinite(self.fits.adjusted.values).any())

    @property
    def cautions(self) -> list[Caution]:
        """Why anyone has no estimate in the adjusted model."""
        updates = self.cohort.updates
        fit = self.fits.adjusted
        able = has_enough_trials(updates.trials.valence, updates.informative)
        few = able & np.isnan(fit.values) & ~fit.inseparable
        cautions = []
        if few.any():
            groups = sorted(set(self.cohort.groups[few]) - {""})
            cautions.append(
                Caution("belief.too_few_people", groups=groups, fewest=FEWEST_PEOPLE, in_all=FEWEST_IN_STUDY)
            )
        if fit.inseparable.any():
            cautions.append(
                Caution("belief.inseparable", groups=sorted(set(self.cohort.groups[fit.inseparable]) - {""}))
            )
        if not able.all():
            cautions.append(Caution("belief.too_few_trials", people=self.cohort.named(~able), fewest=FEWEST_TRIALS))
        return cautions

    @cached_property
    def directions(self) -> pd.DataFrame:
        """With several kinds of event: how much further people moved after lower rates, in each kind alone."""
        tests = PaperTests()
        for kind, fit in self.fits.by_direction.items():
            tests.add("direction", f"A for {kind} events", "lower − higher rates", t_test(fit.values))
        return tests.table().assign(kind=list(self.fits.by_direction))

    @cached_property
    def mean_updates(self) -> GoodAndBad:
        return self.cohort.updates.by_news(self.cohort.updates.update)

    @property
    def behaviour(self) -> pd.DataFrame:
        good, bad = self.mean_updates
        wide = pd.DataFrame({"participant": self.cohort.people, "Good news": good, "Bad news": bad})
        return wide.melt("participant", var_name="x", value_name="observed")

    @property
    def typical_updates(self) -> list[float]:
        """The means of those over people."""
        return [float(pd.Series(means).mean()) for means in self.mean_updates]

    @cached_property
    def by_news(self) -> dict[str, GoodAndBad]:
        """The rows of the paper's Table 1, by their labels."""
        updates = self.cohort.updates
        rows = {"Number of trials": (updates.good.sum(axis=1), updates.bad.sum(axis=1))} | self.own_rows()
        for name in self.cohort.ratings:
            rows[f"Rated {name}"] = updates.by_news(self.cohort.extras[name])
        if "recalled" in self.cohort.extras:
            rows["Memory error"] = updates.by_news(np.abs(self.cohort.extras["recalled"] - updates.trials.br))
        return rows

    @abstractmethod
    def own_rows(self) -> dict[str, GoodAndBad]:
        """This protocol's rows of `by_news`."""

    def add_table_1(self, tests: PaperTests) -> None:
        """Add a paired test of each row of `by_news`."""
        for name, (good, bad) in self.by_news.items():
            tests.add("table 1", name, "good − bad", t_test(good - bad))

    @cached_property
    def means(self) -> pd.DataFrame:
        return pd.concat(
            pd.DataFrame({"participant": self.cohort.people, "measure": name, "good": good, "bad": bad})
            for name, (good, bad) in self.by_news.items()
        )

    @property
    def table_1(self) -> pd.DataFrame:
        """Each paired test, with the mean and SD over people after each kind of news."""
        described = self.means.groupby("measure").agg(
            good=("good", "mean"), good_sd=("good", "std"), bad=("bad", "mean"), bad_sd=("bad", "std")
        )
        return self.tests[self.tests["section"] == "table 1"].join(described, on="measure")

    @cached_property
    @abstractmethod
    def tests(self) -> pd.DataFrame:
        """The tests of this protocol's literature."""

    @cached_property
    def parameters(self) -> pd.DataFrame:
        frames = []
        for model in (ADJUSTED.name, *self.paper_models):
            for parameter, columns in estimates_of(self.fits, model).items():
                labels = {"participant": self.cohort.people, "model": model, "parameter": parameter}
                frames.append(pd.DataFrame(labels | columns))
        return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)

    @property
    def paper_models(self) -> list[str]:
        """The models that are fitted in the paper's way."""
        return []

    @cached_property
    def estimates(self) -> dict[str, dict[tuple[str, str], dict[Any, Any]]]:
        """The rows of `parameters`, by person and then by model and parameter."""
        rows = {name: {} for name in self.cohort.people}
        for row in self.parameters.to_dict("records"):
            rows[row["participant"]][row["model"], row["parameter"]] = row
        return rows

    @cached_property
    def populations(self) -> pd.DataFrame:
        """The evidence that A is 0 in everyone, that it varies round 0, and that its mean is not 0."""
        fit = self.fits.adjusted
        known = fit.errors > 0
        evidence = np.full(len(populations.MODELS), np.nan)
        if known.any():
            evidence = populations.log_evidences(fit.values[known], fit.errors[known], self.population_scale)
        return pd.DataFrame({"model": populations.MODELS, "log_evidence": evidence, "probability": softmax(evidence)})

    def tables(self) -> Tables:
        tables = {"parameters": self.parameters, "populations": self.populations, "means": self.means}
        first = self.cohort.rows[["participant", "valence", "ebr", "e1"]]
        tables["first_answers"] = first.assign(ebr=np.nan) if self.cohort.classic else first
        directions = [self.directions.drop(columns="kind")] if len(self.directions) else []
        return tables | {"tests": pd.concat([self.tests, *directions], ignore_index=True)}


class BeliefPerson(PersonFit[AdjustedResults]):
    """One person's numbers, for their own page."""

    @property
    def estimates(self) -> dict[tuple[str, str], dict[Any, Any]]:
        return self.result.estimates[self.name]

    @property
    def mean_updates(self) -> list[float]:
        return [means[self.index] for means in self.result.mean_updates]

    @property
    def had_both(self) -> bool:
        return self.result.cohort.updates.had_both[self.index]


def estimates_of(fits: Fits, model: str) -> dict[str, dict[str, Array]]:
    """For each of a model's parameters: everyone's estimate, its SD, and the ends of its interval."""
    if model == ADJUSTED.name:
        return {"alpha": _columns(fits.learning_rates[0]), "A": _columns(fits.adjusted)}
    fit = fits[model]
    lower, upper = fit.interval()
    columns = {"estimate": fit.mean, "sd": fit.sd, "lower": lower, "upper": upper}
    return {
        parameter: {name: values[:, index] for name, values in columns.items()}
        for index, parameter in enumerate(fits.models[model].priors)
    }


def _columns(estimates: Estimates) -> dict[str, Array]:
    lower, upper = estimates.interval()
    return {"estimate": estimates.values, "sd": estimates.errors, "lower": lower, "upper": upper}
