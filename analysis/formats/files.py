"""Reading text, TOML and JSON, with errors that name the file and the setting."""

import tomllib
from pathlib import Path
from typing import Any, TypeVar
from unicodedata import normalize

from bs4.dammit import UnicodeDammit
from pydantic import BaseModel, ValidationError

from ...stimuli.errors import UserError, did_you_mean

LARGEST_FILE_MB = 100
Model = TypeVar("Model", bound=BaseModel)


def read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise UserError(f"{path} is not a file that exists. Check its name and folder.")
    if path.stat().st_size > LARGEST_FILE_MB * 1e6:
        raise UserError(f"{path} is larger than the limit of {LARGEST_FILE_MB} MB. Remove columns that are not needed.")
    return path.read_bytes()


def decode(content: bytes) -> str:
    """With each accent joined to its letter, so that a name typed on a Mac equals itself typed elsewhere."""
    return normalize(
        "NFC", UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    )


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(decode(read_bytes(path)))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f'{path}: {error}. Words need straight "quotes", numbers a decimal point, true and false small letters, '
            "and each setting may stand only once. If it looks right, type the line again: pasting can bring hidden "
            "characters."
        ) from None


def read_json(path: Path, model: type[Model]) -> Model:
    try:
        return model.model_validate_json(read_bytes(path))
    except ValidationError as error:
        first = error.errors()[0]
        if first["loc"] == ("format",):
            raise UserError(f"{path} was written by a newer valencelab. Update this computer's copy.") from None
        place = ".".join(map(str, first["loc"]))
        raise UserError(f"{path} is damaged ({place}: {first['msg']}). Restore it from a backup.") from None


def validate(data: dict[str, Any], model: type[Model], path: Path) -> Model:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(model, problem) for problem in error.errors())
        raise UserError("\n".join(f"{path}: {problem}" for problem in problems)) from None


def flatten(data: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted names."""
    flat: dict[str, Any] = {}
    for name, value in data.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat


def _explain(model: type[BaseModel], problem: Any) -> str:
    place = [part for part in problem["loc"] if isinstance(part, str)]
    name = ".".join(place)
    if problem["type"] == "extra_forbidden":
        section: Any = model.model_fields[place[0]].annotation if len(place) > 1 else model
        return f"there is no setting '{name}'. {did_you_mean(place[-1], section.model_fields)}"
    if problem["type"] == "value_error":
        return f"{name or 'settings'}: {problem['ctx']['error']}."
    if problem["type"] == "missing":
        return f"the setting '{name}' is missing. Add it."
    demand = {
        "tuple_type": "should be a list in [brackets]",
        "string_pattern_mismatch": "should hold {} where the amount goes",
    }.get(problem["type"], problem["msg"].removeprefix("Input "))
    return f"{name} = {problem['input']!r}: {demand}."
