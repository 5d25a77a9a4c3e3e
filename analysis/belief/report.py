"""What a report says about the belief task: for a study, and for one person."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..formats.records import RunRecord
from ..formats.study import Study
from ..inference.classical import FEWEST
from ..report import runs as about
from ..report import words
from ..report.document import Block, Caution, Figure, Part, Section, Table
from ..report.findings import flagged_people, primary_findings
from ..report.words import estimate, number, tests_table
from . import figures
from .artefact import DRAWS, MEASURES, NULLS
from .cohort import OUTLIER_SD
from .models import M2
from .results import RAW, BeliefResults

_W_CAUTION = (
    "Zero is not a safe null for W. An answer near an end of the scale cannot move far, which by itself gave a W of "
    "about 0.16 in simulated people whose true W was 0."
)
_QUALITY = {
    **{"participant": "Person", "group": "Group", "trials": "Trials", "missing": "Missing", "no_error": "EE = 0"},
    **{"outliers": "Outliers", "good": "Good", "bad": "Bad", "flags": "Flags"},
}


def study_part(title: str, results: BeliefResults, runs: Sequence[RunRecord]) -> Part:
    cohort, tests = results.cohort, results.tests
    good, bad = (float(pd.Series(means).mean()) for means in results.by_news[RAW])
    findings = [
        f"{words.people(len(cohort.people))} moved their estimates by {_moves(good, bad)}.",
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
                Caution(_W_CAUTION),
            ],
        ),
    ]
    everyone = np.ones(len(cohort.people), bool)
    quality: list[Block] = [
        _trials_left_out(cohort.quality),
        *flagged_people(cohort.quality),
        *about.interruptions(runs),
        words.plain_table(cohort.quality.reset_index(), _QUALITY, "Trials and flags for each person", folded=True),
    ]
    return Part(title, findings, _cautions(results, everyone), quality, details, _methods(results, runs, group=True))


def person_part(title: str, results: BeliefResults, index: int, runs: Sequence[RunRecord]) -> Part:
    name, alone = results.cohort.people[index], np.arange(len(results.cohort.people)) == index
    theirs = results.parameters_of(index).to_dict("records")
    shown = {(row["model"], row["parameter"]): estimate(row["estimate"], row["lower"], row["upper"]) for row in theirs}
    findings = [
        f"Estimates moved by {_moves(*(means[index] for means in results.by_news[RAW]))}.",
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
    blocks = [_trials_left_out(quality), *about.interruptions(runs)]
    return Part(
        title, findings, flags + _cautions(results, alone), blocks, details, _methods(results, runs, group=False)
    )


def _moves(good: float, bad: float) -> str:
    if np.isnan(good + bad):
        return f"{number(np.fmax(good, bad), 1)} points on average after {'good' if np.isnan(bad) else 'bad'} news"
    return f"{number(good, 1)} points on average after good news, and by {number(bad, 1)} after bad news"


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


def _cautions(results: BeliefResults, who: np.ndarray) -> list[str]:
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
        cautions.append(_W_CAUTION)
    if 1 < who.sum() < FEWEST:
        cautions.append(f"Tests need at least {FEWEST} people.")
    return cautions


def _trials_left_out(quality: pd.DataFrame) -> str:
    total = quality[["trials", "used", "missing", "no_error", "outliers", "good", "bad"]].sum()
    return (
        f"{total['used']:,} of {words.count(total['trials'], 'main trial')} were fitted: {total['good']:,} with good "
        f"news and {total['bad']:,} with bad. Left out: {total['missing']} with a missing answer, {total['no_error']} "
        f"where the base rate equalled its estimate, and {total['outliers']} with an update over {OUTLIER_SD} SD from "
        "the person's mean."
    )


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


def _methods(results: BeliefResults, runs: Sequence[RunRecord], group: bool) -> str:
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
