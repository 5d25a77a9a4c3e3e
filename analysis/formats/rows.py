"""From a file's bytes to its rows, beginning with the header. Nothing that could lose or shift a cell gets through."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize
from zipfile import ZipFile

from ...stimuli.errors import UserError
from .files import decode

Rows = Iterator[tuple[int, list[str]]]  # each with the line that it begins on
SUMMARIES = ("total", "totals", "sum", "mean", "average", "summe", "gesamt", "mittelwert")
_HEADER_WITHIN = 50
_MOST_UNPACKED_MB = 1000
_QUOTE_REMEDY = 'Remove the stray ", or close it.'


@lru_cache(maxsize=4096)
def plain_name(name: str) -> str:
    """Normalise a column's heading, so that "Base rate (%)" becomes "base_rate"."""
    return re.sub(r"[\s\-]+", "_", re.sub(r"\(%\)|\[%\]|%", "", name).strip(" \t\xa0\ufeff\u200b\"'#").lower())


def text_rows(path: Path, content: bytes, known: Collection[str]) -> Rows:
    """The rows of a text table, from its header on. The `known` names reveal the separator and the header."""
    lines = io.StringIO(decode(content), newline=None)
    start = [line[:20_000].replace("\0", "") for line in islice(lines, _HEADER_WITHIN)]

    def split(separator: str) -> list[list[str]]:
        return [next(csv.reader([line], delimiter=separator, skipinitialspace=True), []) for line in start]

    # The first separator never occurs: a list of one column keeps its commas.
    scores = {separator: _header(split(separator), known) for separator in "\x1f,;\t|"}
    separator = max(scores, key=lambda separator: scores[separator][0])
    if not scores[separator][0] and (by_spaces := _header(split(" "), known))[0] > 1:
        separator = " "
        scores[separator] = by_spaces
    elif not scores[separator][0] and start:
        separator = max(",;\t|", key=start[0].count)
    skipped = scores[separator][1]
    lines.seek(0)
    reader = csv.reader(islice(lines, skipped, None), delimiter=separator, skipinitialspace=True, strict=True)
    begins, width = skipped + 1, 0
    try:
        for row in reader:
            width = width or len(row)
            if reader.line_num + skipped > begins and _swallows_rows(row, separator, width):
                raise UserError(
                    f"{path}, line {begins}: a quote opens here, and swallows the next rows. {_QUOTE_REMEDY}"
                )
            yield begins, row
            begins = skipped + reader.line_num + 1
    except csv.Error as error:
        raise UserError(f"{path}, line {begins}: a quote is not closed properly ({error}). {_QUOTE_REMEDY}") from None


def _swallows_rows(row: list[str], separator: str, width: int) -> bool:
    """True if a cell of several lines holds one that looks like a row, as happens after an unclosed quote."""
    return any(line.count(separator) == width - 1 for cell in row for line in cell.split("\n")[1:])


def workbook_rows(path: Path, content: bytes, known: Collection[str]) -> Rows:
    """The rows of the sheet whose header has most `known` names. Data on a second sheet are refused."""
    from openpyxl import load_workbook

    try:
        sheets: list[Any] = list(load_workbook(_without_nan(content), read_only=True, data_only=True).worksheets)
        for sheet in sheets:
            sheet.reset_dimensions()  # a sheet can understate its own size
        starts = [list(islice(_cells(sheet), _HEADER_WITHIN)) for sheet in sheets]
        headers = [_header(start, known) for start in starts]
        best = max(range(len(sheets)), key=lambda index: headers[index][0])
        score, position = headers[best]
        for index, start in enumerate(starts):
            if (
                index != best
                and score
                and (headers[index][0] == score or _continues_table(start, starts[best][position:]))
            ):
                raise UserError(
                    f"{path}: the sheets '{sheets[best].title}' and '{sheets[index].title}' both hold data. Put all "
                    "rows on one sheet, or save each sheet as a file with its own header."
                )
        yield from islice(enumerate(_cells(sheets[best]), 1), position, None)
    except UserError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise UserError(f"{path} is damaged, or is no workbook ({error}). Save it again as CSV or .xlsx.") from None


def _without_nan(content: bytes) -> io.BytesIO:
    """The workbook with its NaN cells emptied. Some programs store NaN as a number, which openpyxl cannot read."""
    mended = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as parts, ZipFile(mended, "w") as workbook:
        if sum(part.file_size for part in parts.infolist()) > _MOST_UNPACKED_MB * 1e6:
            raise ValueError(f"unpacked, it is over the limit of {_MOST_UNPACKED_MB} MB")
        for name in parts.namelist():
            workbook.writestr(name, parts.read(name).replace(b"<v>NaN</v>", b""))
    return mended


def _continues_table(other: list[list[str]], table: list[list[str]]) -> bool:
    """Whether most rows of another sheet have their numbers and texts in the same columns as rows of the table."""

    def kind(cell: str) -> str:
        return "n" if cell.lstrip("-")[:1].isdigit() else "t"

    def shapes(rows: list[list[str]]) -> list[str]:
        return [" ".join(kind(cell) if cell else "" for cell in row).rstrip() for row in rows if any(row)]

    theirs, ours = shapes(other), set(shapes(table[1:]))
    return sum(shape in ours and "n" in shape for shape in theirs) > len(theirs) / 2


def _cells(sheet: Any) -> Iterator[list[str]]:
    return ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _shown(cell: Any) -> str:
    """A workbook cell as text, with the percent sign or leading zeros that its format shows."""
    if isinstance(cell.value, int | float) and "%" in cell.number_format:
        return f"{cell.value * 100:.10g}%"
    if isinstance(cell.value, int) and re.fullmatch("0{2,}", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else normalize("NFC", str(cell.value))


def _header(rows: Iterable[Sequence[str]], known: Collection[str]) -> tuple[int, int]:
    """How many known names the likeliest header has, and its position."""
    scores = [(len(set(map(plain_name, row)).intersection(known)), bool("".join(row).strip())) for row in rows]
    best = max(scores, default=(0, False))
    return best[0], scores.index(best) if scores else 0
