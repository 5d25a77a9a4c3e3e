"""A run under the wrong ID can be moved or discarded, and the study's other records follow it."""

import shutil

import pandas as pd
import pytest
from command import run, valencelab
from fakes import FakeLab, calibrated, quit_at, short_study, sit
from pages import Page
from small_study import contents, merge, problems

from valencelab.analysis import UserError, fit, read_trials
from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import Snapshot
from valencelab.experiments.study import enrolment, withdrawal
from valencelab.experiments.study.reassignment import reassign


@pytest.mark.parametrize("enrolled", [True, False])
def test_a_run_under_the_wrong_id_is_moved_with_its_group_and_side_and_can_go_on(tmp_path, enrolled):
    calibrated()
    folder = short_study(tmp_path / "study", tasks=["judgement"], groups=["a", "b"])
    people = [enrolment.enrol(folder) for _ in range(4)]
    wrong = people[0]
    other = next(one for one in people if one.group != wrong.group and one.win_side != wrong.win_side)
    right = other.participant if enrolled else "p9"
    sit(folder, "judgement", "p001", react=quit_at("stakes", session="1", trial=3))
    path = folder.data / "p001_judgement_visit1.csv"
    before = pd.read_csv(path)
    backup = shutil.copytree(folder.data, tmp_path / "backup")
    run("reassign", path, "--to", right, "--reason", "picked the wrong row")
    assert sit(folder, "judgement", right, resume=True)[0].status == "complete"

    after = pd.read_csv(folder.data / f"{right}_judgement_visit1.csv", dtype={"session": str})
    pd.testing.assert_frame_equal(after.head(len(before)), before.assign(participant=right))
    assert set(zip(after["group"], after["win_side"], strict=True)) == {(wrong.group, wrong.win_side)}
    shutil.copytree(backup, folder.data, dirs_exist_ok=True)
    assert set(read_trials(folder.root)[["participant", "group"]].itertuples(False)) == {(right, wrong.group)}
    assert not problems(folder)
    sit(folder, "judgement", "p8")
    assert "picked the wrong row" in Page(fit(folder.root, tmp_path / "out").report).text


def test_a_discarded_run_can_be_started_again_and_a_withdrawal_reaches_it(study, tmp_path):
    run("export", "--study", study.root, "--out", tmp_path / "out")
    path = study.data / "p2_belief_visit1.csv"
    as_it_was = path.read_bytes()
    run("reassign", path, "--discard", "--reason", "fire alarm")
    assert set(read_trials(study.root)["participant"]) == {"p1", "007", "p1-pilot"} and not problems(study)
    assert as_it_was in contents(study.set_aside).values()
    assert sit(study, "belief", "p2")[0].trials_saved == 8
    withdrawal.withdraw(study, "p2")
    assert not contents(study.set_aside) and not contents(tmp_path / "out") and not problems(study)
    assert b"fire alarm" not in b"".join(contents(study.root).values())


def test_a_backup_from_before_a_move_neither_blocks_the_old_id_nor_outlasts_a_withdrawal(study, tmp_path):
    enrolment.enrol(study, "p7", "a")
    backup = shutil.copytree(study.root, tmp_path / "backup")
    path = study.data / "p2_belief_visit1.csv"
    rates = pd.read_csv(path)["br"].tolist()
    run("reassign", path, "--to", "p7", "--reason", "wrong row")
    shutil.copytree(backup, study.root, dirs_exist_ok=True)
    assert "p7.json is from before" in problems(study)
    run("reassign", study.data / "p7_belief_visit1.csv", "--to", "p7", "--reason", "wrong row")
    assert "p7's now" in valencelab("reassign", path, "--discard", "--reason", "a copy").stderr

    leaving = StudyFolder(shutil.copytree(study.root, tmp_path / "other"))
    withdrawal.withdraw(leaving, "p7")
    assert not [*leaving.data.rglob("p[27]_*")] and not problems(leaving)
    shutil.copytree(backup / "data", leaving.data, dirs_exist_ok=True)
    assert "p7 withdrew" in problems(leaving) and not {"p2", "p7"} & set(read_trials(leaving.root)["participant"])
    withdrawal.withdraw(leaving, "p7")
    assert not [*leaving.data.rglob("p[27]_*")] and not problems(leaving)

    sit(study, "belief", "p2")
    assert pd.read_csv(study.data / "p7_belief_visit1.csv")["br"].tolist() == rates and not problems(study)
    shutil.copytree(backup / "data", study.data, dirs_exist_ok=True)
    assert "p2_belief_visit1.csv is missing" in problems(study)


