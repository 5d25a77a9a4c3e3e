"""The tables of a result. Where a cell is in words, those come from the templates."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from typing import Any

import pandas as pd

from ...stimuli.questionnaires.design import MOOD
from ...stimuli.tasks import Task
from ..inference.claims import Finding
from ..inference.classical import Result
from ..loading.dataset import Dataset
from ..loading.tasks import TASKS
from ..loading.verdicts import Verdicts
from ..quality import Verdict
from ..questionnaires.mood import MoodResult
from ..rendering.templates import sentences, worded
from ..task import Cohort
from ..task_analysis import Tables
from .result import TaskResult

_FIRST = ["outcome", "contrast", "estimate", "lower", "upper", "p", "claimed", "comparison", "p_corrected"]
_FINDINGS = [*_FIRST, *(field.name for field in fields(Result) if field.name not in _FIRST), "allowed_for", "doubt"]
_FINDINGS += ["tails", "p_equivalence", "ruled_out", "conclusion"]
_ACCOUNT = ["task", "participant", "reason", "rows"]


def of_findings(findings: Sequence[Finding]) -> pd.DataFrame:
    """A row for each finding."""
    allowances = sentences("study/names").allowances
    rows = []
    for finding in findings:
        label = finding.comparison.label
        if finding.question.contrast == "mean" and finding.measure.null is not None:
            label = f"against {finding.measure.null:g}"
        rows.append(
            {
                **asdict(finding.result),
                "outcome": finding.measure.name,
                "contrast": finding.question.contrast,
                "comparison": label,
                "p_corrected": finding.p_corrected,
                "claimed": finding.claimed,
                "allowed_for": ", ".join(allowances.get(name, name) for name in finding.comparison.allowed_for),
                "doubt": worded(finding.doubt) if finding.doubt else "",
                "tails": 1 if finding.question.sign else 2,
                "p_equivalence": finding.p_equivalence,
                "ruled_out": finding.ruled_out,
                "conclusion": finding.conclusion,
            }
        )
    return pd.DataFrame(rows, columns=_FINDINGS)


def of_quality(cohort: Cohort) -> pd.DataFrame:
    """Everyone's counts of trials, and the verdict on their session."""
    verdicts = pd.DataFrame([_in_words(cohort.verdicts[name]) for name in cohort.quality.index], cohort.quality.index)
    return cohort.quality.join(verdicts).reset_index()


def of_verdicts(verdicts: Verdicts) -> Tables:
    """A blind study's tables of quality, which hold nothing else."""
    rows = defaultdict(list)
    for (participant, task, visit), verdict in verdicts.items():
        rows[f"{task}_quality"].append({"participant": participant, "visit": visit, **_in_words(verdict)})
    return {name: pd.DataFrame(theirs) for name, theirs in rows.items()}


def _in_words(verdict: Verdict) -> dict[str, str]:
    return {"verdict": verdict.grade, "flags": "; ".join(map(worded, verdict.reasons))}


def of_tasks(tasks: Sequence[TaskResult]) -> Tables:
    """Each task's tables by file name, with the rows of all its cohorts."""
    parts = defaultdict(list)
    for task in tasks:
        name = task.task.name
        primary = {"primary": of_findings(task.findings), "groups": task.means, "reliability": task.reliability}
        primary["tested_means"] = task.tested_means
        for kind, table in primary.items():
            parts[f"{name}_{kind}"].append(_with_session(table, task.session))
        for sample, findings in task.other_ways.items():
            parts[f"{name}_other_ways"].append(_labelled(of_findings(findings), {"sample": sample}))
        for session in reversed(list(task.exploratory)):
            parts[f"{name}_contrasts"].append(_with_session(of_findings(task.exploratory[session]), session))
        for result in sorted(
            task.cohorts, key=lambda one: (one.cohort.visit, one.cohort.condition, one.cohort.session)
        ):
            for kind, table in (result.tables | {"quality": of_quality(result.cohort)}).items():
                parts[f"{name}_{kind}"].append(_of_cohort(table, result.cohort))
        parts[f"{name}_quality"] += [_of_cohort(of_quality(one.cohort), one.cohort) for one in task.set_aside]
    return {name: _joined(tables) for name, tables in parts.items()}


def of_questionnaires(scored: pd.DataFrame, mood: Sequence[MoodResult]) -> Tables:
    """The scores of the study's own questionnaires, and the analysis of mood."""
    parts = defaultdict(list)
    if len(others := scored[scored["questionnaire"] != MOOD]):
        parts["questionnaire_scores"].append(others.drop(columns="stretch"))
    for result in mood:
        for kind, table in (
            ("scores", result.scores),
            ("anova", result.effects),
            ("correlations", result.correlations),
        ):
            parts[f"mood_{kind}"].append(_labelled(table, {"visit": result.visit}))
    return {name: _joined(tables) for name, tables in parts.items()}


def account(dataset: Dataset, reasons: Mapping[Task, pd.Series]) -> pd.DataFrame:
    """How many of each person's rows were used, or left out for each reason. `reasons` has a code for each row."""
    rows = [(*key, count, False) for key, count in dataset.set_aside.items()]
    with_rows = {person for _, person, _ in dataset.set_aside}
    rows += [("", name, "study.excluded_without_rows", 0, False) for name in dataset.excluded if name not in with_rows]
    for task, codes in reasons.items():
        counts: Any = codes.groupby([dataset.trials[task]["participant"], codes]).size()
        rows += [(task, name, code, count, code in TASKS[task].used_reasons) for (name, code), count in counts.items()]
    table = pd.DataFrame(rows, columns=[*_ACCOUNT, "used"])
    table["reason"] = table["reason"].map({code: worded(code) for code in table["reason"].unique()})
    return table.sort_values(_ACCOUNT, ignore_index=True)


def _with_session(table: pd.DataFrame, session: str) -> pd.DataFrame:
    return table.assign(session=session) if session else table


def _of_cohort(table: pd.DataFrame, cohort: Cohort) -> pd.DataFrame:
    if "participant" in table and "group" not in table:
        table = table.assign(group=table["participant"].map(cohort.quality["group"]))
    return _labelled(table, {"visit": cohort.visit, "session": cohort.session, "condition": cohort.condition})


def _labelled(table: pd.DataFrame, labels: dict[str, Any]) -> pd.DataFrame:
    """Add a column for each label that is not empty: first, or straight after the participant."""
    table = table.reset_index(drop=True)
    position = 1 if table.columns[0] == "participant" else 0
    for name, value in reversed(labels.items()):
        if value != "":
            table.insert(position, name, value)
    return table


def _joined(tables: list[pd.DataFrame]) -> pd.DataFrame:
    filled = [table for table in tables if len(table)]
    return pd.concat(filled, ignore_index=True) if filled else tables[-1]
