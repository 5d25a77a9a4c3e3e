"""Tables as people and spreadsheets save them. Every table that a user can edit is read here."""

import io
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from ...stimuli.basics import Array
from ...stimuli.errors import UserError, nearest
from .files import read_bytes
from .rows import SUMMARIES, Rows, plain_name, text_rows, workbook_rows
from .values import value_of

MOST_ROWS = 500_000
_MOST_NUMBERS_IN_A_HEADER = 20
MISSING = ("", "na", "n/a", "n.a.", "#n/a", "nan", "<na>", "none", "null", ".", "-", "–", "—")
_YES = ("1", "yes", "y", "x", "wahr", "ja")
_NO = ("0", "no", "n", "falsch", "nein")
_PLAIN_SIGNS = str.maketrans("−–,", "--.", "\u200b\u200e\u200f\u202a\u202b\u202c\ufeff")  # the last are invisible
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
_FORMULA = ("=", "+", "-", "@", "\t", "\r", "'")


def as_text(value: str) -> str:
    """Keep a spreadsheet from running a user's text as a formula. `Table.text` undoes it."""
    return f"'{value}" if value.startswith(_FORMULA) else value


@dataclass(frozen=True)
class Table:
    """Cells as stripped text, by the line that their row begins on and the plain name of their column."""

    name: str
    cells: pd.DataFrame
    header: tuple[str, ...] = ()

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """A notebook's DataFrame, as if it had been read from a file."""
        if not isinstance(frame, pd.DataFrame):
            raise UserError(
                f"A DataFrame is needed here, not {type(frame).__name__}. read_trials makes one from files."
            )
        kept = frame.rename(columns=lambda name: plain_name(str(name))).reset_index(drop=True)
        if kept.columns.has_duplicates:
            raise UserError(f"The DataFrame has two columns called '{kept.columns[kept.columns.duplicated()][0]}'.")
        cells = kept.astype(object).where(kept.notna(), "").astype(str).apply(lambda column: column.str.strip())
        return cls("the DataFrame", cells.set_axis(cells.index + 1), tuple(map(str, frame.columns)))

    def __contains__(self, column: str) -> bool:
        return column in self.cells

    def lines(self) -> list[range]:
        """The lines of a text file that each row takes up, counted from 1. A cell can have several."""
        rows = zip(self.cells.index, self.cells.to_numpy(), strict=True)
        return [range(first, first + 1 + "".join(cells).count("\n")) for first, cells in rows]

    def require(self, columns: Iterable[str], remedy: str = "Add it, or correct the header.") -> None:
        """Refuse a table that lacks one of these columns."""
        if absent := [column for column in columns if column not in self]:
            raise UserError(f"{self.name} has no column '{absent[0]}' ({self.header_reads}). {remedy}")

    @property
    def header_reads(self) -> str:
        return f"its header reads: {', '.join(filter(None, self.header))[:1500]}"

    def refuse(self, wrong: pd.Series | Array, column: str, cause: str) -> None:
        """Raise a UserError that names the first row where `wrong` is true, if any. It has a value for every row."""
        if (wrong := np.asarray(wrong)).any():
            row = self.cells.index[wrong][0]
            others = f" (and {wrong.sum() - 1} more like it)" if wrong.sum() > 1 else ""
            stop = "" if re.search("[Aa]dd: --", cause) else "."  # a full stop would be copied with the option
            cell = self.cells.at[row, column] if column in self else ""
            raise UserError(f"{self.name}, row {row}: {column} is '{cell}'{others}, {cause}{stop}")

    def refuse_summary_rows(self, column: str) -> None:
        self.refuse(
            self.words(column).str.rstrip(":").isin(SUMMARIES), column, "which looks like a summary. Remove the row"
        )

    def text(self, column: str) -> pd.Series:
        """Each cell as it was typed."""
        return pd.Series(self._each(column, _text, object), self.cells.index, str)

    def words(self, column: str) -> pd.Series:
        """Text in lower case, with every spelling of "missing" made empty."""
        return pd.Series(self._each(column, _word, object), self.cells.index, str)

    def labels(self, column: str) -> pd.Series:
        """Text as it is written, with every spelling of "missing" made empty. A group may be called "none"."""
        text = self.text(column)
        return text.where((self.words(column) != "") | (text.str.lower() == "none"), "")

    def levels(self, column: str) -> Array:
        """A number for each different one of the `labels`, and -1 where there is none."""
        codes, cells = pd.factorize(self.cells[column].to_numpy())
        absent = [cell.lower() in MISSING and cell.lower() != "none" for cell in cells]
        return np.where(np.array(absent, bool)[codes], -1, codes)

    def items(self, column: str, longest: int) -> pd.Series:
        """The texts of a list, each on one line, and none of them twice."""
        self.require([column], f"Put a row with the word '{column}' above the list.")
        self.refuse_summary_rows(column)
        texts = self.text(column).map(lambda text: " ".join(str(text).split()))
        if texts.empty:
            raise UserError(f"{self.name} has a header but no rows.")
        self.refuse(texts == "", column, "but the row has other cells. Fill it in or remove the row")
        self.refuse(texts.str.casefold().duplicated(), column, "which is doubled. Remove or replace it")
        self.refuse(texts.str.len() > longest, column, f"which is over {longest} characters. Shorten it")
        return texts

    def readable(self, column: str, percent: bool = False) -> pd.Series:
        """Each cell that is a number, and NaN for any other. Nothing is refused."""
        values = self._each(column, lambda cell: _number(cell.removesuffix("%") if percent else cell), float)
        return pd.Series(np.where(np.isinf(values), np.nan, values), self.cells.index)

    def switches(self, column: str) -> pd.Series:
        """True or False for each row, from 1 and 0 or from words such as yes and no."""
        words = pd.Series(self._each(column, lambda cell: value_of(_word(cell)), object), self.cells.index)
        self.refuse(~words.isin(["", *_YES, *_NO]), column, "but must be 1 or 0")
        return words.isin(_YES)

    def numbers(self, column: str, low: float = -np.inf, high: float = np.inf, percent: bool = False) -> pd.Series:
        """Each cell as a number from `low` to `high`, or NaN where it is missing. `percent` allows a % sign."""
        if column in self and self.cells[column].dtype == float:  # a run's own numbers, as it wrote them
            return self.cells[column]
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

    def refuse_thousands_points(self, column: str) -> None:
        """Refuse a number such as 1.192 where the rest suggests that it is 1192: by its size, or by decimal commas."""
        grouped = self._each(column, lambda cell: bool(re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell)), bool)
        if not grouped.any() or self._each(column, lambda cell: "." in cell, bool)[~grouped].any():
            return
        first_cells = set(self.cells.head(500).to_numpy().flat)
        if self.readable(column).max() >= 100 or any(re.fullmatch(r"-?\d+,\d+", str(cell)) for cell in first_cells):
            self.refuse(grouped, column, "where the point could mark decimals or thousands. Save it without the point")

    def _each(self, column: str, read: Callable[[str], object], kind: type) -> Array:
        """Apply `read` to a column, once for each distinct cell. An absent column is read as empty cells."""
        if column not in self:
            return np.array([read("")], kind).repeat(len(self.cells))
        codes, cells = pd.factorize(self.cells[column].to_numpy())
        return np.array([read(cell) for cell in cells.tolist()], kind)[codes]


