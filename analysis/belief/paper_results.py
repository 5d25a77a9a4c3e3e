"""Everything in the first paper's Results, for one cohort, as tidy tables."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ..inference.arrays import masked_mean
from ..inference.claims import Measure
from ..inference.classical import correlation, t_test, untested
from ..inference.paper_tests import PaperTests, samples
from ..task_analysis import Tables
from . import artefact
from .adjusted_results import AdjustedResults, GoodAndBad
from .models import ADJUSTED, COMPARISONS, M1, M2, OPTIMISTIC_BAYES, PAPERS_MODELS, UPDATE

_VERDICTS = {1: "above both", -1: "below both", 0: "not shown"}


@dataclass(frozen=True)
class PaperResults(AdjustedResults):
    """The results of trials that have eBR."""

    @cached_property
    def asymmetries(self) -> artefact.Asymmetries:
        return artefact.check(self.fits)

    @cached_property
    def further_measures(self) -> list[Measure]:
        of_m2 = [self.fits.measure(M2, "A"), self.fits.measure(M2, "alpha")]
        regressed = {"values": self.asymmetries.observed["adjusted"], "label": "Adjusted for eBR, E1 and EE"}
        return [*of_m2, self.fits.measure(UPDATE.name, "A"), replace(of_m2[0], model="", **regressed)]

    @cached_property
    def bayesian_updates(self) -> GoodAndBad:
        return self.cohort.updates.by_news(self.cohort.updates.trials.bayes_update)

    @cached_property
    def optimistic_bayesian_updates(self) -> GoodAndBad:
        return self.cohort.updates.by_news(self.fits.predicted(OPTIMISTIC_BAYES))

    @property
    def learning_rates(self) -> GoodAndBad:
        """Each person's learning rates in m2: alpha + A after good news, and alpha - A after bad."""
        alpha = self.fits.estimate(M2, "alpha")
        asymmetry = self.fits.estimate(M2, "A")
        return alpha + asymmetry, alpha - asymmetry

    def own_rows(self) -> dict[str, GoodAndBad]:
        updates = self.cohort.updates
        trials = updates.trials
        each_trial = {
            "Estimated base rate (eBR)": trials.ebr,
            "First estimate (E1)": trials.e1,
            "Personal knowledge (eBR − E1)": trials.ebr - trials.e1,
            "Base rate shown (BR)": trials.br,
            "Estimation error (EE)": trials.error,
            "Second estimate (E2)": updates.e2,
            "Response time for E2 (s)": self.cohort.extras.get("e2_rt"),
            "Actual update": updates.update,
            "Likelihood ratio (LHR)": trials.likelihood_ratio,
            "% of trials with LHR < 1": 100.0 * (trials.likelihood_ratio < 1),
            "Bayesian E2": trials.bayes_e2,
        }
        return {name: updates.by_news(values) for name, values in each_trial.items() if values is not None} | {
            "Bayesian update": self.bayesian_updates,
            f"Update fitted by {OPTIMISTIC_BAYES}": self.optimistic_bayesian_updates,
            "Learning rate in m2 (alpha ± A)": self.learning_rates,
        }

    @cached_property
    def tests(self) -> pd.DataFrame:
        tests = PaperTests()
        self._add_main_tests(tests)
        self.add_table_1(tests)
        self._add_bayesian_benchmark(tests)
        self._add_regressions(tests)
        self._add_parameters(tests)
        return tests.table()

    def _add_main_tests(self, tests: PaperTests) -> None:
        of_the_paper = [measure for measure in self.measures if measure.model in (*PAPERS_MODELS, UPDATE.name, "")]
        measures = [measure for measure in of_the_paper if measure.parameter != "W"]
        for sample, kept in samples(self.cohort.flagged):
            for measure in measures:
                result = t_test(measure.values[kept], measure.null or 0)
                tests.add("main", measure.name, f"mean against {measure.null:g}", result, sample)

    def _add_bayesian_benchmark(self, tests: PaperTests) -> None:
        good, bad = np.subtract(self.bayesian_updates, self.mean_updates)
        for label, values in (("after good news", good), ("after bad news", bad), ("bad − good", bad - good)):
            tests.add("bayesian", "Bayesian minus actual update", label, t_test(values))

    def _add_regressions(self, tests: PaperTests) -> None:
        updates = self.cohort.updates
        trials = updates.trials
        count = updates.used.sum(axis=1)
        deviation = updates.update - masked_mean(updates.update, updates.used)[:, None]
        sd = np.sqrt(masked_mean(deviation**2, updates.used)) * np.sqrt(count / np.maximum(count - 1, 1))
        for label, covariates in (("EE", [trials.error]), ("eBR, E1 and EE", [trials.ebr, trials.e1, trials.error])):
            slope = (updates.valence_weights(covariates) * updates.update).sum(axis=1)
            z_scored = slope / np.where(sd > 0, sd, np.nan)
            tests.add("regression", f"z-scored update, given {label}", "good − bad", t_test(z_scored))

    def _add_parameters(self, tests: PaperTests) -> None:
        for model in (OPTIMISTIC_BAYES, M1, M2, *self.further_models):
            for name in self.models[model].names:
                measure = self.fits.measure(model, name)
                result = t_test(measure.values, measure.null or 0)
                # The ends of the scale alone give a W above 0.
                if measure.null is None or (name, model) == ("W", M1):
                    tests.add("parameters", measure.name, "mean", untested(result))
                else:
                    tests.add("parameters", measure.name, f"mean against {measure.null:g}", result)
        _, personal_weight = self.fits.learning_rates
        tests.add("parameters", f"alpha × W in {ADJUSTED.name}", "mean against 0", t_test(personal_weight))
        for name in ("A", "alpha"):
            result = correlation(self.fits.estimate(M2, name), self.asymmetries.observed["raw"])
            tests.add("correlation", f"{name} in {M2}", "with the raw asymmetry", result)

    @cached_property
    def comparisons(self) -> dict[str, list[str]]:
        return COMPARISONS | super().comparisons

    @cached_property
    def artefact_table(self) -> pd.DataFrame:
        rows = []
        for sample, kept in samples(self.cohort.flagged):
            verdict = _VERDICTS[self.asymmetries.verdict(kept)]
            for measure, null in self.asymmetries.simulated:
                observed, simulated = self.asymmetries.means(measure, null, kept)
                rows.append(
                    {
                        "sample": sample,
                        "measure": measure,
                        "blind_model": null,
                        "observed": observed,
                        "blind_mean": simulated.mean(),
                        "blind_lower": np.quantile(simulated, 0.025),
                        "blind_upper": np.quantile(simulated, 0.975),
                        "p": self.asymmetries.p(measure, null, kept),
                        "verdict": verdict,
                    }
                )
        return pd.DataFrame(rows)

    def own_tables(self) -> Tables:
        return {"artefact": self.artefact_table}
