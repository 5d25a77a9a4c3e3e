"""Make random small changes to a copy of the source, one at a time, and count how many of them a test catches."""

import argparse
import hashlib
import json
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from mutants import ROOT, every_mutant

FOLDERS = ("stimuli", "analysis", "experiments")
KEPT = ROOT / "build" / "covering"
# The tests of the recorded studies share their recording, so each of these files runs as a whole.
STUDIES = "tests/studies/"


@contextmanager
def copy_of_source(mutant=None):
    """The environment in which `valencelab` is a copy, with this change in it."""
    with tempfile.TemporaryDirectory() as temporary:
        package = Path(temporary) / "valencelab"
        for folder in FOLDERS:
            shutil.copytree(ROOT / folder, package / folder)
        (package / "__init__.py").touch()
        if mutant:
            (package / mutant.path).write_bytes(mutant.source())
        yield os.environ | {"PYTHONPATH": temporary, "PYTEST_DEBUG_TEMPROOT": temporary}


def covering(test_file):
    """What covering.py notes of one file of tests. It is kept until that file or the source changes."""
    source = sorted(path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in [test_file, *source])).hexdigest()
    kept = KEPT / f"{digest}.json"
    if not kept.exists():
        KEPT.mkdir(parents=True, exist_ok=True)
        with copy_of_source() as environment:
            command = [sys.executable, Path(__file__).with_name("covering.py"), test_file, kept]
            subprocess.run(command, cwd=ROOT, env=environment, check=True, stdout=subprocess.DEVNULL)
    return json.loads(kept.read_text())


def tests_for(mutant, files, most_seconds):
    """The tests that run the changed line, the likeliest to catch it first, as far as the time allows."""
    candidates = []
    for noted in files:
        by_line = noted["lines"].get(mutant.path, {})
        own_lines = range(mutant.statement.lineno, mutant.node.end_lineno + 1)
        tests = {test for line in own_lines for test in by_line.get(str(line), ())}
        if mutant.statement.col_offset == 0 or "" in tests:  # it runs on import, so any user of the module may need it
            tests = {test for users in by_line.values() for test in users} - {""}
        if tests and min(tests).startswith(STUDIES):
            candidates.append((min(tests).partition("::")[0], sum(noted["seconds"].values())))
        else:
            candidates += [(test, noted["seconds"][test]) for test in sorted(tests)]

    def order(candidate):
        test, seconds = candidate
        subject = Path(test.partition("::")[0]).stem.removeprefix("test_")
        return subject != "pinned", subject not in mutant.path, not test.startswith(STUDIES), seconds

    chosen = []
    total = 0
    for test, seconds in sorted(candidates, key=order):
        if total + seconds <= most_seconds:
            chosen.append(test)
            total += seconds
    return chosen


def catcher(mutant, tests, most_seconds):
    """The first of these tests that fails with the change, or "" if none does."""
    if not tests:
        return ""
    command = [sys.executable, "-m", "pytest", "-x", "-q", "--tb=no", "-p", "no:cacheprovider", *tests]
    with copy_of_source(mutant) as environment:
        try:
            done = subprocess.run(
                command, cwd=ROOT, env=environment, capture_output=True, text=True, timeout=3 * most_seconds
            )
        except subprocess.TimeoutExpired:
            return "a loop that no longer ends"
    if failure := re.search(r"^(?:FAILED|ERROR) (\S+)", done.stdout, re.MULTILINE):
        return failure[1]
    if done.returncode:
        print(f"pytest could not run the tests for {mutant}: {done.stderr[-500:]}")
    return ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=150)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=600, help="The most that one change's tests may take.")
    parser.add_argument("--only", type=int, nargs="+", help="Try only these numbers of the sample again.")
    options = parser.parse_args()

    sample = dict(enumerate(random.Random(options.seed).sample(list(every_mutant()), options.count), 1))
    test_files = [path for path in sorted(ROOT.glob("tests/*/test_*.py")) if path.parent.name != "slow"]

    def attempt(number):
        mutant = sample[number]
        test = catcher(mutant, tests_for(mutant, files, options.seconds), options.seconds)
        print(f"{number:3} {'caught  ' if test else 'SURVIVED'} {mutant}  {test}", flush=True)
        return bool(test)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        files = list(pool.map(covering, test_files))
        caught = list(pool.map(attempt, options.only or sample))
    print(f"Caught {sum(caught)} of {len(caught)}: {sum(caught) / len(caught):.0%}")


if __name__ == "__main__":
    main()
