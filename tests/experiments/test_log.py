"""A study's history only grows: it survives backups and synced folders, and reading changes nothing."""

import json
import shlex
import shutil
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from command import run, valencelab
from fakes import FakeLab, short_study, sit
from pages import Page
from small_study import contents, merge, people_in, problems, record

from valencelab.analysis import UserError, fit, read_trials
from valencelab.analysis.store.folder import StudyFolder
from valencelab.analysis.store.snapshot import Snapshot
from valencelab.experiments.study import enrolment, withdrawal

# Allocation


def groups_after(root, seed, give_back, people=17):
    """The groups of a study in which the third person gives back their place before the sixth comes."""
    folder = short_study(root, seed=seed, tasks=["belief"], groups=["a", "b"])
    enrolled = [enrolment.enrol(folder) for _ in range(5)]
    give_back(folder, "p003")
    return [person.group for person in (*enrolled, *(enrolment.enrol(folder) for _ in range(people - 5)))]


@pytest.mark.parametrize(
    "give_back",
    [lambda folder, name: enrolment.exclude(folder, name, "ill"), enrolment.mark_no_show, withdrawal.withdraw],
    ids=["exclusion", "no-show", "withdrawal"],
)
def test_a_place_that_is_given_back_does_not_decide_the_next_group_and_the_balance_returns(tmp_path, give_back, size):
    later = []
    for seed in range(size(8, 40)):
        groups = groups_after(tmp_path / f"{seed}", seed, give_back)
        undisturbed = groups_after(tmp_path / f"{seed} alone", seed, lambda *_: None, people=8)
        assert groups[:8] == undisturbed
        assert Counter(groups[:2] + groups[3:]) == {"a": 8, "b": 8}
        later.append(tuple(group == groups[2] for group in groups[8:13]))
    assert len(set(later)) > 3 and {sum(block) for block in later} == {3}


def test_the_balance_returns_in_a_study_whose_earlier_places_were_dealt_out_again_at_once(tmp_path):
    folder = short_study(tmp_path, tasks=["belief"], groups=["a", "b"])
    first = enrolment.enrol(folder)
    for number in range(2, 6):  # as 0.3.0 did it, after four no-shows in a row
        enrolment.mark_no_show(folder, f"p{number - 1:03}")
        enrolment.save_person(folder, first.model_copy(update={"participant": f"p{number:03}", "key": ""}))
    cells = Counter(person.cell for person in (first, *(enrolment.enrol(folder) for _ in range(11))))
    assert list(cells.values()) == [3] * 4 and Snapshot(folder).people["p005"].cell == first.cell


def test_unusable_sessions_free_no_place_and_reading_writes_nothing(tmp_path):
    folder = short_study(tmp_path, tasks=["belief"], groups=["a", "b"], belief={"trials": 24}, blind=True)
    for number in range(8):
        lab = FakeLab(folder.settings(), lambda scene, _: ["return"] if scene.kind in ("ebr", "e1", "e2") else None)
        sit(folder, "belief", f"p{number}", lab=lab)
    enrolment.change_settings(folder, {"primary.people": 8})
    folder.settings_file.write_text(folder.settings_file.read_text("utf-8").replace('"either"', '"higher"'), "utf-8")
    before = contents(tmp_path)
    said = run("status", "--study", tmp_path)
    trials = read_trials(tmp_path)
    assert said.count("unusable") == 8 and "0 of the planned 8" in said and contents(tmp_path) == before
    assert set(Counter(person.cell for person in Snapshot(folder).people.values()).values()) == {2}
    assert set(trials["group"]) == {""} and set(read_trials(tmp_path, unblind=True)["group"]) == {"a", "b"}
    assert [look.how for look in Snapshot(folder).history.looks] == ["notebook"]


# Withdrawals


def test_a_backup_that_is_copied_over_the_study_does_not_undo_a_withdrawal(study, tmp_path):
    backup = shutil.copytree(study.root, tmp_path / "backup")
    withdrawal.withdraw(study, "p2")
    shutil.copytree(backup, study.root, dirs_exist_ok=True)
    run("export", "--study", study.root, "--out", tmp_path / "out")
    assert people_in(tmp_path / "out" / "belief.csv") == {"p1", "007", "p1-pilot"}
    assert "p2 withdrew, but files with their data remain or were restored" in problems(study)
    withdrawal.withdraw(study, "p2")
    assert not problems(study) and not study.files("p2")


