"""What both kinds of report say about the belief task, Methods included."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..formats.records import RunRecord
from ..formats.study import Study
from ..inference.classical import FEWEST
from ..report import runs as about
from ..report import words
from ..report.words import number
from .artefact import DRAWS, NULLS
from .cohort import OUTLIER_SD
from .models import M2
from .results import BeliefResults

W_CAUTION = (
    "Zero is not a safe null for W. An answer near an end of the scale cannot move far, which by itself gave a W of "
    "about 0.16 in simulated people whose true W was 0."
)


def moves(good: float, bad: float) -> str:
    if np.isnan(good + bad):
        return f"{number(np.fmax(good, bad), 1)} points on average after {'good' if np.isnan(bad) else 'bad'} news"
    return f"{number(good, 1)} points on average after good news, and by {number(bad, 1)} after bad news"


def cautions_for(results: BeliefResults, who: np.ndarray) -> list[str]:
    names, fit, cautions = np.array(results.cohort.people), results.fits[M2], []
    correlation = fit.covariance[:, 0, 1] / fit.sd.prod(axis=1)
    unsettled = {model: ~found.converged & who for model, found in results.fits.items()}
    for problem, found in (
        ("The prior dominates m2, as the data say little about alpha or A,", (fit.sd > 0.5).any(axis=1)),
        ("alpha and A cannot be told apart, as nearly all news was of one kind,", np.abs(correlation) > 0.9),
        (
            f"The fit of {words.listed(model for model, failed in unsettled.items() if failed.any())} has not "
            "converged",
            np.any(list(unsettled.values()), axis=0),
        ),
    ):
        if (found & who).any():
            cautions.append(f"{problem} for {words.listed(names[found & who])}.")
    if results.primary.belief_parameter == "W" and who.sum() > 1:
        cautions.append(W_CAUTION)
    if 1 < who.sum() < FEWEST:
        cautions.append(f"Tests need at least {FEWEST} people.")
    return cautions


def trials_left_out(quality: pd.DataFrame) -> str:
    total = quality[["trials", "used", "missing", "no_error", "outliers", "good", "bad"]].sum()
    return (
        f"{total['used']:,} of {words.count(total['trials'], 'main trial')} were fitted: {total['good']:,} with good "
        f"news and {total['bad']:,} with bad. Left out: {total['missing']} with a missing answer, {total['no_error']} "
        f"where the base rate equalled its estimate, and {total['outliers']} with an update over {OUTLIER_SD} SD from "
        "the person's mean."
    )


def methods_paragraph(results: BeliefResults, runs: Sequence[RunRecord], group: bool) -> str:
    rules = {
        "balanced": "chosen trial by trial with a biased coin that balanced good and bad news",
        "shuffled": "drawn at random above or below the person's estimate",
    }

    def rule(study: Study) -> str:
        design = study.belief
        ranges = "(errors of {} to {} points, rates of {} to {}%)".format(*design.error_range, *design.base_rate_range)
        return f"{rules[design.base_rates]} {ranges}" if design.base_rates in rules else "fixed for each event"

    def pace(study: Study) -> str:
        return f"within {study.belief.deadline_s:g} s" if study.belief.deadline_s else "self-paced"

    collection = about.UNKNOWN
    if runs:
        collection = (
            f"It was run with {about.software(runs)}: {about.used(runs, lambda s: s.belief.practice_trials)} practice "
            f"and {about.used(runs, lambda s: s.belief.trials)} main trials, with answers "
            f"{about.used(runs, pace)}. "
            f"Base rates were {about.used(runs, rule)}, and stood {about.used(runs, lambda s: s.belief.base_rate_s)} "
            "s before the second estimate."
        )
        if any(run.earlier_rates.keys() & {event.text for event in run.materials.events} for run in runs):
            collection += " Events that a person had met at an earlier visit kept the rate shown then."
    low, high = results.cohort.updates.trials.scale
    return (
        f"The belief task follows Kuzmanovic and Rigoux (2017). {collection} The answer scale was taken as {low} to "
        f"{high}%. {len(results.models)} models were fitted to each person's updates, in percentage points, by "
        "variational Bayes (priors: S and alpha N(1, 1); A and W N(0, 1); noise precision Gamma(1, 1)). A person's "
        "intervals use the larger of the posterior SD and the sandwich (HC3) error. Valence-blind distributions come "
        f"from {DRAWS:,} wild-bootstrap replications of each person's fitted {words.listed(NULLS)}."
    ) + group * (
        " Models were compared by random-effects selection (Rigoux et al. 2014) with prior counts of 1/K. Tests are "
        "two-tailed: one-sample and paired t tests, and Welch's test between groups. Exploratory tests are not "
        "corrected for their number, except across pairs of groups (Holm)."
    )
