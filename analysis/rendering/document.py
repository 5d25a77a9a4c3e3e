"""A report as data, and its HTML template."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

import jinja2


@dataclass(frozen=True)
class Caution:
    text: str


@dataclass(frozen=True)
class Table:
    """Cells are shown as they are, so numbers come already formatted."""

    rows: Sequence[Mapping[str, object]]  # by heading
    caption: str = ""
    folded: bool = False

    @property
    def headings(self) -> list[str]:
        return list(dict.fromkeys(heading for row in self.rows for heading in row))


@dataclass(frozen=True)
class Figure:
    name: str  # of its file
    svg: str
    caption: str
    pdf: bytes = b""
    png: bytes = b""  # for a word processor

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + base64.b64encode(self.svg.encode()).decode()

    @property
    def png_address(self) -> str:
        return "data:image/png;base64," + base64.b64encode(self.png).decode()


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
    """What one task adds to a report."""

    title: str
    findings: list[str]
    cautions: list[str] = field(default_factory=list)
    quality: list[Block] = field(default_factory=list)
    details: list[Section] = field(default_factory=list)
    methods: str = ""
    picture: Figure | None = None  # beside the findings

    @property
    def every_caution(self) -> list[str]:
        """Those of a further section are told once, with the title of the first section that has them."""
        told = {text: text for text in self.cautions}
        for section in self.details:
            for caution in (block for block in section.blocks if isinstance(block, Caution)):
                if not any(text.endswith(caution.text) for text in told):
                    told[caution.text] = f"{caution.text} ({section.title})"
        return list(told.values())

    @property
    def figures(self) -> list[Figure]:
        blocks = [self.picture, *self.quality, *(block for section in self.details for block in section.blocks)]
        return [block for block in blocks if isinstance(block, Figure)]


@dataclass(frozen=True)
class Methods:
    """A task's paragraphs for a paper."""

    procedure: str
    departures: list[str]  # from the paper's
    models: str
    comparisons: str  # which only a study has
    references: list[str]

    @property
    def of_one_person(self) -> str:
        return f"{self.procedure} {self.models}"


def render(
    title: str, parts: Sequence[Part], banners: Sequence[str] = (), notes: Sequence[Block] = (), folded: bool = False
) -> str:
    """Findings come first, then data quality, then detail, then methods. The last two may be `folded`."""
    return template("report.html").render(title=title, parts=parts, banners=banners, notes=notes, folded=folded)


def template(name: str) -> jinja2.Template:
    return _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.globals["version"] = version("valencelab")
    return environment
