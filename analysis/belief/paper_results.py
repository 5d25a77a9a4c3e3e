"""Everything in the first paper's Results, for one cohort, as tidy tables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..inference.arrays import masked_mean
from ..inference.claims import Measure
from ..inference.classical import Result, correlation, t_test
from ..inference.paper_tests import Tests, samples
from ..inference.selection import Selection, select
from ..task import PaperComparison, Tables
from . import artefact
from .adjusted import ADJUSTED
from .adjusted_results import RAW, AdjustedResults, parameter_table
from .measures import MEANINGS
from .models import BY_NAME, COMPARISONS, M1, M2, OPTIMISTIC_BAYES


@dataclass(frozen=True)
class PaperResults(AdjustedResults):
    def predicted(self, model: str) -> Array:
        return self.fits.models[model].predict(self.cohort.updates.trials, self.fits[model].mean)

    @cached_property
    def asymmetries(self) -> artefact.Asymmetries:
        return artefact.check(self.fits)

    @property
    def paper_comparison(self) -> PaperComparison | None:
        return self.fits.paper_comparison

    @cached_property
    def comparisons(self) -> dict[str, list[str]]:
        """The paper's five, and one of any added models against its winner."""
        added = [name for name in self.fits.models if name not in BY_NAME]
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
            "Response time for E2 (s)": self.cohort.extras.get("e2_rt", np.array(np.nan)),
            RAW: updates.update,
            "Likelihood ratio (LHR)": trials.likelihood_ratio,
            "% of trials with LHR < 1": 100.0 * (trials.likelihood_ratio < 1),
            "Bayesian E2": trials.bayes_e2,
            "Bayesian update": trials.bayes_update,
            "Update fitted by bayes_S+A": self.predicted(OPTIMISTIC_BAYES),
        }
        known = {name: updates.by_news(values) for name, values in measures.items() if np.isfinite(values).any()}
        alpha, a = self.fits.estimate(M2, "alpha"), self.fits.estimate(M2, "A")
        known["Learning rate in m2 (alpha ± A)"] = alpha + a, alpha - a
        return {"Number of trials": (updates.good.sum(axis=1), updates.bad.sum(axis=1)), **known, **self.later_passes}

    @property
    def measures(self) -> list[Measure]:
        paper = [self.fits.measure(M2, "A"), self.fits.measure(M2, "alpha")]
        for name in ("raw", "adjusted"):
            paper.append(self.fits.asymmetry(artefact.MEASURES[name], self.asymmetries.observed[name]))
        return list({measure.name: measure for measure in [*self.adjusted_measures, *paper]}.values())

    @cached_property
    def tests(self) -> pd.DataFrame:
        tests, updates = Tests(), self.cohort.updates
        for sample, kept in samples(self.cohort.flagged):
            for measure in (
                measure for measure in self.measures if measure.guards and measure.meaning != MEANINGS["W"]
            ):
                found = t_test(measure.values[kept], measure.null or 0)
                tests.add("main", measure.name, f"mean against {measure.null:g}", found, sample)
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

        for model in (OPTIMISTIC_BAYES, M1, M2, *(added.name for added in self.fits.added)):
            for name, (mean, _) in self.fits.models[model].priors.items():
                found, label = t_test(self.fits.estimate(model, name), mean), f"mean against {mean:g}"
                if name == "W" and model in BY_NAME:  # the ends of the scale alone give a W above 0
                    found, label = Result("none", found.n, found.estimate, found.lower, found.upper), "mean"
                tests.add("parameters", f"{name} in {model}", label, found)
        tests.add("parameters", f"alpha × W in {ADJUSTED.name}", "mean against 0", t_test(self.fits.personal_weight))
        for name in ("A", "alpha"):
            found = correlation(self.fits.estimate(M2, name), self.asymmetries.observed["raw"])
            tests.add("correlation", f"{name} in {M2}", "with the raw asymmetry", found)
        return tests.table()

    @cached_property
    def parameters(self) -> pd.DataFrame:
        fits = {name: (list(model.priors), self.fits[name]) for name, model in self.fits.models.items()}
        return parameter_table(self.cohort.people, self.adjusted_fit | fits)

    @cached_property
    def artefact_table(self) -> pd.DataFrame:
        rows = []
        for sample, kept in samples(self.cohort.flagged):
            verdict = {1: "above both", -1: "below both", 0: "not shown"}[self.asymmetries.verdict(kept)]
            for measure, null in self.asymmetries.simulated:
                observed, simulated = self.asymmetries.means(measure, null, kept)
                low, high = np.quantile(simulated, [0.025, 0.975])
                p = self.asymmetries.p(measure, null, kept)
                blind = {"blind_mean": simulated.mean(), "blind_lower": low, "blind_upper": high}
                labels = {"sample": sample, "measure": measure, "blind_model": null}
                rows.append({**labels, "observed": observed, **blind, "p": p, "verdict": verdict})
        return pd.DataFrame(rows)

    def tables(self) -> Tables:
        people = self.cohort.people
        evidence = [
            pd.DataFrame({"participant": people, "model": name, "log_evidence": fit.free_energy}).assign(
                trials=fit.count, noise_sd=fit.precision**-0.5, converged=fit.converged
            )
            for name, fit in ((name, self.fits[name]) for name in self.fits.models)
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
        return super().tables() | {
            "evidence": pd.concat(evidence).sort_values("participant", kind="stable"),
            "comparisons": pd.concat(comparisons),
            "attributions": pd.concat(attributions),
            "artefact": self.artefact_table,
        }
