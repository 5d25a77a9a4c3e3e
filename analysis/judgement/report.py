"""What a report says about the judgement task: for a study's session, and for one person."""

from collections.abc import Callable, Sequence

import pandas as pd
from scipy.special import ndtr

from ..formats.output import file_name
from ..formats.records import RunRecord
from ..inference.classical import PERMUTATIONS, t_test
from ..report import runs as about
from ..report import words
from ..report.document import Block, Caution, Figure, Part, Section, Table
from ..report.findings import flagged_people, primary_findings
from ..report.words import estimate, number, plain_table, tests_table
from ..testing import group_names
from . import cautions, figures
from .models import PARAMETERS
from .results import JudgementResults

_MEANINGS = {
    "net_bias": "the pull towards REW at vertical with equal stakes; below 0 is towards SAFE",
    "sigma": "perceptual noise, in units of ambiguity",
    "delta": "a shift of the perceived tilt towards the WIN side",
    "c_loss": "the weight of a loss against a win",
    "lapse": "the share of choices made at random",
    "stake_weight": "how far the stakes are followed; 1 is ideal, 0 is not at all",
    "sigma_low": "perceptual noise at the lower contrast",
    "net_bias_low": "net_bias at the lower contrast",
}
_QUALITY = {
    **{"participant": "Person", "group": "Group", "win_side": "WIN side", "display": "Display", "trials": "Trials"},
    **{"missing": "Missing", "mistimed": "Mistimed", "share_rew": "Share of REW", "flags": "Flags"},
}


def study_part(title: str, results: JudgementResults, rows: pd.DataFrame, runs: Sequence[RunRecord]) -> Part:
    cohort, tests, lead, paper = results.cohort, results.tests, results.lead_model, results.paper_model
    scale = results.together[lead].parameter(results.lead_parameter).scale
    meaning = f"the {scale} of " * bool(scale) + _MEANINGS[results.lead_parameter]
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
        _trials_left_out(cohort.quality),
        *about.timing(rows[rows["session"] == cohort.session]),
        *flagged_people(cohort.quality),
        plain_table(cohort.quality.reset_index(), _QUALITY, "Trials and flags for each person", folded=True),
    ]
    return Part(title, findings, cautions.for_study(results), quality, details, _methods(results, runs, group=True))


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
        quality.append(f"{session}: {_trials_left_out(theirs)}")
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
    glossary = "; ".join(f"{name}: {meaning}" for name, meaning in _MEANINGS.items() if name in table)
    details = [
        Section(
            "The data and the model", [Figure(f"judgement_visit{first.visit}_fit", figures.person(sessions), caption)]
        ),
        Section("All models", [Table(table, "A gap of under 3 in log evidence says little."), f"{glossary}."]),
    ]
    blocks = [*quality, *about.timing(rows), *about.interruptions(runs)]
    return Part(title, findings, warnings, blocks, details, _methods(first, runs, group=False))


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


def _trials_left_out(quality: pd.DataFrame) -> str:
    total = {name: int(quality[name].sum()) for name in ("trials", "used", "missing", "mistimed")}
    return (
        f"{total['used']:,} of {words.count(total['trials'], 'trial')} were fitted. Left out: {total['missing']} "
        f"without a choice, and {total['mistimed']} whose flash was more than one frame off."
    )


def _methods(results: JudgementResults, runs: Sequence[RunRecord], group: bool) -> str:
    collection = (
        about.UNKNOWN + " Without a session column, varied stakes are called session 3 and fixed ones session 1."
    )
    if runs:

        def used(name: str) -> str:
            return about.used(runs, lambda study: getattr(study.judgement, name))

        geometries = [sitting.geometry for run in runs for sitting in run.sittings if sitting.geometry]
        profiles = [sitting.profile for run in runs for sitting in run.sittings if sitting.profile]
        methods = {"photometer": "with a photometer", "eye": "by eye", "psychopy": "from a PsychoPy calibration"}
        display = [f"linearised {methods[m]}" for m in sorted({profile.luminance.method for profile in profiles})]
        display += ["that was not calibrated"] * (not all(geometry.calibrated for geometry in geometries))
        contrast = about.used(
            runs, lambda s: words.listed(f"{c:g}" for c in (s.judgement.contrast, s.judgement.low_contrast) if c)
        )
        collection = (
            f"It was run with {about.software(runs)}: {used('practice_trials')} practice trials, then "
            f"{used('session1_trials')}, {used('session2_trials')} and {used('session3_trials')} in sessions 1 to 3. "
            f"Gabors ({used('cycles_per_deg')} cycles/degree, envelope SD {used('envelope_sd_deg')}°, contrast "
            f"{contrast}, tilt up to {used('max_tilt_deg')}°) were set to last {used('flash_ms')} ms, viewed from "
            f"{' or '.join(sorted({f'{geometry.distance_cm:g}' for geometry in geometries}))} cm on a display "
            f"{' or '.join(display)}."
        )
    priors = ", ".join(
        f"{p.fitted_name} N({p.prior_mean:g}, {p.prior_sd:g}²)"
        for p in PARAMETERS.values()
        if not p.name.endswith("_low")
        or any(run.settings.judgement.low_contrast for run in runs)
        or results.cohort.contrasts == 2
    )
    hierarchy = (
        " A common Gaussian prior was also estimated for each model by EM with Laplace steps, and models were compared "
        "by iBIC, integrating by importance sampling round each person's mode."
    )
    return (
        f"The judgement task follows Iigaya et al. (2016). {collection} Practice and session 2 are not fitted. A "
        "stake of 0 entered as half the smallest unit, and c_loss was fixed at 1 where the ratio of the stakes never "
        f"varied. Each person was fitted by a Laplace approximation under a fixed prior: {priors}."
        + hierarchy * (group and results.together["lapse"].fit.estimated)
        + group
        * (
            f" Groups were compared by {PERMUTATIONS:,} permutations of Welch's t under one prior for everyone, and "
            "their spreads by the same test on distances from each group's median. Means and changes between visits "
            "were tested by t tests on the fixed-prior estimates. Tests are two-tailed, and exploratory ones are not "
            "corrected for their number unless a Holm p is shown."
        )
    )
