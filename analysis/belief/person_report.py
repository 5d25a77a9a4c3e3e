"""What one person's report says about the belief task."""

from collections.abc import Sequence

import numpy as np

from ..formats.output import file_name
from ..formats.records import RunRecord
from ..rendering import runs as about
from ..rendering import words
from ..rendering.document import Block, Figure, Part, Section, Table
from ..rendering.words import estimate, number
from . import figures
from .adjusted import ADJUSTED
from .adjusted_results import RAW, AdjustedResults
from .methods import cautions_for, methods, moves
from .models import M2


def person_part(title: str, places: Sequence[tuple[AdjustedResults, int]], runs: Sequence[RunRecord]) -> Part:
    ((results, index),) = places
    cohort = results.cohort
    theirs = {(row["model"], row["parameter"]): row for row in results.parameters_of(index)}
    shown = {key: estimate(row["estimate"], row["lower"], row["upper"]) for key, row in theirs.items()}
    findings = [
        f"Estimates moved towards the news by {moves(*(means[index] for means in results.by_news[RAW]))}.",
        _asymmetry(theirs[ADJUSTED.name, "A"], cohort.updates.had_both[index], cohort.classic),
        "Learning rate, where 1 is taking on the whole of each surprise and 0 is none of it: alpha = "
        f"{shown[ADJUSTED.name, 'alpha']}.",
        "These are estimates from one session. They are not a measure of personality or health.",
    ]
    counts = cohort.counts[cohort.people[index]]
    quality: list[Block] = [
        f"{counts['used']} of {words.count(counts['trials'], 'main trial')} were fitted: {counts['good']} with good "
        f"news and {counts['bad']} with bad. Left out: {counts['missing']} with a missing answer, {counts['no_error']} "
        f"where the rate was no news, and, in the paper's models, {counts['outliers']} with an outlying update.",
        *about.interruptions(runs),
    ]
    details = []
    if not cohort.classic:
        evidence = {model: results.fits[model].free_energy[index] for model in results.fits.models}
        models = [
            {
                "Model": model,
                "Log evidence": number(value, 1),
                "Behind the best": number(max(evidence.values()) - value, 1),
            }
            | {parameter: shown.get((model, parameter), "") for parameter in ("S", "alpha", "A", "W")}
            for model, value in sorted(evidence.items(), key=lambda item: -item[1])
        ]
        paper = f"In the paper's model m2, alpha = {shown[M2, 'alpha']} and A = {shown[M2, 'A']}."
        table = Table(models, "A gap of under 3 in log evidence says little.")
        details.append(Section("The paper's sixteen models", [paper, table]))
    flags = [f"Flagged: {counts['flags']}."] if counts["flags"] else []
    name = "_".join(filter(None, [f"belief_visit{cohort.visit}", file_name(cohort.condition), "fit"]))
    return Part(
        title,
        findings,
        cautions=flags + cautions_for(results, np.arange(len(cohort.people)) == index),
        quality=quality,
        details=details,
        methods=methods([results], [run.settings for run in runs], runs).of_one_person,
        picture=Figure(name, figures.person(results, index), "Each trial, with a line through each kind of news."),
    )


def _asymmetry(row: dict, had_both: bool, classic: bool) -> str:
    if not had_both:
        return "All the news was of one kind, so there is no asymmetry to estimate."
    verdict = "These answers do not show that good and bad news were used differently"
    if classic:
        verdict = "Without eBR, one person's answers cannot show whether good and bad news were used differently"
    elif row["lower"] > 0:
        verdict = "In this session, estimates followed good news more than bad"
    elif row["upper"] < 0:
        verdict = "In this session, estimates followed bad news more than good"
    return f"{verdict}: A = {estimate(row['estimate'], row['lower'], row['upper'])} in the adjusted model."
