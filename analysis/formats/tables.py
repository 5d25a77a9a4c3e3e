"""Tables as people and spreadsheets save them. Every table that a user can edit is read here."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError, did_you_mean
from .files import decode, read_bytes

MOST_ROWS = 500_000
MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "none", "null", ".", "-", "–", "—")
_YES, _NO = ("1", "1.0", "true", "yes", "y", "x", "wahr", "ja"), ("0", "0.0", "false", "no", "n", "falsch", "nein")
SUMMARIES = ("total", "totals", "sum", "mean", "average", "summe", "gesamt", "mittelwert")
_HEADER_WITHIN = 50
_PLAIN_SIGNS, _NUMBER = str.maketrans("−–,", "--."), re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(value: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula. `Table.text` undoes it."""
    return f"'{value}" if value.startswith(_FORMULA) else value


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, indexed by their row number in the file."""

    name: str
    cells: pd.DataFrame
    header: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, known: Collection[str]) -> "Table":
        kept = frame.rename(columns=lambda name: _plain(str(name))).filter(list(known)).reset_index(drop=True)
        cells = kept.astype(object).where(kept.notna(), "").astype(str).apply(lambda column: column.str.strip())
        return cls("the DataFrame", cells.set_axis(cells.index + 1), tuple(map(str, frame.columns)))

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def require(self, columns: Iterable[str], remedy: str = "Add it, or correct the header.") -> None:
        if absent := [column for column in columns if column not in self]:
            found = ", ".join(filter(None, self.header))[:300]
            raise UserError(f"{self.name} has no column '{absent[0]}' (its header reads: {found}). {remedy}")

    def refuse(self, wrong: pd.Series | Array, column: str, cause: str) -> None:
        """`wrong` has a value for every row."""
        if (wrong := np.asarray(wrong)).any():
            row = self.cells.index[wrong][0]
            others = f" {wrong.sum() - 1} more rows are like it." if wrong.sum() > 1 else ""
            raise UserError(f"{self.name}, row {row}: {column} is '{self.cells.at[row, column]}', {cause}.{others}")

    def refuse_summary_rows(self, column: str) -> None:
        self.refuse(
            self.words(column).str.rstrip(":").isin(SUMMARIES), column, "which looks like a summary. Remove the row"
        )

    def text(self, column: str) -> pd.Series:
        return pd.Series(self._each(column, _text, object), self.cells.index, str)

    def words(self, column: str) -> pd.Series:
        """Text in lower case, with every spelling of "missing" made empty."""
        return pd.Series(self._each(column, _word, object), self.cells.index, str)

    def switches(self, column: str) -> pd.Series:
        self.refuse(
            self._each(column, lambda cell: _word(cell) not in ("", *_YES, *_NO), bool), column, "but must be 1 or 0"
        )
        return pd.Series(self._each(column, lambda cell: _word(cell) in _YES, bool), self.cells.index)

    def numbers(self, column: str, low: float = -np.inf, high: float = np.inf, percent: bool = False) -> pd.Series:
        commas = self._each(column, lambda cell: "," in cell, bool)
        if high >= 1000 and commas.any():
            grouped = self._each(column, lambda cell: bool(re.fullmatch(r"[-−–]?[1-9]\d{0,2},\d{3}", cell)), bool)
            if not (commas & ~grouped).any():
                self.refuse(
                    grouped, column, "where the comma could mark decimals or thousands. Save it without a comma"
                )
        values = self._each(column, lambda cell: _number(cell.removesuffix("%") if percent else cell), float)
        self.refuse(np.isinf(values), column, "which is not a number. Correct it or leave it empty")
        bounds = f"at least {low:g}" if high == np.inf else f"from {low:g} to {high:g}"
        self.refuse((values < low) | (values > high), column, f"but must be {bounds}. Correct it")
        return pd.Series(values, self.cells.index)

    def _each(self, column: str, read: Callable[[str], object], kind: type) -> Array:
        """Each different cell is read once. A column that is not there is empty."""
        codes, cells = pd.factorize(
            self.cells[column].to_numpy() if column in self else np.full(len(self.cells), "", object)
        )
        return np.array([read(cell) for cell in cells], kind)[codes]


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def _word(cell: str) -> str:
    return "" if (word := _text(cell).lower()) in MISSING else word


def _number(cell: str) -> float:
    """NaN if it is missing, and infinite if it is no number."""
    word = _word(cell).strip().removeprefix("'").translate(_PLAIN_SIGNS)
    return float(word) if _NUMBER.fullmatch(word) else np.inf if word else np.nan


def read_table(
    path: Path,
    known: Collection[str],
    renames: Mapping[str, str] | None = None,
    content: bytes | None = None,
    most_rows: int = MOST_ROWS,
) -> Table:
    """Find the header among the first rows and keep the known columns. `renames` maps our names to the file's."""
    renames = renames or {}
    for ours in renames:
        if ours not in known:
            raise UserError(f"--column: there is no column '{ours}'. {did_you_mean(ours, known)}")
    ours_for = {name: name for name in known if name not in renames}
    ours_for |= {_plain(theirs): ours for ours, theirs in renames.items() if theirs}
    content = read_bytes(path) if content is None else content
    try:
        if path.suffix.lower() in (".xls", ".ods", ".numbers", ".sav", ".mat"):
            raise UserError(f"{path}: this kind of file cannot be read. Save it as CSV or .xlsx.")
        reader = _workbook_rows if path.suffix.lower() in (".xlsx", ".xlsm") else _text_rows
        return _collect(str(path), reader(path, content, ours_for), ours_for, most_rows)
    except (csv.Error, zipfile.BadZipFile, KeyError) as error:
        raise UserError(f"{path} cannot be read as a table ({error}). Save it again as CSV or .xlsx.") from None


