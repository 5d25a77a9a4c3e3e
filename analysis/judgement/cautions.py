"""Where a judgement fit must not be taken at face value."""

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ..inference.paper_tests import group_names
from ..rendering import words
from .likelihood import FEWEST_FOR_HIERARCHY, ModelFit, Ridge
from .measures import RIDGE_PARAMETERS
from .results import JudgementResults


def ridge_sentence(ridge: Ridge) -> str:
    return (
        "delta and c_loss cannot be told apart in this design: from a typical person's choices, their errors "
        f"correlate at {ridge.correlation:.3f}, and log c_loss has a standard error of "
        f"{words.number(ridge.log_c_loss_se, 1)}. Draw no conclusion about either; net_bias is what the choices fix."
    )


def on_the_outcome(results: JudgementResults) -> list[str]:
    cohort, (model, parameter) = results.cohort, results.alone.lead
    cautions = _design(results, with_ridge=parameter in RIDGE_PARAMETERS)
    cautions += _failures(results, results.alone[model], np.ones(len(cohort.people), bool))
    if not cohort.stakes_vary and cohort.at_stakes != "equal stakes":
        cautions.append(
            "The stakes were unequal and never varied, so net_bias is the pull towards REW at those stakes. The "
            "choices cannot tell a bias from the stakes' own effect, or say what equal stakes would give."
        )
    for column, what, why in (
        ("display", "display", "a monitor 0.1° out of level shifts ambiguity by 0.07"),
        ("win_side", "WIN side", "any lean of the monitor or head favours one side"),
    ):
        if _coincide(cohort.groups, cohort.labels(column)):
            cautions.append(f"Group and {what} coincide, so a group difference may come from the {what}: {why}.")
    return cautions


def on_the_hierarchy(results: JudgementResults) -> list[str]:
    cohort, lead, cautions = results.cohort, results.together[results.paper_model], []
    if not lead.fit.estimated:
        cautions.append(
            f"With fewer than {FEWEST_FOR_HIERARCHY} people, no hierarchy is fitted: each "
            "person has the fixed prior, and there is no iBIC."
        )
    everyone = np.ones(len(cohort.people), bool)
    for name, fit in results.together.items():
        cautions += _failures(results, fit, everyone)
        if unsettled := [group for group, own in results.separate[name].items() if not own.fit.settled]:
            cautions.append(f"The separate fit of {name} has not converged for {words.listed(unsettled)}.")
    collapsed = [name for name, gone in zip(lead.model.names, lead.fit.collapsed, strict=True) if gone]
    weak = [name for name, share in lead.prior_share.items() if np.median(share) > 0.6 and name not in collapsed]
    if collapsed:
        cautions.append(
            f"In the {lead.model.name} model, the variance of {words.listed(collapsed)} collapsed: these data cannot "
            "show differences between people in it, so everyone gets nearly the same value."
        )
    if weak:
        cautions.append(
            f"In the {lead.model.name} model, the prior dominates the individual estimates of {words.listed(weak)}."
        )
    return cautions


def for_person(results: JudgementResults, index: int) -> list[str]:
    lead, who = results.alone[results.lead_model], np.arange(len(results.cohort.people)) == index
    cautions = _design(results, with_ridge=False) + _failures(results, lead, who)
    explained = (*RIDGE_PARAMETERS, "lapse")
    if weak := [name for name, share in lead.prior_share.items() if share[index] > 0.6 and name not in explained]:
        cautions.append(f"The prior dominates the estimate of {words.listed(weak)}: these choices say little about it.")
    return cautions


def _design(results: JudgementResults, with_ridge: bool) -> list[str]:
    ridge = results.alone.ridge
    cautions = [ridge_sentence(ridge)] if with_ridge and ridge and ridge.confounded else []
    if results.cohort.one_tilt_size:
        cautions.append("Each person saw only one size of tilt, so sigma and the lapse rate cannot be told apart.")
    if results.cohort.contrasts > 2:
        cautions.append(f"There are up to {results.cohort.contrasts} contrasts a person, but all were given one sigma.")
    return cautions


def _failures(results: JudgementResults, fit: ModelFit, who: Array) -> list[str]:
    names, cautions = results.cohort.ids, []
    absurd = {name: found & who for name, found in fit.degenerate.items() if (found & who).any()}
    if absurd:
        told = [
            "{} is outside {:g} to {:g} ".format(name, *fit.parameter(name).plausible).replace("-", "−")
            + f"for {words.listed(names[found])}"
            for name, found in absurd.items()
        ]
        cautions.append(f"The {fit.model.name} fit degenerates: {'; '.join(told)}. Do not interpret these values.")
    if not fit.fit.settled:
        cautions.append(f"The hierarchical fit of {fit.model.name} has not converged.")
    elif (stuck := ~fit.fit.converged & who).any():
        cautions.append(f"The fit of {fit.model.name} has not converged for {words.listed(names[stuck])}.")
    return cautions


def _coincide(groups: Array, labels: Array) -> bool:
    """Whether knowing the label removes four in five of the errors in guessing someone's group."""
    known = (groups != "") & (labels != "")
    if min(len(group_names(groups[known])), len(group_names(labels[known]))) < 2:
        return False
    counts = pd.crosstab(groups[known], labels[known]).to_numpy()
    guessed, blind = counts.max(axis=0).sum(), counts.sum(axis=1).max()
    return bool(guessed - blind >= 0.8 * (counts.sum() - blind))
