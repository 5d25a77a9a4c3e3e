"""The simulated people of a plan: from the first paper, from a pilot's fit, or as stated."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.basics import Task
from ...stimuli.errors import UserError, did_you_mean
from ..belief.models import MODELS
from ..belief.participants import BeliefPopulation
from ..formats.study import Study
from ..formats.tables import Table, read_table
from ..judgement.models import models_for
from ..judgement.participants import JudgementPopulation
from ..simulation import Population

_OTHERS = {"belief": ("noise_sd", "noise_growth", "rounding"), "judgement": ("sigma_ratio",)}
_BOUNDS = {"rounding": (0, 1), "sigma_ratio": (0.1, 20), "noise_sd": (0, 50), "noise_growth": (0, 5)}
_FEWEST_IN_PILOT = 5


@dataclass(frozen=True)
class Assumed:
    population: Population
    table: pd.DataFrame  # name, value and source of everything that bears on the result
    cautions: list[str]


def assume(
    task: Task,
    study: Study,
    model: str,
    stated: Mapping[str, float] | None = None,
    pilot_fit: Path | None = None,
    every_model: bool = False,
) -> Assumed:
    """A parameter's name stands for its mean, and sd_ before it for its SD. An idle value is refused."""
    start = BeliefPopulation(model) if task == "belief" else JudgementPopulation(model)
    values = start.means | {f"sd_{name}": sd for name, sd in start.sds.items()}
    sources = dict.fromkeys(values, "Kuzmanovic & Rigoux (2017)" if task == "belief" else "our assumption")
    values |= {name: getattr(start, name) for name in _OTHERS[task]}
    sources |= dict.fromkeys(_OTHERS[task], "our assumption")

    models = (
        {m.name: list(m.priors) for m in MODELS}
        if task == "belief"
        else {m.name: [p.fitted_name for p in m.parameters] for m in models_for(True, False)}
    )
    if model not in models:
        raise UserError(f"--model: the {task} task has no model '{model}'. {did_you_mean(model, models)}")
    parameters = list(start.means) if every_model else models[model]
    others = _OTHERS[task] if task == "belief" or study.judgement.low_contrast else ()
    used = [*parameters, *(f"sd_{name}" for name in parameters), *others]
    for name, value in (stated or {}).items():
        if name not in used:
            raise UserError(f"--set: the {model} model on this design has no '{name}'. Choose from: {', '.join(used)}.")
        low, high = _BOUNDS.get(name, (0, 10) if name.startswith("sd_") else (-10, 10))
        if not low <= value <= high:
            raise UserError(f"--set: {name} must be from {low} to {high}.")

    piloted = (_belief_pilot if task == "belief" else _judgement_pilot)(pilot_fit, study) if pilot_fit else {}
    # That a small pilot shows no differences between people does not mean that there are none.
    collapsed = [name for name, value in piloted.items() if math.isnan(value)]
    for more, source in (
        ({n: v for n, v in piloted.items() if n not in collapsed}, "the pilot's fit"),
        (stated or {}, "stated with --set"),
    ):
        values |= more
        sources |= dict.fromkeys(more, source)
    population = replace(
        start,
        means={name: values[name] for name in start.means},
        sds={name: values[f"sd_{name}"] for name in start.sds},
        **{name: values[name] for name in _OTHERS[task]},
    )
    table = pd.DataFrame([(name, values[name], sources[name]) for name in used], columns=["name", "value", "source"])
    cautions = [
        f"The pilot is too small to give {name}, so {values[name]:g} was used ({sources[name]})." for name in collapsed
    ]
    return Assumed(population, table, cautions)


def _belief_pilot(folder: Path, study: Study) -> dict[str, float]:
    """The spread of the estimates holds their errors too, so those are taken out."""
    model = study.primary.belief_model
    table, rows = _rows(folder / "belief_parameters.csv", ["parameter", "estimate", "sd"], model=model)
    fits = pd.DataFrame(
        {"name": table.text("parameter"), "value": table.numbers("estimate"), "sd": table.numbers("sd")}
    )[rows]
    if fits.empty or fits["name"].value_counts().min() < _FEWEST_IN_PILOT:
        raise UserError(
            f"{folder} holds fits of fewer than {_FEWEST_IN_PILOT} people, too few to describe a population."
        )
    values = {}
    for name, some in fits.groupby("name"):
        spread = np.var(some["value"].to_numpy(), ddof=1) - (some["sd"] ** 2).mean()
        values |= {str(name): float(some["value"].mean()), f"sd_{name}": math.sqrt(spread) if spread > 0 else math.nan}
    table, rows = _rows(folder / "belief_evidence.csv", ["noise_sd"], model=model)
    return values | {
        "noise_sd": math.sqrt((table.numbers("noise_sd")[rows] ** 2).mean()),
        "noise_growth": 0,
        "rounding": 0,
    }


def _judgement_pilot(folder: Path, study: Study) -> dict[str, float]:
    labels = {"model": study.primary.judgement_model, "session": study.primary.judgement_session, "group": "all"}
    table, rows = _rows(folder / "judgement_population.csv", ["parameter", "mean", "sd", "collapsed"], **labels)
    if not rows.any():
        raise UserError(
            f"{folder} holds no population for session {labels['session']}. That needs a pilot of 8 people or more."
        )
    names = table.text("parameter")[rows]
    values = dict(zip(names, table.numbers("mean")[rows], strict=True))
    values |= dict(zip("sd_" + names, table.numbers("sd").mask(table.switches("collapsed"))[rows], strict=True))
    ratio = (
        {"sigma_ratio": math.exp(values["log_sigma_low"] - values["log_sigma"])} if "log_sigma_low" in values else {}
    )
    return {name: value for name, value in values.items() if not name.endswith("_low")} | ratio


def _rows(path: Path, columns: list[str], **labels: str) -> tuple[Table, pd.Series]:
    """The table, and which of its rows have these labels and belong to the first visit."""
    if not path.is_file():
        raise UserError(
            f"--pilot-fit: {path} does not exist. Give the folder that `valencelab fit` wrote for this task."
        )
    table = read_table(path, [*columns, *labels, "visit"])
    table.require([*columns, *labels, "visit"], "Fit the pilot again.")
    rows = table.numbers("visit") == table.numbers("visit").min()
    for column, label in labels.items():
        rows &= table.words(column) == label.lower()
    return table, rows
