"""A task's answer to the study's question, in words. The report, the terminal and the manuscript all use these."""

import pandas as pd

from ..inference.claims import Finding
from ..inference.classical import LEVEL
from ..inference.questions import FIRST_VISIT, ORDER
from ..inference.wide import OCCASION, changes_within_people
from ..rendering import findings, words
from ..rendering.document import Table
from ..rendering.words import estimate
from .contrasts import Contrasts, possible
from .fitting import TaskResults

_ALLOWANCES = {"win_side": "the WIN side"}
_FEW_DF = 4


def primary_sentences(found: TaskResults) -> list[str]:
    lead = found.lead
    # After an omnibus test, only the pairs with a small p are told.
    shown = [one for one in lead.findings if one.p_corrected < LEVEL or any(one is first for first in lead.leading)]
    # Without a stated contrast, a difference is more likely to be the study's question than the mean is.
    shown.sort(key=lambda one: one.question.contrast == "mean")
    sentences = [findings.sentence(one) for one in shown]
    sentences += [_disagreement(*paper_comparison) for paper_comparison in lead.disagreements()]
    sentences += _further(lead)
    changed = [
        other for one, other in zip(lead.findings, lead.without_flagged, strict=False) if one.claimed != other.claimed
    ]
    if changed:
        told = words.listed(
            f"{one.question.contrast.replace(':', ' × ')} ({findings.figures(one)})"
            for one in changed
            if one.result.p >= 0
        )
        sentences.append(f"Without the flagged people, the verdict would be different for: {told or 'too few people'}.")
    return [*sentences, outcome_note(found)]


def outcome_note(found: TaskResults) -> str:
    lead = found.lead
    session = f" in session {next(iter(found.sessions))}" if next(iter(found.sessions)) else ""
    parameter, model = lead.primary.parameter(found.task.name), lead.primary.model(found.task.name)
    kind = "The primary outcome"
    if not lead.measure.name.endswith(f"{parameter} in {model}"):
        kind = f"These trials cannot give the planned outcome, {parameter} in the {model} model. So the outcome"
    people = words.people(max(one.result.n for one in lead.leading) or lead.data["participant"].nunique())
    return f"{kind} is {lead.measure.spelled}{session}, in {people}{_treatment(lead)}."


def tests_in_words(lead: Contrasts) -> str:
    """For Methods: how this study's own contrasts were made."""
    data, allowed = lead.data, _allowed_for(lead)
    several_visits = data["visit"].nunique() > 1
    occasions = ["each visit"] if several_visits else []
    if data["condition"].nunique() > 1:
        occasions.append(f"each condition ({words.listed(sorted(set(data['condition'])))})")
    told = [f"Parameters were fitted apart for {words.listed(occasions)}."] if occasions else []
    names = [asked.contrast.replace(":", " × ") for asked in lead.questions]
    tested = words.listed("the mean" if name == "mean" else f"the effect of {name}" for name in names)
    told.append(f"For {lead.measure.spelled}, we tested {tested}{_treatment(lead)}.")
    if FIRST_VISIT in allowed:
        told.append(
            "A change was compared given the first visit (analysis of covariance), so its estimate differs from the "
            "difference of the plain means."
        )
    elif any(one.comparison.within for one in lead.findings):
        told.append("This was done on each person's differences, for those who had every level compared.")
    if any(asked.of_a_covariate and changes_within_people(data, asked.between) for asked in lead.questions):
        told.append("As the score changed between visits, each visit was a row, and errors were clustered by person.")
    elif several_visits and set(allowed) & set(lead.covariates):
        told.append("Covariates had their value at a person's first visit.")
    return " ".join(told)


def _allowed_for(lead: Contrasts) -> list[str]:
    return list(dict.fromkeys(name for one in lead.findings for name in one.comparison.allowed_for))


def _treatment(lead: Contrasts) -> str:
    """What every test averages over, and what any allows for."""
    averaged = [f"{name}s" for name in OCCASION if all(name in one.comparison.averaged for one in lead.findings)]
    allowed = [_ALLOWANCES.get(name, name) for name in _allowed_for(lead)]
    lists = {"averaged over": averaged, "allowing for": allowed}
    return "".join(f", {how} {words.listed(names)}" for how, names in lists.items() if names)


