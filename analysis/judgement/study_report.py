"""What a study's report says about the judgement task."""

from collections.abc import Callable, Sequence

import pandas as pd
from scipy.special import ndtr

from ..formats.output import file_name
from ..formats.records import RunRecord
from ..inference.classical import t_test
from ..report import runs as about
from ..report import words
from ..report.document import Block, Caution, Figure, Part, Section, Table
from ..report.findings import flagged_people, primary_findings
from ..report.words import estimate, plain_table, tests_table
from ..testing import group_names
from . import cautions, figures
from .results import JudgementResults
from .wording import MEANINGS, methods_paragraph, trials_left_out

_QUALITY = {
    **{"participant": "Person", "group": "Group", "win_side": "WIN side", "display": "Display", "trials": "Trials"},
    **{"missing": "Missing", "mistimed": "Mistimed", "share_rew": "Share of REW", "flags": "Flags"},
}


def study_part(title: str, results: JudgementResults, rows: pd.DataFrame, runs: Sequence[RunRecord]) -> Part:
    cohort, tests, lead, paper = results.cohort, results.tests, results.lead_model, results.paper_model
    scale = results.together[lead].parameter(results.lead_parameter).scale
    meaning = f"the {scale} of " * bool(scale) + MEANINGS[results.lead_parameter]
    p_rew = ndtr(results.alone[lead].outcomes["net_bias"]).mean()
    findings = [
        f"At vertical and with equal stakes, the {lead} model has these {words.people(len(cohort.people))} choose REW "
        f"on {p_rew:.0%} of trials on average{', lapses aside' * (lead != 'no_lapse')}.",
        *primary_findings(tests, meaning, "Primary outcome" if results.is_primary else "Exploratory"),
        *_model_findings(results),
    ]

    def section(*names: str, caption: str = "", folded: bool = False) -> Table:
        return tests_table(tests[tests["section"].isin(names)], caption, folded)

    def figure(name: str, svg: str, caption: str) -> Figure:
        return Figure(f"judgement_visit{results.visit}_session{file_name(cohort.session)}_{name}", svg, caption)

    binned = " Ambiguity is in bins of 0.2." * (not cohort.rows["level"].equals(cohort.rows["ambiguity"]))
    estimates = "Means, differences and effect sizes come from each person's fit under the fixed prior." + (
        " Between groups, the test permutes estimates under one common prior, so it can disagree with an interval "
        "that ends near 0."
    ) * (len(group_names(cohort.groups)) > 1)
    details = [
        Section(
            "Primary outcome" if results.is_primary else "net_bias (exploratory)",
            [section("primary", "primary groups"), estimates],
        ),
        Section(
            "Choices and response times (exploratory)",
            [
                figure(
                    "curves",
                    figures.curves(results),
                    f"Means over people with 95% intervals.{binned} Lines in A are the choices that the {paper} model "
                    "expects of each person on their own trials. B is for equal stakes.",
                ),
                section("vertical", "response times"),
                section(
                    "levels", caption="Groups compared at each level, with Holm's correction across levels", folded=True
                ),
            ],
        ),
        Section("Model comparison (exploratory)", _evidence(results)),
        Section(
            "Parameters (exploratory)",
            [
                figure(
                    "parameters",
                    figures.parameters(results),
                    f"Estimates of the {paper} model under the common prior"
                    f"{', and stake_weight from its own model' * cohort.stakes_vary}. "
                    "Small dots are people, and the large one is their mean.",
                ),
                section("parameters", "visits"),
                section("other models", caption="The same tests in the other models", folded=True),
                plain_table(
                    results.population.assign(
                        collapsed=results.population["collapsed"].map({True: "collapsed", False: ""})
                    ),
                    {
                        "group": "Group",
                        "model": "Model",
                        "parameter": "Parameter",
                        "mean": "Mean",
                        "sd": "SD",
                        "collapsed": "",
                    },
                    "The estimated population of each group",
                    folded=True,
                ),
            ],
        ),
        *_ridge(results, figure, section("ridge", caption="Tests of both, for completeness", folded=True)),
        *_apparatus(results, section("win_side", "display")),
    ]
    quality: list[Block] = [
        trials_left_out(cohort.quality),
        *about.timing(rows[rows["session"] == cohort.session]),
        *flagged_people(cohort.quality),
        plain_table(cohort.quality.reset_index(), _QUALITY, "Trials and flags for each person", folded=True),
    ]
    return Part(
        title, findings, cautions.for_study(results), quality, details, methods_paragraph(results, runs, group=True)
    )


