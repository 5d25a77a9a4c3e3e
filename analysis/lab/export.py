"""One table for each kind of answer, with a codebook, fit to publish as it is. And, apart from it, the payments.

Notes, reasons for exclusion, dates and the names of computers stay out of an export.
"""

import json
from pathlib import Path

import pandas as pd

from ...stimuli.ids import Id
from ..cautions import Caution
from ..formats.columns import FITTED, GROUP, PARTICIPANT, Column, Columns, names
from ..loading.dataset import PILOT_SUFFIX, Dataset
from ..loading.loader import LoadOptions, keep_records, load
from ..loading.tasks import PERSON_COLUMNS, TASKS
from ..loading.verdicts import Verdicts
from ..questionnaires.scores import ANSWERS, FUNNEL, answer_tables
from ..rendering.templates import worded
from ..store.folder import StudyFolder
from ..store.output import EXPORT, OutputFolder
from ..study.changes import with_look
from ..study.registration import settings_of
from ..study.samples import Samples
from ..task import TaskDefinition
from . import bids
from .status import overview

PEOPLE = (
    PARTICIPANT,
    GROUP,
    *PERSON_COLUMNS,
    Column("group_overridden", "switch", "1 if the assistant chose the group in a randomised study"),
    Column("age", "number", "Age", unit="years"),
    Column("sex", "text", "female, male or other"),
    Column("handedness", "text", "left, right or ambidextrous"),
    Column("excluded", "switch", "1 if the person is excluded from the analysis"),
)


def export(
    study: Path, out: Path, with_bids: bool = False, include_pilots: bool = False, include_excluded: bool = False
) -> list[Caution]:
    """Write the tables into `out`, and return what the researcher should know about them."""
    output = OutputFolder(out, EXPORT, front="codebook.csv", editable=bids.TO_FILL_IN)
    StudyFolder(study).settings()
    dataset = load([study], LoadOptions(include_pilots, include_excluded, pooled=False))
    dataset = with_look(dataset, "export")
    declared: dict[str, Columns] = {
        "mood": ANSWERS,
        "questionnaires": ANSWERS,
        "funnel": FUNNEL,
        "participants": PEOPLE,
    }
    verdicts = dataset.verdicts(dataset.settings.quality)
    tables = {}
    for name, trials in dataset.trials.items():
        columns = TASKS[name].columns_in(*(run.settings for run in dataset.runs))
        declared[name] = tuple(c for c in columns if not c.optional or (c.name in trials and _is_used(trials[c.name])))
        numbered = {c.name: _numbered(trials[c.name], c.name) for c in declared[name] if c.private}
        tables[name] = trials[names(declared[name])].assign(**numbered)
        tables[name] = tables[name].join(_derived(TASKS[name], trials, verdicts, dataset))
        declared[name] += (*TASKS[name].derived_columns, FITTED)
    tables |= {name: table for name, table in answer_tables(dataset.runs).items() if len(table)}
    tables["participants"] = _people(dataset)
    for name, table in tables.items():
        output.table(name, table)
    codebook = [(f"{name}.csv", c.name, c.kind, c.unit, c.meaning) for name in tables for c in declared[name]]
    output.table("codebook", pd.DataFrame(codebook, columns=["file", "column", "type", "unit", "meaning"]))
    output.add("settings.json", json.dumps(settings_of(dataset.settings), indent=1, ensure_ascii=False))
    if with_bids:
        bids.write(tables, declared, dataset, output)
    (source,) = dataset.sources
    keep_records(source.snapshot)
    cautions = [*dataset.notes, *dataset.remarks]
    exported = {Id(run.participant.removesuffix(PILOT_SUFFIX)) for run in dataset.runs}
    options = {"--bids": with_bids, "--include-pilots": include_pilots, "--include-excluded": include_excluded}
    command = ["export", "--study", study.resolve(), *(name for name, given in options.items() if given)]
    if not output.made_from({source.snapshot: exported}, command):
        cautions.append(Caution("study.read_only"))
        output.add("WITHDRAWALS.txt", worded(cautions[-1]) + "\n")
    if left := output.save():
        cautions.append(Caution("study.left_as_edited", files=[path.name for path in left]))
    if dataset.excluded and not include_excluded:
        cautions.append(Caution("study.excluded_not_exported", people=list(dataset.excluded)))
    return cautions


def _derived(task: TaskDefinition, trials: pd.DataFrame, verdicts: Verdicts, dataset: Dataset) -> pd.DataFrame:
    """What follows from each trial, and whether it counts. The trials of an excluded person never do."""
    samples = Samples(task, trials, verdicts, dataset.plan())
    parts = [task.derived(cohort) for cohort in (*samples.fitted, *samples.set_aside)]
    derived = pd.concat(parts) if parts else pd.DataFrame()
    counted = trials.index.isin([row for cohort in samples.fitted for row in cohort.rows.index])
    fitted = counted & ~trials["participant"].isin(list(dataset.excluded))
    return derived.reindex(index=trials.index, columns=names(task.derived_columns)).assign(fitted=fitted)


def _is_used(column: pd.Series) -> bool:
    return bool((column if column.dtype == bool else column.notna() & (column != "")).any())


def _numbered(column: pd.Series, label: str) -> pd.Series:
    """Replace each distinct value of a private column by `label` and a number."""
    return column.map({value: f"{label} {number}" for number, value in enumerate(sorted(set(column) - {""}), 1)})


def _people(dataset: Dataset) -> pd.DataFrame:
    rows = {}
    for run in dataset.runs:
        person = None if run.pilot else dataset.people.get(run.id)
        excluded = run.participant in dataset.excluded
        details = person.details.model_dump() if person and not excluded else {}
        rows[run.participant] = run.model_dump(include=set(names(PEOPLE))) | details | {"excluded": excluded}
    return pd.DataFrame(rows.values(), columns=names(PEOPLE)).astype({"age": float})


def payments(study: Path) -> pd.DataFrame:
    """The table of payments. Someone who withdrew, or stopped before a task that pays, has a row without a visit."""
    whole_study = overview(StudyFolder(study))
    rows = []
    for one in whole_study.statuses:
        if one.person is None:
            continue
        handed_over = one.person.handed_over
        earnings = [(run, run.payment.total) for run in one.runs.values() if run.payment]
        for run, total in sorted(earnings, key=lambda earning: earning[0].visit):
            day = run.sittings[-1].last_active.date()
            paid = min(total, handed_over)
            handed_over -= paid
            rows.append((one.participant, run.visit, day, total, run.settings.payment.money(total), paid))
        if one.earned is not None and not earnings:
            day = one.latest_run.sittings[-1].last_active.date() if one.runs else one.person.since
            rows.append((one.participant, None, day, one.earned, whole_study.pay(one), handed_over))
    return pd.DataFrame(rows, columns=["participant", "visit", "date", "total", "total_text", "paid"])
