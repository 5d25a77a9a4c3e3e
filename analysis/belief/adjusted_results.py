"""The results that both protocols have: the adjusted model's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from ...stimuli.basics import Array
from ...stimuli.study import Primary
from ..inference import populations
from ..inference.claims import Measure
from ..inference.classical import FEWEST
from ..task import PaperComparison, Tables
from .adjusted import ADJUSTED, PRIORS
from .cohort import BeliefCohort
from .measures import Fits

RAW = "Actual update"
POPULATION_SCALE = 0.1  # of the priors on A's mean and SD: the paper found 0.06 and 0.10


@dataclass(frozen=True)
class AdjustedResults:
    fits: Fits
    primary: Primary

    @property
    def cohort(self) -> BeliefCohort:
        return self.fits.cohort

    @property
    def paper_comparison(self) -> PaperComparison | None:
        return None

    @cached_property
    def adjusted_measures(self) -> list[Measure]:
        own = [self.fits.measure(ADJUSTED.name, parameter) for parameter in ("A", "alpha")]
        measures = [self.fits.leading(self.primary), *own, self.fits.repeats]
        return list({measure.name: measure for measure in measures}.values())

    @property
    def measures(self) -> list[Measure]:
        return self.adjusted_measures

    @cached_property
    def by_news(self) -> dict[str, tuple[Array, Array]]:
        """Each person's mean of each measure after good news and after bad news."""
        raise NotImplementedError

    @cached_property
    def tests(self) -> pd.DataFrame:
        raise NotImplementedError

    @property
    def later_passes(self) -> dict[str, tuple[Array, Array]]:
        updates, extras = self.cohort.updates, self.cohort.extras
        found = {f"Rated {name}": extras[name] for name in self.cohort.ratings}
        if "recalled" in extras:
            found["Memory error"] = np.abs(extras["recalled"] - updates.trials.br)
        return {name: updates.by_news(values) for name, values in found.items()}

    @property
    def adjusted_fit(self) -> dict[str, tuple[list[str], Any]]:
        return {ADJUSTED.name: (list(PRIORS), self.fits.adjusted)}

    @cached_property
    def parameters(self) -> pd.DataFrame:
        return parameter_table(self.cohort.people, self.adjusted_fit)

    @cached_property
    def _parameter_rows(self) -> list[Any]:
        return self.parameters.to_dict("records")

    def parameters_of(self, person: int) -> list[dict[str, Any]]:
        each = len(self.parameters) // len(self.cohort.people)
        return self._parameter_rows[person * each : (person + 1) * each]

    @cached_property
    def populations(self) -> pd.DataFrame:
        both, fit = self.cohort.updates.had_both, self.fits.adjusted
        evidence = np.full(len(populations.MODELS), np.nan)
        if both.sum() >= FEWEST:
            errors = fit.sd[both, list(PRIORS).index("A")]
            evidence = populations.log_evidences(fit["A"][both], errors, POPULATION_SCALE)
        return pd.DataFrame({"model": populations.MODELS, "log_evidence": evidence, "probability": softmax(evidence)})

    def tables(self) -> Tables:
        means = [
            pd.DataFrame({"participant": self.cohort.people, "measure": name, "good": good, "bad": bad})
            for name, (good, bad) in self.by_news.items()
        ]
        return {
            "parameters": self.parameters,
            "populations": self.populations,
            "means": pd.concat(means),
            "tests": self.tests,
            "quality": self.cohort.quality.reset_index(),
        }


def parameter_table(people: Sequence[str], fits: Mapping[str, tuple[list[str], Any]]) -> pd.DataFrame:
    """`fits` has each model's names of parameters, and its fit."""
    frames = []
    for model, (names, fit) in fits.items():
        columns = dict(zip(("estimate", "sd", "lower", "upper"), (fit.mean, fit.sd, *fit.interval()), strict=True))
        for index, parameter in enumerate(names):
            labels = {"participant": people, "model": model, "parameter": parameter}
            frames.append(pd.DataFrame(labels | {column: values[:, index] for column, values in columns.items()}))
    return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)
