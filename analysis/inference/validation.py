"""A mistake in an argument of a notebook's function, turned into an error that names it."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, get_args

import numpy as np
from pydantic import ConfigDict, TypeAdapter, ValidationError

from ...stimuli.errors import UserError, did_you_mean

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Refuse a call whose arguments do not fit the function's annotations.

    `**options: Annotated[Any, SomeSettings]` stands for a keyword for each field of those settings.
    """
    signature = _with_settings_as_keywords(inspect.signature(function))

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

    vars(call)["__signature__"] = signature  # for a notebook's help and completion
    return call


def _with_settings_as_keywords(signature: inspect.Signature) -> inspect.Signature:
    *parameters, last = signature.parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return signature
    _, settings = get_args(last.annotation)
    for name, field in settings.model_fields.items():
        keyword = inspect.Parameter(name, last.KEYWORD_ONLY, default=field.default, annotation=field.annotation)
        parameters.append(keyword)
    return signature.replace(parameters=parameters)


def _conform(value: object, annotation: Any) -> object:
    if isinstance(value, np.ndarray | np.generic | range):
        value = np.asarray(value).tolist()
    return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True)).validate_python(value)
