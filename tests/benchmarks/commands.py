"""Wall time and peak memory of whole commands."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil


def valencelab(line, label=None, source=""):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "valencelab.experiments", *line.split()],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": source},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005 if label is None else 0.1)
    assert process.returncode == 0, line
    if label:
        print(f"{label}: {time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB", flush=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    valencelab("init study --groups a,b --assignment random")
    for line in ("--help", "enrol --study study", "note p001 late --study study"):
        times = [valencelab(line) for _ in range(5)]
        print(f"{line.split()[0]}: {min(times):.2f} s at best of five")
    for task, people in (("belief", 27), ("judgement", 48), ("judgement", 480)):
        valencelab(f"simulate {task} --participants {people} --study study --out {task}.csv")
        valencelab(f"fit {task}.csv --out {task}{people}", f"fit, {task}, {people} people")
    (release := Path(folder, "release", "valencelab")).mkdir(parents=True)
    archive = subprocess.check_output(["git", "archive", "cfcbc58"], cwd=Path(__file__).parents[2])
    subprocess.run(["tar", "x"], input=archive, cwd=release, check=True)
    (release / "__init__.py").touch()
    valencelab("--help", source=str(release.parent))
    ratios = []
    for _ in range(7):  # by turns, since the machine's speed drifts
        before = valencelab("fit judgement.csv --out before", "  480 people in release 0.1.0", str(release.parent))
        today = valencelab("fit judgement.csv --out judgement480", "  480 people today")
        ratios.append(today / before)
    print(f"  ratio: median {median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}")
    assert not Path(folder, "before", "account.csv").exists(), "today's code ran in its place"
    valencelab(
        "power belief --study study --out power --contrast mean --people 27 --trials 80 --studies 200 --effect 0",
        "200 belief studies of 27",
    )
    valencelab(
        "power judgement --study study --out power --people 48 --trials 250 --studies 200 --effect 0",
        "200 judgement studies of 48",
    )
