"""Wall time of each command, notebook function and launcher action, on a small and a large study.

Usage: commands.py [FOLDER]. Recording the studies takes minutes. In a FOLDER they are kept for the next time.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import valencelab

from valencelab import analysis
from valencelab.experiments.study.creation import create_study

HERE = Path(__file__).parent
SIZES = 15, 150
COMMANDS = [
    "--help",
    "init new",
    "texts --study new",
    "enrol late --study study",
    "note p001 tired --study study",
    "regroup late a --reason slip --study study",
    "no-show late --study study",
    "done p001 talk --study study",
    "exclude p002 --reason ill --study study",
    "debrief p001 --print page.html --study study",
    "status --study study",
    "payments --study study",
    "preregister --study study --out plan",
    "fit study/data/p001_judgement_visit1.csv --out one",
    "fit study --out results",
    "fit study --models own.py --out added",
    "export --study study --out export",
    "export --bids --study study --out bids",
    "reassign study/data/p004_belief_visit1.csv --discard --reason slip",
    "withdraw p003 --yes --study study",
    "simulate belief --participants {people} --study study --out belief.csv",
    "simulate judgement --participants {people} --study study --out judgement.csv",
    "fit theirs --from-name {{participant}} --steps step:answer --out imported",
    "power belief --effect 0.1 --people {people} --trials 80 --study study --out power1",
    "power judgement --effect 0.4 --people {people} --trials 250 --study study --out power2",
    "power judgement --models own.py --people {people} --trials 250 --studies 20 --study own --out power3",
    "recover belief --models own.py --people {people} --studies 2 --study study --out recovery1",
    "recover judgement --people {people} --studies 2 --study study --out recovery2",
]


def write_another_programs_files(folder, people):
    """A file for each person, with a row for each estimate."""
    trials = analysis.simulate("belief", people).query("session == 'main'")
    long = trials.melt(["participant", "event"], ["ebr", "e1", "br", "e2"], "step", "answer")
    folder.mkdir()
    for name, rows in long.groupby("participant"):
        rows.drop(columns="participant").to_csv(folder / f"{name}.csv", index=False)


def timed(label, function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    print(f"  {label}: {time.perf_counter() - start:.2f} s", flush=True)
    return result


def time_everything(folder, people):
    write_another_programs_files(folder / "theirs", people)
    shutil.copy(HERE.parent / "support" / "own_models.py", folder / "own.py")
    create_study(folder / "own", primary={"judgement_model": "own"})
    for line in COMMANDS:
        cost = valencelab(line.format(people=people), folder)
        print(
            f"  {line.split(' --study')[0].format(people=people)}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB",
            flush=True,
        )
    for task, fit in (("belief", analysis.fit_belief), ("judgement", analysis.fit_judgement)):
        timed(f"simulate({task})", analysis.simulate, task, people)
        trials = timed(f"read_trials({task})", analysis.read_trials, folder / "study", task)
        timed(f"{fit.__name__}()", fit, trials)
    timed("fit()", analysis.fit, folder / "study", folder / "notebook")
    timed("preregister()", analysis.preregister, folder / "study", folder / "plan")
    subprocess.run([sys.executable, HERE / "launcher.py", folder / "study"], check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kept = Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve()
        recording = [
            subprocess.Popen([sys.executable, HERE / "record_study.py", kept / f"study{people}", str(people)])
            for people in SIZES
            if not (kept / f"study{people}").exists()
        ]
        assert all(process.wait() == 0 for process in recording)
        for people in SIZES:
            print(f"{people} people", flush=True)
            shutil.copytree(kept / f"study{people}", Path(scratch, f"work{people}", "study"))
            time_everything(Path(scratch, f"work{people}"), people)
