"""A user's own models: reading a file of them, and checking them against the plan of analysis."""

import runpy
import traceback
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...stimuli.errors import UserError, did_you_mean
from ..formats.files import read_bytes
from ..loading.tasks import TASKS
from ..model import Model
from ..plan import AnalysisPlan, ModelFile
from ..store.checksums import sha256
from ..store.settings import FILE_NAME
from ..task import TaskDefinition


def with_models(plan: AnalysisPlan, given: Sequence[Model], file: str | Path | None = None) -> AnalysisPlan:
    """The plan with these models added, and with those of a file that the user has named."""
    added = list(given)
    if file is not None:
        checksum, found = _run(Path(file))
        plan = replace(plan, model_file=ModelFile(checksum, tuple(found)))
        added += found
    for task in TASKS.values():
        names = [name.casefold() for name in task.models()]
        for model in (model for model in added if model.task == task.name):
            if model.name.casefold() in names:
                raise UserError(f"There is a model called '{model.name}' already. Give yours another name.")
            names.append(model.name.casefold())
    return replace(plan, added=tuple(added))


def _run(path: Path) -> tuple[str, list[Model]]:
    """Run a file of models. Returns its checksum, and every model that it keeps in a variable or a list."""
    checksum = sha256(read_bytes(path))
    if path.suffix.lower() != ".py":
        raise UserError(f"--models needs a file of Python code, whose name ends in .py, and not {path}.")
    try:
        variables = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:  # a user's code can raise anything
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
        line = f", line {frames[-1].lineno}" if frames else ""  # a SyntaxError names its own
        cause = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}. Correct the file."
        raise UserError(f"{path}{line}: {cause}") from error
    values = [one for value in variables.values() for one in (value if isinstance(value, list | tuple) else [value])]
    found = list({id(value): value for value in values if isinstance(value, Model)}.values())
    if not found:
        raise UserError(f'{path} holds no model. Keep each in a variable, as in: mine = BeliefModel("mine", ...)')
    return checksum, found


def known_models(task: TaskDefinition, plan: AnalysisPlan) -> dict[str, Model]:
    """Our models of a task and the user's, by name."""
    return task.models() | {model.name: model for model in plan.added if model.task == task.name}


def check_outcome(task: TaskDefinition, plan: AnalysisPlan) -> None:
    """Refuse a primary outcome that no model has."""
    models = known_models(task, plan)
    model, parameter = plan.outcome(task.name)
    if model not in models:
        raise UserError(
            f"{FILE_NAME}: {task.name}_model is '{model}', which is none of {'these' if plan.added else 'our'} models. "
            f"{did_you_mean(model, models)} For a model of your own, name its file: --models FILE.py",
            "settings",
        )
    if parameter not in (outcomes := models[model].outcomes):
        raise UserError(
            f"{FILE_NAME}: {task.name}_parameter cannot be '{parameter}' with the model '{model}'. "
            f"{did_you_mean(parameter, outcomes)}",
            "settings",
        )