def cautions(lead: Contrasts) -> list[str]:
    told = []
    for result in (one.result for one in lead.leading if one.result.df < min(_FEW_DF, one.result.n / 3)):
        told.append(
            f"A test of {words.people(result.n)} has only {result.df:.1f} degrees of freedom. It rests on the few who "
            "are in a small group or order of conditions, or who have an extreme value of a covariate."
        )
    for finding in (one for one in lead.leading if one.question.of_a_covariate and one.result.p >= 0):
        if "group" in possible(lead.data) and "group" not in finding.comparison.allowed_for:
            told.append(f"Group and {finding.question.contrast} coincide, so their effects cannot be told apart.")
    flagged = lead.data.groupby("participant")["flagged"].any()
    if len(flagged) > 2 and flagged.mean() > 0.5:
        told.append(
            f"{flagged.sum()} of {len(flagged)} people are flagged. Read why, and check the task and the data's "
            "columns before trusting this result."
        )
    orders = lead.data.groupby("condition")["visit"].nunique()
    if len(orders) > 1 and lead.data["visit"].nunique() > 1 and (orders == 1).all():
        told.append(
            "Everyone had the conditions in the same order, so their effect cannot be told from that of the visit."
        )
    return told


def left_out(lead: Contrasts, named: bool) -> list[str]:
    told = []
    for finding in lead.leading:
        test = "the test over all levels" if len(finding.comparison.within) > 2 else "the contrast"
        for what, ids in lead.lacking(finding).items():
            told.append(f"Left out of {test} for lack of {what}: {words.who(ids, named)}.")
        if ids := lead.partly_used(finding):
            told.append(f"A visit or condition is left out, as a value is missing there, for {words.who(ids, named)}.")
    return list(dict.fromkeys(told))


def means_table(lead: Contrasts) -> Table:
    """It ends with the means over any visits or conditions that the study's question does not compare."""
    means = pd.concat([lead.means, lead.means_over(lead.not_compared)]) if lead.not_compared else lead.means
    labels = [name for name in ("group", *OCCASION) if means[name].nunique() > 1]
    rows = [
        {name.capitalize(): row[name] for name in labels}
        | {"n": row["n"], "Mean [95% interval]": estimate(row["mean"], row["lower"], row["upper"])}
        | {"SD": words.number(row["sd"])}
        for row in means.to_dict("records")
    ]
    return Table(rows, f"Plain means of {lead.measure.spelled}.")


def _further(lead: Contrasts) -> list[str]:
    """A crossover's period effect, and changes over visits where the study has not said what it asks."""
    asked, contrasts = [question.contrast for question in lead.questions], possible(lead.data)
    crossover = any(ORDER in one.comparison.allowed_for for one in lead.findings)
    if crossover:
        wanted, label = ["visit"], "Period effect"
    else:
        wanted, label = [] if lead.primary.contrast else ["visit", "group:visit"], "Exploratory"
    sentences = []
    for name in (name for name in wanted if name in contrasts and name not in asked):
        first = next(one for one in lead.exploratory if one.question.contrast == name)
        sentences.append(f"{label}: {findings.sentence(first)}")
    return sentences


def _disagreement(paper: Finding, ours: Finding, cause: str) -> str:
    def value(finding: Finding) -> str:
        found = finding.result
        return (
            f"{finding.measure.name} gives {estimate(found.estimate, found.lower, found.upper)}, "
            f"{words.p_equals(finding.p_corrected)}"
        )

    about = "the mean" if paper.question.contrast == "mean" else paper.comparison.label or paper.question.contrast
    opening = f"The paper's analysis and the adjusted one disagree about {about}: {value(paper)}, but {value(ours)}."
    if not cause:
        return f"{opening} Private knowledge can give the first without any asymmetry."
    if paper.p_corrected < LEVEL and abs(paper.result.estimate - ours.result.estimate) < abs(paper.result.estimate) / 3:
        return f"{opening} The estimates are close, but the adjusted one is less certain, since it rules out more."
    return f"{opening} The largest part of the gap comes from {cause}."
