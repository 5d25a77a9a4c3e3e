"""Writing what `recover` and `power` found."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..rendering.summary import Summary, Topic
from ..rendering.templates import paragraphs, render, sentences, worded
from ..store.output import OutputFolder
from ..task_analysis import Tables
from . import figures
from .assumptions import Assumptions
from .power import Power
from .recovery import Recovery


@dataclass(frozen=True)
class Planned:
    """What `recover` or `power` wrote."""

    report: Path
    tables: Tables  # by file name, without ".csv"
    summary: Summary  # as the command prints it


def write_recovery(result: Recovery, assumed: Assumptions, out: OutputFolder, **design: object) -> Planned:
    """Write the report, figures and tables of `recover`. `design` has the task and the numbers that the page states."""
    words = sentences("planning/findings")
    verdicts = [words.verdict(row) for row in result.summary.to_dict("records")]
    tables = {
        "recovery": result.summary.assign(twin=verdicts).rename(columns={"twin": "verdict"}),
        "trade_offs": result.trade_offs,
        "confusion": result.confusion,
        "recovery_estimates": result.estimates,
        "assumptions": _table_of(assumed),
    }
    drawn = {"recovery": figures.recovery(result)}
    if len(result.confusion):
        drawn["confusion"] = figures.confusion(result)
    cautions = [worded(caution) for caution in (*result.limits.cautions, *assumed.cautions)]
    topic = Topic("Recovery", paragraphs(words.of_recovery(result)), cautions)
    page = render("planning/recovery.html", result=result, topic=topic, tables=tables, figures=drawn, **design)
    return _save(out, page, drawn, tables, topic)


def write_power(
    result: Power, assumed: Assumptions, out: OutputFolder, *, seed: int, effect_was_stated: bool
) -> Planned:
    """Write the report, figures and tables of `power`."""
    words = sentences("planning/findings")
    tables = {
        "power": result.table,
        "noise": result.noise,
        "sample_size": result.sample_sizes,
        "assumptions": _table_of(assumed),
    }
    drawn = {"power": figures.by_people(result), "power_by_trials": figures.by_trials(result)}
    if len(result.equivalence_sizes):
        tables["equivalence_sample_size"] = result.equivalence_sizes
    level = result.design.scenario.question.alpha
    cautions = paragraphs(words.cautions_of_power(result, level, effect_was_stated))
    topic = Topic("Power", paragraphs(words.of_power(result, level)), [*cautions, *map(worded, assumed.cautions)])
    page = render("planning/power.html", result=result, topic=topic, tables=tables, figures=drawn, seed=seed)
    return _save(out, page, drawn, tables, topic)


def _table_of(assumed: Assumptions) -> pd.DataFrame:
    rows = [(name, value, worded(assumed.sources[name])) for name, value in assumed.values.items()]
    return pd.DataFrame(rows, columns=["name", "value", "source"])


def _save(out: OutputFolder, page: str, drawn: dict[str, str], tables: Tables, topic: Topic) -> Planned:
    out.add("report.html", page)
    for name, svg in drawn.items():
        out.add(f"figures/{name}.svg", svg)
    for name, table in tables.items():
        out.table(name, table)
    out.save()
    return Planned(out.root / "report.html", tables, Summary([topic]))
