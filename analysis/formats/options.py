"""How to read another program's file: the options of `fit`, or the same in an import.toml beside the data."""

from collections.abc import Sequence
from pathlib import Path

from ...stimuli.basics import Many, Settings
from ...stimuli.errors import UserError
from .files import read_toml, validate

FILE_NAME = "import.toml"


class Options(Settings):
    """Each entry is written as on the command line."""

    column: Many[str] = ()
    where: Many[str] = ()
    value: Many[str] = ()
    missing: Many[str | int | float] = ()
    ignore: Many[str] = ()
    scale: Many[int] = ()

    @classmethod
    def of(cls, *entries: Sequence[object]) -> "Options":
        """From a list of entries for each of the options above, in their order."""
        return cls.model_validate(dict(zip(cls.model_fields, entries, strict=True)))

    @property
    def renames(self) -> dict[str, str]:
        """From our name to theirs."""
        return {ours.lower(): theirs for ours, theirs in pairs("--column", self.column, "participant=subject")}

    @property
    def wanted(self) -> dict[str, list[str]]:
        """A row must have one of the values of each column."""
        values_of: dict[str, list[str]] = {}
        for column, value in pairs("--where", self.where, "phase=main"):
            values_of.setdefault(column, []).append(value)
        return values_of

    @property
    def recodings(self) -> dict[str, dict[str, str]]:
        by_column: dict[str, dict[str, str]] = {}
        for source, ours in pairs("--value", self.value, "choice:f=REW"):
            column, colon, theirs = source.partition(":")
            if not colon:
                raise UserError(f"--value {source}={ours}: name the column too, as in choice:f=REW.")
            by_column.setdefault(column.strip(), {})[theirs.strip()] = ours
        return by_column

    def __str__(self) -> str:
        entries = self.model_dump() | {"scale": [",".join(map(str, self.scale))] if self.scale else []}
        return " ".join(f"--{name} {entry}" for name, given in entries.items() for entry in given)

    def beside(self, file: Path) -> "Options":
        """These options, after those in the folder of this file."""
        path = file.with_name(FILE_NAME)
        if not path.is_file():
            return self
        kept = validate(read_toml(path), Options, path).model_dump()
        joined = {name: (*kept[name], *given) for name, given in self.model_dump().items()}
        return Options.model_validate(joined | {"scale": self.scale or kept["scale"]})


def pairs(option: str, entries: Sequence[str], example: str) -> list[tuple[str, str]]:
    """Each entry of an option that is written as NAME=VALUE."""
    if wrong := [entry for entry in entries if "=" not in entry]:
        raise UserError(f"{option} {wrong[0]}: write it with an equals sign, as in {example}.")
    return [(name.strip(), value.strip()) for name, _, value in (entry.partition("=") for entry in entries)]
