"""Running a whole command, today's or a release's, for its wall time and the peak memory of all its processes."""

import contextlib
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).parents[2]


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def release(commit, folder):
    """Unpack a release, and return what PYTHONPATH must be for it."""
    package = Path(folder, commit, "valencelab")
    package.mkdir(parents=True, exist_ok=True)
    archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
    subprocess.run(["tar", "x"], input=archive, cwd=package, check=True)
    (package / "__init__.py").touch()
    return str(package.parent)


def environment(source):
    """With bytecode, as an installed copy has."""
    return {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | {
        "PYTHONPATH": source
    }


def valencelab(line, folder, source=""):
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "valencelab.experiments", *line.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env=environment(source), **quiet)
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (watched, *watched.children(recursive=True))))
        for _ in range(20):
            if process.poll() is None:
                time.sleep(0.005)
    assert process.returncode == 0, line
    return Cost(time.perf_counter() - start, peak / 1e6)
