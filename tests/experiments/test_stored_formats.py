"""What a release stored must open in every later one. Never write these folders anew: add one for a new format."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import valencelab
from fakes import FakeLab, quit_at, rows, short_study, sit
from pages import Page
from small_study import contents

from valencelab.analysis import fit, read_trials
from valencelab.analysis.loading import materials
from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import person_in, runs_of
from valencelab.experiments.devices import profiles
from valencelab.experiments.sitting.closing import debrief_apart
from valencelab.experiments.study.enrolment import change_settings
from valencelab.experiments.tasks import SCRIPTS


def test_a_study_and_a_profile_in_format_1_open_resume_and_fit(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format1"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("VALENCELAB_HOME", str(tmp_path / "home"))
    folder = StudyFolder(tmp_path / "study")
    assert profiles.find("booth").width_cm == 40 and person_in(folder, "007").details.age == 30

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
    assert debrief_apart(paused, "p2", SCRIPTS, lab, end=False) and "To check that this was clear" in lab.screen.texts()
    newcomer, screen = sit(paused, "belief", "p3")
    old = next(run for run in runs_of(paused, "p2") if run.task == "belief")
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


@pytest.mark.parametrize("edited", ["007_belief_visit1.csv", "007_judgement_visit1.json"])
def test_once_a_format_1_run_has_been_read_a_changed_answer_is_refused(paused, tmp_path, edited):
    root = tmp_path / "study"
    before = {path: path.read_bytes() for path in (root / "data").iterdir()}
    assert valencelab("export", "--study", root, "--out", tmp_path / "first").returncode == 0
    assert {path: path.read_bytes() for path in (root / "data").iterdir()} == before
    path = root / "data" / edited
    if path.suffix == ".csv":
        table = pd.read_csv(path, dtype=str)
        table.loc[3, "e2"] = "77"
        table.to_csv(path, index=False)
    else:
        record = json.loads(path.read_bytes())
        record["mood"][0]["score"] += 1
        path.write_text(json.dumps(record))
    done = valencelab("export", "--study", root, "--out", tmp_path / "out")
    assert done.returncode == 2 and f"{edited} has been changed" in done.stderr


def test_a_format_1_file_that_a_spreadsheet_saved_before_its_checksums_were_taken_keeps_its_id(paused, tmp_path):
    path = tmp_path / "study" / "data" / "007_belief_visit1.csv"
    expected = read_trials(path)
    pd.read_csv(path).to_csv(path, sep=";", index=False)  # 007 becomes 7
    valencelab("export", "--study", tmp_path / "study", "--out", tmp_path / "first")
    pd.testing.assert_frame_equal(read_trials(path), expected)


def test_a_format_1_run_goes_on_and_is_withdrawn_after_its_checksums_were_taken(paused):
    valencelab("export", "--study", paused.root, "--out", paused.root / "export")
    assert sit(paused, "judgement", "p1", resume=True)[0].status == "complete"
    assert valencelab("withdraw", "p2", "--yes", "--study", paused.root).returncode == 0
    assert sorted(path.name for path in paused.data.iterdir()) == [
        "p1_judgement_visit1.csv",
        "p1_judgement_visit1.json",
    ]
    assert list(json.loads(paused.format1_checksums.read_bytes())["runs"]) == ["p1_judgement_visit1"]
    assert "!" not in valencelab("status", "--study", paused.root).stdout


@pytest.fixture
def released(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("format2"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("VALENCELAB_HOME", str(tmp_path / "home"))
    return StudyFolder(tmp_path / "study")


def test_a_format_2_study_gives_its_releases_numbers_resumes_and_exports(released, tmp_path):
    finished = {path: path.read_bytes() for path in released.data.iterdir() if "p2_judgement" not in path.name}
    tables = fit(released.root, tmp_path / "out").tables
    estimates = tables["belief_parameters"].query("model == 'm2_alpha+A' and parameter == 'A'")
    assert estimates["estimate"].tolist() == pytest.approx([0.05555886205, 0.03103205918, -0.1441497852])
    assert estimates[["participant", "group"]].to_numpy().tolist() == [["007", "a"], ["p2", "b"], ["p3", "b"]]

    exported = pd.read_csv(released.root / "export" / "belief.csv", dtype=str)
    assert sit(released, "judgement", "p2", resume=True)[0].status == "complete"
    refused = valencelab("export", "--study", released.root, "--out", released.root / "export")
    assert refused.returncode == 2 and "not ours to replace" in refused.stderr  # we hold no checksums of it
    shutil.rmtree(released.root / "export")
    assert valencelab("export", "--study", released.root, "--out", released.root / "export").returncode == 0
    assert pd.read_csv(released.root / "export" / "belief.csv", dtype=str)[exported.columns].equals(exported)
    assert pd.read_csv(released.root / "export" / "judgement.csv")["participant"].value_counts().tolist() == [17, 17]
    assert {path: path.read_bytes() for path in finished} == finished


def test_a_withdrawal_names_what_format_2_wrote_since_we_hold_no_checksums_of_it(released, tmp_path):
    outside = Path(shutil.copytree(released.root / "export", tmp_path / "archive"))
    with (released.root / "derived.txt").open("a") as listing:
        listing.write(f"{outside}\n")
    before = contents(outside), contents(released.root / "export"), contents(released.reports)
    said = valencelab("withdraw", "007", "--yes", "--study", released.root).stdout
    assert not released.files("007")
    assert (contents(outside), contents(released.root / "export"), contents(released.reports)) == before
    status = valencelab("status", "--study", released.root).stdout
    for path in (
        outside / "belief.csv",
        released.root / "export" / "belief.csv",
        released.reports / "007_belief_visit1",
    ):
        assert str(path) in said and str(path) in status
    # Release 0.2.0 left p4's row there.
    assert "withdraw p4" in status
    assert "007_belief" not in valencelab("withdraw", "p4", "--yes", "--study", released.root).stdout
    assert released.covariates.read_text() == "participant,bdi\np2,11\np3,20\n"


def test_a_study_with_data_keeps_its_wording_but_gets_the_fixes_to_input_and_debriefing(tmp_path, monkeypatch):
    folder = short_study(tmp_path)
    today = materials.shipped("en")
    before = {name: text for name, text in today.items() if not name.startswith(("entry.", "common.practice"))}
    before |= {"belief.e1": "As we used to ask it?", "belief.debriefing": "As we used to explain it."}
    with monkeypatch.context() as then:
        then.setattr(materials, "read_texts", lambda *_: before)
        sit(folder, "belief", "p1")
    valencelab("texts", "--study", tmp_path)
    shown = sit(folder, "belief", "p2")[1].texts().splitlines()
    assert "As we used to ask it?" in shown and "Practice" not in shown
    assert "As we used to explain it." not in shown and any("←: go back" in line for line in shown)


@pytest.fixture
def crossed(tmp_path, monkeypatch):
    """Release 0.3.0 preregistered and recorded it. p2 paused the belief task, and p3 withdrew."""
    shutil.copytree(Path(__file__).with_name("format3"), tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("VALENCELAB_HOME", str(tmp_path / "home"))
    return StudyFolder(tmp_path / "study")


def test_a_format_3_run_goes_on_with_the_rates_and_gives_the_numbers_that_its_release_would_have(crossed, tmp_path):
    finished = {path: path.read_bytes() for path in crossed.data.glob("p1_*")}
    assert sit(crossed, "belief", "p2", resume=True)[0].status == "complete"
    rates = [int(row["br"]) for row in rows(crossed, "p2_belief_visit1")]
    assert rates == [50, 37, 27, 30, 59, 72, 29, 54, 75, 56, 61, 34, 22, 15]
    found = fit(crossed.root, tmp_path / "out")
    estimates = found.tables["belief_parameters"].query("model == 'm2_alpha+A' and parameter == 'A'")
    assert estimates["estimate"].tolist() == pytest.approx([0.01892188150, 0.01697786176])
    assert found.tables["judgement_quality"]["used"].tolist() == [5, 8] and found.result.dataset.withdrawn
    assert {path: path.read_bytes() for path in finished} == finished and len(finished) == 4


def test_a_setting_that_a_format_3_registration_lacks_is_a_departure_once_it_is_changed(crossed, tmp_path):
    with crossed.settings_file.open("rb") as file:
        assert "news_sizes" not in tomllib.load(file)["belief"]
    change_settings(crossed, {"belief.news_sizes": "two", "pool": ["belief.news_sizes"]})
    sit(crossed, "belief", "p4")
    fit(crossed.root, tmp_path / "out")
    page = Page(tmp_path / "out" / "manuscript.html")
    page.says("sizes of errors was to use small and large ones alone rather than to use every size in 1 session")
