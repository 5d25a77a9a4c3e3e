"""Everything in the second paper's Results, for one visit and session, as tidy tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..arrays import labelled
from ..formats.study import PrimaryOutcomes
from ..inference.classical import Result, friedman_test, permutation_test, sign_test, spread_test, t_test
from ..testing import MOST_GROUPS, Tests, group_names, samples
from .cohort import NOT_FITTED, JudgementCohort, gather
from .fitting import FEWEST_FOR_HIERARCHY, ModelFit, fit_alone, fit_together
from .models import NO_EFFECT, JudgementModel

RIDGE_PARAMETERS = ("delta", "c_loss")


@dataclass(frozen=True)
class JudgementResults:
    """Three fits of each model, each for its own purpose.

    `together` has one prior for everyone. It gives the estimates, and the p values between groups.
    `alone` has the fixed prior. It gives a person's report, the tests of a mean or a change, and the size of a
    difference: estimates drawn towards their own mean make that mean look too certain, and a difference too small.
    `separate` has a prior for each group. It serves iBIC and the description of each group, never a test.
    """

    visit: int
    cohort: JudgementCohort
    alone: Mapping[str, ModelFit]
    together: Mapping[str, ModelFit]
    separate: Mapping[str, Mapping[str, ModelFit]]  # by model, then group
    primary: PrimaryOutcomes
    earlier: Sequence["JudgementResults"]

    @property
    def is_primary(self) -> bool:
        model = self.together.get(self.primary.judgement_model)
        here = self.cohort.session == self.primary.judgement_session
        return here and model is not None and self.primary.judgement_parameter in model.outcomes

    @property
    def paper_model(self) -> str:
        """The one that the paper's figures show for such a session."""
        return "lapse" if self.cohort.stakes_vary else "no_lapse"

    @property
    def lead_model(self) -> str:
        """The one that gives the headline: the study's choice, or else one that need not assume ideal use of stakes."""
        if self.is_primary:
            return self.primary.judgement_model
        return "stake_weight" if self.cohort.stakes_vary else "no_lapse"

    @property
    def lead_parameter(self) -> str:
        return self.primary.judgement_parameter if self.is_primary else "net_bias"

    def label(self, model: str, parameter: str) -> str:
        return f"{self.together[model].parameter(parameter).fitted_name} in {model}"

    @cached_property
    def curves(self) -> pd.DataFrame:
        """For each person and level of ambiguity: the share of REW, the model's, and the mean response time."""
        fit = self.together[self.paper_model]
        rows = self.cohort.rows.assign(model_rew=self.cohort.predicted(fit.model, fit.fit.mode))
        cells = rows.groupby(["participant", "group", "level"])
        columns = {"share_rew": ("rew", "mean"), "model_rew": ("model_rew", "mean"), "rt": ("rt", "mean")}
        return cells.agg(trials=("rew", "size"), **columns).reset_index()

    def by_level(self, column: str) -> pd.DataFrame:
        return self.curves.pivot(index="participant", columns="level", values=column).reindex(self.cohort.people)

    @cached_property
    def outcomes(self) -> pd.DataFrame:
        values = self.alone[self.lead_model].outcomes
        return pd.DataFrame({self.label(self.lead_model, name): v for name, v in values.items()}, self.cohort.people)

    @cached_property
    def tests(self) -> pd.DataFrame:
        tests, groups = Tests(), self.cohort.groups
        self._lead_tests(tests)
        for name, fit in self.together.items():
            ridge = fit.ridge()
            for parameter, values in fit.outcomes.items():
                confounded = ridge and ridge.confounded and parameter in RIDGE_PARAMETERS
                section = (
                    "ridge"
                    if confounded
                    else "parameters"
                    if name == self.paper_model or parameter == "stake_weight"
                    else "other models"
                )
                label = self.label(name, parameter)
                own = self.alone[name].outcomes[parameter]
                if (null := NO_EFFECT.get(parameter)) is not None:
                    tests.add(section, label, f"mean against {null:g}", t_test(own, null))
                tests.between(section, {label: values}, groups, permutation_test, sizes=own)
                tests.between(section, {f"spread of {label}": values}, groups, spread_test, sizes=own)
        self._curve_tests(tests)
        shared, own = (fits[self.lead_model].outcomes["net_bias"] for fits in (self.together, self.alone))
        for column in ("win_side", "display"):
            bias = {self.label(self.lead_model, "net_bias"): shared}
            tests.between(column, bias, self.labels(column), permutation_test, sizes=own)
        for before in self.earlier:
            tests.changes(before.outcomes, self.outcomes, self.cohort.quality["group"], (before.visit, self.visit))
        return tests.table()

    def labels(self, column: str) -> Array:
        return self.cohort.quality[column][self.cohort.people].to_numpy()

    def _lead_tests(self, tests: Tests) -> None:
        name, parameter = self.lead_model, self.lead_parameter
        label, null = self.label(name, parameter), NO_EFFECT.get(parameter)
        for sample, kept in samples(self.cohort.flagged):
            found = t_test(self.alone[name].outcomes[parameter][kept], null or 0)
            if null is None:
                found = Result("none", found.n, found.estimate, found.lower, found.upper)
            tests.add("primary", label, "mean" if null is None else f"mean against {null:g}", found, sample)
            if len(group_names(self.cohort.groups[kept])) > 1:
                fit = self.together[name]
                fit = fit if kept.all() else fit_together(fit.model, self.cohort.choices[kept])
                tests.between(
                    "primary groups",
                    {label: fit.outcomes[parameter]},
                    self.cohort.groups[kept],
                    permutation_test,
                    sample,
                    self.alone[name].outcomes[parameter][kept],
                )

    def _curve_tests(self, tests: Tests) -> None:
        groups, rew, rt = self.cohort.groups, self.by_level("share_rew"), self.by_level("rt")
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
        rows = []
        for group, name, fit in self._fits():
            sizes = fit.likelihood.people, int(fit.likelihood.choices.count.sum()), len(fit.model.parameters)
            converged = fit.fit.settled and fit.fit.converged.all()
            rows.append((group, name, fit.log_marginal.sum(), fit.ibic(), fit.ibic(1), *sizes, converged))
        columns = [
            "group",
            "model",
            "log_marginal",
            "ibic",
            "ibic_paper",
            "people",
            "choices",
            "parameters",
            "converged",
        ]
        return pd.DataFrame(rows, columns=columns)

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

    def tables(self) -> dict[str, pd.DataFrame]:
        tables = {
            "parameters": self.estimates(self.together),
            "individual": self.estimates(self.alone),
            "population": self.population,
            "evidence": self.evidence,
            "group_evidence": self.group_evidence,
            "curves": self.curves,
            "tests": self.tests,
            "quality": self.cohort.quality.reset_index(),
        }
        return {name: labelled(table, "session", self.cohort.session) for name, table in tables.items()}


def analyse(
    visit: int,
    rows: pd.DataFrame,
    flags: Mapping[str, list[str]],
    primary: PrimaryOutcomes,
    earlier: Sequence[JudgementResults] = (),
    added: Sequence[JudgementModel] = (),
) -> list[JudgementResults]:
    """One result for each session that can be fitted."""
    results = []
    for session, trials in rows[~rows["session"].isin(NOT_FITTED)].groupby("session"):
        if cohort := gather(trials, flags):
            models, groups = {model.name: model for model in (*cohort.models, *added)}, cohort.groups
            names = group_names(groups)
            large = [
                g
                for g in names
                if FEWEST_FOR_HIERARCHY <= (groups == g).sum() < len(groups) and len(names) <= MOST_GROUPS
            ]
            alone = {name: fit_alone(model, cohort.choices) for name, model in models.items()}
            together = {name: fit_together(model, cohort.choices) for name, model in models.items()}
            separate = {
                name: {g: fit_together(m, cohort.choices[groups == g]) for g in large} for name, m in models.items()
            }
            same = [before for before in earlier if before.cohort.session == session]
            results.append(JudgementResults(visit, cohort, alone, together, separate, primary, same))
    return results
