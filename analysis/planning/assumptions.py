"""The simulated people of a plan: from a paper, from a pilot's fit, or as stated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from ...stimuli.errors import UserError
from ..population import Population
from ..task import SimulationSetup, TaskRecord


@dataclass(frozen=True)
class Assumed:
    population: Population
    table: pd.DataFrame  # name, value and source of everything that bears on the result
    cautions: list[str]


def assume(
    task: TaskRecord,
    setup: SimulationSetup,
    start: Population,
    stated: Mapping[str, float] | None = None,
    pilot_fit: Path | None = None,
    other_models: Sequence[Any] = (),
) -> Assumed:
    """A parameter's name stands for its mean, and sd_ before it for its SD. An idle value is refused."""
    models = [replace(start, model=model).generating(setup) for model in (start.model, *other_models)]
    spread = {name: pair for model in reversed(models) for name, pair in start.spread(model).items()}
    values = {name: mean for name, (mean, _) in spread.items()} | {f"sd_{name}": sd for name, (_, sd) in spread.items()}
    published = {name: start.source for name in values if name.removeprefix("sd_") in type(start)().means}
    bounds = start.others(setup)
    values |= {name: getattr(start, name) for name in bounds}
    sources = dict.fromkeys(values, "our assumption") | published
    for name, value in (stated or {}).items():
        if name not in values:
            raise UserError(
                f"--set: the {models[0].name} model on this design has no '{name}'. Choose from: {', '.join(values)}."
            )
        low, high = bounds.get(name, (0, 100) if name.startswith("sd_") else (-100, 100))
        if not low <= value <= high:
            raise UserError(f"--set: {name} must be from {low} to {high}.")

    piloted = task.modelling().pilot(pilot_fit, setup.study) if pilot_fit else {}
    # That a small pilot shows no differences between people does not mean that there are none.
    collapsed = [name for name, value in piloted.items() if math.isnan(value) and name in values]
    usable = {name: value for name, value in piloted.items() if name in values and name not in collapsed}
    for more, source in ((usable, "the pilot's fit"), (stated or {}, "stated with --set")):
        values |= more
        sources |= dict.fromkeys(more, source)
    population = replace(
        start,
        means={name: values[name] for name in spread},
        sds={name: values[f"sd_{name}"] for name in spread},
        **{name: values[name] for name in bounds},
    )
    table = pd.DataFrame(
        [(name, value, sources[name]) for name, value in values.items()], columns=["name", "value", "source"]
    )
    cautions = [
        f"The pilot is too small to give {name}, so {values[name]:g} was used ({sources[name]})." for name in collapsed
    ]
    return Assumed(population, table, cautions)
