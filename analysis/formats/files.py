"""Reading text, TOML and JSON, with errors that name the file and the setting."""

import io
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args
from unicodedata import normalize

import chardet
from pydantic import BaseModel, ValidationError

from ...stimuli.errors import UserError, did_you_mean
from .disk import with_retries

LARGEST_FILE_MB = 100
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be windows-1252 mac-roman windows-1250 iso-8859-2"
Model = TypeVar("Model", bound=BaseModel)


def read_bytes(path: Path) -> bytes:
    """A file's content, or an error that names it."""
    if not path.is_file():
        raise UserError(f"{path} is not a file that exists. Check its name and folder.")
    if path.stat().st_size > LARGEST_FILE_MB * 1e6:
        raise UserError(f"{path} is larger than the limit of {LARGEST_FILE_MB} MB. Remove columns that are not needed.")
    return with_retries(path.read_bytes)


def conflict(path: Path, original: str) -> str:
    """The message about a copy that a synced folder has made of a file."""
    return (
        f"{path} looks like a conflicting copy of {original}, as synced folders make them. "
        f"Compare the two, put what is right into {original}, and move the other out of the study."
    )


def without_conflict(path: Path, numbered: bool = False) -> Path:
    """Return the path of a file that users edit, or refuse it if a synced folder's copy beside it differs.

    Most services put "conflict" into the copy's name. Others add a number or the computer's name, which tells nothing
    where users choose the names themselves. `numbered` says that they do not.
    """
    added = r"[ ._(-].*(?i:conflict|konflikt).*" + (r"| \(?\d+\)?|-[A-Z][A-Z\d-]{3,}" if numbered else "")
    pattern = re.compile(f"{re.escape(path.stem)}(?:{added}){re.escape(path.suffix)}")
    for copy in sorted(path.parent.glob("*")) if path.is_file() else ():
        if pattern.fullmatch(copy.name) and read_bytes(copy) != read_bytes(path):
            raise UserError(conflict(copy, path.name))
    return path


def encoding_of(content: bytes) -> str:
    detected = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS.split())
    return detected["encoding"] or "utf-8"


def decode(content: bytes) -> str:
    """Decode text and normalise its accents (NFC), so that a name typed on a Mac equals itself typed elsewhere."""
    return normalize("NFC", content.decode(encoding_of(content), errors="replace"))


def edited(path: Path, change: Callable[[str], str]) -> bytes:
    """What a user's file would hold after a change to its text. Its encoding and its line ends stay as they are."""
    content = read_bytes(path)
    encoding = encoding_of(content)
    return change(content.decode(encoding, "surrogateescape")).encode(encoding, "surrogateescape")


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's settings, or an error that names the line."""
    try:
        return tomllib.loads(io.StringIO(decode(read_bytes(path)), newline=None).read())
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f'{path}: {error}. Words need straight "quotes", numbers a decimal point, true and false small letters, '
            "and paths / in place of \\. Each setting may stand only once. If it looks right, type the line again: "
            "pasting can bring hidden characters, and lines of ``` that must go.",
            "settings",
        ) from None


def validate(data: dict[str, Any], model: type[Model], path: Path) -> Model:
    """`data` as a checked `model`, or an error that names `path` and the setting."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = dict.fromkeys(_explain(model, problem) for problem in error.errors())
        raise UserError("\n".join(f"{path}: {problem}" for problem in problems), "settings") from None


def flatten(data: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested tables as one, with dotted names."""
    flat: dict[str, Any] = {}
    for name, value in data.items():
        flat |= flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat


def _explain(model: type[BaseModel], problem: Any) -> str:
    """One of pydantic's validation errors, in words for the user."""
    place = [part for part in problem["loc"] if isinstance(part, str)]
    name = ".".join(place)
    if problem["type"] == "extra_forbidden":
        return (
            f"there is no setting '{name}'. {did_you_mean(place[-1], _settings_beside(model, place))} "
            "If a newer valencelab wrote this file, upgrade."
        )
    if problem["type"] == "value_error":
        return f"{name or 'settings'}: {problem['ctx']['error']}."
    if problem["type"] == "missing":
        return f"the setting '{name}' is missing. Add it."
    demand = {
        "int_type": "should be a whole number",
        "float_type": "should be one number",
        "tuple_type": "should be a list in [brackets]",
        "string_pattern_mismatch": "should hold {} where the amount goes",
    }.get(problem["type"], problem["msg"].removeprefix("Input "))
    return f"{name} = {problem['input']!r}: {demand}."


def _settings_beside(model: Any, place: list[str]) -> list[str]:
    """The valid setting names in the TOML table that holds the setting at `place`."""
    for name in place[:-1]:
        if name in model.model_fields:  # or else it is a key that the user chose
            annotation = model.model_fields[name].annotation
            model = next(kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields"))
    return list(model.model_fields)