def test_a_copy_that_was_emptied_for_a_new_study_touches_nothing_of_the_original(study, tmp_path):
    fit(study.root, tmp_path / "results")
    run("export", "--study", study.root, "--out", tmp_path / "export")
    new = StudyFolder(
        shutil.copytree(study.root, tmp_path / "new", ignore=shutil.ignore_patterns("data", "participants"))
    )
    study.root.rename(tmp_path / "old")
    new = StudyFolder(new.root.rename(study.root))
    for name in ("p1", "p2"):
        sit(new, "belief", name, group="a")
    before = contents(tmp_path / "results"), contents(tmp_path / "export")
    with pytest.raises(UserError, match="another study"):
        fit(new.root, tmp_path / "results")
    withdrawal.withdraw(new, "p1")
    assert (contents(tmp_path / "results"), contents(tmp_path / "export")) == before and not problems(new)
    withdrawal.withdraw(StudyFolder(tmp_path / "old"), "p1")
    assert not contents(tmp_path / "results") and not contents(tmp_path / "export")


@pytest.mark.parametrize("mishap", ["lost list", "line ends", "moved"])
@pytest.mark.parametrize("remedy", ["gone", "dealt with"])
def test_what_cannot_be_cleaned_is_named_until_it_is_gone_or_dealt_with(study, tmp_path, mishap, remedy):
    out = tmp_path / "out"
    run("export", "--study", study.root, "--out", out)
    if mishap == "lost list":
        (out / ".valencelab.json").unlink()
    for path in out.iterdir() if mishap == "line ends" else ():
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    where = out.rename(tmp_path / "elsewhere") if mishap == "moved" else out
    before = people_in(where / "belief.csv")
    named = str(out) if mishap == "moved" else str(out / "belief.csv")
    assert named in withdrawal.withdraw(study, "p2") and named in problems(study)
    assert people_in(where / "belief.csv") == before
    if remedy == "dealt with":
        assert named in run("withdraw", "p2", "--dealt-with", "--study", study.root)
    elif mishap == "moved":
        where.rename(out)
        assert "remain or were restored" in problems(study)
        withdrawal.withdraw(study, "p2")
    else:
        shutil.rmtree(out)
        run("export", "--study", study.root, "--out", out)
    assert not problems(study)


def test_the_printed_commands_make_the_deleted_outputs_again_wherever_the_study_now_is(study, tmp_path):
    run("export", "--study", study.root, "--out", tmp_path / "for osf", "--bids")
    run("fit", study.root, "--out", study.root / "results", "--contrast", "mean", "--keep-unusable")
    moved = StudyFolder(study.root.rename(tmp_path / "moved"))
    commands = [
        shlex.split(line)[1:] for line in withdrawal.withdraw(moved, "p2").splitlines() if "  valencelab" in line
    ]
    assert not contents(tmp_path / "for osf") and not contents(moved.root / "results") and len(commands) == 2
    for command in commands:
        run(*command)
    assert people_in(tmp_path / "for osf" / "participants.tsv") == {"p1", "007", "p1-pilot"}
    assert pd.read_csv(moved.root / "results" / "belief_primary.csv")["contrast"].tolist() == ["mean"]
    assert not problems(moved)


# Synced folders


def test_two_offline_copies_merge_their_looks_outputs_and_notes(study, tmp_path):
    enrolment.change_settings(study, {"blind": True})
    other = StudyFolder(shutil.copytree(study.root, tmp_path / "B"))
    for folder, note in ((study, "late"), (other, "wore glasses")):
        run("export", "--study", folder.root, "--out", tmp_path / note.split()[0])
        run("note", "p1", note, "--study", folder.root)
    run("note", "p1", "--age", 30, "--study", other.root)
    merge(other.root, study.root)
    assert len(list(study.participants.glob("p1 (*"))) == 1 and not problems(study)
    details = Snapshot(study).people["p1"].details
    assert (details.notes, details.age, len(Snapshot(study).history.looks)) == (["late", "wore glasses"], 30, 2)
    withdrawal.withdraw(study, "p1")
    assert not contents(tmp_path / "late") and not contents(tmp_path / "wore") and not problems(study)
    assert b"glasses" not in b"".join(contents(study.root).values())


@pytest.fixture
def released(tmp_path):
    """Release 0.3.0 preregistered, recorded and exported it. p3 withdrew."""
    return StudyFolder(shutil.copytree(Path(__file__).with_name("format3") / "study", tmp_path / "study"))


def test_conflicting_copies_of_a_format_3_history_and_list_of_outputs_are_merged(released, tmp_path):
    history = json.loads((released.root / "history.json").read_text("utf-8"))
    look = {"day": "2027-01-02", "how": "fit", "people": 2}
    (released.root / "history.json").write_text(json.dumps(history | {"looks": [look, look]}))
    (released.root / "history (conflicted copy).json").write_text(
        json.dumps(history | {"looks": [look, look | {"people": 3}]})
    )
    (released.root / "export").rename(tmp_path / "outside")
    (released.root / "derived-LAPTOP.txt").write_text(f"{tmp_path / 'outside'}\t0123\t/elsewhere/study\n")
    merged = Snapshot(released).history
    assert sorted(one.people for one in merged.looks) == [2, 2, 3] and len(merged.registrations) == 1
    # It may be the export of a study from which this one was copied.
    assert str(tmp_path / "outside" / "belief.csv") in withdrawal.withdraw(released, "p1")
    assert people_in(tmp_path / "outside" / "belief.csv") == {"p1", "p2"}


