"""A population of simulated people: a model, and a mean and an SD for each of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np

from ..stimuli.basics import Array
from ..stimuli.errors import UserError, did_you_mean
from .task import SimulatedPeople, SimulationSetup


@dataclass(frozen=True)
class Population:
    """`model` is a name, or a model of your own. A parameter that `means` or `sds` lacks keeps its typical value."""

    source: ClassVar[str] = "our assumption"

    model: Any = ""
    means: Mapping[str, float] = field(default_factory=dict)
    sds: Mapping[str, float] = field(default_factory=dict)

    def models(self, setup: SimulationSetup) -> dict[str, Any]:
        """Those that can answer on this design, by name."""
        raise NotImplementedError

    def typical(self, model: Any) -> dict[str, tuple[float, float]]:
        """The mean and SD of each of the model's parameters, in their order and on their fitted scales."""
        raise NotImplementedError

    def others(self, setup: SimulationSetup) -> dict[str, tuple[float, float]]:
        """The further fields that bear on this design, each with its limits."""
        raise NotImplementedError

    def noisier(self, factor: float) -> Self:
        raise NotImplementedError

    def generating(self, setup: SimulationSetup) -> Any:
        if not isinstance(self.model, str):
            return self.model
        models = self.models(setup)
        if self.model not in models:
            raise UserError(f"There is no model '{self.model}' for this design. {did_you_mean(self.model, models)}")
        return models[self.model]

    def check(self, setup: SimulationSetup) -> None:
        """A name that no model has would be ignored without a word."""
        known = {*type(self)().means, *self.typical(self.generating(setup))}
        for name, value in [*self.means.items(), *self.sds.items()]:
            if name not in known:
                raise UserError(f"The population has no parameter '{name}'. {did_you_mean(name, sorted(known))}")
            if not isinstance(value, Real):
                raise UserError(f"The population's {name} must be a number, not {value!r}.")

    def spread(self, model: Any) -> dict[str, tuple[float, float]]:
        typical = self.typical(model).items()
        return {name: (self.means.get(name, mean), self.sds.get(name, sd)) for name, (mean, sd) in typical}

    def draw(self, setup: SimulationSetup, people: SimulatedPeople, condition: str = "") -> Array:
        """People x parameters."""
        spread = self.spread(self.generating(setup))
        means, sds = np.reshape(list(spread.values()), (-1, 2)).T
        values = means + sds * people.traits(len(spread), condition)
        shift = people.shifts.get(condition, people.shifts.get(""))
        return values if shift is None else self.shifted(setup, values, people.parameter, shift)

    def shifted(self, setup: SimulationSetup, values: Array, parameter: str, shift: Array) -> Array:
        names = list(self.typical(self.generating(setup)))
        return values + np.outer(shift, np.array(names) == parameter)

    def mean_of(self, setup: SimulationSetup, parameter: str) -> float:
        return self.spread(self.generating(setup))[parameter][0]
