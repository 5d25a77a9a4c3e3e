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
        time.sleep(0.005)
    assert process.returncode == 0, line
    if label:
        print(f"{label}: {time.perf_counter() - start:.2f} s, {peak / 1e6:.0f} MB", flush=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as folder:
    valencelab("init study --groups a,b")
    for line in ("--help", "enrol --study study", "note p001 late --study study"):
        times = [valencelab(line) for _ in range(5)]
        print(f"{line.split()[0]}: {min(times):.2f} s at best of five")
    for task, people in (("belief", 27), ("judgement", 48), ("judgement", 480)):
        valencelab(f"simulate {task} --participants {people} --study study --out {task}.csv")
        valencelab(f"fit {task}.csv --out {task}{people}", f"fit, {task}, {people} people")
    valencelab(
        "power belief --study study --out power --test mean --people 27 --trials 80 --studies 200 --effect 0",
        "200 belief studies of 27",
    )
    valencelab(
        "power judgement --study study --out power --people 48 --trials 250 --studies 200 --effect 0",
        "200 judgement studies of 48",
    )
