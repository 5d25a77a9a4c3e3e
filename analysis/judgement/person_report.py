"""What one person's report says about the judgement task."""

from collections.abc import Sequence

import pandas as pd
from scipy.special import ndtr

from ..formats.records import RunRecord
from ..report import runs as about
from ..report.document import Figure, Part, Section, Table
from ..report.words import estimate, number
from . import cautions, figures
from .results import JudgementResults
from .wording import MEANINGS, methods_paragraph, trials_left_out


def person_part(
    title: str, sessions: Sequence[tuple[JudgementResults, int]], rows: pd.DataFrame, runs: Sequence[RunRecord]
) -> Part:
    findings, warnings, quality, estimates = [], [], [], []
    for results, index in sorted(sessions, key=lambda pair: not pair[0].is_primary):
        session, lead = f"Session {results.cohort.session}", results.alone[results.lead_model]
        theirs = results.cohort.quality.loc[[results.cohort.people[index]]]
        findings += [
            f"{session} is flagged, so its estimates may mean little: {flags}." for flags in theirs["flags"] if flags
        ]
        bias, sigma = lead.intervals["net_bias"][:, index], lead.intervals["sigma"][:, index]
        verdict = (
            "The choices leaned towards REW."
            if bias[1] > 0
            else "The choices leaned towards SAFE."
            if bias[2] < 0
            else "These choices are too few or too one-sided to fix it."
            if bias[2] - bias[1] > 3
            else "That is compatible with no lean either way."
        )
        findings.append(
            f"{session}: at vertical and with equal stakes, the chance of choosing REW is {ndtr(bias[0]):.0%} (95% "
            f"interval {ndtr(bias[1]):.0%} to {ndtr(bias[2]):.0%}; net_bias = {estimate(*bias)}). {verdict}"
        )
        findings.append(f"{session}: perceptual noise is sigma = {estimate(*sigma)}, where the largest tilt is 1.")
        if "stake_weight" in results.alone:
            weight = estimate(*results.alone["stake_weight"].intervals["stake_weight"][:, index])
            findings.append(f"{session}: stake_weight = {weight}, where 1 is ideal use of the stakes and 0 is none.")
        warnings += [f"{session}: {caution[0].lower()}{caution[1:]}" for caution in cautions.for_person(results, index)]
        quality.append(f"{session}: {trials_left_out(theirs)}")
        estimates += [
            {
                "Session": results.cohort.session,
                "Model": name,
                "Log evidence": number(fit.fit.laplace_evidence[index], 1),
            }
            | {parameter: estimate(*values[:, index]) for parameter, values in fit.intervals.items()}
            for name, fit in results.alone.items()
        ]
    findings.append(
        "These are estimates from one sitting at the task. They are not a measure of personality or health."
    )
    table, first = pd.DataFrame(estimates).fillna(""), sessions[-1][0]
    caption = "Dots are choices with 95% intervals. Lines are what the named models expect on the same trials." + (
        " Every pair of delta and c_loss in the shaded area fits about equally well." * first.cohort.stakes_vary
    )
    glossary = "; ".join(f"{name}: {meaning}" for name, meaning in MEANINGS.items() if name in table)
    details = [
        Section(
            "The data and the model", [Figure(f"judgement_visit{first.visit}_fit", figures.person(sessions), caption)]
        ),
        Section("All models", [Table(table, "A gap of under 3 in log evidence says little."), f"{glossary}."]),
    ]
    blocks = [*quality, *about.timing(rows), *about.interruptions(runs)]
    return Part(title, findings, warnings, blocks, details, methods_paragraph(first, runs, group=False))
