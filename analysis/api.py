"""The functions for a notebook. They take and return DataFrames, and the commands are thin layers over them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..stimuli.basics import TASKS, Task
from ..stimuli.errors import UserError
from . import fitting, reporting, simulation
from .belief.models import BeliefModel
from .fitting import Progress, Tables, silent
from .formats.dataset import Dataset, load
from .formats.output import OutputFolder
from .formats.study import Study, read_study
from .formats.trials import from_frame
from .judgement.models import JudgementModel
from .report.document import Part

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class Fitted:
    report: Path
    tables: Tables  # by file name, without ".csv"
    parts: list[Part]
    notes: list[str]


def read_trials(
    paths: Paths, task: Task | None = None, include_pilots: bool = False, columns: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """Checked trials from study folders or files, without excluded people. Name the task if they hold both."""
    found = load(_listed(paths), include_pilots, columns).trials
    if task not in found and (task or len(found) > 1):
        raise UserError(f"These files hold trials of: {', '.join(found)}. Pass one of those as task.")
    return found[task or next(iter(found))].drop(columns=["file", "row"])


def fit_belief(trials: pd.DataFrame, extra_models: Sequence[BeliefModel] = ()) -> Tables:
    """Every belief table that `fit` writes, by the last part of its name: "parameters", "evidence", "tests"..."""
    return _tables("belief", trials, extra_models)


def fit_judgement(trials: pd.DataFrame, extra_models: Sequence[JudgementModel] = ()) -> Tables:
    """Every judgement table that `fit` writes, by the last part of its name."""
    return _tables("judgement", trials, extra_models)


def fit(
    paths: Paths,
    out: str | Path,
    include_pilots: bool = False,
    columns: Mapping[str, str] | None = None,
    extra_models: Sequence[BeliefModel | JudgementModel] = (),
    progress: Progress = silent,
    keep_excluded: bool = False,
) -> Fitted:
    """Write report.html, its figures and its tables into `out`."""
    folder = OutputFolder(Path(out))
    progress("Reading", 0, 1)
    dataset = load(_listed(paths), include_pilots, columns, keep_excluded)
    results = fitting.analyse(dataset, extra_models, progress)
    parts = reporting.write(dataset, results, folder, progress)
    return Fitted(folder.root / "report.html", results.tables, parts, dataset.notes)


def simulate(
    task: Task,
    participants: int,
    seed: int,
    study: str | Path | None = None,
    population: simulation.Population | None = None,
) -> pd.DataFrame:
    """Simulated people on a study's design, or on the papers'."""
    if task not in TASKS:
        raise UserError(f"The task must be belief or judgement, not '{task}'.")
    settings = Study(seed=seed) if study is None else read_study(Path(study))
    return simulation.simulate(task, participants, seed, settings, Path(study or "."), population)


def _listed(paths: Paths) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | Path) else [Path(path) for path in paths]


def _tables(task: Task, trials: pd.DataFrame, models: Sequence[BeliefModel | JudgementModel]) -> Tables:
    tables = fitting.analyse(Dataset({task: from_frame(trials, task)}), models).tables
    return {name.removeprefix(f"{task}_"): table for name, table in tables.items()}
