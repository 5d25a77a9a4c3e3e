"""A task's answer to the study's question, in words. The report, the terminal and the manuscript all use these."""

from ..inference.claims import Finding
from ..inference.classical import LEVEL
from ..report import findings, words
from ..report.words import estimate
from .contrasts import Contrasts, possible
from .fitting import TaskResults

_ALLOWANCES = {"win_side": "the WIN side"}


def primary_sentences(found: TaskResults) -> list[str]:
    lead = found.lead
    shown = [one for one in lead.findings if one.claimed or one.comparison.omnibus or not _follows_omnibus(one, lead)]
    # Without a stated contrast, a difference is more likely to be the study's question than the mean is.
    shown.sort(key=lambda one: one.question.contrast == "mean")
    sentences = [findings.sentence(one) for one in shown]
    sentences += [_disagreement(*dispute) for dispute in lead.disagreements()]
    sentences += _further(lead)
    changed = [
        other for one, other in zip(lead.findings, lead.without_flagged, strict=False) if one.claimed != other.claimed
    ]
    if changed:
        told = words.listed(
            f"{one.question.contrast} ({findings.figures(one)})" for one in changed if one.result.p >= 0
        )
        sentences.append(f"Without the flagged people, the verdict would be different for: {told or 'too few people'}.")
    return [*sentences, outcome_note(found)]


def outcome_note(found: TaskResults) -> str:
    lead = found.lead
    allowed = dict.fromkeys(name for one in lead.findings for name in one.comparison.allowed_for)
    session = f" in session {next(iter(found.sessions))}" if next(iter(found.sessions)) else ""
    planned = f"{lead.primary.parameter(found.task.name)} in {lead.primary.model(found.task.name)}"
    kind = (
        "The primary outcome" if lead.measure.name.endswith(planned) else f"As {planned} is not available, the outcome"
    )
    allowing = f", allowing for {words.listed(_ALLOWANCES.get(name, name) for name in allowed)}" if allowed else ""
    people = words.people(max(one.result.n for one in lead.findings) or lead.data["participant"].nunique())
    return f"{kind} is {lead.measure.spelled}{session}, in {people}{allowing}."


def cautions(lead: Contrasts) -> list[str]:
    told = [
        f"Left out of the contrast, as they lack {what}: {words.listed(who, 30)}." for what, who in lead.lacking.items()
    ]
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


def _follows_omnibus(finding: Finding, lead: Contrasts) -> bool:
    return any(other.comparison.omnibus and other.question == finding.question for other in lead.findings)


def _further(lead: Contrasts) -> list[str]:
    """A crossover's period effect, and changes over visits where the study has not said what it asks."""
    asked, contrasts = [question.contrast for question in lead.questions], possible(lead.data)
    crossover = any("the order of conditions" in one.comparison.allowed_for for one in lead.findings)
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
