"""What a study's report says about one cohort of the judgement task, below its findings."""

import pandas as pd
from scipy.special import ndtr

from ..inference.classical import t_test
from ..rendering import words
from ..rendering.document import Block, Caution, Figure, Section, Table
from ..rendering.words import estimate, plain_table, tests_table
from ..task import Described
from . import cautions, figures
from .methods import timing
from .results import JudgementResults

_QUALITY = {
    **{"participant": "Person", "group": "Group", "win_side": "WIN side", "display": "Display", "trials": "Trials"},
    **{"missing": "Missing", "too_early": "Too early", "mistimed": "Mistimed", "share_rew": "Share of REW"},
    "flags": "Flags",
}
SEPARATE_PRIORS_WARNING = (
    "These are the paper's tests, on estimates drawn towards each group's own mean. With no true difference they "
    "rejected in up to 81 of 100 simulated studies, depending on the parameter. They decide no claim."
)


def describe(results: JudgementResults, stem: str) -> Described:
    """`stem` begins the name of each figure's file."""
    cohort, paper = results.cohort, results.paper_model

    def tests(*sections: str, caption: str = "", folded: bool = False) -> Table:
        return tests_table(results.tests[results.tests["section"].isin(sections)], caption, folded)

    binned = "" if cohort.rows["level"].equals(cohort.rows["ambiguity"]) else " Ambiguity is in bins of 0.2."
    curves = (
        f"Means over people with 95% intervals.{binned} Lines are what the {results.lead_model} model expects of the "
        "same people on the same trials."
    )
    prior = "common" if results.together[paper].fit.estimated else "fixed"
    dots = (
        f"Estimates of the {paper} model under the {prior} prior. Small dots are people, and the large one is their "
        "mean."
    )
    population = results.population.assign(
        collapsed=results.population["collapsed"].map({True: "collapsed", False: ""})
    )
    headings = {
        "group": "Group",
        "model": "Model",
        "parameter": "Parameter",
        "mean": "Mean",
        "sd": "SD",
        "collapsed": "",
    }
    papers: dict[str, list[Block]] = {
        "choices and response times": [
            "These are the analyses of Iigaya et al. (2016), to compare with theirs. They decide no claim.",
            tests("vertical", "response times"),
            tests("levels", caption="Groups compared at each level, with Holm's correction across levels"),
        ],
        "model comparison": [*_model_findings(results), *_evidence(results)],
        "parameters": [
            *map(Caution, cautions.on_the_hierarchy(results)),
            Figure(f"{stem}_parameters", figures.parameters(results), dots),
            tests("parameters", caption="Each test and its interval come from the fits under the fixed prior."),
            tests("other models", caption="The same tests in the other models", folded=True),
            plain_table(population, headings, "The estimated population of each group", folded=True),
        ],
    }
    if (ridge := results.alone.ridge) and ridge.confounded:
        caption = (
            "Every pair in the shaded area fits that person's choices about equally well; the prior picks the dot."
        )
        papers["delta and c_loss"] = [
            Caution(cautions.ridge_sentence(ridge)),
            Figure(f"{stem}_ridge", figures.ridge(results), caption),
            tests("ridge", caption="Tests of both, for completeness", folded=True),
        ]
    if (separate := tests("separate priors")).rows:
        papers["tests under separate priors"] = [Caution(SEPARATE_PRIORS_WARNING), separate]
    sections = [
        Section(
            "The model against the data",
            [*_typical_choice(results), Figure(f"{stem}_curves", figures.curves(results), curves)],
        ),
        *(Section(f"The paper's analysis: {title}", blocks) for title, blocks in papers.items()),
        *_apparatus(results, tests("win_side", "display")),
        Section("Trials and flags for each person", [plain_table(cohort.quality.reset_index(), _QUALITY)]),
    ]
    return Described(cautions.on_the_outcome(results), timing(cohort.rows), sections)


def _typical_choice(results: JudgementResults) -> list[str]:
    cohort, lead = results.cohort, results.lead_model
    return [
        f"At vertical and with {cohort.at_stakes}, the {lead} model has these {words.people(len(cohort.people))} "
        f"choose REW on {ndtr(results.alone[lead].outcomes['net_bias']).mean():.0%} of trials on average, lapses "
        "aside."
    ]


def _model_findings(results: JudgementResults) -> list[str]:
    scores = results.evidence[results.evidence["group"] == "all"].set_index("model")["ibic"].sort_values()
    if scores.isna().any():
        return []
    gaps = words.listed(f"{name} by {score - scores.iloc[0]:.1f}" for name, score in scores.iloc[1:].items())
    findings = [f"The {scores.index[0]} model has the best iBIC, ahead of {gaps}."]
    if "stake_weight" in results.alone.models:
        weight = t_test(results.alone["stake_weight"].outcomes["stake_weight"])
        findings[0] += (
            " Under the fixed prior the mean stake weight is "
            f"{estimate(weight.estimate, weight.lower, weight.upper)}; the paper's model assumes 1."
        )
    for row in results.group_evidence[results.group_evidence["model"] == results.paper_model].to_dict("records"):
        gap = row["ibic_one"] - row["ibic_separate"]
        better = "a separate population for each group" if gap > 0 else "one population for all groups"
        findings.append(f"In the {row['model']} model, iBIC favours {better}, by {abs(gap):.1f}.")
    return findings


def _evidence(results: JudgementResults) -> list[Block]:
    columns = {
        "group": "Group",
        "model": "Model",
        "parameters": "Parameters",
        "log_marginal": "Log marginal likelihood",
    }
    apart = {"model": "Model", "ibic_one": "iBIC, one population", "ibic_separate": "iBIC, separate"}
    apart |= {"ibic_paper_one": "Paper's count, one", "ibic_paper_separate": "Paper's count, separate"}
    return [
        plain_table(
            results.evidence.sort_values("group", key=lambda g: g.where(g != "all", ""), kind="stable"),
            columns | {"ibic": "iBIC", "ibic_paper": "iBIC, paper's count"},
            "Lower iBIC is better. Ours counts a mean and a variance for each parameter; the paper counts one."
            if results.evidence["ibic"].notna().any()
            else "",
        ),
        plain_table(results.group_evidence, apart, "One population against one for each group."),
    ]


def _apparatus(results: JudgementResults, tests: Table) -> list[Section]:
    people = pd.DataFrame({"WIN side": results.cohort.labels("win_side"), "Display": results.cohort.labels("display")})
    people["bias"] = results.alone[results.lead_model].outcomes["net_bias"]
    known = [column for column in ("WIN side", "Display") if (people[column] != "").any()]
    splits = [[column] for column in known]
    if len(known) == 2 and people["Display"].nunique() > 1:
        splits.append(known)
    rows = []
    for split in splits:
        for labels, some in people.groupby(split):
            found = t_test(some["bias"].to_numpy())
            mean = {"n": found.n, "Mean net_bias": estimate(found.estimate, found.lower, found.upper)}
            rows.append(dict.fromkeys(known, "any") | dict(zip(split, labels, strict=True)) | mean)
    why = (
        "A monitor 0.1° out of level shifts ambiguity by 0.07, towards WIN for one side and towards LOSS for the "
        "other. It shows as a difference between the WIN sides on that display."
    )
    return [Section("net_bias by WIN side and display", [why, Table(rows), tests])] if rows else []
