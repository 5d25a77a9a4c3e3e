"""What every kind of report says about how the belief task was run and analysed."""

from collections.abc import Sequence

import numpy as np

from ...stimuli.study import Study
from ..formats.records import RunRecord
from ..rendering import runs as about
from ..rendering import words
from ..rendering.document import Methods
from ..rendering.words import number
from .adjusted import PRIORS
from .adjusted_results import AdjustedResults
from .cohort import OUTLIER_SD

_PAPER = (
    "Kuzmanovic, B., & Rigoux, L. (2017). Valence-dependent belief updating: Computational validation. Frontiers in "
    "Psychology, 8, 1087. doi:10.3389/fpsyg.2017.01087"
)
_SELECTION = (
    "Rigoux, L., Stephan, K. E., Friston, K. J., & Daunizeau, J. (2014). Bayesian model selection for group studies - "
    "revisited. NeuroImage, 84, 971-985."
)
_CLASSIC = [
    "Sharot, T., Korn, C. W., & Dolan, R. J. (2011). How unrealistic optimism is maintained in the face of reality. "
    "Nature Neuroscience, 14, 1475-1479.",
    "Shah, P., Harris, A. J. L., Bird, G., Catmur, C., & Hahn, U. (2016). A pessimistic view of optimistic belief "
    "updating. Cognitive Psychology, 90, 71-127.",
]
_RULES = {
    "balanced": "invented trial by trial, with a biased coin that balanced good and bad news",
    "shuffled": "invented at random above or below the person's estimate",
}


def moves(good: float, bad: float) -> str:
    if np.isnan(good + bad):
        return f"{number(np.fmax(good, bad), 1)} points on average after {'good' if np.isnan(bad) else 'bad'} news"
    return f"{number(good, 1)} points on average after good news, and by {number(bad, 1)} after bad news"


def cautions_for(results: AdjustedResults, who: np.ndarray) -> list[str]:
    names, fit = results.cohort.ids, results.fits.adjusted
    problems = {
        "The answers say little about the asymmetry": fit.sd[:, list(PRIORS).index("A")] > 1,
        "The adjusted model has not converged": ~fit.converged,
    }
    return [
        f"{problem} for {words.listed(names[found & who])}."
        for problem, found in problems.items()
        if (found & who).any()
    ]


def methods(results: Sequence[AdjustedResults], studies: Sequence[Study], runs: Sequence[RunRecord]) -> Methods:
    classic = results[0].cohort.classic
    if classic:
        steps = (
            "The belief task followed Sharot, Korn and Dolan (2011). For each life event, people estimated their own "
            "risk (E1) and saw its base rate (BR); later they estimated their risk again (E2)."
        )
    else:
        steps = (
            "The belief task followed Kuzmanovic and Rigoux (2017). For each life event, people estimated the base "
            "rate (eBR) and their own risk (E1), saw a base rate (BR), and estimated their risk again (E2)."
        )
    low, high = (end[0, 0] for end in np.broadcast_arrays(*results[0].cohort.updates.trials.scale))
    procedure = f"{steps} Answers ran from {low:g} to {high:g}%. {_collection(studies, runs)}"
    references = [_PAPER, *_CLASSIC] if classic else [_PAPER, _SELECTION]
    return Methods(procedure, _departures(studies, runs, classic), _models(classic), _comparisons(classic), references)


def _collection(studies: Sequence[Study], runs: Sequence[RunRecord]) -> str:
    if not studies:
        return about.UNKNOWN

    def rule(study: Study) -> str:
        design = study.belief
        ranges = "(errors of {} to {} points, rates of {} to {}%)".format(*design.error_range, *design.base_rate_range)
        return f"{_RULES[design.base_rates]} {ranges}" if design.base_rates in _RULES else "fixed for each event"

    def pace(study: Study) -> str:
        return f"due within {study.belief.deadline_s:g} s" if study.belief.deadline_s else "self-paced"

    text = (
        f"There were {about.used(studies, lambda s: s.belief.practice_trials)} practice and "
        f"{about.used(studies, lambda s: s.belief.trials)} main trials, and answers were {about.used(studies, pace)}. "
        f"Base rates were {about.used(studies, rule)}, and stood for "
        f"{about.used(studies, lambda s: s.belief.base_rate_s)} s."
    )
    if any(run.earlier_rates.keys() & {event.text for event in run.materials.events} for run in runs):
        text += " Events that a person had met at an earlier visit kept the rate shown then."
    if studies[0].belief.recall:
        text += " People then recalled each rate."
    if ratings := studies[0].belief.ratings:
        text += f" Each event was rated from 1 to 6 for {words.listed(ratings)}."
    return text


