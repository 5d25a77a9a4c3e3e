"""The second paper's tests, for one cohort. None of them decides a claim."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from ...stimuli.study import MOST_GROUPS
from ..inference.classical import friedman_test, permutation_test, sign_test, spread_test, t_test
from ..inference.paper_tests import PaperTests, group_names
from .cohort import JudgementCohort
from .likelihood import ModelFit
from .measures import RIDGE_PARAMETERS, Fits


def paper_tests(alone: Fits, paper_model: str, by_group: Mapping[str, ModelFit]) -> pd.DataFrame:
    """A row for each test. `by_group` has the fits of `paper_model` under each group's own prior."""
    tests = PaperTests()
    _add_parameters(tests, alone, paper_model)
    _add_choices(tests, alone.cohort)
    _add_response_times(tests, alone.cohort)
    _add_apparatus(tests, alone)
    if alone.plan.primary.separate_priors and by_group:
        groups = np.concatenate([[group] * fit.likelihood.people for group, fit in by_group.items()])
        for parameter in alone[paper_model].outcomes:
            values = np.concatenate([fit.outcomes[parameter] for fit in by_group.values()])
            name = alone.measure(paper_model, parameter).name
            tests.between("separate priors", {name: values}, groups, permutation_test)
    return tests.table()


def _add_parameters(tests: PaperTests, alone: Fits, paper_model: str) -> None:
    groups = alone.cohort.groups
    for model in alone.models:
        for parameter in alone[model].outcomes:
            if parameter in RIDGE_PARAMETERS and alone.confounded:
                section = "ridge"
            elif model == paper_model or parameter == "stake_weight":
                section = "parameters"
            else:
                section = "other models"
            measure = alone.measure(model, parameter)
            if measure.null is not None:
                tests.add(section, measure.name, f"mean against {measure.null:g}", t_test(measure.values, measure.null))
            tests.between(section, {measure.name: measure.values}, groups)
            tests.between(section, {f"spread of {measure.name}": measure.values}, groups, spread_test)


def _add_choices(tests: PaperTests, cohort: JudgementCohort) -> None:
    at_vertical = cohort.rows[cohort.rows["ambiguity"] == 0].groupby("participant")["rew"].mean().to_numpy()
    if len(at_vertical) > len(cohort.people) / 2:
        tests.add("vertical", "Share of REW at vertical", "against 0.5", t_test(at_vertical, 0.5))
        tests.add("vertical", "Share of people who favour REW", "against 0.5", sign_test(at_vertical, 0.5))
    _add_levels(tests, cohort, "Share of REW", cohort.by_level("rew"))


def _add_response_times(tests: PaperTests, cohort: JudgementCohort) -> None:
    times = cohort.by_level("rt")
    if times.isna().all(axis=None):
        return
    _add_levels(tests, cohort, "Response time", times)
    common = times.loc[:, times.notna().mean() > 0.5].to_numpy()
    tests.add("response times", "Response time, all", "across ambiguity", friedman_test(common))
    for group in group_names(cohort.groups)[:MOST_GROUPS]:
        result = friedman_test(common[cohort.groups == group])
        tests.add("response times", f"Response time, {group}", "across ambiguity", result)


def _add_levels(tests: PaperTests, cohort: JudgementCohort, name: str, means: pd.DataFrame) -> None:
    levels = {f"{name} at {level:g}": means[level].to_numpy() for level in means}
    tests.between("levels", levels, cohort.groups, permutation_test)


def _add_apparatus(tests: PaperTests, alone: Fits) -> None:
    if "net_bias" in alone[alone.lead.model].outcomes:
        bias = alone.measure(alone.lead.model, "net_bias")
        for column in ("win_side", "display"):
            tests.between(column, {bias.name: bias.values}, alone.cohort.labels(column))
