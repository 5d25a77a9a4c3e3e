"""What a model can read beyond its own trial: any column of the data, on that trial or on an earlier one."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..stimuli.basics import Array
from ..stimuli.errors import UserError, did_you_mean
from .formats.rows import plain_name

# The column that numbers a visit's sessions in their order. No column of the data begins with a space.
PART = " part"
_RUN_KEYS = ["participant", " run", PART, "session", " block"]


class MissingColumn(UserError):
    """A model has asked for a column that the trials lack."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message)
        self.column = column


@dataclass(frozen=True)
class TrialHistory:
    """Every trial that some people had at one visit, fitted or not. Nothing is worked out until a model asks."""

    trials: Callable[[], pd.DataFrame]  # gives them, with PART and with whole numbers as their index
    unanswered: Collection[str] = ()  # in a simulation: the columns that a model's own prediction decides
    _read: dict[tuple[str, int], Array] = field(default_factory=dict)
    _sequence: "_Sequence | None" = None

    def with_answers(self, trials: Callable[[], pd.DataFrame]) -> "TrialHistory":
        """A history of these trials with other answers. It reuses their order, which is slow to work out."""
        return TrialHistory(trials, self.unanswered, _sequence=self._in_order)

    @property
    def columns_read(self) -> list[str]:
        """The names of the columns that any model has asked for."""
        return sorted({name for name, _ in self._read})

    def values(self, name: str, back: int) -> Array:
        """A column's value `back` trials earlier, or NaN if unknown, in an array indexed by the trials' index."""
        name = plain_name(name)
        if (name, back) not in self._read:
            if not back and name in self.unanswered:
                raise UserError(f"it reads '{name}' of the very trial that it predicts, so it cannot be simulated.")
            index = self._in_order.rows.index
            values = self._numbers(name)[self._rows.index.get_indexer(index)]
            for _ in range(back):
                values = np.where(self._in_order.follows, np.roll(values, 1), np.nan)
            self._read[name, back] = np.full(index.max() + 1, np.nan)
            self._read[name, back][index] = values
        return self._read[name, back]

    @cached_property
    def _rows(self) -> pd.DataFrame:
        return self.trials()

    @cached_property
    def _in_order(self) -> "_Sequence":
        return self._sequence or _Sequence(self._rows)

    def _numbers(self, name: str) -> Array:
        rows = self._rows
        if name in rows and pd.api.types.is_numeric_dtype(rows[name]) and rows[name].notna().any():
            return rows[name].to_numpy(float)
        in_order = rows.loc[self._in_order.rows.index]
        cells = in_order[name].dropna().astype(str) if name in rows else pd.Series(dtype=str)
        if len(texts := cells[~cells.str.fullmatch(r"(-?\d+(\.\d+)?)?")]):
            texts = texts.sort_values(key=lambda text: text.str.fullmatch(r"-?[\d,]+"), kind="stable")  # words first
            row = rows.loc[texts.index[0]]
            place = f"{row['file']}, row {row['row']}" if "row" in row else row["file"]
            raise UserError(f"it needs numbers in the column '{name}', but {place} has '{texts.iloc[0]}'.")
        if (cells != "").any():  # labels that are all numbers, such as blocks
            return pd.to_numeric(rows[name], errors="coerce").to_numpy(float)
        numeric = rows.select_dtypes(["number", "bool"]).dropna(axis=1, how="all").columns.drop(PART)
        source = "simulated trials" if self.unanswered else "trials"
        raise MissingColumn(f"the {source} have no column '{name}' of numbers. {did_you_mean(name, numeric)}", name)


class _Sequence:
    """The order in which trials came. A block or a condition is a run of its own only if it is numbered apart."""

    def __init__(self, trials: pd.DataFrame) -> None:
        rows = trials.filter([PART, "block", "condition", "row", "trial", "sitting"])
        rows = rows.assign(**{name: pd.factorize(trials[name], sort=True)[0] for name in ("participant", "session")})

        def apart(other: str) -> pd.Series:
            doubled = rows["trial"].notna() & rows.duplicated(["participant", PART, "session", other, "trial"])
            return doubled.groupby(rows["participant"]).transform("any")

        runs = rows["condition"].where(apart("block"), "") + trials["file"].where(rows["trial"].isna(), "")
        place, blocks = pd.factorize(rows["block"].where(apart("condition"), ""))
        rows[" run"] = pd.factorize(runs, sort=True)[0]
        rows[" block"] = pd.factorize(blocks.str.zfill(12), sort=True)[0][place]
        rows["block"] = pd.to_numeric(pd.Series(blocks), errors="coerce").to_numpy(float)[place]
        self.rows = rows.sort_values([*_RUN_KEYS, "trial", *rows.columns.intersection(["row"])], kind="stable")

    @cached_property
    def follows(self) -> Array:
        """Whether each row is known to have come straight after the one above. A gap stands for absent rows."""
        rows = self.rows
        same = rows[_RUN_KEYS] == rows[_RUN_KEYS].shift()
        counts_on = rows["trial"].isna() | (rows["trial"].groupby([rows["participant"], rows["session"]]).diff() == 1)
        next_block = same["session"] & (rows["block"].diff() == 1)
        # Our own runs leave out a session only if their design has none.
        next_session = (rows[PART].diff() == 1) | (~same[PART] & rows["sitting"].notna())
        begins = (next_block | next_session) & (counts_on | (rows["trial"] <= 1))
        within = same.all(axis=1) & counts_on
        if same.all(axis=1).any() and not within.any():
            raise UserError(
                "it needs the trial before, but no two trials have consecutive numbers. Give it every row or, if the "
                "rows are in their real order, add: --ignore trial"
            )
        return (within | (same["participant"] & same[" run"] & begins)).to_numpy()


@dataclass(frozen=True, kw_only=True)
class ModelTrials:
    """What the trials of every task offer a model's function."""

    history: TrialHistory | None = None
    index: Any = 0  # people x trials: each one's index in the history

    def column(self, name: str) -> Array:
        """Any column of numbers in the data, as people x trials. An empty cell is NaN."""
        return self._values(name, 0)

    def previous(self, name: str, first: float = 0, back: int = 1) -> Array:
        """A column's value on the trial that the person had before, or so many trials `back`, fitted or not.

        `first` stands in where the visit had no such trial, where the data lack its row, and for an empty cell.
        """
        if back < 1:
            raise UserError(f"previous needs a `back` of 1 or more, not {back}.")
        values = self._values(name, back)
        return np.where(np.isnan(values), first, values)

    def copy(self) -> Self:
        """A copy with its own arrays, since a user's function may change them in place."""
        arrays = {one.name: getattr(self, one.name) for one in fields(self)}
        return replace(self, **{name: value.copy() for name, value in arrays.items() if isinstance(value, np.ndarray)})

    def _values(self, name: str, back: int) -> Array:
        if self.history is None:
            raise MissingColumn(f"these trials were not read from any data, and so have no column '{name}'.", name)
        return self.history.values(name, back)[self.index]
