import gc
import io
import os
import sys
from functools import partial

import pins
import pytest
from desk import Desk
from hypothesis import settings
from PIL import Image
from small_study import recorded_once, study  # noqa: F401

gc.set_threshold(50_000)  # as the command does
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the tests already fill every core
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")  # and a helper process would not have their mocks
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="Run every check at its full size.")
    parser.addoption("--pin", action="store_true", help="Write tests/pinned/numbers again.")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.fixture
def pin(request):
    """pin(name, tables) holds the tables' numbers to what they were."""
    return partial(pins.check, rewrite=request.config.getoption("--pin"))


@pytest.fixture
def size(request):
    """size(short, full) picks by --full."""
    return lambda short, full: full if request.config.getoption("--full") else short


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """No test touches the developer's display profiles or PsychoPy settings."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("VALENCELAB_HOME", str(home / "valencelab"))
    return home


@pytest.fixture(autouse=True)
def empty_figures(request, monkeypatch, size):
    """Rendering is most of a small fit's time. The short suite does it only where the output files are under test."""

    def save(figure, file, format, **_):
        if format == "png":  # a Word document needs a real picture
            Image.new("L", (4, 3)).save(file, "png")
        else:
            file.write("<svg></svg>" if isinstance(file, io.StringIO) else b"<svg></svg>")

    if size(True, False) and request.path.stem not in ("test_reports", "test_reading", "test_study", "test_display"):
        monkeypatch.setattr("matplotlib.figure.Figure.savefig", save)


@pytest.fixture
def desk(tmp_path, own_home):
    if sys.platform != "linux":
        pytest.skip("Real key events are sent through X11.")
    with Desk(tmp_path, own_home) as opened:
        yield opened
