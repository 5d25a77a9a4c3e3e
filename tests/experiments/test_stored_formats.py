"""What a release stored must open in every later one. Never write format1/ anew: add a folder for a new format."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import valencelab
from fakes import FakeLab, quit_at, rows, short_study, sit

from valencelab.analysis import fit
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.devices import profiles
from valencelab.experiments.sitting.closing import debrief_apart
from valencelab.experiments.tasks import SCRIPTS


def test_a_study_and_a_profile_in_format_1_open_resume_and_fit(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("VALENCELAB_HOME", str(tmp_path / "home"))
    folder = StudyFolder(tmp_path / "study")
    assert profiles.find("booth").width_cm == 40 and folder.person("007").details.age == 30

    before = rows(folder, "007_belief_visit1")
    assert sit(folder, "belief", "007", resume=True)[0].status == "complete"
    after = rows(folder, "007_belief_visit1")
    assert after[:5] == before and len({row["event"] for row in after}) == 8

    tables = fit(folder.root, tmp_path / "out").tables
    assert tables["judgement_quality"]["used"].tolist() == [5, 8] and len(tables["mood_scores"]) == 6


@pytest.fixture
def paused(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("VALENCELAB_HOME", str(tmp_path / "home"))
    return StudyFolder(tmp_path / "paused")


def test_a_run_paused_in_format_1_goes_on_with_the_trials_that_its_release_would_have_shown(paused):
    sit(paused, "judgement", "p1", resume=True)
    shown = [(float(r["ambiguity"]), int(r["win"]), int(r["loss"])) for r in rows(paused, "p1_judgement_visit1")[-8:]]
    assert shown == [
        *[(-0.0567, 27, 9), (-0.1787, 67, 39), (0.1075, 33, 77), (0.5015, 95, 72)],
        *[(-0.1075, 33, 77), (0.1787, 67, 39), (-0.5015, 95, 72), (0.0567, 27, 9)],
    ]


def test_a_format_1_study_keeps_its_procedure_and_its_finished_runs_are_never_rewritten(paused, tmp_path):
    finished = {path: path.read_bytes() for path in paused.data.glob("p2_belief*")}
    for name in ("p1", "p2"):
        assert sit(paused, "judgement", name, resume=True)[0].status == "complete"
    lab = FakeLab(paused.settings())
    assert debrief_apart(paused, "p2", SCRIPTS, lab, end=False) and "One last question" in lab.screen.texts()
    newcomer, screen = sit(paused, "belief", "p3")
    old = next(run for run in paused.runs("p2") if run.task == "belief")
    assert newcomer.materials.events == old.materials.events and "a few questions" not in screen.texts()
    for command in (["fit", paused.root], ["export", "--study", paused.root, "--bids"]):
        assert valencelab(*command, "--out", tmp_path / command[0]).returncode == 0
    assert {path: path.read_bytes() for path in finished} == finished and len(finished) == 2


def test_a_column_sorted_alone_is_noticed_in_a_format_1_run(paused, tmp_path):
    path = paused.data / "p1_judgement_visit1.csv"
    table = pd.read_csv(path, dtype=str)
    table.assign(ambiguity=sorted(table["ambiguity"])).to_csv(path, index=False)
    done = valencelab("fit", paused.root, "--out", tmp_path / "out")
    assert done.returncode == 2 and path.name in done.stderr and "ambiguity" in done.stderr


def test_a_stored_schedule_outlives_a_change_to_its_generator(tmp_path, monkeypatch):
    folder = short_study(tmp_path)
    record, _ = sit(folder, "belief", react=quit_at("ebr", session="main", trial=2))
    monkeypatch.setattr("valencelab.stimuli.belief.schedule.generator", lambda *_: np.random.default_rng(0))
    sit(folder, "belief", resume=True)
    assert [row["event"] for row in rows(folder, record.stem)] == [trial["event"] for trial in record.schedule]
