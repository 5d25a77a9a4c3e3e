"""What a release stored must open in every later one. Never write format1/ anew: add a folder for a new format."""

import shutil
from pathlib import Path

from fakes import rows, sit

from valencelab.analysis import fit
from valencelab.analysis.formats.folder import StudyFolder
from valencelab.experiments.devices import profiles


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
