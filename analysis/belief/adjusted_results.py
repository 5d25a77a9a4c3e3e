"""The results that both protocols have: the adjusted model's, and the fits and comparisons of the other models."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...stimuli.basics import Array
from ..cautions import Caution
from ..inference import populations
from ..inference.claims import Measure
from ..inference.classical import t_test
from ..inference.paper_tests import PaperTests
from ..inference.selection import Selection, select
from ..plan import Outcome
from ..task_analysis import CohortResult, PaperComparison, PersonFit, Tables
from .adjusted import FEWEST_IN_STUDY, FEWEST_PEOPLE, FEWEST_TRIALS, Estimates, has_enough_trials
from .cohort import BeliefCohort
from .measures import Fits
from .models import ADJUSTED, UPDATE, BeliefModel, further_models

FEWEST_OF_EACH = 10  # trials with a lower rate, and with a higher
GoodAndBad = tuple[Array, Array]  # each person's value after good news, and after bad news


@dataclass(frozen=True)
class AdjustedResults(CohortResult):
    """One cohort's results. Each protocol adds the analyses of its own literature."""

    population_scale: ClassVar = 0.1  # of the priors on A's mean and SD: the paper found 0.06 and 0.10

    fits: Fits
    planned: Outcome

    @property
    def cohort(self) -> BeliefCohort:
        return self.fits.cohort

    @property
    def models(self) -> dict[str, BeliefModel]:
        return self.fits.models

    @property
    def further_models(self) -> dict[str, BeliefModel]:
        return further_models(self.fits.added)

    @cached_property
    def measures(self) -> list[Measure]:
        own = [self.fits.measure(ADJUSTED.name, parameter) for parameter in ("A", "alpha")]
        added = [self.fits.measure(name, one) for name, model in self.further_models.items() for one in model.names]
        measures = [self.fits.leading(self.planned), *own, *self.further_measures, *added]
        return list({measure.name: measure for measure in measures}.values())

    @cached_property
    def further_measures(self) -> list[Measure]:
        """The outcomes that this protocol adds. The first is the asymmetry that its literature reports."""
        return [self.fits.measure(UPDATE.name, "A")]

    @cached_property
    def paper_comparison(self) -> PaperComparison:
        return PaperComparison(self.further_measures[0], self.fits.measure(ADJUSTED.name, "A"))

    @property
    def has_adjusted(self) -> bool:
        return bool(np.isfinite(self.fits.adjusted.values).any())

    @cached_property
    def cautions(self) -> list[Caution]:
        """Why anyone has no estimate or a poor one, and any failure of the model that leads."""
        updates = self.cohort.updates
        fit = self.fits.adjusted
        able = has_enough_trials(updates.trials.valence, updates.informative)
        few = able & np.isnan(fit.values) & ~fit.inseparable
        if any(self.cohort.groups):  # someone without a group is named as that
            few &= self.cohort.groups != ""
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
        cautions += self._on_few_of_each()
        return cautions + [one for one in self.failures if one.values["model"] == self.measures[0].model]

    def _on_few_of_each(self) -> list[Caution]:
        """A caution about too few lower or higher rates. If most people had too few, it names the design instead."""
        updates = self.cohort.updates
        lower, higher = ((updates.answered & (updates.trials.direction == way)).sum(axis=1) for way in (1, -1))
        few = np.minimum(lower, higher) < FEWEST_OF_EACH
        if few.mean() > 0.5:
            return [Caution("belief.short_design", trials=int(np.median(lower + higher)), fewest=FEWEST_OF_EACH)]
        if few.any():
            return [Caution("belief.few_of_each", people=self.cohort.named(few), fewest=FEWEST_OF_EACH)]
        return []

    @cached_property
    def failures(self) -> list[Caution]:
        """Fits that did not converge, and estimates that their model calls implausible."""
        cautions = []
        for name, model in self.models.items():
            if people := self.cohort.named(~self.fits[name].converged):
                cautions.append(Caution("belief.unconverged", model=name, people=people))
            outside = model.implausible(model.natural(self.fits[name].mean))
            cautions += self.cohort.on_implausible(model, outside)
        return cautions

    @cached_property
    def directions(self) -> pd.DataFrame:
        """Tests of how much further people moved after lower rates, in each kind of event if there are several."""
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
        """The mean update over people after good news, and after bad news."""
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
        for model in (ADJUSTED, *self.models.values()):
            for name, fitted in estimates_of(self.fits, model.name).items():
                parameter = model.outcomes[name]
                natural = {column: parameter.natural(values) for column, values in fitted.items()}
                natural["sd"] = fitted["sd"] * parameter.slope(natural["estimate"])
                labels = {"participant": self.cohort.people, "model": model.name, "parameter": name}
                frames.append(pd.DataFrame(labels | natural))
        return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)

    @cached_property
    def predicted(self) -> dict[str, Array]:
        """The updates that the leading model, the paper's winner and any further model expect, as people x trials."""
        models = dict.fromkeys([self.measures[0].model, self.fits.winner, *self.further_models])
        return {model: self.fits.predicted(model) for model in models}

    @cached_property
    def comparisons(self) -> dict[str, list[str]]:
        """The models in each comparison. Any further models are compared with the paper's winner."""
        return {"added_vs_m2": [self.fits.winner, *self.further_models]} if self.further_models else {}

    @cached_property
    def selections(self) -> dict[str, Selection]:
        """Random-effects model selection, by comparison."""
        return {
            comparison: select(np.column_stack([self.fits[model].free_energy for model in models]))
            for comparison, models in self.comparisons.items()
        }

    @cached_property
    def estimates(self) -> dict[str, dict[str, dict[Any, Any]]]:
        """The rows of `parameters` for the paper's winner, by person and then by parameter."""
        rows = {name: {} for name in self.cohort.people}
        for row in self.parameters[self.parameters["model"] == self.fits.winner].to_dict("records"):
            rows[row["participant"]][row["parameter"]] = row
        return rows

    @cached_property
    def further_estimates(self) -> dict[object, list[dict[Any, Any]]]:
        """The rows of `parameters` for any further models, by person."""
        rows = self.parameters[self.parameters["model"].isin(list(self.further_models))]
        return {name: theirs.to_dict("records") for name, theirs in rows.groupby("participant")}

    @cached_property
    def populations(self) -> pd.DataFrame:
        """The evidence that A is 0 in everyone, that it varies round 0, and that its mean is not 0."""
        fit = self.fits.adjusted
        known = fit.errors > 0
        evidence = np.full(len(populations.MODELS), np.nan)
        if known.any():
            evidence = populations.log_evidences(fit.values[known], fit.errors[known], self.population_scale)
        return pd.DataFrame({"model": populations.MODELS, "log_evidence": evidence, "probability": softmax(evidence)})

    @cached_property
    def tables(self) -> Tables:
        directions = [self.directions.drop(columns="kind")] if len(self.directions) else []
        tables = {"parameters": self.parameters, "populations": self.populations, "means": self.means}
        tables |= {"predictions": self._predictions(), "tests": pd.concat([self.tests, *directions], ignore_index=True)}
        return tables | (self._comparison_tables() if self.comparisons else {}) | self.own_tables()

    def own_tables(self) -> Tables:
        """The tables that only this protocol has."""
        return {}

    def _predictions(self) -> pd.DataFrame:
        cohort = self.cohort
        updates = cohort.updates
        trials = cohort.trial_labels.join(cohort.rows[["session", "event", "valence", "ebr", "e1"]])
        if cohort.classic:
            trials["ebr"] = np.nan
        frames = []
        for model, values in self.predicted.items():
            fitted = np.isfinite(values) & (updates.answered if model == ADJUSTED.name else updates.used)
            own = trials[fitted[updates.answered]]
            frames.append(own.assign(model=model, predicted=values[fitted], observed=updates.update[fitted]))
        return pd.concat(frames)

    def _comparison_tables(self) -> Tables:
        comparisons = []
        attributions = []
        for name, selection in self.selections.items():
            models = self.comparisons[name]
            comparisons.append(
                pd.DataFrame({"comparison": name, "model": models}).assign(
                    frequency=selection.frequency,
                    frequency_sd=selection.frequency_sd,
                    exceedance=selection.exceedance,
                    protected_exceedance=selection.protected_exceedance,
                    omnibus_risk=selection.omnibus_risk,
                )
            )
            wide = pd.DataFrame(selection.attribution, columns=models)
            wide = wide.assign(participant=self.cohort.people, comparison=name)
            attributions.append(wide.melt(["participant", "comparison"], var_name="model", value_name="probability"))
        return {
            "evidence": pd.concat(map(self._evidence_of, self.models)).sort_values("participant", kind="stable"),
            "comparisons": pd.concat(comparisons),
            "attributions": pd.concat(attributions),
        }

    def _evidence_of(self, model: str) -> pd.DataFrame:
        fit = self.fits[model]
        return pd.DataFrame({"participant": self.cohort.people, "model": model}).assign(
            log_evidence=fit.free_energy, trials=fit.count, noise_sd=fit.precision**-0.5, converged=fit.converged
        )


