"""The functions for a notebook. They take and return DataFrames, and the commands are thin layers over them."""

import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import pandas as pd

from ..stimuli.errors import UserError
from ..stimuli.tasks import Task
from .belief.models import BeliefModel
from .belief.simulated import BeliefPopulation
from .cautions import Caution
from .formats.columns import names
from .formats.options import Options
from .formats.rows import plain_name
from .inference.validation import checked
from .judgement.models import JudgementModel
from .judgement.simulated import JudgementPopulation
from .loading.dataset import Dataset
from .loading.loader import LoadOptions, keep_records, load, of_table
from .loading.tasks import TASKS
from .model import Model, Parameter
from .plan import AnalysisPlan
from .planning.api import power, recover, simulate
from .report.folder import write
from .report.preregistration import preregister
from .store.output import OutputFolder
from .study.added_models import with_models
from .study.changes import refuse_differing_plans, with_look
from .study.fitting import analyse, analyse_blind
from .study.result import StudyResult
from .task_analysis import Tables
from .workers import MOST_FOR_A_FIT, Progress, processes, silent

__all__ = [
    "BeliefModel",
    "BeliefPopulation",
    "JudgementModel",
    "JudgementPopulation",
    "Parameter",
    "UserError",
    "fit",
    "fit_belief",
    "fit_judgement",
    "power",
    "preregister",
    "read_trials",
    "recover",
    "simulate",
]

_TRIALS_WORTH_A_HELPER = 10_000
Paths = str | Path | list[str | Path] | Iterable[str | Path]
Covariates = str | Path | pd.DataFrame | None
ImportOptions = Annotated[Any, Options]


@dataclass(frozen=True)
class Fitted:
    """What `fit` wrote, and the result that it was made from."""

    report: Path
    result: StudyResult

    @property
    def tables(self) -> Tables:
        """The tables by file name, without ".csv"."""
        return dict(self.result.tables)


@checked
def read_trials(
    paths: Paths,
    task: Task | None = None,
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    *,
    unblind: bool = False,
    **reading: ImportOptions,
) -> pd.DataFrame:
    """Read and check trials, without those of excluded people. A blind study's groups and conditions are left empty.

    Args:
        paths: A study folder, a CSV or .xlsx file, or a list of them.
        task: "belief" or "judgement". It is needed only where the files hold both.
        include_pilots: Keep pilot runs and simulated participants' runs too.
        columns, column, where, value, missing, ignore, scale, constant, centre, factor, from_name, steps: As in `fit`.
        unblind: Give a blind study's groups and conditions. That look is dated in its log.

    Returns:
        A row for each trial, with the columns of docs/columns.md and any other columns of numbers.
    """
    options = _options(reading, columns)
    dataset = load(_listed(paths), LoadOptions(include_pilots, options=options, every_column=True))
    by_task = (with_look(dataset, "notebook") if unblind else dataset).trials
    if task is None and len(by_task) == 1:
        (task,) = by_task
    if task is None or task not in by_task:
        raise UserError(f"These files hold trials of: {', '.join(by_task)}. Pass one of those as task.")
    trials = by_task[task].assign(group="", condition="") if dataset.blind and not unblind else by_task[task]
    unwanted = {*trials.select_dtypes(exclude=["number", "bool"]).columns, *map(plain_name, options.ignore), "row"}
    return trials.drop(columns=list(unwanted - set(names(TASKS[task].columns))), errors="ignore")


def _fit_of_a_table(task: Task):  # noqa: ANN202 (so that an editor sees the function's own arguments)
    """Build `fit_belief` or `fit_judgement`."""

    def fit_table(
        trials: pd.DataFrame,
        extra_models: Sequence[Model] = (),
        *,
        covariates: Covariates = None,
        contrast: str | None = None,
        adjust: Sequence[str] = (),
        separate_priors: bool = False,
        **reading: ImportOptions,
    ) -> Tables:
        """Fit this task's models and test the study's question. Nothing is written.

        Args:
            trials: A row for each trial, as `read_trials` or `simulate` gives them.
            extra_models: Your own `BeliefModel`s or `JudgementModel`s of this task, to be fitted beside ours.
            covariates, contrast, adjust, separate_priors: The question, as in `fit`.
            column, where, value, missing, ignore, scale, constant, centre, factor, from_name, steps: As in `fit`.

        Returns:
            The tables that `fit` writes for this task, by the last part of their names, as "primary" or "parameters".
        """
        plan = with_models(AnalysisPlan.of(None), extra_models).with_options(contrast, adjust, separate_priors)
        if any(model.task != task for model in plan.added):
            raise UserError(f"extra_models must be a list of {task.capitalize()}Model, for the {task} task.")
        dataset = of_table(trials, task, _options(reading), every_column=bool(plan.added))
        with _processes_for(dataset, plan):
            result = analyse(dataset, plan, covariates)
        return {name.removeprefix(f"{task}_"): table for name, table in result.tables.items()}

    fit_table.__name__ = fit_table.__qualname__ = f"fit_{task}"
    return checked(fit_table)


fit_belief = _fit_of_a_table("belief")
fit_judgement = _fit_of_a_table("judgement")