def _text(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(_FORMULA) else cell


def _word(cell: str) -> str:
    return "" if (word := _text(cell).lower()) in MISSING else word


def _number(cell: str) -> float:
    """Parse a cell as a number: NaN if it is missing, and infinity if it is not a number."""
    word = _word(cell).strip().removeprefix("'").translate(_PLAIN_SIGNS)
    if not word:
        return np.nan
    return float(word) if _NUMBER.fullmatch(word) else np.inf


def read_table(
    path: Path,
    known: Collection[str],
    content: bytes | None = None,
    most_rows: int = MOST_ROWS,
    typed_list: bool = False,
) -> Table:
    """Read a text table or a workbook. Its header is the early row with the most of the `known` names.

    In a `typed_list` a row may stop early, and a column's name must not be a near miss of a known one.
    """
    content = read_bytes(path) if content is None else content
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".sav", ".mat"):
        raise UserError(f"{path}: this kind of file cannot be read. Save it as CSV or .xlsx.")
    workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    rows = (workbook_rows if workbook else text_rows)(path, content, known)
    table = _collect(str(path), rows, most_rows, ragged=workbook or typed_list)
    if doubled := [name for name in known if list(table.cells).count(name) > 1]:
        raise UserError(f"{path}: two columns are called '{doubled[0]}'. Rename or remove one.")
    if len(table.cells) > 1 and table.cells.iloc[1].str.startswith('{"ImportId"').any():
        table = replace(table, cells=table.cells.iloc[2:])  # Qualtrics writes three rows of header
    if typed_list:
        _refuse_near_misses(table, known)
    return replace(table, cells=table.cells.loc[:, ~table.cells.columns.duplicated()])


