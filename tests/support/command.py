"""The valencelab command, run in this process."""

import contextlib
import io
import subprocess
import sys
from unittest import mock

from valencelab.experiments.cli import main


def valencelab(*arguments, typed="", terminal=False):
    keyboard = io.StringIO(typed)
    keyboard.isatty = lambda: terminal
    out, errors, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", ["valencelab", *map(str, arguments)]),
        mock.patch.object(sys, "stdin", keyboard),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(errors),
    ):
        try:
            main()
        except SystemExit as stop:
            status = stop.code or 0
    return subprocess.CompletedProcess(arguments, status, " ".join(out.getvalue().split()), errors.getvalue())


def run(*arguments):
    """What a command that must succeed prints."""
    done = valencelab(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout
