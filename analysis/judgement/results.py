"""Everything in the second paper's Results, for one cohort, as tidy tables."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from ...stimuli.basics import Array
from ..inference.claims import Measure
from ..inference.classical import friedman_test, permutation_test, sign_test, spread_test, t_test
from ..inference.paper_tests import MOST_GROUPS, Tests, group_names
from ..task import Tables
from .cohort import JudgementCohort, JudgementTrials
from .likelihood import FEWEST_FOR_HIERARCHY, ModelFit, fit_together
from .measures import RIDGE_PARAMETERS, Fits
from .models import NO_EFFECT


@dataclass(frozen=True)
class JudgementResults:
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
    def paper_comparison(self) -> None:
        return None

    @property
    def paper_model(self) -> str:
        """The one that the paper's figures show for such a session."""
        return "lapse" if self.cohort.stakes_vary else "no_lapse"

    @property
    def lead_model(self) -> str:
        return self.alone.lead[0]

    @property
    def measures(self) -> list[Measure]:
        model, parameter = self.alone.lead
        return [self.alone.measure(model, name) for name in dict.fromkeys([parameter, *self.alone[model].outcomes])]

    @cached_property
    def predicted(self) -> dict[str, Array]:
        """Each model's P(REW) for each of the cohort's rows."""
        trials, person = JudgementTrials.of(self.cohort.rows), self.cohort.person_of_row
        return {
            name: model.p_rew(trials, self.alone[name].fit.mode[person])[:, 0]
            for name, model in self.alone.models.items()
        }

    @cached_property
    def curves(self) -> pd.DataFrame:
        """For each person, contrast and level of ambiguity: the share of REW, the lead model's, and the mean time."""
        rows = self.cohort.rows.assign(model_rew=self.predicted[self.lead_model])
        cells = rows.groupby(["participant", "group", "faint", "level"])
        columns = {"share_rew": ("rew", "mean"), "model_rew": ("model_rew", "mean"), "rt": ("rt", "mean")}
        return cells.agg(trials=("rew", "size"), **columns).reset_index()

    def by_level(self, column: str) -> pd.DataFrame:
        means = self.cohort.rows.groupby(["participant", "level"])[column].mean()
        return means.unstack().reindex(self.cohort.people)

    @cached_property
    def tests(self) -> pd.DataFrame:
        tests, groups, ridge = Tests(), self.cohort.groups, self.alone.ridge
        for name in self.alone.models:
            for parameter, values in self.alone[name].outcomes.items():
                section = "parameters" if name == self.paper_model or parameter == "stake_weight" else "other models"
                if ridge and ridge.confounded and parameter in RIDGE_PARAMETERS:
                    section = "ridge"
                label = self.alone.label(name, parameter)
                if (null := NO_EFFECT.get(parameter)) is not None:
                    tests.add(section, label, f"mean against {null:g}", t_test(values, null))
                tests.between(section, {label: values}, groups)
                tests.between(section, {f"spread of {label}": values}, groups, spread_test)
        self._curve_tests(tests)
        if "net_bias" in (outcomes := self.alone[self.lead_model].outcomes):
            for column in ("win_side", "display"):
                bias = {self.alone.label(self.lead_model, "net_bias"): outcomes["net_bias"]}
                tests.between(column, bias, self.cohort.labels(column))
        if self.alone.primary.separate_priors and (fits := self.separate[self.paper_model]):
            labels = np.concatenate([[group] * fit.likelihood.people for group, fit in fits.items()])
            for parameter in self.together[self.paper_model].outcomes:
                values = np.concatenate([fit.outcomes[parameter] for fit in fits.values()])
                label = self.alone.label(self.paper_model, parameter)
                tests.between("separate priors", {label: values}, labels, permutation_test)
        return tests.table()

    def _curve_tests(self, tests: Tests) -> None:
        groups, rew, rt = self.cohort.groups, self.by_level("rew"), self.by_level("rt")
        rows = self.cohort.rows
        vertical = rows[rows["ambiguity"] == 0].groupby("participant")["rew"].mean()
        if len(vertical) > len(self.cohort.people) / 2:
            for test, measure in ((t_test, "Share of REW at vertical"), (sign_test, "Share of people who favour REW")):
                tests.add("vertical", measure, "against 0.5", test(vertical.to_numpy(), 0.5))
        for name, table in (("Share of REW", rew), ("Response time", rt)):
            if table.notna().any(axis=None):
                levels = {f"{name} at {level:g}": table[level].to_numpy() for level in table}
                tests.between("levels", levels, groups, permutation_test)
        if rt.notna().any(axis=None):
            common = rt.loc[:, rt.notna().mean() > 0.5].to_numpy()
            for name in ["all", *group_names(groups)[:MOST_GROUPS]]:
                found = friedman_test(common[(groups == name) | (name == "all")])
                tests.add("response times", f"Response time, {name}", "across ambiguity", found)

    def _fits(self) -> list[tuple[str, str, ModelFit]]:
        return [
            (group, name, fit)
            for name in self.together
            for group, fit in {"all": self.together[name], **self.separate[name]}.items()
        ]

    @cached_property
    def evidence(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                **{"group": group, "model": name, "log_marginal": fit.log_marginal.sum()},
                **{"ibic": fit.ibic(), "ibic_paper": fit.ibic(1), "people": fit.likelihood.people},
                **{"choices": int(fit.likelihood.choices.count.sum()), "parameters": len(fit.model.parameters)},
                "converged": fit.fit.settled and fit.fit.converged.all(),
            }
            for group, name, fit in self._fits()
        )

    @cached_property
    def group_evidence(self) -> pd.DataFrame:
        """The paper's Table 2. Separate priors are one model of all choices, with that many more parameters."""
        rows = []
        for name, fits in self.separate.items():
            if fits and sum(fit.likelihood.people for fit in fits.values()) == len(self.cohort.people):
                whole = self.together[name]
                marginal = np.concatenate([fit.log_marginal for fit in fits.values()])
                apart = whole.ibic(2 * len(fits), marginal), whole.ibic(len(fits), marginal)
                rows.append((name, whole.ibic(), apart[0], whole.ibic(1), apart[1]))
        return pd.DataFrame(
            rows, columns=["model", "ibic_one", "ibic_separate", "ibic_paper_one", "ibic_paper_separate"]
        )

    @cached_property
    def population(self) -> pd.DataFrame:
        rows = [
            (group, name, parameter.fitted_name, mean, sd, collapsed)
            for group, name, fit in self._fits()
            if fit.fit.estimated
            for parameter, mean, sd, collapsed in zip(
                fit.model.parameters, fit.fit.prior_mean, fit.fit.prior_sd, fit.fit.collapsed, strict=True
            )
        ]
        return pd.DataFrame(rows, columns=["group", "model", "parameter", "mean", "sd", "collapsed"])

    def estimates(self, fits: Mapping[str, ModelFit]) -> pd.DataFrame:
        frames = [
            pd.DataFrame({"participant": self.cohort.people, "model": name, "parameter": parameter}).assign(
                estimate=value, lower=lower, upper=upper, degenerate=fit.degenerate[parameter]
            )
            for name, fit in fits.items()
            for parameter, (value, lower, upper) in fit.intervals.items()
        ]
        return pd.concat(frames).sort_values("participant", kind="stable", ignore_index=True)

    def tables(self) -> Tables:
        return {
            "parameters": self.estimates(self.together),
            "individual": self.estimates({name: self.alone[name] for name in self.alone.models}),
            "population": self.population,
            "evidence": self.evidence,
            "group_evidence": self.group_evidence,
            "curves": self.curves,
            "tests": self.tests,
            "quality": self.cohort.quality.reset_index(),
        }


def analyse(alone: Fits) -> JudgementResults:
    """The fits do not depend on each other, and numpy leaves threads free to run them side by side."""
    choices, groups, names = alone.cohort.choices, alone.cohort.groups, group_names(alone.cohort.groups)
    members = {group: groups == group for group in names if len(names) <= MOST_GROUPS}
    large = {group: choices[who] for group, who in members.items() if FEWEST_FOR_HIERARCHY <= who.sum() < len(who)}
    jobs = [(name, group) for group in (None, *large) for name in alone.models]

    def fit(name: str, group: str | None) -> ModelFit:
        return fit_together(alone[name].model, choices if group is None else large[group])

    done: Any = Parallel(n_jobs=-1, prefer="threads")(delayed(fit)(*job) for job in jobs)
    fits = dict(zip(jobs, done, strict=True))
    together = {name: fits[name, None] for name in alone.models}
    separate = {
        name: {group: replace(fits[name, group], within=(whole, members[group])) for group in large}
        for name, whole in together.items()
    }
    return JudgementResults(alone, together, separate)
