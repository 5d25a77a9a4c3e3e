"""Tables as CSV or TSV, with ten digits for a number and no text that a spreadsheet would run as a formula."""

import csv
import io

import numpy as np
import pandas as pd

from .tables import as_text


def csv_text(table: pd.DataFrame) -> str:
    return "".join(table_lines(table))


def table_lines(table: pd.DataFrame, separator: str = ",", missing: str = "") -> list[str]:
    """The header and each row as lines with their ends, so a table can be formatted once and split among files."""
    header = [_quoted(as_text(str(name)), separator) for name in table.columns]
    columns = [_cells(column, separator, missing) for _, column in table.items()]
    return [separator.join(cells) + "\n" for cells in (header, *zip(*columns, strict=True))]


def _cells(column: pd.Series, separator: str, missing: str) -> list[str]:
    """A column's cells as text. Each distinct value is formatted only once."""
    codes, values = pd.factorize(column)
    if pd.api.types.is_float_dtype(column):
        texts = [f"{value:.10g}" for value in values.tolist()]
    elif pd.api.types.is_numeric_dtype(column):
        texts = [str(int(value)) for value in values.tolist()]
    else:
        texts = [as_text(value) if isinstance(value, str) else str(value) for value in values]
        texts = [_quoted(text, separator) or missing for text in texts]
    return np.array([*texts, missing], object)[codes].tolist()  # a missing value has the code -1


def _quoted(text: str, separator: str) -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=separator).writerow([text, ""])
    return line.getvalue().removesuffix(f"{separator}\r\n")
