"""Holding every number of some tables to what it was, so that none changes unnoticed.

A pin says that a number is the same as before, and not that it is right: other tests say that. After a change that is
meant to move numbers, `./run test --pin` writes the pins again, and their diff shows which columns moved.
"""

import json
import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

PINS = Path(__file__).parents[1] / "pinned" / "numbers"


def summary(column):
    """How many cells are filled, their mean size, and a mean in which each row has a weight of its own."""
    column = column.reset_index(drop=True).infer_objects()
    if not pd.api.types.is_numeric_dtype(column):
        column = column.map(lambda cell: zlib.crc32(str(cell).encode()) % 1000, na_action="ignore")
    values = column.to_numpy(float)
    rows = np.flatnonzero(np.isfinite(values))
    if not len(rows):
        return [0, 0, 0]
    means = np.abs(values[rows]).mean(), (values[rows] * (2 + np.sin(rows))).mean()
    return [len(rows), *(float(f"{mean:.8g}") for mean in means)]


def check(name, tables, within=1e-5, rewrite=False):
    """`within` is a share of each column's mean size."""
    now = {f"{title}: {column}": summary(table[column]) for title, table in tables.items() for column in table}
    path = PINS / f"{name}.json"
    if rewrite:
        lines = (f"{json.dumps(column, ensure_ascii=False)}: {now[column]}" for column in sorted(now))
        path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    pinned = json.loads(path.read_text(encoding="utf-8"))
    assert sorted(now) == sorted(pinned)
    for column, (count, size, weighted) in pinned.items():
        assert now[column][0] == count, column
        assert now[column][1:] == pytest.approx([size, weighted], rel=0, abs=within * size + 1e-9), column


def tables_in(folder):
    """Every table under a folder. Files whose names differ only in the person or the visit make one table."""
    alike = {}
    for path in sorted(folder.rglob("*.[ct]sv")):
        title = re.sub(r"p\d+|ses-\d|visit\d", "#", path.relative_to(folder).as_posix())
        alike.setdefault(title, []).append(
            pd.read_csv(path, sep="," if path.suffix == ".csv" else "\t", dtype={"session": str})
        )
    return {title: pd.concat(tables) for title, tables in alike.items()}
