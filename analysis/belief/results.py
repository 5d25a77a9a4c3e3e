"""Everything in the first paper's Results, for one visit, as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..arrays import masked_mean
from ..formats.study import PrimaryOutcomes
from ..inference.classical import correlation, t_test
from ..inference.selection import Selection, select
from ..inference.variational import Posterior
from ..testing import Tests, samples
from . import artefact
from .cohort import BeliefCohort, gather
from .models import BY_NAME, COMPARISONS, M1, M2, MODELS, OPTIMISTIC_BAYES, BeliefModel

RAW = "Actual update"


@dataclass(frozen=True)
class BeliefResults:
    visit: int
    cohort: BeliefCohort
    models: Mapping[str, BeliefModel]
    fits: Mapping[str, Posterior]
    primary: PrimaryOutcomes
    earlier: Sequence["BeliefResults"]

    def estimate(self, model: str, parameter: str) -> Array:
        """For tests and figures. Someone who had only one kind of news has no asymmetry to estimate."""
        values = self.fits[model].mean[:, list(self.models[model].priors).index(parameter)]
        return np.where(self.cohort.updates.had_both, values, np.nan) if parameter == "A" else values

    def predicted(self, model: str) -> Array:
        return self.models[model].predict(self.cohort.updates.trials, self.fits[model].mean)

    @cached_property
    def asymmetries(self) -> artefact.Asymmetries:
        return artefact.check(self.cohort.updates, self.fits)

    @cached_property
    def comparisons(self) -> dict[str, list[str]]:
        """The paper's five, and one of any added models against its winner."""
        added = [name for name in self.models if name not in BY_NAME]
        return COMPARISONS | ({"added_vs_m2": [M2, *added]} if added else {})

    def selection(self, comparison: str, people: Array | slice = slice(None)) -> Selection:
        return select(np.column_stack([self.fits[name].free_energy[people] for name in self.comparisons[comparison]]))

    @cached_property
    def selections(self) -> dict[str, Selection]:
        return {comparison: self.selection(comparison) for comparison in self.comparisons}

    @cached_property
    def by_news(self) -> dict[str, tuple[Array, Array]]:
        """The rows of the paper's Table 1: each person's mean after good news and after bad news."""
        updates, trials = self.cohort.updates, self.cohort.updates.trials
        measures = {
            "Estimated base rate (eBR)": trials.ebr,
            "First estimate (E1)": trials.e1,
            "Personal knowledge (eBR − E1)": trials.ebr - trials.e1,
            "Base rate shown (BR)": trials.br,
            "Estimation error (EE)": trials.error,
            "Second estimate (E2)": updates.e2,
            "Response time for E2 (s)": self.cohort.e2_rt,
            RAW: updates.update,
            "Likelihood ratio (LHR)": trials.likelihood_ratio,
            "% of trials with LHR < 1": 100.0 * (trials.likelihood_ratio < 1),
            "Bayesian E2": trials.bayes_e2,
            "Bayesian update": trials.bayes_update,
            "Update fitted by bayes_S+A": self.predicted(OPTIMISTIC_BAYES),
        }
        known = {name: updates.by_news(values) for name, values in measures.items() if np.isfinite(values).any()}
        alpha, a = self.estimate(M2, "alpha"), self.estimate(M2, "A")
        known["Learning rate in m2 (alpha ± A)"] = alpha + a, alpha - a
        return {"Number of trials": (updates.good.sum(axis=1), updates.bad.sum(axis=1)), **known}

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        """The measures that are compared between groups and visits, the primary one first."""
        named = [(self.primary.belief_model, self.primary.belief_parameter), (M2, "A"), (M2, "alpha")]
        values = {f"{parameter} in {model}": self.estimate(model, parameter) for model, parameter in named}
        asymmetries = {artefact.MEASURES[name]: self.asymmetries.observed[name] for name in ("raw", "adjusted")}
        return pd.DataFrame(values | asymmetries, index=self.cohort.people)

    @cached_property
    def tests(self) -> pd.DataFrame:
        tests, updates, groups = Tests(), self.cohort.updates, self.cohort.groups
        null = self.models[self.primary.belief_model].priors[self.primary.belief_parameter][0]
        for sample, kept in samples(self.cohort.flagged):
            for position, (name, column) in enumerate(self.outcomes.items()):
                values, section = column.to_numpy()[kept], "main" if position else "primary"
                against = float(str(name).startswith("alpha")) if position else null
                tests.add(section, str(name), f"mean against {against:g}", t_test(values, against), sample)
                tests.between(f"{section} groups", {str(name): values}, groups[kept], sample=sample)
        for name, (good, bad) in self.by_news.items():
            tests.add("table 1", name, "good − bad", t_test(good - bad))

        good, bad = np.subtract(self.by_news["Bayesian update"], self.by_news[RAW])
        for label, values in (("after good news", good), ("after bad news", bad), ("bad − good", bad - good)):
            tests.add("bayesian", "Bayesian minus actual update", label, t_test(values))

        trials, update = updates.trials, updates.update
        spread = np.sqrt(masked_mean((update - masked_mean(update, updates.used)[:, None]) ** 2, updates.used))
        spread *= np.sqrt(updates.used.sum(axis=1) / np.maximum(updates.used.sum(axis=1) - 1, 1))
        for label, covariates in (("EE", [trials.error]), ("eBR, E1 and EE", [trials.ebr, trials.e1, trials.error])):
            slope = (updates.valence_weights(covariates) * update).sum(axis=1) / np.where(spread > 0, spread, np.nan)
            tests.add("regression", f"z-scored update, given {label}", "good − bad", t_test(slope))

        for model in (OPTIMISTIC_BAYES, M1, M2, *(name for name in self.models if name not in BY_NAME)):
            for name, (mean, _) in self.models[model].priors.items():
                tests.add(
                    "parameters",
                    f"{name} in {model}",
                    f"mean against {mean:g}",
                    t_test(self.estimate(model, name), mean),
                )
        for name in ("A", "alpha"):
            found = correlation(self.estimate(M2, name), self.asymmetries.observed["raw"])
            tests.add("correlation", f"{name} in {M2}", "with the raw asymmetry", found)
        for before in self.earlier:
            tests.changes(before.outcomes, self.outcomes, self.cohort.quality["group"], (before.visit, self.visit))
        return tests.table()

    @cached_property
    def parameters(self) -> pd.DataFrame:
        frames = []
        for name, fit in self.fits.items():
            columns = dict(zip(("estimate", "sd", "lower", "upper"), (fit.mean, fit.sd, *fit.interval()), strict=True))
            for index, parameter in enumerate(self.models[name].priors):
                labels = {"participant": self.cohort.people, "model": name, "parameter": parameter}
                frames.append(pd.DataFrame(labels | {column: values[:, index] for column, values in columns.items()}))
        return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)

    def parameters_of(self, person: int) -> pd.DataFrame:
        each = len(self.parameters) // len(self.cohort.people)
        return self.parameters.iloc[person * each : (person + 1) * each]

    @cached_property
    def artefact_table(self) -> pd.DataFrame:
        rows = []
        for sample, kept in samples(self.cohort.flagged):
            verdict = {1: "above both", -1: "below both", 0: "not shown"}[self.asymmetries.verdict(kept)]
            for measure, null in self.asymmetries.simulated:
                observed, simulated = self.asymmetries.means(measure, null, kept)
                low, high = np.quantile(simulated, [0.025, 0.975])
                p = self.asymmetries.p(measure, null, kept)
                rows.append((sample, measure, null, observed, simulated.mean(), low, high, p, verdict))
        columns = [
            "sample",
            "measure",
            "blind_model",
            "observed",
            "blind_mean",
            "blind_lower",
            "blind_upper",
            "p",
            "verdict",
        ]
        return pd.DataFrame(rows, columns=columns)

    def tables(self) -> dict[str, pd.DataFrame]:
        people = self.cohort.people
        evidence = [
            pd.DataFrame({"participant": people, "model": name, "log_evidence": fit.free_energy}).assign(
                trials=fit.count, noise_sd=fit.precision**-0.5, converged=fit.converged
            )
            for name, fit in self.fits.items()
        ]
        shown = ("frequency", "frequency_sd", "exceedance", "protected_exceedance", "omnibus_risk")
        comparisons, attributions = [], []
        for name, found in self.selections.items():
            models = self.comparisons[name]
            comparisons.append(
                pd.DataFrame({"comparison": name, "model": models} | {s: getattr(found, s) for s in shown})
            )
            wide = pd.DataFrame(found.attribution, columns=models).assign(participant=people, comparison=name)
            attributions.append(wide.melt(["participant", "comparison"], var_name="model", value_name="probability"))
        means = [
            pd.DataFrame({"participant": people, "measure": name, "good": good, "bad": bad})
            for name, (good, bad) in self.by_news.items()
        ]
        return {
            "parameters": self.parameters,
            "evidence": pd.concat(evidence).sort_values("participant", kind="stable"),
            "comparisons": pd.concat(comparisons),
            "attributions": pd.concat(attributions),
            "means": pd.concat(means),
            "tests": self.tests,
            "artefact": self.artefact_table,
            "quality": self.cohort.quality.reset_index(),
        }


def analyse(
    visit: int,
    rows: pd.DataFrame,
    flags: Mapping[str, list[str]],
    primary: PrimaryOutcomes,
    earlier: Sequence[BeliefResults] = (),
    added: Sequence[BeliefModel] = (),
) -> BeliefResults | None:
    cohort = gather(rows, flags)
    if cohort is None:
        return None
    models = {model.name: model for model in (*MODELS, *added)}
    fits = {name: cohort.updates.fit(model) for name, model in models.items()}
    return BeliefResults(visit, cohort, models, fits, primary, tuple(earlier))
