"""Small charts written straight to SVG, for one person's report.

A study has such a report for everyone, and matplotlib takes a fifth of a second for each; this takes a hundredth.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator

from ...stimuli.basics import Array
from .formatting import for_xml
from .templates import render

_WIDTH = 720
_HEIGHT = 160
_LEFT = 54
_RIGHT = 12
_ABOVE = 30
_BELOW = 44
Kind = Literal["dots", "specks", "squares", "line", "dashes", "bars"]


@dataclass(frozen=True)
class Mark:
    """One series of points in a panel. Bars are upright, and take their points in pairs."""

    kind: Kind
    x: Array
    y: Array
    colour: str
    label: str = ""


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    marks: Sequence[Mark] = field(default_factory=list)
    rule: float = 0  # the height of a faint line across
    y_ticks: Sequence[float] = ()
    shaded: Sequence[tuple[float, float]] = ()  # ranges of x


def sketch(panels: Sequence[Panel], columns: int, height: int = _HEIGHT) -> str:
    """The SVG of these panels, in so many columns."""
    cell_width = _WIDTH / columns
    cell_height = height + _ABOVE + _BELOW
    width = cell_width - _LEFT - _RIGHT
    placed = []
    for number, panel in enumerate(panels):
        x = _Axis(np.concatenate([np.ravel(panel.shaded), *(mark.x for mark in panel.marks)]), 0, width)
        y = _Axis(np.concatenate([[panel.rule], panel.y_ticks, *(mark.y for mark in panel.marks)]), height, 0)
        marks = [(mark, tuple(np.ravel([x.place(mark.x), y.place(mark.y)], "F").tolist())) for mark in panel.marks]
        corner = number % columns * cell_width + _LEFT, number // columns * cell_height + _ABOVE
        rule = y.place(np.array(panel.rule))
        shaded = x.place(np.array(panel.shaded))
        placed.append((panel, corner, marks, x.ticks(), y.ticks(panel.y_ticks), rule, shaded))
    size = _WIDTH, -(-len(panels) // columns) * cell_height
    return for_xml(render("rendering/sketch.svg", size=size, width=width, height=height, panels=placed))


class _Axis:
    """Maps data values to positions in the picture, from `start` to `end`."""

    def __init__(self, values: Array, start: float, end: float) -> None:
        margin = 0.04 * np.ptp(values) if np.ptp(values) > 0.01 else 0.5  # as for a simulated participant's times
        self._ends = (values.min() - margin, values.max() + margin)
        self._places = (start, end)

    def place(self, values: Array) -> Array:
        return np.interp(values, self._ends, self._places).round(1)

    def ticks(self, given: Sequence[float] = ()) -> list[tuple[float, str]]:
        values = given or _round_numbers(*self._ends)
        inside = [round(float(value), 10) + 0.0 for value in values if self._ends[0] <= value <= self._ends[1]]
        labels = [f"{value:g}".replace("-", "−") for value in inside]
        return list(zip(self.place(np.array(inside)).tolist(), labels, strict=True))


@lru_cache(maxsize=256)  # most axes are the same on everyone's page
def _round_numbers(low: float, high: float) -> Sequence[float]:
    return MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