def test_a_format_3_study_keeps_its_withdrawal_and_registration_under_an_older_backup_and_its_export_is_reached(
    released,
):
    assert "p3" not in problems(released)
    withdrawal.withdraw(released, "p2")
    assert not contents(released.root / "export")
    (released.root / "history.json").write_text('{"format": 3}')
    person = json.loads((released.participants / "p3.json").read_text("utf-8"))
    (released.participants / "p3.json").write_text(json.dumps(person | {"state": "enrolled"}))
    snapshot = Snapshot(released)
    assert (snapshot.withdrawn, len(snapshot.history.registrations)) == ({"p2", "p3"}, 1)


@pytest.mark.parametrize(
    "copy", ["covariates (Anna's conflicted copy 2027-01-04).csv", "covariates-DESKTOP-4F2.csv", "covariates (1).csv"]
)
def test_a_conflicting_copy_of_the_covariates_is_refused_by_name_and_holds_up_no_participant(study, tmp_path, copy):
    study.covariates.write_text("participant,bdi\np1,3\n")
    (study.root / copy).write_text("participant,bdi\np1,3\np2,9\n")
    with pytest.raises(UserError, match="conflicting copy of covariates") as refusal:
        fit(study.root, tmp_path / "out")
    assert copy in str(refusal.value) and copy in problems(study)
    assert sit(study, "belief", "p9", group="a")[0].status == "complete"


def test_a_conflicting_copy_of_an_event_list_is_refused(tmp_path):
    folder = short_study(tmp_path, belief={"events": ["own.csv"]})
    for name in ("own.csv", "own 2.csv", "own.sync-conflict-20270104.csv"):
        (tmp_path / name).write_text("event\n" + "".join(f"{name} {n}\n" for n in range(8)))
    with pytest.raises(UserError, match=r"own\.sync-conflict-20270104\.csv looks like"):
        sit(folder, "belief")


# Records apply wherever the files are


def test_studies_whose_plans_differ_are_fitted_together_only_by_a_named_plan(study, tmp_path):
    other = record(tmp_path / "B", {"q1": "a", "q2": "b"}, seed=6)
    enrolment.change_settings(other, {"primary.people": 40})
    assert valencelab("fit", study.root, other.root, "--out", tmp_path / "alike").returncode == 0
    enrolment.change_settings(other, {"primary.direction": "lower", "primary.belief_model": "update"})
    refused = valencelab("fit", study.root, other.root, "--out", tmp_path / "out")
    assert refused.returncode == 2 and "belief_model, direction" in refused.stderr and "--study" in refused.stderr
    both = [
        fit(paths, tmp_path / "out", study=other.root).tables
        for paths in ([study.root, other.root], [other.root, study.root])
    ]
    pd.testing.assert_frame_equal(*(tables["belief_primary"] for tables in both))
    assert both[0]["belief_primary"]["outcome"][0] == "Raw asymmetry"


def test_an_export_with_an_excluded_person_is_fitted_without_her(study, tmp_path):
    enrolment.exclude(study, "p2", "asleep")
    run("export", "--study", study.root, "--out", tmp_path / "export", "--include-excluded")
    said = run("fit", tmp_path / "export" / "belief.csv", "--out", tmp_path / "out")
    assert people_in(tmp_path / "out" / "outcomes.csv") == {"p1", "007", "p1-pilot"} and "session of p2" in said
    run("fit", tmp_path / "export" / "belief.csv", "--out", tmp_path / "out", "--ignore", "fitted")
    assert "p2" in people_in(tmp_path / "out" / "outcomes.csv")


def test_a_copy_of_the_data_says_that_its_studys_records_are_missing(study, tmp_path):
    enrolment.exclude(study, "p2", "asleep")
    copy = shutil.copytree(study.data, tmp_path / "copy")
    said = run("fit", copy, "--out", tmp_path / "out")
    for text in (said, Page(tmp_path / "out" / "report.html").text):
        assert "These 4 runs were read apart from their study" in text
    assert "apart from" not in run("fit", copy, "--study", study.root, "--out", tmp_path / "lent")
    assert people_in(tmp_path / "lent" / "outcomes.csv") == {"p1", "007", "p1-pilot"}
