"""What one person's report says about the belief task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..formats.records import RunRecord
from ..report import runs as about
from ..report.document import Figure, Part, Section, Table
from ..report.words import estimate, number
from . import figures
from .artefact import NULLS
from .models import M2
from .results import RAW, BeliefResults
from .wording import cautions_for, methods_paragraph, moves, trials_left_out


def person_part(title: str, results: BeliefResults, index: int, runs: Sequence[RunRecord]) -> Part:
    name, alone = results.cohort.people[index], np.arange(len(results.cohort.people)) == index
    theirs = results.parameters_of(index).to_dict("records")
    shown = {(row["model"], row["parameter"]): estimate(row["estimate"], row["lower"], row["upper"]) for row in theirs}
    findings = [
        f"Estimates moved by {moves(*(means[index] for means in results.by_news[RAW]))}.",
        f"Learning rate: alpha = {shown[M2, 'alpha']}. At 1, a person who sees themselves as average takes on the "
        "whole of each surprise; at 0, none of it. The brackets hold the 95% interval.",
    ]
    if np.isnan(results.asymmetries.observed["A"][index]):
        findings.append("All the news was of one kind, so there is no asymmetry to estimate.")
    else:
        findings.append(
            f"Asymmetry: A = {shown[M2, 'A']}. It is added to the learning rate after good news and taken off after "
            "bad."
        )
        low, high = np.quantile(
            [results.asymmetries.simulated["A", null][index] for null in NULLS], [0.025, 0.975], axis=1
        )
        side = {1: "above both", -1: "below both", 0: "within the range of at least one"}[
            results.asymmetries.verdict(alone)
        ]
        findings.append(
            f"On these same trials, two learners who ignore valence would give an A of {number(low[0])} to "
            f"{number(high[0])} (Bayesian) and {number(low[1])} to {number(high[1])} (reinforcement). "
            f"This estimate lies {side}."
        )
    findings.append("These are estimates from one session. They are not a measure of personality or health.")
    evidence = {model: fit.free_energy[index] for model, fit in results.fits.items()}
    models = [
        {"Model": model, "Log evidence": number(value, 1), "Behind the best": number(max(evidence.values()) - value, 1)}
        | {parameter: shown.get((model, parameter), "") for parameter in ("S", "alpha", "A", "W")}
        for model, value in sorted(evidence.items(), key=lambda item: -item[1])
    ]
    quality = results.cohort.quality.loc[[name]]
    caption = (
        "Each trial, with the fitted model m2. rP is how different from the average person one feels, from 0 to 1."
    )
    details = [
        Section(
            "The data and the model",
            [Figure(f"belief_visit{results.visit}_fit", figures.person(results, index), caption)],
        ),
        Section("All models", [Table(pd.DataFrame(models), "A gap of under 3 in log evidence says little.")]),
    ]
    flags = [f"Flagged: {flags}." for flags in quality["flags"] if flags]
    blocks = [trials_left_out(quality), *about.interruptions(runs)]
    return Part(
        title,
        findings,
        flags + cautions_for(results, alone),
        blocks,
        details,
        methods_paragraph(results, runs, group=False),
    )
