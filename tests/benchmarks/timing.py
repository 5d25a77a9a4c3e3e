"""Running a whole command, for its wall time and the peak memory of all its processes."""

import contextlib
import os
import subprocess
import sys
import time
from typing import NamedTuple

import psutil


class Cost(NamedTuple):
    seconds: float
    megabytes: float


# With bytecode, as an installed copy has.
ENVIRONMENT = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}


def valencelab(line, folder):
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "valencelab.experiments", *line.split()]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT | {"VALENCELAB_HOME": str(folder)}, **quiet)
    watched = psutil.Process(process.pid)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(one.memory_info().rss for one in (watched, *watched.children(recursive=True))))
        for _ in range(20):
            if process.poll() is None:
                time.sleep(0.005)
    assert process.returncode == 0, line
    return Cost(time.perf_counter() - start, peak / 1e6)
