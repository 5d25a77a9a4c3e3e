"""Wall time and peak memory of whole commands."""

import subprocess
import sys
import tempfile
import time

import psutil


def valencelab(line, label=None):
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "valencelab.experiments", *line.split()],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    assert process.returncode == 0, line
    if label:
        print(f"{label}: {time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB", flush=True)


with tempfile.TemporaryDirectory() as folder:
    valencelab("init study --groups a,b")
    valencelab("--help", "--help")
    for task, people in (("belief", 27), ("belief", 270), ("judgement", 48), ("judgement", 480)):
        valencelab(f"simulate {task} --participants {people} --study study --out {task}.csv")
        valencelab(f"fit {task}.csv --out {task}{people}", f"fit, {task}, {people} people")
    valencelab(
        "power belief --study study --out power --test mean --people 27 --trials 80 --studies 1000 --effect 0",
        "1,000 belief studies of 27",
    )
    valencelab(
        "power judgement --study study --out power --people 48 --trials 250 --studies 200 --effect 0",
        "200 judgement studies of 48",
    )
