"""The functions for a notebook. They take and return DataFrames, and the commands are thin layers over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ..stimuli.errors import UserError
from ..stimuli.tasks import Task
from .belief.models import BeliefModel
from .belief.simulated import BeliefPopulation
from .formats.files import validate
from .formats.options import Options
from .formats.output import OutputFolder
from .formats.tables import Table
from .inference.validation import checked
from .judgement.models import JudgementModel, Parameter
from .judgement.simulated import JudgementPopulation
from .planning.api import power, recover, simulate
from .report.folder import write
from .study.dataset import LoadOptions, load, of_table
from .study.fitting import Progress, analyse, check_added_models, silent
from .study.importing import import_table
from .study.result import StudyResult
from .study.tasks import TASKS
from .task import Tables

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
    "read_trials",
    "recover",
    "simulate",
]

Paths = str | Path | list[str | Path] | Iterable[str | Path]
Covariates = str | Path | pd.DataFrame | None


@dataclass(frozen=True)
class Fitted:
    """What `fit` wrote, and the result that it was made from."""

    report: Path
    result: StudyResult

    @property
    def tables(self) -> Tables:
        """By file name, without ".csv"."""
        return dict(self.result.tables)


@checked
def read_trials(
    paths: Paths,
    task: Task | None = None,
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Checked trials from study folders or files, without excluded people. Name the task if they hold both.

    `options` are those of `valencelab fit` for other programs' files, as in where=["phase=main"].
    """
    found = load(_listed(paths), LoadOptions(include_pilots, options=_options(columns, options))).trials
    if task not in found and (task or len(found) > 1):
        raise UserError(f"These files hold trials of: {', '.join(found)}. Pass one of those as task.")
    return found[task or next(iter(found))].drop(columns=["file", "row"])


@checked
def fit_belief(trials: pd.DataFrame, extra_models: Sequence[Any] = (), **question: Any) -> Tables:
    """Every belief table that `fit` writes, by the last part of its name: "primary", "parameters", "tests"...

    `question` takes `fit`'s covariates, contrast, adjust and options.
    """
    return _tables("belief", trials, extra_models, **question)


@checked
def fit_judgement(trials: pd.DataFrame, extra_models: Sequence[Any] = (), **question: Any) -> Tables:
    """Every judgement table that `fit` writes, by the last part of its name."""
    return _tables("judgement", trials, extra_models, **question)


@checked
def fit(
    paths: Paths,
    out: str | Path,
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    extra_models: Sequence[Any] = (),
    progress: Progress = silent,
    keep_excluded: bool = False,
    *,
    study: str | Path | None = None,
    covariates: Covariates = None,
    contrast: str | None = None,
    adjust: Sequence[str] = (),
    separate_priors: bool = False,
    **options: Any,
) -> Fitted:
    """Write report.html, its figures and its tables into `out`."""
    folder = OutputFolder(Path(out))
    progress("Reading", 0, 1)
    wanted = LoadOptions(include_pilots, keep_excluded, _options(columns, options))
    dataset = load(_listed(paths), wanted, Path(study) if study else None)
    plan = dataset.plan(extra_models).with_options(contrast, adjust, separate_priors)
    result = analyse(dataset, plan, Path(covariates) if isinstance(covariates, str) else covariates, progress)
    write(result, folder, progress)
    return Fitted(folder.root / "report.html", result)


@checked
def _tables(
    task: Task,
    trials: pd.DataFrame,
    models: Sequence[Any],
    covariates: Covariates = None,
    contrast: str | None = None,
    adjust: Sequence[str] = (),
    separate_priors: bool = False,
    **options: Any,
) -> Tables:
    check_added_models(models)
    if not all(isinstance(model, TASKS[task].analysis().model_type) for model in models):
        raise UserError(f"extra_models holds a model of another task than {task}.")
    dataset = of_table(import_table(Table.from_frame(trials), _options(None, options), TASKS[task]))
    plan = dataset.plan(models).with_options(contrast, adjust, separate_priors)
    result = analyse(dataset, plan, Path(covariates) if isinstance(covariates, str) else covariates)
    return {name.removeprefix(f"{task}_"): table for name, table in result.tables.items()}


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _options(columns: Mapping[str, str] | None, options: dict[str, Any]) -> Options:
    renames = [f"{ours}={theirs}" for ours, theirs in (columns or {}).items()]
    return validate({**options, "column": [*renames, *options.get("column", ())]}, Options, Path("The options"))
