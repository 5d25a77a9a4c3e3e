"""Who may import what."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
WINDOWS = {"psychopy", "pyglet", "psychtoolbox", "PyQt6"}


def imported_by(folder):
    for path in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.split(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = path.parents[node.level - 1].relative_to(ROOT).parts if node.level else ()
                yield [*base, *(node.module or "").split(".")][0]


@pytest.mark.parametrize(
    ("folder", "banned"), [("stimuli", {"analysis", "experiments"}), ("analysis", {"experiments"})]
)
def test_the_lower_folders_know_nothing_of_the_upper_or_of_windows(folder, banned):
    found = set(imported_by(folder))
    assert "numpy" in found and "stimuli" in found and not found & (banned | WINDOWS | {"valencelab"})


@pytest.mark.parametrize(("module", "banned"), [("cli", {"numpy", "pydantic", *WINDOWS}), ("session", WINDOWS)])
def test_heavy_libraries_are_imported_only_when_needed(module, banned):
    code = f"import sys, valencelab.experiments.{module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not banned & set(loaded)


def test_the_committed_requirements_hold_every_pin():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    pins = {pin.split(";")[0] for pin in project["project"]["dependencies"] + project["dependency-groups"]["dev"]}
    assert pins <= set((ROOT / "requirements.txt").read_text().split())
