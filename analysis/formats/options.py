"""How to read another program's file: the options of `fit`, or the same in an import.toml beside the data."""

import math
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from ...stimuli.basics import Many, Settings
from ...stimuli.errors import UserError
from .files import read_toml, validate
from .rows import plain_name
from .values import value_of

FILE_NAME = "import.toml"
_ONCE = ("scale", "from_name", "steps")  # options that take one value; the others can be repeated


class Options(Settings):
    """The import options, each written as on the command line. Where two set the same thing, the later one wins."""

    column: Many[str] = ()
    where: Many[str] = ()
    value: Many[str] = ()
    missing: Many[str | int | float] = ()
    ignore: Many[str] = ()
    scale: Many[int] = ()
    constant: Many[str] = ()
    centre: Many[str] = ()
    factor: Many[str] = ()
    from_name: str = ""
    steps: str = ""

    @property
    def rename_entries(self) -> list[tuple[str, str]]:
        """Each --column entry, as a pair of our column name and the file's."""
        return [(ours.lower(), theirs) for ours, theirs in pairs("--column", self.column, "participant=subject")]

    @property
    def renames(self) -> dict[str, str]:
        return dict(self.rename_entries)

    @property
    def wanted(self) -> dict[str, list[str]]:
        """The --where values by column. A row is kept if it has one of the values of each column."""
        values_of: dict[str, list[str]] = {}
        for column, value in pairs("--where", self.where, "phase=main"):
            values_of.setdefault(column, []).append(value)
        return values_of

    @property
    def recodings(self) -> dict[str, dict[str, str]]:
        """The --value entries: for each column, a map from the file's value to ours."""
        by_column: dict[str, dict[str, str]] = {}
        for source, ours in pairs("--value", self.value, "choice:f=REW"):
            column, colon, theirs = source.partition(":")
            if not colon:
                raise UserError(f"--value {source}={ours}: name the column too, as in choice:f=REW.")
            by_column.setdefault(column.strip(), {})[theirs.strip()] = ours
        return by_column

    @property
    def missing_codes(self) -> list[str]:
        return [value_of(str(code)) for code in self.missing]

    @property
    def constants(self) -> dict[str, str]:
        return {plain_name(name): value for name, value in pairs("--constant", self.constant, "win=1")}

    @property
    def centres(self) -> dict[str, float]:
        return self._numbers_by_column("--centre", self.centre, "ambiguity=200")

    @property
    def factors(self) -> dict[str, float]:
        factors = self._numbers_by_column("--factor", self.factor, "loss=-1")
        if 0 in factors.values():
            raise UserError("--factor needs a number other than 0, as 100, -1, 0.25 or 1/4.")
        return factors

    def _numbers_by_column(self, name: str, entries: Sequence[str], example: str) -> dict[str, float]:
        """Parse COLUMN=NUMBER entries, keyed by our name for the column even if the file's name was given."""
        ours_for = {plain_name(theirs): ours for ours, theirs in self.rename_entries if theirs not in self.renames}
        given = {plain_name(column): _fraction(name, text) for column, text in pairs(name, entries, example)}
        return {ours_for.get(column, column): number for column, number in given.items()}

    @property
    def name_pattern(self) -> re.Pattern[str]:
        """What the end of a file's path must match, with a group for each column that it gives."""
        pieces = re.split(r"(\{[A-Za-z]\w*\}|\*)", self.from_name.replace("\\", "/"))
        columns = [piece.lower() for piece in pieces[1::2] if piece != "*"]
        if self.from_name and (not columns or len(set(columns)) < len(columns)):
            raise UserError('--from-name needs each column once, in braces, as in "sub-{participant}_*".')
        pieces[::2] = map(re.escape, pieces[::2])
        pieces[1::2] = ["[^/]*" if piece == "*" else f"(?P<{piece[1:-1].lower()}>[^/]+?)" for piece in pieces[1::2]]
        return re.compile(f"/{''.join(pieces)}$", re.IGNORECASE)

    def __str__(self) -> str:
        entries = self.model_dump() | {"scale": ",".join(map(str, self.scale))}
        listed = {name: [given] if name in _ONCE else given for name, given in entries.items() if given}
        return " ".join(option(f"--{name.replace('_', '-')}", str(one)) for name in listed for one in listed[name])

    def beside(self, file: Path) -> "Options":
        """These options, added after those of any import.toml in this file's folder."""
        path = file.with_name(FILE_NAME)
        if not path.is_file():
            return self
        kept = validate({name.replace("-", "_"): entry for name, entry in read_toml(path).items()}, Options, path)
        joined = kept.model_dump()
        for name, given in self.model_dump().items():
            joined[name] = (given or joined[name]) if name in _ONCE else (*joined[name], *given)
        return Options.model_validate(joined)

    def model_post_init(self, _: object) -> None:
        if self.scale and not (len(self.scale) == 2 and 0 <= self.scale[0] < self.scale[1] <= 100):
            raise UserError(
                "--scale needs the lowest and the highest answer, in percent from 0 to 100, as in --scale 0,100. Bring "
                "other units to percent with --factor."
            )
        if self.steps and not re.fullmatch(r"[^:]+:[^:]+", self.steps):
            raise UserError(
                "--steps needs the column that names each estimate and the one that holds it: question:answer"
            )


def option(name: str, text: str) -> str:
    """An option as it is to be typed."""
    return f"{name} {quoted(text)}"


def quoted(text: str) -> str:
    """Quote text from a file, if need be, so that a shell leaves it as it is."""
    if re.fullmatch(r"[\w.,:=+/@-]+", text):
        return text
    # On Windows a backslash is plain text, and cmd knows no single quotes.
    special = r'["$`!%]' if os.name == "nt" else r'["$`!%\\]'
    return shlex.quote(text) if re.search(special, text) else f'"{text}"'


def pairs(option: str, entries: Sequence[str], example: str) -> list[tuple[str, str]]:
    """Split each NAME=VALUE entry of an option into its name and value."""
    if wrong := [entry for entry in entries if "=" not in entry]:
        raise UserError(f"{option} {wrong[0]}: write it with an equals sign, as in {example}.")
    return [(name.strip(), value.strip()) for name, _, value in (entry.partition("=") for entry in entries)]


def _fraction(option: str, text: str) -> float:
    above, _, below = text.partition("/")
    try:
        number = float(above) / float(below or 1)
    except (ValueError, ZeroDivisionError):
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{option} needs a number, as 100, -1, 0.25 or 1/4, and not '{text}'.")
    return number
