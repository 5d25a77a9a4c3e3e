"""The record of a model. Fitting, simulation, planning, the verdict and the documents all read it."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Real
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from ..stimuli.basics import Array
from ..stimuli.errors import UserError
from ..stimuli.tasks import Task


class Distribution(NamedTuple):
    """A normal distribution."""

    mean: float
    sd: float


@dataclass(frozen=True)
class Parameter:
    """A free parameter of a model. One with the name and scale of one of ours is taken to mean the same.

    Args:
        name: The name under which the model's function takes it.
        prior_mean: The mean of its Gaussian prior, on the fitted scale.
        prior_sd: The SD of that prior.
        scale: "log" keeps it above 0, and "logit" between 0 and 1. It is then fitted and tested on that scale.
        plausible: The lowest and highest value. Estimates outside them are flagged.
        label: What the documents call it, as "the learning rate after good news".
        symbol: What stands for it in the model's equation. By default that is its name.
        null: The value that means no effect, on the fitted scale. Without one its mean is not tested. It is 0 for a
            parameter that has no scale and a prior mean of 0.
        population: Its mean and SD over simulated people, on the fitted scale. By default they are the prior's mean and
            a quarter of its SD.
    """

    name: str
    prior_mean: float
    prior_sd: float
    scale: Literal["", "log", "logit"] = ""
    plausible: tuple[float, float] = (-np.inf, np.inf)
    _: KW_ONLY
    label: str = ""
    symbol: str = ""
    null: float | None = None
    population: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not distribution(f"The prior of '{self.name}'", (self.prior_mean, self.prior_sd)).sd:
            raise UserError(f"The prior of '{self.name}' must have an SD above 0.")
        if self.population is not None:
            distribution(f"The population of '{self.name}'", self.population)
        numbers = [*np.ravel(np.array(self.plausible, object)), self.null or 0]
        if len(numbers) != 3 or not all(isinstance(number, Real) for number in numbers):
            raise UserError(f"For the parameter '{self.name}', plausible must be two numbers, and null one.")
        if self.scale not in ("", "log", "logit"):
            raise UserError(f'The scale of the parameter \'{self.name}\' must be "log", "logit" or "".')

    @property
    def fitted_name(self) -> str:
        return f"{self.scale}_{self.name}" if self.scale else self.name

    @property
    def typical(self) -> Distribution:
        """The parameter's mean and SD over simulated people, on the fitted scale."""
        return Distribution(*self.population or (self.prior_mean, self.prior_sd / 4))

    def natural(self, fitted: Array) -> Array:
        """Convert values from the fitted scale to the parameter's own."""
        if not self.scale:
            return np.asarray(fitted)
        odds = np.exp(np.clip(fitted, -100, 100))
        return odds if self.scale == "log" else odds / (1 + odds)

    def fitted(self, natural: Array) -> Array:
        """Convert values from the parameter's own scale to the fitted one."""
        if not self.scale:
            return natural
        return np.log(natural if self.scale == "log" else natural / (1 - natural))

    def slope(self, natural: Array) -> Array | float:
        """The derivative of the natural value by the fitted one, for converting a standard error."""
        return {"": 1, "log": natural, "logit": natural * (1 - natural)}[self.scale]


def distribution(whose: str, pair: Any) -> Distribution:
    """Read a (mean, SD) pair as a `Distribution`, or raise an error that begins with `whose`."""
    try:
        mean, sd = (float(value + 0) for value in pair)
    except (TypeError, ValueError):
        mean = sd = np.nan
    if not (np.isfinite(mean) and 0 <= sd < np.inf):
        raise UserError(f"{whose} must be a mean and an SD, not {pair!r}.")
    return Distribution(mean, sd)


class Model:
    """What the models of every task share. Each task's own class adds the function, and declares the fields."""

    task: ClassVar[Task]
    name: str
    parameters: tuple[Parameter, ...]
    label: str
    equation: str

    def _declare(self, parameters: Any, ours: Mapping[str, Parameter]) -> None:
        """Check the record, and fill in what it leaves open. `ours` has the task's usual parameters."""
        if not isinstance(self.name, str) or not self.name.strip():
            raise UserError(f"A model's first argument is its name, and cannot be {self.name!r}.")
        listed = isinstance(parameters, tuple | list) and all(isinstance(one, Parameter) for one in parameters)
        if not listed or len(parameters) > len({one.name for one in parameters}):
            raise UserError(f"The parameters of the model '{self.name}' must be a tuple of different Parameters.")
        object.__setattr__(self, "parameters", tuple(_completed(one, ours.get(one.name)) for one in parameters))
        object.__setattr__(self, "label", self.label or f"the {self.name} model")

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model's code too: a function from a notebook or a file of models cannot be imported by name."""
        import cloudpickle

        return _unpickled, (type(self), cloudpickle.dumps(vars(self)))

    @property
    def names(self) -> list[str]:
        return [parameter.name for parameter in self.parameters]

    @property
    def outcomes(self) -> dict[str, Parameter]:
        """What can be tested: its parameters, and anything that follows from them."""
        return {parameter.name: parameter for parameter in self.parameters}

    @property
    def prior(self) -> tuple[Array, Array]:
        """The prior means and SDs of the parameters."""
        mean, sd = np.array([(one.prior_mean, one.prior_sd) for one in self.parameters], float).reshape(-1, 2).T
        return mean, sd

    def natural(self, fitted: Array) -> dict[str, Array]:
        """Convert rows x parameters of fitted values to a column on the natural scale for each parameter's name."""
        return {one.name: one.natural(fitted[:, index, None]) for index, one in enumerate(self.parameters)}

    def implausible(self, natural: Mapping[str, Array]) -> dict[str, Array]:
        """For each of these outcomes, which of its values lie outside the plausible ones."""
        limits = {name: self.outcomes[name].plausible for name in natural}
        return {name: ((natural[name] < low) | (natural[name] > high)).ravel() for name, (low, high) in limits.items()}

    @contextmanager
    def errors_named(self) -> Iterator[None]:
        """Turn an error in the model's function into one that names the model."""
        try:
            yield
        except UserError as error:
            error.args = (f"The model '{self.name}' failed: {error}",)
            raise
        except Exception as error:  # a user's function can raise anything
            raise UserError(
                f"The model '{self.name}' failed: {error}. Its function takes the trials and one argument for each "
                "parameter that we do not apply ourselves, and returns an array of people x trials."
            ) from error

    def refuse_nan(self, predicted: Array) -> None:
        """Refuse a model whose predictions are not numbers."""
        if not np.isfinite(predicted).all():
            raise UserError(
                f"The model '{self.name}' predicts NaN or infinity. Check its function, its parameters' scales, and "
                "whether a column that it reads has empty cells."
            )


def _completed(given: Parameter, ours: Parameter | None) -> Parameter:
    """Fill in a parameter's missing label, symbol, null and population, from ours of that name and scale if any."""
    if ours is None or ours.scale != given.scale:
        centred = not given.scale and given.prior_mean == 0
        ours = replace(given, null=0.0 if centred else None)
    return replace(
        given,
        label=given.label or ours.label or given.name,
        symbol=given.symbol or given.name,
        null=ours.null if given.null is None else given.null,
        population=given.population or ours.population,
    )


def _unpickled(kind: type[Model], fields: bytes) -> Model:
    model = object.__new__(kind)
    vars(model).update(pickle.loads(fields))
    return model