def without_rows(text: str, rows: Iterable[range]) -> str:
    """A table's text without these of its `Table.lines`, and all else as it was typed."""
    gone = {number for lines in rows for number in lines}
    return "".join(line for number, line in enumerate(io.StringIO(text, newline=""), 1) if number not in gone)


def _refuse_near_misses(table: Table, known: Collection[str]) -> None:
    absent = set(known) - set(table.cells)
    for name in table.cells.columns:
        if name not in known and (likely := nearest(name, absent, likeness=0.75)):
            raise UserError(f"{table.name}: the column '{name}' would be ignored. Did you mean '{likely}'? Rename it.")


def _collect(name: str, rows: Rows, most_rows: int, ragged: bool) -> Table:
    """Build a Table from `rows`, which begin with the header. If `ragged`, a row may be shorter than the header."""
    _, header = next(rows, (0, []))
    if not "".join(header).strip():
        raise UserError(f"{name} is empty.")
    if header[0].startswith("*** Header Start"):
        raise UserError(f"{name} is E-Prime's own log. Export its trials from E-DataAid as a table, and give that.")
    width = max(index for index, cell in enumerate(header, 1) if cell.strip())
    numbers = []
    kept = []
    lone = None
    fence = 0
    tidy = cache(lambda cell: cell.strip().replace("\xa0", " "))  # one copy of each value saves memory
    for number, row in rows:
        if not "".join(row).strip() or row == header:  # files that were joined repeat their header
            continue
        if fence:
            raise UserError(
                f"{name}, line {fence}: ``` closes the table, but more follows. Remove the ``` or what follows it."
            )
        if "".join(row).strip() == "```":  # from a chat or a Markdown page
            fence = number
            continue
        if "".join(row[width:]).strip():
            raise _uneven(name, number, row, width)
        if lone:
            raise lone
        if len(row) < width and not ragged:
            lone = _uneven(name, number, row, width)
            if len(row) > 1:
                raise lone
            continue  # if it is the last, it is a closing word such as Gorilla's END OF FILE
        numbers.append(number)
        kept.extend(map(tidy, row[:width]))
        kept.extend([""] * (width - len(row)))
        if len(numbers) > most_rows:
            raise UserError(f"{name} has more than the limit of {most_rows:,} rows. Split it.")
    if not numbers and sum(_NUMBER.fullmatch(cell) is not None for cell in header) > _MOST_NUMBERS_IN_A_HEADER:
        raise UserError(f"{name} is one long line: its line breaks have been lost. Save or download it again.")
    cells = pd.DataFrame(np.array(kept, object).reshape(-1, width), numbers, range(width), dtype=object)
    cells.columns = [plain_name(cell) for cell in header[:width]]
    return Table(name, cells, tuple(cell.strip() for cell in header[:width]))


def _uneven(name: str, number: int, row: list[str], width: int) -> UserError:
    """The error for a row that has more or fewer cells than the header."""
    remedy = "Put quotes round any cell that holds the separator, such as a number with a decimal comma."
    if len(row) < width:
        remedy = "Its values may stand in the wrong columns. Add the missing cell, even if it is empty."
    return UserError(f"{name}, line {number} has {len(row)} cells, but the header has {width}. {remedy}")
