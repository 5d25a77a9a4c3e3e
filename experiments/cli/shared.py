"""Options that several commands have, and how results and progress reach the terminal."""

import os
import shutil
import sys
import textwrap
import time
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ...stimuli.tasks import TASK_NAMES, Task

if TYPE_CHECKING:
    from ...analysis.rendering.summary import Summary
    from ...analysis.store.records import Details

TaskName = Annotated[Task, typer.Argument(case_sensitive=False, metavar="TASK", help=f"{' or '.join(TASK_NAMES)}.")]
StudyDir = Annotated[Path, typer.Option("--study", metavar="DIR", help="The study's folder.")]
OutDir = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Id = Annotated[str, typer.Argument(metavar="ID")]
Group = Annotated[str | None, typer.Option(help="The person's group. In a randomised study, this overrides the draw.")]
Age = Annotated[int | None, typer.Option(min=1, max=120)]
Sex = Annotated[Literal["female", "male", "other"] | None, typer.Option(case_sensitive=False)]
Hand = Annotated[Literal["left", "right", "ambidextrous"] | None, typer.Option(case_sensitive=False)]
Notes = Annotated[list[str] | None, typer.Option("--note", help="A note about the person or the day. No names.")]
DisplayName = Annotated[str | None, typer.Option(help="A display profile of this computer; by default the newest.")]
ScreenNumber = Annotated[int | None, typer.Option(min=1, help="The screen, counted from 1; by default the profile's.")]
Pilots = Annotated[bool, typer.Option("--include-pilots", help="Use pilot runs too.")]
NoBrowser = Annotated[bool, typer.Option("--no-browser", help="Do not open the report.")]
HERE = Path()


def details(age: int | None, sex: str | None, handedness: str | None, notes: list[str] | None) -> "Details | None":
    """The person's details from the command's options, or None if none was given."""
    from ...analysis.store.records import Details

    given = {"age": age, "sex": sex, "handedness": handedness, "notes": notes or []}
    return Details.model_validate(given) if any(given.values()) else None


def tell_the_launcher(name: str, value: str) -> None:
    """Send the launcher a named value on stderr, so that it need not parse messages. A terminal gets nothing."""
    if value and "VALENCELAB_LAUNCHER" in os.environ:
        print(f"\x1f{name}\x1f{value}", file=sys.stderr)


def say(text: str, bullet: str = "") -> None:
    """Print a paragraph, wrapped to the terminal."""
    width = min(shutil.get_terminal_size().columns, 110) - 1
    indents = {"initial_indent": bullet, "subsequent_indent": " " * len(bullet)}
    print(textwrap.fill(text, width, break_long_words=False, break_on_hyphens=False, **indents), flush=True)  # type: ignore


def summarise(summary: "Summary", report: Path) -> None:
    """Print a result's findings and cautions, and where its report is."""
    for topic in summary.topics:
        print(f"\n{topic.title}")
        for finding in topic.findings:
            say(finding, "  - ")
        for caution in topic.cautions:
            say(caution, "  ! ")
    for note in summary.notes:
        say(note, "! ")
    print(f"\nReport: {report}")


def show_in_browser(page: Path) -> None:
    """Open the page, but only if the output is a terminal, so that a script opens no browser."""
    if sys.stdout.isatty():
        webbrowser.open(page.resolve().as_uri())


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """Yield a callback that shows progress: a bar on a terminal, and elsewhere a line every few seconds."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
        task = bar.add_task("Starting", total=None)
        told = time.monotonic()

        def advance(what: str, done: int, total: int) -> None:
            nonlocal told
            bar.update(task, description=what, completed=done, total=total)
            if bar.disable and total > 1 and time.monotonic() - told > 5:
                told = time.monotonic()
                print(f"{what}: {done} of {total}", file=sys.stderr, flush=True)

        yield advance
