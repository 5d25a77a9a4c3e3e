"""Where a judgement fit must not be taken at face value. templates/cautions.txt has the words."""

from collections.abc import Mapping

import numpy as np

from ...stimuli.basics import Array
from ..cautions import Caution
from .cohort import FEWEST_TRIALS, JudgementCohort, follow_the_tilt
from .likelihood import FEWEST_FOR_HIERARCHY, ModelFit, Ridge
from .measures import RIDGE_PARAMETERS, Fits

_MOST_PRIOR_SHARE = 0.6  # of the prior's variance that may be left in a posterior


def on_the_ridge(ridge: Ridge, with_remedy: bool = False) -> Caution:
    """The caution that delta and c_loss cannot be told apart."""
    return Caution("judgement.ridge", correlation=ridge.correlation, se=ridge.log_c_loss_se, with_remedy=with_remedy)


def on_the_outcome(fits: Fits) -> list[Caution]:
    """The cautions about a whole cohort's leading outcome."""
    cohort = fits.cohort
    cautions = []
    if fits.lead.parameter in RIDGE_PARAMETERS and fits.confounded:
        cautions.append(on_the_ridge(fits.confounded))
    cautions += _on_the_design(cohort)
    cautions += _on_the_times(cohort, fits.plan.quality.judgement_choice_s)
    cautions += _failures(cohort, fits[fits.lead.model])
    if not cohort.fixes_equal_stakes:
        cautions.append(Caution("judgement.unequal_stakes"))
    return cautions


def on_the_hierarchy(
    cohort: JudgementCohort,
    together: Mapping[str, ModelFit],
    separate: Mapping[str, Mapping[str, ModelFit]],
    shown_model: str,
) -> list[Caution]:
    """The cautions about the paper's fits under estimated priors."""
    shown = together[shown_model]
    cautions = []
    if not shown.fit.estimated:
        cautions.append(Caution("judgement.no_hierarchy", fewest=FEWEST_FOR_HIERARCHY))
    for name, fit in together.items():
        cautions += _failures(cohort, fit)
        if unsettled := [group for group, own in separate[name].items() if not own.fit.settled]:
            cautions.append(Caution("judgement.separate_unconverged", model=name, groups=unsettled))
    collapsed = [name for name, gone in zip(shown.model.names, shown.fit.collapsed, strict=True) if gone]
    if collapsed:
        cautions.append(Caution("judgement.collapsed", model=shown_model, parameters=collapsed))
    weak = [name for name, share in shown.prior_share.items() if np.median(share) > _MOST_PRIOR_SHARE]
    if dominated := [name for name in weak if name not in collapsed]:
        cautions.append(Caution("judgement.prior_dominates", model=shown_model, parameters=dominated))
    return cautions


def on_a_person(fits: Fits, person: int, of_cohort: list[Caution]) -> list[Caution]:
    """The cautions about one person's estimates. `of_cohort` is what `on_the_outcome` gave."""
    who = np.arange(len(fits.cohort.people)) == person
    fit = fits.described
    cautions = _on_the_design(fits.cohort) + _failures(fits.cohort, fit, who)
    name = fits.cohort.people[person]
    for one in of_cohort:
        if one.code == "judgement.times_from_elsewhere" and name in one.values["people"]:
            cautions.append(Caution(one.code, **one.values | {"people": [name]}))
    weak = [one for one, share in fit.prior_share.items() if share[person] > _MOST_PRIOR_SHARE]
    # One session seldom says much about these three, for anyone.
    if dominated := [one for one in weak if one not in (*RIDGE_PARAMETERS, "lapse")]:
        cautions.append(Caution("judgement.prior_dominates_person", parameters=dominated))
    return cautions


def _on_the_design(cohort: JudgementCohort) -> list[Caution]:
    cautions = []
    if (trials := int(cohort.quality["trials"].median())) < FEWEST_TRIALS:
        cautions.append(Caution("judgement.short_design", trials=trials))
    if cohort.one_tilt_size:
        cautions.append(Caution("judgement.one_tilt_size"))
    if cohort.gabor_contrasts > 2:
        cautions.append(Caution("judgement.many_contrasts", count=cohort.gabor_contrasts))
    return cautions


def _on_the_times(cohort: JudgementCohort, least_s: float) -> list[Caution]:
    """A caution if quick choices in another program's file follow the tilt: its times may not count from the flash."""
    quick = cohort.rows[(cohort.rows["rt"] < least_s) & cohort.rows["sitting"].isna()]
    tilt, rew = quick["ambiguity"].to_numpy(), quick["rew"].to_numpy()
    people = [
        name for name, own in quick.groupby("participant").indices.items() if follow_the_tilt(tilt[own], rew[own])
    ]
    return [Caution("judgement.times_from_elsewhere", people=people, least_s=least_s)] if people else []


def _failures(cohort: JudgementCohort, fit: ModelFit, who: Array | bool = True) -> list[Caution]:
    """The cautions about implausible estimates and about fits that did not converge."""
    model = fit.model.name
    cautions = cohort.on_implausible(fit.model, {name: outside & who for name, outside in fit.degenerate.items()})
    if not fit.fit.settled:
        cautions.append(Caution("judgement.hierarchy_unconverged", model=model))
    elif stuck := cohort.named(~fit.fit.converged & who):
        cautions.append(Caution("judgement.unconverged", model=model, people=stuck))
    return cautions
