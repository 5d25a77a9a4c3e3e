"""study.toml: reading it, and the commented file that `init` writes."""

import json
import tomllib
from pathlib import Path

from pydantic import BaseModel

from ...stimuli.errors import UserError
from ...stimuli.study import Study
from ..formats.files import decode, read_bytes, read_toml, validate

FILE_NAME = "study.toml"


def read_study(folder: Path) -> Study:
    """The checked study.toml of a folder."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise UserError(f"{folder.resolve()} has no {FILE_NAME}. Name a study folder, or make one: valencelab init DIR")
    return validate(read_toml(path), Study, path)


def commented_toml(study: Study) -> str:
    """The text of a study.toml, with each setting under its explanation."""
    lines = ["# A valencelab study. A setting that you delete takes its default."]

    def write(settings: BaseModel) -> None:
        for name, field in type(settings).model_fields.items():
            value = getattr(settings, name)
            comment = [f"# {line}" for line in (field.description or "").splitlines()]
            if isinstance(value, BaseModel):
                lines.extend(["", "", f"[{name}]"])
                write(value)
            elif isinstance(value, dict):
                lines.extend(["", "", f"[{name}]", *comment, *(f"{_toml(k)} = {_toml(v)}" for k, v in value.items())])
            else:
                lines.extend(["", *comment, f"{name} = {_toml(value)}"])

    write(study)
    return "\n".join(lines) + "\n"


def with_exclusion(folder: Path, participant: str, reason: str) -> str:
    """The text of study.toml with one more line under [excluded], and all else as it was typed."""
    lines = decode(read_bytes(folder / FILE_NAME)).splitlines()
    entry = f"{_toml(participant)} = {_toml(reason)}"
    headings = [line.partition("#")[0].strip() for line in lines]
    if "[excluded]" in headings:
        lines.insert(headings.index("[excluded]") + 1, entry)
    else:
        lines += ["", "[excluded]", entry]
    text = "\n".join(lines) + "\n"
    try:
        validate(tomllib.loads(text), Study, folder / FILE_NAME)
    except tomllib.TOMLDecodeError:
        raise UserError(f"Add {entry} under excluded in {folder / FILE_NAME} yourself.", "settings") from None
    return text


def _toml(value: object) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_toml(name)} = {_toml(entry)}" for name, entry in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False)
