"""What one person's report says about the judgement task."""

from collections.abc import Sequence

from scipy.special import ndtr

from ..formats.output import file_name
from ..formats.records import RunRecord
from ..rendering import runs as about
from ..rendering import words
from ..rendering.document import Block, Figure, Part, Section, Table
from ..rendering.words import estimate, number
from . import cautions, figures
from .measures import MEANINGS
from .methods import methods, timing
from .results import JudgementResults


def person_part(title: str, sessions: Sequence[tuple[JudgementResults, int]], runs: Sequence[RunRecord]) -> Part:
    findings, warnings, estimates = [], [], []
    quality: list[Block] = []
    for results, index in reversed(sessions):
        cohort = results.cohort
        session, counts = f"Session {cohort.session}", cohort.counts[cohort.people[index]]
        findings.append(f"{session}: {_lean(results, index)}")
        if counts["flags"]:
            warnings.append(f"{session} is flagged, so its estimates may mean little: {counts['flags']}.")
        warnings += [f"{session}: {caution[0].lower()}{caution[1:]}" for caution in cautions.for_person(results, index)]
        quality.append(
            f"{session}: {counts['used']} of {words.count(counts['trials'], 'trial')} were fitted. Left out: "
            f"{counts['missing']} without a choice, {counts['too_early']} chosen before the flash could be seen, and "
            f"{counts['mistimed']} whose flash was more than one frame off."
        )
        if runs:
            quality += timing(cohort.rows.iloc[cohort.rows_of(index)])
        for name in results.alone.models:
            fit = results.alone[name]
            labels = {
                "Session": cohort.session,
                "Model": name,
                "Log evidence": number(fit.fit.laplace_evidence[index], 1),
            }
            estimates.append(labels | {key: estimate(*values[:, index]) for key, values in fit.intervals.items()})
    last, index = sessions[-1]
    if not all(results.cohort.sides_swap for results, _ in sessions):
        findings.append(
            "Unless the WIN side was swapped within the session, net_bias includes this person's own sense of "
            "vertical. Someone who sees upright stripes as slightly tilted seems to favour one choice."
        )
    findings.append(
        "These are estimates from one sitting at the task. They are not a measure of personality or health."
    )

    table = Table(estimates, "A gap of under 3 in log evidence says little.")
    glossary = "; ".join(f"{name}: {meaning.noun}" for name, meaning in MEANINGS.items() if name in table.headings)
    blocks: list[Block] = [table, f"{glossary}."]
    if last.alone.ridge and last.alone.ridge.confounded:
        blocks.append(cautions.ridge_sentence(last.alone.ridge))
    name = "_".join(filter(None, [f"judgement_visit{last.cohort.visit}", file_name(last.cohort.condition), "fit"]))
    caption = "Dots are choices with 95% intervals. Lines are what the model expects on the same trials."
    return Part(
        title,
        findings,
        cautions=warnings,
        quality=[*quality, *about.interruptions(runs)],
        details=[Section("All models", blocks)],
        methods=methods([last], [run.settings for run in runs], runs).of_one_person,
        picture=Figure(name, figures.person(sessions), caption),
    )


def _lean(results: JudgementResults, index: int) -> str:
    intervals = results.alone[results.lead_model].intervals
    bias, low, high = intervals["net_bias"][:, index]
    verdict = "the choices are compatible with no lean either way"
    if low > 0:
        verdict = "when the tilt was unclear, the choices leaned towards the gamble (REW)"
    elif high < 0:
        verdict = "when the tilt was unclear, the choices leaned towards the safe choice (SAFE)"
    elif high - low > 3:
        verdict = "the choices are too few or too one-sided to show a lean"
    text = (
        f"{verdict}. At vertical and with {results.cohort.at_stakes}, the chance of REW is {ndtr(bias):.0%} "
        f"[{ndtr(low):.0%}, {ndtr(high):.0%}]: net_bias = {estimate(bias, low, high)}. Perceptual noise, where the "
        f"largest tilt is 1, is sigma = {estimate(*intervals['sigma'][:, index])}."
    )
    if "stake_weight" in intervals:
        weight = estimate(*intervals["stake_weight"][:, index])
        text += f" The stakes got a weight of {weight}, where 1 is ideal and 0 is none."
    return text
