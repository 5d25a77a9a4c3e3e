"""The package as users install it."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT, FOLDERS = Path(__file__).parents[2], ("stimuli", "analysis", "experiments")


def call(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def test_a_wheel_holds_every_file_and_the_demo_runs_from_it_and_from_git(desk, tmp_path, size):
    source = tmp_path / "source"
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    files = {
        f"valencelab/{path.relative_to(source).as_posix()}" for name in FOLDERS for path in (source / name).rglob("*.*")
    }
    if size(False, True):
        call("git", "init", cwd=source)
        call("git", "add", ".", cwd=source)
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "test", cwd=source)
    call("uv", "build", "--wheel", "--out-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    assert files <= set(zipfile.ZipFile(wheel).namelist())

    for number, package in enumerate(size([], [wheel, f"git+{source.as_uri()}"])):
        environment = tmp_path / f"environment{number}"
        call("uv", "venv", "--python", "3.11", environment, cwd=tmp_path)
        call("uv", "pip", "install", "--python", environment, package, cwd=tmp_path)
        call(environment / "bin" / "valencelab", "demo", "--auto", cwd=environment, env=desk.environment)
        assert len(list(environment.glob("valencelab-demo/reports/*/report.html"))) == 2


def test_on_a_newer_python_the_analysis_installs_and_works_without_a_window(tmp_path, size):
    if size(True, False) or sys.platform == "win32":
        pytest.skip("`./run check` installs it.")
    call("uv", "venv", "--python", "3.13", tmp_path / "environment", cwd=tmp_path)
    call("uv", "pip", "install", "--python", tmp_path / "environment", ROOT, cwd=tmp_path)
    program = tmp_path / "environment" / "bin" / "valencelab"
    for line in (
        "init .",
        "simulate judgement --participants 10 --out a.csv",
        "simulate belief --participants 10 --out b.csv",
        "fit a.csv b.csv --out results",
        "power belief --studies 2 --out power",
    ):
        call(program, *line.split(), cwd=tmp_path)
    for line in ("demo", "run belief --participant a", ""):
        assert "--python 3.11" in call(program, *line.split(), status=2, cwd=tmp_path).stderr