@lru_cache(maxsize=4096)
def _plain(name: str) -> str:
    """ "Base rate (%)" and "base_rate" are one name."""
    return re.sub(r"[\s\-]+", "_", re.sub(r"\(%\)|\[%\]|%", "", name).strip(" \t\xa0\ufeff\u200b\"'#").lower())


def _header(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its position."""
    scores = [len(set(map(_plain, row)).intersection(known)) for row in islice(rows, _HEADER_WITHIN)]
    return max(scores, default=0), int(np.argmax(scores or [0]))


def _text_rows(_path: Path, content: bytes, known: Collection[str]) -> Iterator[list[str]]:
    lines = io.StringIO(decode(content), newline=None)
    start = list(islice(lines, _HEADER_WITHIN))
    lines.seek(0)
    # The first separator never occurs: a list of one column keeps its commas.
    separator = max("\x1f,;\t|", key=lambda s: _header(csv.reader(start, delimiter=s, skipinitialspace=True), known)[0])
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _workbook_rows(path: Path, content: bytes, known: Collection[str]) -> Iterator[list[str]]:
    from openpyxl import load_workbook

    def shown(cell: Any) -> str:
        if isinstance(cell.value, int | float) and "%" in cell.number_format:
            return f"{cell.value * 100:.10g}%"
        if isinstance(cell.value, int) and re.fullmatch("0{2,}", cell.number_format):
            return str(cell.value).zfill(len(cell.number_format))
        return "" if cell.value is None else normalize("NFC", str(cell.value))

    def rows(sheet: Any) -> Iterator[list[str]]:
        return ([shown(cell) for cell in row] for row in sheet.iter_rows())

    sheets = load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets
    scores = [_header(rows(sheet), known)[0] for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores):
        raise UserError(f"{path}: the sheets '{best[0].title}' and '{best[1].title}' both hold data. Save each apart.")
    return rows(best[0])


def _collect(name: str, rows: Iterator[list[str]], ours_for: Mapping[str, str], most_rows: int) -> Table:
    start = list(islice(rows, _HEADER_WITHIN))
    if not any("".join(row).strip() for row in start):
        raise UserError(f"{name} is empty.")
    position = _header(start, ours_for)[1]
    header = [cell.strip() for cell in start[position]]
    wanted = [(index, ours_for[_plain(cell)]) for index, cell in enumerate(header) if _plain(cell) in ours_for]
    columns = [column for _, column in wanted]
    if doubled := [column for column in columns if columns.count(column) > 1]:
        raise UserError(f"{name}, row {position + 1}: two columns are called '{doubled[0]}'. Rename or remove one.")
    numbers, kept, seen = [], [], {}
    for number, row in enumerate((row for part in (start[position + 1 :], rows) for row in part), position + 2):
        if wanted and "".join(row[len(header) :]).strip():
            raise UserError(
                f"{name}, row {number} has {len(row)} cells, but the header has {len(header)}. "
                "Put quotes round any cell that holds the separator, such as a number with a decimal comma."
            )
        cells = [row[index].strip().replace("\xa0", " ") if index < len(row) else "" for index, _ in wanted]
        if any(cells) and row != start[position]:  # files that were joined repeat their header
            numbers.append(number)
            kept.append([seen.setdefault(cell, cell) for cell in cells])  # one copy of each value saves memory
        if len(kept) > most_rows:
            raise UserError(f"{name} has more than the limit of {most_rows:,} rows. Split it.")
    return Table(name, pd.DataFrame(kept, index=numbers, columns=columns, dtype=object), tuple(header))
