"""The look of every figure: Okabe and Ito's colours, a marker for each colour, and SVG that keeps its text."""

import io
import math
import textwrap
from collections.abc import Callable, Sequence
from functools import wraps
from itertools import cycle, islice
from typing import Any, NamedTuple, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import stdtrit

from ...stimuli.basics import Array
from .formatting import for_xml

BLUE = "#0072b2"
ORANGE = "#d55e00"
GREEN = "#009e73"
PINK = "#cc79a7"
GREY = "#555555"
LIGHT = "#c8c8c8"
_COLOURS = (BLUE, ORANGE, GREEN, PINK, "#e69f00", "#56b4e9", "#000000")
_MARKERS = "os^Dv<>"
_STYLE: Any = {
    "font.size": 9,
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Arial", "Helvetica"],
    "axes.titlesize": 9.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.01,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "legend.fontsize": 8,
    "lines.markersize": 4.5,
    "errorbar.capsize": 2,
    "text.parse_math": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "valencelab",
}
_LEGEND_LETTERS = 24  # in a line within a panel
_TICK_LETTERS = 12
_WIDTH_IN = 10.0  # of a page
COLUMN_IN = 85 / 25.4  # of a journal
_Arguments = ParamSpec("_Arguments")


def svg(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, str]:
    """Decorate a drawing function to return SVG in our style, leaving a notebook's own settings alone."""

    @wraps(draw)
    def drawn(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> str:
        with mpl.rc_context(_STYLE):
            text = io.StringIO()
            draw(*args, **kwargs).savefig(text, format="svg", metadata={"Date": None})
        return for_xml(text.getvalue())

    return drawn


class Printable(NamedTuple):
    svg: str
    pdf: bytes
    png: bytes = b""  # for a word processor


Drawn = dict[str, str | Printable]  # figures by name: SVG alone, or for print too


def for_print(draw: Callable[_Arguments, Figure]) -> Callable[_Arguments, Printable]:
    """Decorate a drawing function to return SVG and PDF, and PNG too for a manuscript's one-column figure."""

    @wraps(draw)
    def drawn(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Printable:
        files = []
        with mpl.rc_context(_STYLE | {"font.size": 8.5}):
            figure = draw(*args, **kwargs)
            undated: dict[str, Any] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
            if figure.get_figwidth() == COLUMN_IN:
                undated["png"] = {}
                mpl.rcParams["pdf.fonttype"] = 42  # publishers ask for TrueType, which doubles the time to draw
            for kind, metadata in undated.items():
                content = io.BytesIO()
                figure.savefig(content, format=kind, dpi=300, metadata=metadata)
                files.append(content.getvalue())
                figure.set_layout_engine("none")  # the first has laid it out
        return Printable(for_xml(files[0].decode()), *files[1:])

    return drawn


def panels(
    count: int,
    most_columns: int = 3,
    height_in: float = 2.3,
    left_in: float = 0.75,
    below_in: float = 0.6,
    width_in: float = _WIDTH_IN,
) -> tuple[Figure, list[Axes]]:
    """A figure with `count` panels, row by row. Margins are fixed: a layout engine would treble the time to draw."""
    columns = min(count, most_columns)
    rows = math.ceil(count / columns)
    cell_width = width_in / columns
    cell_height = height_in + below_in + 0.35
    figure = Figure(figsize=(width_in, rows * cell_height))
    width = (cell_width - left_in - 0.15) / width_in
    height = height_in / cell_height / rows
    lefts = [(column * cell_width + left_in) / width_in for column in range(columns)]
    bottoms = [(row + below_in / cell_height) / rows for row in reversed(range(rows))]
    places = [(left, bottom, width, height) for bottom in bottoms for left in lefts]
    return figure, [figure.add_axes(place) for place in places[:count]]


def styles(count: int) -> list[dict[str, Any]]:
    """A colour and a marker for each of `count` series."""
    return [{"color": c, "marker": m} for c, m in islice(cycle(zip(_COLOURS, _MARKERS, strict=True)), count)]


def mean_and_margin(values: Array) -> tuple[Array, Array]:
    """The mean and the half-width of its 95% interval, over the first axis and skipping NaN."""
    known = np.isfinite(values)
    n = known.sum(axis=0)
    mean = np.where(known, values, 0).sum(axis=0) / np.where(n > 0, n, np.nan)
    variance = np.where(known, (values - mean) ** 2, 0).sum(axis=0) / np.where(n > 1, n - 1, np.nan)
    return mean, stdtrit(np.maximum(n - 1, 1), 0.975) * np.sqrt(variance / np.maximum(n, 1))


def dots(
    axes: Axes,
    columns: Sequence[Array],
    labels: Sequence[str],
    reference: float | None = None,
    repeat: int = 0,
) -> None:
    """Every person as a dot, beside the mean and its interval. Colours come round again after `repeat` columns."""
    for position, (values, style) in enumerate(zip(columns, cycle(styles(repeat or len(columns))))):
        spread = (np.arange(len(values)) * 0.618 % 1 - 0.5) * 0.24
        axes.plot(position - 0.12 + spread, values, linestyle="", markersize=3, alpha=0.45, markeredgewidth=0, **style)
        mean, margin = mean_and_margin(values)
        axes.errorbar(position + 0.16, mean, margin, **style)
    if reference is not None:
        axes.axhline(reference, color=LIGHT, linewidth=1, zorder=0)
    crowded = len(labels) > 2 and max(len(word) for label in labels for word in label.split("\n")) > 9
    axes.set_xticks(range(len(labels)), labels, rotation=20 if crowded else 0, fontsize=8)
    axes.set_xlim(-0.6, len(labels) - 0.4)


def legend(axes: Axes, **options: Any) -> None:
    """Add a legend with wrapped labels, if any line has a label."""
    handles, labels = axes.get_legend_handles_labels()
    if handles:
        axes.legend(handles, [textwrap.fill(label, _LEGEND_LETTERS) for label in labels], **options)


def short_labels(labels: Sequence[str]) -> tuple[list[str], str]:
    """Tick labels and a key to print below. If any label is too long, all become numbers; else the key is empty."""
    if max(map(len, labels)) <= _TICK_LETTERS:
        return list(labels), ""
    key = "; ".join(f"{number}: {label}" for number, label in enumerate(labels, 1))
    return [str(number) for number in range(1, len(labels) + 1)], textwrap.fill(key, 110)


def heat_map(axes: Axes, values: Array, rows: Sequence[str], columns: Sequence[str], signed: bool) -> None:
    """Draw a heat map of values from 0 (or -1, if `signed`) to 1, each written in its cell."""
    axes.pcolormesh(
        np.ma.masked_invalid(values), cmap="RdBu_r" if signed else "Blues", vmin=-1 if signed else 0, vmax=1
    )
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value) and (signed or value >= 0.005):
            colour = "white" if abs(value) > 0.6 else "black"
            label = f"{round(value, 2) + 0.0:.2f}".replace("-", "−")
            axes.text(column + 0.5, row + 0.5, label, ha="center", va="center", color=colour, fontsize=8)
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
    axes.invert_yaxis()