class BeliefPerson(PersonFit[AdjustedResults]):
    """One person's numbers, for their own page."""

    @property
    def estimates(self) -> dict[str, dict[Any, Any]]:
        return self.result.estimates[self.name]

    @property
    def further_estimates(self) -> list[dict[Any, Any]]:
        """Their rows of `parameters` in any further models."""
        return self.result.further_estimates.get(self.name, [])

    @property
    def mean_updates(self) -> list[float]:
        return [means[self.index] for means in self.result.mean_updates]

    @property
    def had_both(self) -> bool:
        return self.result.cohort.updates.had_both[self.index]


def estimates_of(fits: Fits, model: str) -> dict[str, dict[str, Array]]:
    """Each person's estimate, SD and interval for each of a model's parameters, on the fitted scale."""
    if model == ADJUSTED.name:
        return {"alpha": _columns(fits.learning_rates[0]), "A": _columns(fits.adjusted)}
    fit = fits[model]
    lower, upper = fit.interval()
    columns = {"estimate": fit.mean, "sd": fit.sd, "lower": lower, "upper": upper}
    return {
        parameter: {name: values[:, index] for name, values in columns.items()}
        for index, parameter in enumerate(fits.models[model].names)
    }


def _columns(estimates: Estimates) -> dict[str, Array]:
    lower, upper = estimates.interval()
    return {"estimate": estimates.values, "sd": estimates.errors, "lower": lower, "upper": upper}
