"""study.toml: reading it, and the commented file that `init` writes."""

import io
import json
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from ...stimuli.errors import UserError
from ...stimuli.ids import Id
from ...stimuli.study import Study
from ..formats.files import decode, edited, read_bytes, read_toml, validate

FILE_NAME = "study.toml"
Document = MutableMapping[str, Any]


def read_study(folder: Path) -> Study:
    """The checked study.toml of a folder."""
    path = folder / FILE_NAME
    if not path.is_file():
        raise UserError(f"{folder.resolve()} has no {FILE_NAME}. Name a study folder, or make one: valencelab init DIR")
    return validate(read_toml(path), Study, path)


def commented_toml(study: Study) -> str:
    """The text of a study.toml, with each setting that its tasks use under its explanation."""
    lines = ["# A valencelab study. A setting that you delete takes its default; only the seed has none."]

    def write(settings: BaseModel, section: str = "") -> None:
        for name, field in type(settings).model_fields.items():
            if not study.applies(section + name):
                continue
            value = getattr(settings, name)
            comment = [f"# {line}" for line in (field.description or "").splitlines()]
            if isinstance(value, BaseModel):
                lines.extend(["", "", f"[{name}]"])
                write(value, f"{name}.")
            elif isinstance(value, dict) and name != "ask":  # which fits on one line
                entries = (f"{_toml(key)} = {_toml(entry)}" for key, entry in value.items())
                lines.extend(["", "", f"[{section}{name}]", *comment, *entries])
            else:
                lines.extend(["", *comment, f"{name} = {_toml(value)}"])

    write(study)
    return "\n".join(lines) + "\n"


def with_settings(folder: Path, values: Mapping[str, object]) -> bytes:
    """study.toml with these values set by dotted name, and all else as typed. It is UTF-8, which holds any value."""

    def change(document: Document) -> None:
        for name, value in values.items():
            section, _, setting = name.rpartition(".")
            (document.setdefault(section, {}) if section else document)[setting] = value

    return _changed(folder, decode(read_bytes(folder / FILE_NAME)), change).encode()


def without_exclusion(folder: Path, participant: Id) -> bytes:
    """study.toml without this person's line under [excluded], and all else as it was typed."""

    def remove(document: Document) -> None:
        for name in [name for name in document.get("excluded", {}) if Id(name) == participant]:
            del document["excluded"][name]

    return edited(folder / FILE_NAME, lambda text: _changed(folder, text, remove))


def _changed(folder: Path, text: str, change: Callable[[Document], None]) -> str:
    """Apply `change` to the TOML text, keeping its comments and line ends, and validate the result."""
    import tomlkit

    document = tomlkit.parse(io.StringIO(text, newline=None).read())
    change(document)
    changed = tomlkit.dumps(document)
    validate(tomllib.loads(changed), Study, folder / FILE_NAME)
    return changed.replace("\n", "\r\n") if "\r\n" in text else changed


def _toml(value: object) -> str:
    if isinstance(value, BaseModel):
        value = value.model_dump()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_toml(name)} = {_toml(entry)}" for name, entry in value.items()) + "}"
    return json.dumps(value, ensure_ascii=False)
