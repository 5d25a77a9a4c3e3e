"""Mistakes in an added model or in an argument, turned into errors that name it."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...stimuli.basics import Array
from ...stimuli.errors import UserError, did_you_mean

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Refuse a call whose arguments do not fit the function's annotations."""
    signature = inspect.signature(function)

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Returned:
        for name in kwargs:
            if name not in signature.parameters:
                raise UserError(
                    f"{function.__name__} has no keyword '{name}'. {did_you_mean(name, signature.parameters)}"
                )
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise UserError(f"{function.__name__}: {error}.") from None
        for name, value in bound.arguments.items():
            try:
                bound.arguments[name] = _conform(value, signature.parameters[name].annotation)
            except ValidationError as error:
                raise UserError(f"{name} cannot be {value!r:.60}: {error.errors()[0]['msg'].lower()}.") from None
        return function(*bound.args, **bound.kwargs)

    return call


def _conform(value: object, annotation: Any) -> object:
    if isinstance(value, np.ndarray | np.generic | range):
        value = np.asarray(value).tolist()
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(value)


@contextmanager
def blaming_the_model(name: str) -> Iterator[None]:
    """Turn an error in a user's model into one that names it."""
    try:
        yield
    except (TypeError, AttributeError, LookupError, ValueError, NameError, ArithmeticError) as error:
        raise UserError(
            f"The model '{name}' failed: {error}. Its function takes the trials and one argument for each parameter, "
            "and returns an array of people x trials."
        ) from error


def check_prior(whose: str, prior: Any) -> None:
    """Refuse what is not a mean with an SD."""
    try:
        mean, sd = map(float, prior)
    except (TypeError, ValueError):
        mean = sd = np.nan
    if not (np.isfinite(mean) and 0 < sd < np.inf):
        raise UserError(f"The prior of {whose} must be a mean and an SD above 0, not {prior!r}.")


def check_finite(name: str, predicted: Array) -> None:
    """Refuse a model whose predictions are not numbers."""
    if not np.isfinite(predicted).all():
        raise UserError(f"The model '{name}' predicts NaN or infinity at its prior means. Check its function.")
