"""A lab's everyday commands on recorded studies, beside release 0.2.0. Usage: studies.py [FOLDER]

Release 0.2.0 records the studies, which takes minutes. In a FOLDER they are kept for the next time.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from timing import environment, release, valencelab

HERE = Path(__file__).parent
STUDIES = [(10, "simulated"), (100, "simulated"), (10, "lapsing"), (100, "lapsing")]
COMMANDS = {
    "status": "status --study {study}",
    "fit": "fit {study} --out {study}-fit",
    "export": "export --study {study} --out {study}-export",
    "export --bids": "export --study {study} --out {study}-bids --bids",
}


def compare(label, line, study, turns=3):
    """By turns, since a machine's speed drifts. Each release has a copy of the study to itself."""
    before, today = [], []
    for _ in range(turns):
        before.append(valencelab(line.format(study=f"before/{study}"), folder, released))
        today.append(valencelab(line.format(study=f"today/{study}"), folder))
    old, new = (median(cost.seconds for cost in costs) for costs in (before, today))
    memory = max(cost.megabytes for cost in today)
    print(f"{label}: {new:.1f} s against {old:.1f} s, or {new / old:.2f}; {memory:.0f} MB", flush=True)


with tempfile.TemporaryDirectory() as scratch:
    folder = Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve()
    released = release("2d9e9f6", folder)
    recorder = environment(f"{released}:{released}/valencelab/tests/support")
    for people, who in STUDIES:
        study = f"{who}{people}"
        if not (folder / study).exists():
            command = [sys.executable, HERE / "record_study.py", folder / study, str(people), who]
            subprocess.run(command, env=recorder, check=True)
        for copy in ("before", "today"):
            shutil.rmtree(folder / copy, ignore_errors=True)
            shutil.copytree(folder / study, folder / copy / study)
        for name, line in COMMANDS.items():
            if people > 10 or name == "fit":
                compare(f"{name}, {people} {who} people", line, study)
        assert (folder / "before" / f"{study}-fit" / ".valencelab-files").exists(), "today's code ran in its place"
    for task in ("belief", "judgement"):
        compare(f"power {task}", f"power {task} --study {{study}} --out {{study}}-{task}", study, turns=1)
    subprocess.run([sys.executable, HERE / "launcher.py", folder / "today" / study], check=True)
