"""What a study's report says about the belief task."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..formats.records import RunRecord
from ..report import runs as about
from ..report import words
from ..report.document import Block, Caution, Figure, Part, Section, Table
from ..report.findings import flagged_people, primary_findings
from ..report.words import estimate, number, tests_table
from . import figures
from .artefact import MEASURES, NULLS
from .models import M2
from .results import RAW, BeliefResults
from .wording import W_CAUTION, cautions_for, methods_paragraph, moves, trials_left_out

_QUALITY = {
    **{"participant": "Person", "group": "Group", "trials": "Trials", "missing": "Missing", "no_error": "EE = 0"},
    **{"outliers": "Outliers", "good": "Good", "bad": "Bad", "flags": "Flags"},
}


def study_part(title: str, results: BeliefResults, runs: Sequence[RunRecord]) -> Part:
    cohort, tests = results.cohort, results.tests
    good, bad = (float(pd.Series(means).mean()) for means in results.by_news[RAW])
    findings = [
        f"{words.people(len(cohort.people))} moved their estimates by {moves(good, bad)}.",
        *primary_findings(tests, _meaning(results), "Primary outcome"),
        _artefact_finding(results),
        _comparison_finding(results),
    ]

    def section(*names: str, caption: str = "") -> Table:
        return tests_table(tests[tests["section"].isin(names)], caption)

    def figure(name: str, svg: str, caption: str) -> Figure:
        return Figure(f"belief_visit{results.visit}_{name}", svg, caption)

    bars = "Dots are people; bars are 95% intervals of the mean."
    details = [
        Section("Primary outcome", [section("primary", "primary groups")]),
        Section(
            "Artefact check",
            [
                "Learners who ignore valence show an asymmetry of their own, so zero is not a safe null. Each person "
                "is matched by a valence-blind Bayesian and a valence-blind reinforcement learner, run on that "
                "person's own trials. The verdict rests on A, and needs both to be rejected on the same side.",
                figure(
                    "artefact", figures.artefact(results), "Each mean asymmetry beside its two blind distributions."
                ),
                _artefact_table(results.artefact_table),
            ],
        ),
        Section("Main measures (exploratory)", [section("main", "main groups", "visits")]),
        Section("Good and bad news (exploratory)", [_table_1(results)]),
        Section(
            "Actual and Bayesian updates (exploratory)",
            [
                figure("updates", figures.updates(results), f"Updates against the Bayesian benchmark. {bars}"),
                section("bayesian"),
                section(
                    "regression",
                    caption="Each person's regression of the update on the news. Positive: more after good news.",
                ),
            ],
        ),
        Section(
            "Model comparison (exploratory)",
            [
                figure(
                    "comparisons",
                    figures.comparisons(results),
                    "Above: the probability that each model describes each person. Below: each model's frequency in "
                    "the population, with its SD; the dashed line is chance. A name lists the free parameters.",
                ),
                _comparison_table(results),
            ],
        ),
        Section(
            "Parameters (exploratory)",
            [
                figure("parameters", figures.parameters(results), f"Estimates of m2. {bars}"),
                section("parameters", "correlation"),
                Caution(W_CAUTION),
            ],
        ),
    ]
    everyone = np.ones(len(cohort.people), bool)
    quality: list[Block] = [
        trials_left_out(cohort.quality),
        *flagged_people(cohort.quality),
        *about.interruptions(runs),
        words.plain_table(cohort.quality.reset_index(), _QUALITY, "Trials and flags for each person", folded=True),
    ]
    return Part(
        title, findings, cautions_for(results, everyone), quality, details, methods_paragraph(results, runs, group=True)
    )


def _meaning(results: BeliefResults) -> str:
    meanings = {
        "A": "above 0, people learn more from good news than from bad",
        "alpha": "the learning rate",
        "S": "updates as a share of the Bayesian update",
        "W": "the weight of personal knowledge",
    }
    return meanings[results.primary.belief_parameter]


def _artefact_finding(results: BeliefResults) -> str:
    table = results.artefact_table
    rows = table[(table["sample"] == "all") & (table["measure"] == "A")]
    if rows["p"].isna().any():
        return "The artefact check needs people with both good and bad news, and there are none."
    against = " and ".join(
        f"{words.p_equals(p)} against {label}" for p, label in zip(rows["p"], NULLS.values(), strict=True)
    )
    verdict, without = table["verdict"].iloc[0], table["verdict"].iloc[-1]
    if verdict == "not shown":
        able = [label for p, label in zip(rows["p"], NULLS.values(), strict=True) if p > words.LEVEL]
        text = (
            f"No asymmetry is claimed: {words.listed(able)} learners who ignore valence could give this A on the same "
            "trials"
            if able
            else "No asymmetry is claimed: this A lies between those of the two kinds of learner who ignore valence"
        ) + f" ({against} learners)."
    else:
        text = (
            f"The asymmetry is {'larger' if verdict == 'above both' else 'smaller'} than learners who ignore valence "
            f"would give on the same trials ({against} learners)."
        )
        mean_a = results.tests[(results.tests["measure"] == f"A in {M2}") & (results.tests["test"] == "t")].iloc[0]
        if not mean_a["p"] < words.LEVEL:
            text += (
                " That holds for these people; the t test on A does not show that it holds for the population's mean."
            )
    changed = f" Without the flagged people the verdict changes to “{without}”." * (without != verdict)
    return f"Artefact check. {text}{changed}"


def _comparison_finding(results: BeliefResults) -> str:
    def winner(comparison: str) -> str:
        found = results.selections[comparison]
        best = int(found.frequency.argmax())
        clear = "" if found.protected_exceedance[best] >= 0.95 else ", so no clear winner"
        return (
            f"{results.comparisons[comparison][best]} is the most frequent (frequency {found.frequency[best]:.2f}, "
            f"protected exceedance {found.protected_exceedance[best]:.2f}{clear})"
        )

    text = (
        f"Exploratory: between the paper's two final models, {winner('m2_vs_bayes')}. Among versions of m2, "
        f"{winner('m2')}."
    )
    if "A" not in results.models[results.comparisons["m2"][results.selections["m2"].frequency.argmax()]].priors:
        text += (
            " That is no evidence that the mean asymmetry is zero: for one person, the wide prior on A costs more "
            "than a small asymmetry earns."
        )
    return text


def _table_1(results: BeliefResults) -> Table:
    table = tests_table(results.tests[results.tests["section"] == "table 1"]).rows.drop(columns=["Comparison", "n"])
    for position, label in ((1, "Good news"), (2, "Bad news")):
        means = [pd.Series(pair[position - 1]) for pair in results.by_news.values()]
        table.insert(position, label, [f"{number(values.mean())} ({number(values.std())})" for values in means])
    return Table(table.rename(columns={"Estimate": "Good − bad"}), "Means (SD) over people, with paired tests.")


def _artefact_table(table: pd.DataFrame) -> Table:
    rows = [
        {
            "Measure": MEASURES[row["measure"]],
            "People": "all" if row["sample"] == "all" else "not flagged",
            "Observed": number(row["observed"], 3),
            "Blind learner": f"{NULLS[row['blind_model']]} ({row['blind_model']})",
            "Its mean [middle 95%]": estimate(row["blind_mean"], row["blind_lower"], row["blind_upper"]),
            "p": words.p_value(row["p"]),
        }
        for row in table.to_dict("records")
    ]
    return Table(pd.DataFrame(rows))


def _comparison_table(results: BeliefResults) -> Table:
    flagged, frames = results.cohort.flagged, []
    for name, found in results.selections.items():
        shown = {"Frequency": found.frequency, "Protected exceedance": found.protected_exceedance}
        if flagged.any() and not flagged.all():
            others = results.selection(name, ~flagged)
            shown |= {"Frequency, not flagged": others.frequency, "Protected, not flagged": others.protected_exceedance}
        labels = {"Comparison": figures.TITLES[name], "Model": results.comparisons[name]}
        frames.append(
            pd.DataFrame(labels | {column: [number(v, 3) for v in values] for column, values in shown.items()})
        )
    return Table(pd.concat(frames))
