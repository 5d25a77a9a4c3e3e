"""A finding as a sentence that a psychologist can read. Only one that is claimed is stated as an effect."""

import numpy as np

from ..inference.claims import Finding
from . import words
from .words import capital, estimate, number


def sentence(finding: Finding) -> str:
    if np.isnan(finding.result.p):
        return _untested(finding)
    claim = _claim(finding) if finding.claimed else f"No clear evidence that {_effect(finding)}"
    doubt = f" That p value does not settle it: {finding.doubt}." if finding.doubt else ""
    return f"{claim} ({figures(finding)}).{doubt}"


def figures(finding: Finding) -> str:
    row, result = finding.row(), finding.result
    value = estimate(result.estimate, result.lower, result.upper)
    if finding.question.contrast == "mean":
        value = f"mean {value}"
    elif finding.comparison.label:
        value = f"{finding.comparison.label}: {value}"
    else:
        value = f"slope {value}"
    parts = [] if finding.comparison.omnibus else [value]
    corrected = " after Holm's correction" if finding.p_corrected != result.p else ""
    parts += [words.statistic(row), words.p_equals(finding.p_corrected) + corrected]
    if row["effect"]:
        parts.append(f"d = {number(float(str(row['effect_size'])))}")
    return ", ".join(parts)


def _untested(finding: Finding) -> str:
    result, noun = finding.result, finding.measure.meaning.noun
    if result.test == "none":
        return f"On average, {noun} is {estimate(result.estimate, result.lower, result.upper)}."
    about = f" The estimate is {number(result.estimate, 3)}." if np.isfinite(result.estimate) else ""
    return f"Whether {_effect(finding)} cannot be tested: there are too few people, or they do not differ.{about}"


def _effect(finding: Finding) -> str:
    """Without a direction."""
    meaning, question, comparison = finding.measure.meaning, finding.question, finding.comparison
    across = words.listed(comparison.between) or f"the levels of {question.between or 'condition'}"
    along = words.listed(sorted(comparison.within)) or f"the {question.within}s"
    if question.contrast == "mean":
        if meaning.above:
            return f"{meaning.above}, or the reverse"
        return f"{meaning.noun} differs from {finding.measure.null:g}"
    if question.within and question.between:
        return f"{across} differ in how {meaning.noun} changes between {along}"
    if comparison.within or (question.within and not comparison.between):
        return f"{meaning.noun} differs between {along}"
    if comparison.between and question.of_a_covariate:
        return f"{meaning.noun} differs by {question.between}, between {across}"
    if comparison.between or question.between == "group":
        return f"{meaning.noun} differs between {across}"
    return f"{meaning.noun} goes with {question.between}"


def _claim(finding: Finding) -> str:
    meaning, comparison, higher = finding.measure.meaning, finding.comparison, finding.result.statistic > 0
    if comparison.omnibus:
        return capital(_effect(finding))
    if finding.question.contrast == "mean":
        plain = meaning.above if higher else meaning.below
        return capital(plain or f"{meaning.noun} is {'above' if higher else 'below'} {finding.measure.null:g}")
    way = "higher" if higher else "lower"
    if comparison.between and comparison.within:
        (first, second), (later, earlier) = comparison.between, comparison.within
        return f"From {earlier} to {later}, the change in {meaning.noun} is {way} in {first} than in {second}"
    if comparison.between and finding.question.of_a_covariate:
        first, second = comparison.between
        return f"{capital(meaning.noun)} is {way} where {finding.question.between} is {first} than where it is {second}"
    if levels := comparison.between or comparison.within:
        place = "at" if finding.question.within == "visit" else "in"
        return f"{capital(meaning.noun)} is {way} {place} {levels[0]} than {place} {levels[1]}"
    return f"{capital(meaning.noun)} {'rises' if higher else 'falls'} with {finding.question.between}"