def test_a_move_does_not_decide_the_next_place(tmp_path):
    for seed in range(3):
        places = []
        for moves in (False, True):
            folder = short_study(tmp_path / f"{seed}{moves}", seed=seed, tasks=["belief"], groups=["a", "b"])
            first, *others = (enrolment.enrol(folder) for _ in range(4))
            sit(folder, "belief", "p001")
            other = next(one for one in others if one.group != first.group and one.win_side != first.win_side)
            if moves:
                reassign(folder.data / "p001_belief_visit1.csv", other.participant, "wrong row")
                enrolment.mark_no_show(folder, "p001")
            places.append([enrolment.enrol(folder).cell for _ in range(4)])
        assert places[0] == places[1]


def test_what_was_paid_goes_along_with_a_run_and_an_exclusion_is_not_shed(study):
    with enrolment.changing(study, "p2") as person:
        person.handed_over = 845
    enrolment.exclude(study, "p2", "asleep")
    with pytest.raises(UserError, match="Undo the exclusion"):
        reassign(study.data / "p2_belief_visit1.csv", "p7", "wrong row")
    enrolment.undo_exclusion(study, "p2")
    reassign(study.data / "p2_belief_visit1.csv", "p7", "wrong row")
    assert [Snapshot(study).people[name].handed_over for name in ("p2", "p7")] == [0, 845]


def test_a_withdrawal_reaches_an_export_that_has_the_old_id_and_stayed_behind(study, tmp_path):
    run("note", "p2", "--age", 77, "--study", study.root)
    run("export", "--study", study.root, "--out", tmp_path / "out")
    reassign(study.data / "p2_belief_visit1.csv", "p7", "wrong row")
    (tmp_path / "elsewhere" / "out").mkdir(parents=True)
    withdrawal.withdraw(StudyFolder(study.root.rename(tmp_path / "elsewhere" / "study")), "p2")
    assert not contents(tmp_path / "out")


@pytest.mark.parametrize("moved", ["p5_belief_visit1.csv", "p5_belief_visit1 (conflicted copy).csv"])
@pytest.mark.parametrize("one_withdrew", [False, True])
def test_two_people_whom_two_booths_gave_one_id_are_both_kept(study, tmp_path, moved, one_withdrew):
    other = StudyFolder(shutil.copytree(study.root, tmp_path / "B"))
    rates = {}
    for folder, group, age in ((study, "a", 20), (other, "b", 60)):
        sit(folder, "belief", "p5", group=group, lab=FakeLab(folder.settings(), seed=age))
        run("note", "p5", "--age", age, "--study", folder.root)
        rates[group, age] = pd.read_csv(folder.data / "p5_belief_visit1.csv")["br"].tolist()
    if one_withdrew:
        withdrawal.withdraw(study, "p5")
        del rates["a", 20]
        moved = "p5_belief_visit1.csv"
    merge(other.root, study.root)
    assert "valencelab reassign" in problems(study)
    assert "enrolled twice" in valencelab("withdraw", "p5", "--yes", "--study", study.root).stderr

    run("reassign", study.data / moved, "--to", "p6", "--reason", "two booths")
    assert not problems(study)
    people = Snapshot(study).people
    trials = (
        read_trials(study.root)
        .query("participant in ('p5', 'p6')")
        .sort_values("session", ascending=False, kind="stable")
    )
    found = {
        (rows["group"].iloc[0], people[name].details.age): rows["br"].tolist()
        for name, rows in trials.groupby("participant")
    }
    assert found == rates
