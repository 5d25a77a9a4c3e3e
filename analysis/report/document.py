"""A report as data, and its HTML template."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2
import pandas as pd


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells are shown as they are, so numbers come already formatted."""

    rows: pd.DataFrame
    caption: str = ""
    folded: bool = False


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    svg: str
    caption: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()


@dataclass(frozen=True)
class Links:
    targets: dict[str, str]


Block = str | Caution | Table | Figure | Links


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass
class Part:
    """What one task and visit add to a report."""

    title: str
    findings: list[str]
    cautions: list[str] = field(default_factory=list)
    quality: list[Block] = field(default_factory=list)
    details: list[Section] = field(default_factory=list)
    methods: str = ""

    @property
    def figures(self) -> list[Figure]:
        blocks = [*self.quality, *(block for section in self.details for block in section.blocks)]
        return [block for block in blocks if isinstance(block, Figure)]


def render(title: str, parts: Sequence[Part], banners: Sequence[str] = (), notes: Sequence[Block] = ()) -> str:
    """Findings come first, then data quality, then detail, then methods."""
    return template("report.html").render(title=title, parts=parts, banners=banners, notes=notes)


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["kind"] = lambda block: type(block).__name__
    source = Path(__file__).with_name(name).read_text(encoding="utf-8")
    return environment.from_string(source, globals={"version": version("valencelab")})
