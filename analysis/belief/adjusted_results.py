"""The results that both protocols have: the adjusted model's."""

from abc import abstractmethod
from collections.abc import Sequence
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
from ..inference.classical import FEWEST, t_test
from ..inference.paper_tests import PaperTests
from ..inference.variational import Posterior
from ..task import CohortResult, PersonFit, Tables
from .adjusted import ADJUSTED, PRIORS, AdjustedFit
from .cohort import BeliefCohort
from .measures import Fits

GoodAndBad = tuple[Array, Array]  # each person's value after good news, and after bad news
_WIDEST_SD = 1  # of one person's A, beyond which their answers say next to nothing about it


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
        measures = [self.fits.leading(self.primary), *own, self.fits.repeats, *self.further_measures]
        return list({measure.name: measure for measure in measures}.values())

    @property
    def further_measures(self) -> list[Measure]:
        return []

    @property
    def cautions(self) -> list[Caution]:
        return self.cautions_about(np.ones(len(self.cohort.people), bool))

    def cautions_about(self, who: Array) -> list[Caution]:
        """What is amiss with the adjusted fits of the people whom this mask marks."""
        problems = {
            "belief.uninformative": self._errors_of_a > _WIDEST_SD,
            "belief.adjusted_unconverged": ~self.fits.adjusted.converged,
        }
        concerned = {code: self.cohort.named(affected & who) for code, affected in problems.items()}
        return [Caution(code, people=people) for code, people in concerned.items() if people]

    @property
    def _errors_of_a(self) -> Array:
        return self.fits.adjusted.sd[:, list(PRIORS).index("A")]

    @cached_property
    def mean_updates(self) -> GoodAndBad:
        return self.cohort.updates.by_news(self.cohort.updates.update)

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
        frames = parameter_frames(self.cohort.people, ADJUSTED.name, list(PRIORS), self.fits.adjusted)
        for name in self.paper_models:
            frames += parameter_frames(self.cohort.people, name, list(self.fits.models[name].priors), self.fits[name])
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
        both = self.cohort.updates.had_both
        evidence = np.full(len(populations.MODELS), np.nan)
        if both.sum() >= FEWEST:
            estimates = self.fits.adjusted["A"][both]
            evidence = populations.log_evidences(estimates, self._errors_of_a[both], self.population_scale)
        return pd.DataFrame({"model": populations.MODELS, "log_evidence": evidence, "probability": softmax(evidence)})

    def tables(self) -> Tables:
        return {
            "parameters": self.parameters,
            "populations": self.populations,
            "means": self.means,
            "tests": self.tests,
        }


@dataclass(frozen=True)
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

    @property
    def evidence(self) -> list[tuple[str, float]]:
        """Each of the paper's models with its log evidence, the best first."""
        models = [(name, self.result.fits[name].free_energy[self.index]) for name in self.result.paper_models]
        return sorted(models, key=lambda model: -model[1])

    @property
    def cautions(self) -> list[Caution]:
        return self.result.cautions_about(self.mask)


def parameter_frames(
    people: Sequence[str], model: str, parameters: Sequence[str], fit: AdjustedFit | Posterior
) -> list[pd.DataFrame]:
    """A table for each of a model's parameters, with a row for each person."""
    lower, upper = fit.interval()
    columns = {"estimate": fit.mean, "sd": fit.sd, "lower": lower, "upper": upper}
    frames = []
    for index, parameter in enumerate(parameters):
        labels = {"participant": people, "model": model, "parameter": parameter}
        frames.append(pd.DataFrame(labels | {name: values[:, index] for name, values in columns.items()}))
    return frames
