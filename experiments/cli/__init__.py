"""The `valencelab` command. Each command imports what it needs when it runs, so that --help answers at once."""

import atexit
import gc
import io
import sys
from importlib.metadata import version as installed
from typing import Annotated

import typer

from ...stimuli.errors import UserError
from . import analysing, displays, managing, running
from .shared import tell_the_launcher

app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (running, managing, displays, analysing):
    app.add_typer(commands.app)


@app.callback(invoke_without_command=True)
def launch(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Run the belief-updating and judgement-bias tasks, and fit their models. Without a command: the launcher."""
    if version:
        print(installed("valencelab"))
        raise typer.Exit
    if context.invoked_subcommand is None:
        from ..launcher import launch

        launch()


def main() -> None:
    gc.set_threshold(50_000)  # collecting as often as Python does costs a fifth of the time to import
    atexit.register(gc.freeze)  # and collecting on the way out costs half a second
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected output on Windows has no minus sign or Greek
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app(prog_name="valencelab", windows_expand_args=False)
    except UserError as error:
        print(error, file=sys.stderr)
        tell_the_launcher("action", error.action)
        sys.exit(2)
    except OSError as error:
        print(
            f"{error.filename or 'A file'}: {error.strerror or error}. Check the path, the free space, and that no "
            "program has it open.",
            file=sys.stderr,
        )
        sys.exit(2)
