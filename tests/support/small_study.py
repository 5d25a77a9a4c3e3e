"""A small recorded study that a test may damage, and ways to see what became of a folder."""

import shutil

import pandas as pd
import pytest
from command import run
from fakes import FakeLab, short_study, sit

from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.study import enrolment


def record(root, groups_by_id, seed=5):
    folder = short_study(root, seed=seed, tasks=["belief"], groups=["a", "b"], assignment="given")
    for name, group in groups_by_id.items():
        enrolment.enrol(folder, name, group)
        sit(folder, "belief", name, lab=FakeLab(folder.settings(), seed=f"{seed}{name}"))
    return folder


@pytest.fixture(scope="session")
def recorded_once(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("VALENCELAB_HOME", str(tmp_path_factory.mktemp("home")))
        return record(tmp_path_factory.mktemp("study"), {"p1": "a", "p2": "a", "007": "b", "p1-pilot": "b"}).root


@pytest.fixture
def study(recorded_once, tmp_path):
    return StudyFolder(shutil.copytree(recorded_once, tmp_path / "A"))


def contents(root):
    files = [path for path in root.rglob("*") if path.is_file() and path.suffix != ".lock"]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}


def people_in(path):
    return set(pd.read_csv(path, dtype=str, sep="\t" if path.suffix == ".tsv" else ",")["participant"])


def merge(offline, shared):
    """As a synced folder does: a file that both have, with different contents, gets a conflicting copy."""
    for name, content in contents(offline).items():
        path = shared / name
        if path.exists() and path.read_bytes() != content:
            path = path.with_stem(f"{path.stem} (conflicted copy)")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def problems(folder):
    return run("status", "--study", folder.root).partition("! ")[2]
