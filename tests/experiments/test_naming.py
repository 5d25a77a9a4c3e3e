"""A study's records apply however its files are named."""

import shutil

import pandas as pd
import pytest
from command import valencelab
from small_study import contents, record

from valencelab.analysis import UserError, fit, read_trials
from valencelab.experiments.study import enrolment, withdrawal


@pytest.mark.parametrize(
    "how", ["its files", "its data folder", "a backup", "copies", "copies without records", "an old export"]
)
def test_a_withdrawal_a_regrouping_and_a_change_of_plan_hold_for(how, study, tmp_path):
    copies = shutil.copytree(study.data, tmp_path / "copies")
    backup = shutil.copytree(study.root, tmp_path / "backup")
    valencelab("export", "--study", study.root, "--out", tmp_path / "export")
    exported = shutil.copy(tmp_path / "export" / "belief.csv", tmp_path)
    withdrawal.withdraw(study, "p1")
    enrolment.regroup(study, "007", "a", "misread the list")
    settings = study.settings_file.read_text("utf-8")
    study.settings_file.write_text(settings.replace('belief_parameter = "A"', 'belief_parameter = "alpha"'), "utf-8")
    for path in copies.glob("*.json") if how == "copies without records" else ():
        path.unlink()
    paths, given_study = {
        "its files": (sorted(study.data.glob("*.csv")), None),
        "its data folder": (study.data, None),
        "a backup": (backup, study.root),
        "an old export": (exported, study.root),
    }.get(how, (sorted(copies.glob("*.csv")), study.root))

    fitted = fit(paths, tmp_path / "out", study=given_study)
    groups = fitted.tables["belief_quality"].set_index("participant")["group"].to_dict()
    assert groups == {"p2": "a", "007": "a", "p1-pilot": "b"}
    assert fitted.tables["participants"]["All"].tolist()[:3] == ["4", "1", "3"]
    manuscript = " ".join(fitted.report.with_name("manuscript.html").read_text("utf-8").split())
    for stated in ("belief outcome went from A to alpha", "was moved out of group", "1 participant who withdrew"):
        assert stated in manuscript
    withdrawal.withdraw(study, "p2")
    assert not contents(tmp_path / "out")


@pytest.mark.parametrize("leaves", ["withdrawn", "excluded"])
def test_one_sites_person_leaves_and_the_other_sites_of_the_same_id_stays(study, tmp_path, leaves):
    other = record(tmp_path / "B", {"p1": "b", "q2": "b"}, seed=6)
    with pytest.raises(UserError, match="p1 has data in both"):
        read_trials([study.root, other.root])
    if leaves == "withdrawn":
        withdrawal.withdraw(study, "p1")
    else:
        enrolment.exclude(study, "p1", "asleep")
    study.covariates.write_text("participant,bdi\np1,99\np2,1\n007,2\np1-pilot,3\n")
    other.covariates.write_text("participant,bdi\np1,4\nq2,5\n")

    fitted = fit([other.root, study.root], tmp_path / "out")
    people = fitted.result.tasks[0].estimates.set_index("participant")
    assert people["bdi"].to_dict() == {"p1": 4, "q2": 5, "p2": 1, "007": 2, "p1-pilot": 3}
    assert people.at["p1", "group"] == "b"
    counts = fitted.tables["participants"].set_index("People")["All"]
    assert counts.iloc[:3].tolist() == ["6", "1", "5"]
    withdrawal.withdraw(study, "p1")
    assert fitted.report.exists() == (leaves == "withdrawn")


def test_a_person_whose_files_are_all_gone_is_missed_and_their_id_is_not_given_again(study):
    newcomer = enrolment.enrol(study, "p008", "a").participant
    for path in [*study.files("p2"), study.person_file("p2"), study.person_file(newcomer)]:
        path.unlink()
    said = valencelab("status", "--study", study.root).stdout
    assert "p2 was enrolled" in said and "p008 was enrolled" in said
    for paths in (study.root, sorted(study.data.glob("*.csv"))):
        with pytest.raises(UserError, match="p2 was enrolled"):
            read_trials(paths)
    with pytest.raises(UserError, match="p008 was enrolled"):
        enrolment.enrol(study, "p008", "a")
    enrolment.exclude(study, "p2", "files lost")
    withdrawal.withdraw(study, "p008")
    assert set(read_trials(study.root)["participant"]) == {"p1", "007", "p1-pilot"}


def test_reading_a_study_writes_nothing(study):
    shutil.rmtree(study.log)
    before = contents(study.root)
    assert len(read_trials(study.root)) == 4 * 8 and contents(study.root) == before


def test_runs_that_are_read_together_give_what_each_gives_alone(study):
    together = read_trials(study.root)
    for path in study.data.glob("*.csv"):  # no longer byte for byte, so that each is examined alone
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    pd.testing.assert_frame_equal(read_trials(study.root), together)


def test_a_fit_of_an_export_says_that_no_withdrawal_will_reach_it_unless_the_study_is_named(study, tmp_path):
    valencelab("export", "--study", study.root, "--out", tmp_path / "export")
    command = "fit", tmp_path / "export" / "belief.csv", "--where", "participant=p1", "--out", tmp_path / "out"
    said = [valencelab(*command, *given_study).stdout for given_study in ([], ["--study", study.root])]
    assert ["withdrawal will not reach it" in text for text in said] == [True, False]