def _model_findings(results: JudgementResults) -> list[str]:
    scores = results.evidence[results.evidence["group"] == "all"].set_index("model")["ibic"].sort_values()
    if scores.isna().any():
        return []
    gaps = words.listed(f"{name} by {score - scores.iloc[0]:.1f}" for name, score in scores.iloc[1:].items())
    findings = [f"Exploratory: the {scores.index[0]} model has the best iBIC, ahead of {gaps}."]
    if "stake_weight" in results.alone:
        weight = t_test(results.alone["stake_weight"].outcomes["stake_weight"])
        findings[0] += (
            " Under the fixed prior the mean stake weight is "
            f"{estimate(weight.estimate, weight.lower, weight.upper)}; the paper's model assumes 1."
        )
    if scores.index[0] != results.lead_model and "net_bias" in (best := results.alone[scores.index[0]].outcomes):
        bias = t_test(best["net_bias"])
        findings[0] += (
            f" In the {scores.index[0]} model the mean net_bias is {estimate(bias.estimate, bias.lower, bias.upper)}."
        )
    for row in results.group_evidence[results.group_evidence["model"] == results.paper_model].to_dict("records"):
        gap = row["ibic_one"] - row["ibic_separate"]
        better = "a separate population for each group" if gap > 0 else "one population for all groups"
        findings.append(f"Exploratory: in the {row['model']} model, iBIC favours {better}, by {abs(gap):.1f}.")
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
            "Lower iBIC is better. Ours counts a mean and a variance for each parameter; the paper counts one.",
        ),
        plain_table(results.group_evidence, apart, "One population against one for each group."),
    ]


def _ridge(results: JudgementResults, figure: Callable[[str, str, str], Figure], tests: Table) -> list[Section]:
    ridge = results.together["lapse"].ridge()
    if not (ridge and ridge.confounded):
        return [Section("delta and c_loss (exploratory)", [tests])] if len(tests.rows) else []
    caption = "Every pair in the shaded area fits that person's choices about equally well; the prior picks the dot."
    blocks = [Caution(cautions.ridge_sentence(ridge)), figure("ridge", figures.ridge(results), caption), tests]
    return [Section("delta and c_loss (exploratory)", blocks)]


def _apparatus(results: JudgementResults, tests: Table) -> list[Section]:
    people = pd.DataFrame({"WIN side": results.labels("win_side"), "Display": results.labels("display")})
    people["bias"] = results.alone[results.lead_model].outcomes["net_bias"]
    known = [column for column in ("WIN side", "Display") if (people[column] != "").any()]
    splits = [[column] for column in known] + [known] * (people["Display"].nunique() > 1 and len(known) == 2)
    rows = []
    for split in splits:
        for labels, some in people.groupby(split):
            found = t_test(some["bias"].to_numpy())
            mean = estimate(found.estimate, found.lower, found.upper)
            rows.append(
                dict.fromkeys(known, "any")
                | dict(zip(split, labels, strict=True))
                | {"n": found.n, "Mean net_bias": mean}
            )
    why = (
        "A monitor 0.1° out of level shifts ambiguity by 0.07, towards WIN for one side and towards LOSS for the "
        "other. It shows as a difference between the WIN sides on that display."
    )
    return [Section("net_bias by WIN side and display", [why, Table(pd.DataFrame(rows)), tests])] if rows else []