def _departures(studies: Sequence[Study], runs: Sequence[RunRecord], classic: bool) -> list[str]:
    found = ["claims rested on the adjusted model, and people were flagged rather than excluded by rule"]
    if not studies:
        return found
    design, default = studies[0].belief, type(studies[0].belief)()
    shipped = all(name in ("adverse", "adverse2", "positive") for name in design.events)
    found.append(
        "the events were valencelab's model-written ones, or a copy of them" if shipped else "the events were our own"
    )
    valences = {event.valence for run in runs for event in run.materials.events}
    if "positive" in valences or "positive" in design.events:
        found.append("some or all of the events were desirable, so that a higher rate was good news")
    if classic:
        changes = {
            "base rates were invented round each first estimate rather than true": design.base_rates != "fixed",
            f"there were {design.trials} events rather than 80": design.trials != 80,
            "answers did not run from 3 to 77%": tuple(design.answer_range) != (3, 77),
        }
        found += [text for text, holds in changes.items() if holds]
    else:
        changes = {
            "good and bad news were balanced rather than random": design.base_rates == "balanced",
            "base rates were fixed for each event": design.base_rates == "fixed",
            "the task was not synchronised to a scanner": not studies[0].keys.wait_for_pulse,
            "numbers could be typed as well as dialled": design.typing and studies[0].keys.can_type,
            "suspicion was probed by four questions on the screen": design.funnel,
            "suspicion was not probed": not design.funnel,
        }
        found += [text for text, holds in changes.items() if holds]
        for name in ("trials", "practice_trials", "answer_range", "error_range", "base_rate_range"):
            if (value := getattr(design, name)) != getattr(default, name):
                found.append(f"the setting {name} was {value} rather than {getattr(default, name)}")
    return found


def _models(classic: bool) -> str:
    priors = ", ".join(f"{name} N({mean:g}, {sd:g}²)" for name, (mean, sd) in PRIORS.items()).replace("-", "−")
    news = "|E1 − BR|" if classic else "|eBR − BR|, discounted by how far E1 lay from eBR"
    text = (
        "Trials with a missing answer or no estimation error were left out. The adjusted model predicts each update "
        f"as (alpha + A v) x, where v is 1 for good and −1 for bad news and x is the error {news}. Further terms, "
        "which do not depend on whether news was good, allow for Bayesian and proportional updating, a fixed step, a "
        "pull towards the rate shown, drift, and regression to the middle of the scale. Its likelihood allows for "
        "repeated answers, round numbers, the ends of the scale and noise that grows with the error. Each person was "
        f"fitted alone, under weak priors: {priors}."
    )
    if classic:
        return text
    return (
        f"{text} The paper's sixteen models were also fitted to each person by variational Bayes, without updates over "
        f"{OUTLIER_SD} SD from the person's mean (priors: S and alpha N(1, 1); A and W N(0, 1); noise precision "
        "Gamma(1, 1))."
    )


def _comparisons(classic: bool) -> str:
    if classic:
        return (
            "Learners who ignore valence but have private knowledge show an asymmetry on this design (Shah et al., "
            "2016). An effect was claimed only if its interval lay beyond what a range of such learners gave on the "
            "same trials."
        )
    return (
        "The paper's models were compared by random-effects selection (Rigoux et al., 2014) with prior counts of 1/K. "
        "An effect in one of them was claimed only if the adjusted model showed it too."
    )
