"""Who is missing from a test, and where a contrast must not be taken at face value."""

from collections.abc import Iterator

import pandas as pd

from ..cautions import Caution, without_repeats
from ..inference.claims import VALUE, Finding
from ..inference.people import OCCASION
from .contrasts import Contrasts
from .result import first_of_each_question

_FEW_DF = 4


def left_out(contrasts: Contrasts) -> tuple[Caution, ...]:
    """For each question: who is not in its test, and who is in it without one of their occasions."""
    cautions = []
    estimates = contrasts.estimates
    for finding in first_of_each_question(contrasts.findings):
        tested = finding.comparison.people
        if unshared := finding.comparison.unshared:
            cautions.append(Caution("study.unshared", occasions=list(unshared)))
        over_all_levels = len(finding.comparison.within) > 2
        missing = set(estimates["participant"]) - tested
        for lack, name, rows in _lacks(estimates, finding):
            if people := sorted(missing.intersection(estimates["participant"][rows])):
                name = finding.question.label(name)
                cautions.append(Caution("study.left_out", people=people, lack=lack, name=name, omnibus=over_all_levels))
                missing -= set(people)
        needed = [name for name in (VALUE, finding.question.between) if name in estimates]
        if people := sorted(tested.intersection(estimates["participant"][estimates[needed].isna().any(axis=1)])):
            cautions.append(Caution("study.partly_used", people=people))
    return tuple(without_repeats(cautions))


def _lacks(estimates: pd.DataFrame, finding: Finding) -> Iterator[tuple[str, str, pd.Series]]:
    """Each thing that someone can lack, with its column and the rows that lack it. The first that applies is told."""
    question = finding.question
    guards = [name for name in finding.measure.guard_columns if estimates[name].notna().any()]
    if estimates["group"].ne("").any():  # a model that is fitted to each group gives no estimate without one
        yield "value", "group", estimates["group"].eq("") & (estimates[VALUE].isna() | (question.between == "group"))
    yield "estimate", "", estimates[[VALUE, *guards]].isna().any(axis=1)
    for name in (question.between, *question.adjust):
        if name in estimates:
            yield "value", name, estimates[name].isna() | (estimates[name] == "")
    for factor in [question.within] if question.within else OCCASION:
        levels = estimates.groupby("participant")[factor].transform("nunique")
        if factor != question.between:
            yield "level", factor, levels < estimates[factor].nunique()
    yield "company", question.between, pd.Series(True, estimates.index)


def on_the_contrasts(contrasts: Contrasts) -> tuple[Caution, ...]:
    """Cautions about the primary tests: few degrees of freedom, or most people flagged."""
    estimates = contrasts.estimates
    leading = first_of_each_question(contrasts.findings)
    cautions = []
    for finding in leading:
        if finding.result.df < min(_FEW_DF, finding.result.n / 3):
            cautions.append(Caution("study.few_df", people=finding.result.n, df=finding.result.df))
    flagged = estimates.groupby("participant")["flagged"].any()
    if len(flagged) > 2 and flagged.mean() > 0.5:
        cautions.append(Caution("study.most_flagged", flagged=int(flagged.sum()), people=len(flagged)))
    return tuple(cautions)
