"""Wall time and peak memory of whole commands, on simulated files."""

import tempfile

from timing import valencelab


def report(label, line):
    cost = valencelab(line, folder)
    print(f"{label}: {cost.seconds:.2f} s, {cost.megabytes:.0f} MB", flush=True)


with tempfile.TemporaryDirectory() as folder:
    valencelab("init study --groups a,b --assignment random", folder)
    for line in ("--help", "enrol --study study", "note p001 late --study study"):
        print(f"{line.split()[0]}: {min(valencelab(line, folder).seconds for _ in range(5)):.2f} s at best of five")
    for task, people in (("belief", 27), ("judgement", 48), ("judgement", 480)):
        valencelab(f"simulate {task} --participants {people} --study study --out {task}.csv", folder)
        report(f"fit, {task}, {people} people", f"fit {task}.csv --out {task}{people}")
