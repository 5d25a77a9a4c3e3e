"""`python covering.py TEST_FILE OUT.json` notes how long each test takes, and which lines of the source it runs."""

import json
import sys
import time
from pathlib import Path

import coverage
import pytest


class Recorder:
    def __init__(self, measurement):
        self.measurement = measurement
        self.seconds = {}

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self, item):
        self.measurement.switch_context(item.nodeid)
        start = time.perf_counter()
        result = yield
        self.seconds[item.nodeid] = time.perf_counter() - start
        return result

    def pytest_collection_modifyitems(self, items):
        """A real window runs in another process, whose lines cannot be seen."""
        items[:] = [item for item in items if "desk" not in item.fixturenames]


def main(test_file, out):
    measurement = coverage.Coverage(data_file=None, include="*/valencelab/*", omit="*/.venv/*")
    recorder = Recorder(measurement)
    with measurement.collect():
        status = pytest.main(["-q", "-p", "no:cacheprovider", test_file], plugins=[recorder])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        sys.exit(f"{test_file} fails without any mutation.")
    data = measurement.get_data()
    lines = {path.rpartition("/valencelab/")[2]: data.contexts_by_lineno(path) for path in data.measured_files()}
    Path(out).write_text(json.dumps({"seconds": recorder.seconds, "lines": lines}))


if __name__ == "__main__":
    main(*sys.argv[1:])