@checked
def fit(
    paths: Paths,
    out: str | Path,
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    extra_models: Sequence[Model] = (),
    *,
    models: str | Path | None = None,
    study: str | Path | None = None,
    covariates: Covariates = None,
    contrast: str | None = None,
    adjust: Sequence[str] = (),
    separate_priors: bool = False,
    keep_excluded: bool = False,
    leave_out_unusable: bool | None = None,
    unblind: bool = False,
    progress: Progress = silent,
    **reading: ImportOptions,
) -> Fitted:
    """Fit every task in the data, and write the report, the manuscript, the figures and the tables.

    Args:
        paths: A study folder, a CSV or .xlsx file, or a list of them.
        out: The folder to write into.
        include_pilots: Fit pilot runs and simulated participants' runs too.
        columns: Our names for a file's columns, as {"participant": "subject"}.
        extra_models: Your own `BeliefModel`s and `JudgementModel`s, to be fitted beside ours.
        models: A Python file that holds such models. It is run, and the documents give its checksum.
        study: For files: a study folder whose plan of analysis to follow.
        covariates: A file or DataFrame with a row for each person, in place of the study's covariates.csv.
        contrast: The question, in place of the study's: "mean", "group", "visit", "condition", "group:visit",
            "group:condition" or a covariate's name.
        adjust: Covariates to allow for, as ["age"]. "baseline" stands for the outcome at the first visit.
        separate_priors: Add the judgement paper's own group tests, which decide no claim.
        column: The same as `columns`, written as on the command line: ["participant=subject"].
        where: Keep only the rows that have these values, as ["phase=main"].
        value: Our words for a file's values, as ["choice:f=REW"].
        missing: What stands for no answer in the file, as [-999].
        ignore: Columns to pass over, as ["condition"].
        scale: The ends of the belief task's answer scale, as [0, 100]. By default they are 1 and 99.
        constant: A column that the file lacks, with its value on every trial, as ["win=1", "loss=1"].
        centre: What to subtract from a column before any factor, as ["ambiguity=200"] for its neutral point.
        factor: What to multiply a column by, as ["loss=-1"] or ["ambiguity=1/4"].
        from_name: Columns that stand in each file's name, as "sub-{participant}_*".
        steps: For a file with a row for each estimate: the column that names it and the one that holds it, as
            "question:answer".
        keep_excluded: Fit the people whom study.toml excludes too.
        leave_out_unusable: In place of the study's own rule. By default, plain files keep everyone.
        unblind: Show a blind study's groups and outcomes. That look is dated in its log.
        progress: A function that is told what is being done, how many steps are finished, and how many there are.

    Returns:
        `.report` is the path of report.html, and `.tables` has each table by its file's name, without ".csv".
    """
    folder = OutputFolder(Path(out), "fit")
    progress("Reading", 0, 1)
    paths = list(_listed(paths))
    options = _options(reading, columns)
    wanted = LoadOptions(include_pilots, keep_excluded, options, every_column=bool(extra_models or models))
    dataset = load(_listed(paths), wanted, Path(study) if study else None)
    if not study:
        refuse_differing_plans(dataset)
    plan = with_models(dataset.plan(), extra_models, models)
    plan = plan.with_options(contrast, adjust, separate_priors).leaving_out(leave_out_unusable)
    blind = dataset.blind and not unblind
    with _processes_for(dataset, plan):
        if blind:
            result = analyse_blind(dataset, plan)
        else:
            result = analyse(with_look(dataset, "fit"), plan, covariates, progress)
        for source in dataset.sources:
            keep_records(source.snapshot)
        command = ["fit", *(path.resolve() for path in _listed(paths)), *shlex.split(str(options))]
        command += _as_options(
            include_pilots=include_pilots,
            separate_priors=separate_priors,
            unblind=unblind,
            leave_out_unusable=leave_out_unusable,
            keep_unusable=leave_out_unusable is False,
            contrast=contrast,
        )
        for name, path in (("--study", study), ("--models", models), ("--covariates", covariates)):
            command += [name, Path(path).resolve()] if isinstance(path, str | Path) else []
        command += [word for name in adjust for word in ("--adjust", name)]
        if not folder.made_from(dataset.named, command):
            result = replace(result, cautions=(*result.cautions, Caution("study.read_only")))
        write(result, folder, progress)
    return Fitted(folder.root / "report.html", result)


def _as_options(**given: str | bool | None) -> list[str]:
    """Write these keyword arguments as command-line options, leaving out those that are unset."""
    flags = {f"--{name.replace('_', '-')}": value for name, value in given.items() if value}
    return [flag if value is True else f"{flag}={value}" for flag, value in flags.items()]


def _processes_for(dataset: Dataset, plan: AnalysisPlan) -> AbstractContextManager[None]:
    """Use helper processes only for a large fit of our own models.

    A small fit is over before a helper is ready, and a user's model may not survive being sent to one.
    """
    large = sum(map(len, dataset.trials.values())) > _TRIALS_WORTH_A_HELPER
    return processes(None if large and not plan.added else 1, MOST_FOR_A_FIT)


def _listed(paths: Paths) -> list[Path]:
    if isinstance(paths, str | Path):
        return [Path(paths)]
    return [Path(path) for path in paths]


def _options(reading: dict[str, Any], columns: Mapping[str, str] | None = None) -> Options:
    renames = [f"{ours}={theirs}" for ours, theirs in (columns or {}).items()]
    return Options.model_validate(reading | {"column": [*renames, *reading.get("column", ())]})
