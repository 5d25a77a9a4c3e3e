"""The package as users install it."""

import shutil
import subprocess
import zipfile
from pathlib import Path

ROOT, FOLDERS = Path(__file__).parents[2], ("stimuli", "analysis", "experiments")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr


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
