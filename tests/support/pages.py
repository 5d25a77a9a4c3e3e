"""Reading what a fit wrote as its reader would: a page's sentences and tables, and the values in its figures."""

import html
import json
import re

import numpy as np
import pytest
from matplotlib.container import BarContainer, ErrorbarContainer
from PIL import Image

from valencelab.analysis.report import terminal

NUMBER = r"-?\d[\d,]*(?:\.\d+)?"


def plain(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).replace("−", "-").split())


class Page:
    def __init__(self, path):
        self.markup = re.sub(r"<(style|svg|script).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
        self.text = plain(re.sub("</?i>", "", self.markup).replace("<", " <"))
        if (
            path.stem == "manuscript"
        ):  # so that one sentence serves for every page; test_manuscript.py has the APA's way
            self.text = re.sub(r"\b(p [=<]) \.", r"\1 0.", self.text.replace(", 95% CI [", " ["))

    def table(self, *headings, number=0):
        """The rows, by heading, of the table that has these headings."""
        found = []
        for table in re.findall(r"<table.*?</table>", self.markup, re.DOTALL):
            rows = re.findall(r"<tr>(.*?)</tr>", table, re.DOTALL)
            names, *cells = [[plain(cell) for cell in re.findall(r"<t[hd].*?</t[hd]>", row)] for row in rows]
            if set(headings) <= set(names):
                found.append([dict(zip(names, row, strict=True)) for row in cells])
        return found[number]

    def says(self, sentence, *values):
        says(self.text, sentence, *values)


def says(text, sentence, *values):
    """The text holds this sentence, in which each # is the next of these values, rounded as it is printed."""
    pattern = re.escape(sentence).replace(r"\#", f"({NUMBER})")
    match = re.search(rf"(?<![\d.]){pattern}", plain(html.escape(text)))
    assert match, f"{sentence!r} is not in: {text}"
    for printed, value in zip(match.groups(), values, strict=True):
        half_a_digit = 0.5 * 10 ** -len(printed.partition(".")[2])
        assert float(printed.replace(",", "")) == pytest.approx(value, abs=1.02 * half_a_digit), (match[0], values)


def p_equals(p):
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def save_values(figure, file, format, **_):
    """Stands in for `Figure.savefig`: the SVG file then holds the values that each panel plots."""
    if format == "png":  # a Word document needs a real picture
        Image.new("L", (4, 3)).save(file, "png")
        return
    content = json.dumps([_values(axes) for axes in figure.axes], default=np.ndarray.tolist)
    file.write(content.encode() if "Bytes" in type(file).__name__ else content)


def _values(axes):
    bars, parts = [], set()
    for container in (one for one in axes.containers if isinstance(one, ErrorbarContainer)):
        parts |= set(container.get_children())
        line, _, stems = container.lines
        if line is not None:
            ends = [segment[:, 1] if len(segment) else [np.nan] * 2 for one in stems for segment in one.get_segments()]
            bars.append(_line(line) | {"label": container.get_label().strip(), "ends": ends})
    return {
        "title": axes.get_title("left"),
        "ticks": [label.get_text() for label in axes.get_xticklabels()],
        "lines": [_line(line) for line in axes.lines if line not in parts],
        "errorbars": bars,
        "columns": [one.datavalues for one in axes.containers if isinstance(one, BarContainer)],
        "cells": [np.ma.filled(mesh.get_array(), np.nan) for mesh in axes.collections if mesh.get_array() is not None],
        "steps": [list(patch.get_data()[:2]) for patch in axes.patches if hasattr(patch, "get_data")],
        "areas": [patch.get_xy() for patch in axes.patches if type(patch).__name__ == "Polygon"],
    }


def _line(line):
    x, y = line.get_xydata().T
    return {"label": line.get_label().strip(), "x": x, "y": y}


def panels(folder, name):
    """What `save_values` kept of a figure."""
    return json.loads((folder / "figures" / f"{name}.svg").read_text(encoding="utf-8"))


def told(fitted):
    """The findings and cautions that the terminal gives for the first task."""
    return terminal.summary(fitted.result).topics[0]
