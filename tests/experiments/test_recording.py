import errno
import json
from types import SimpleNamespace

import pandas as pd
import pytest
from fakes import Crash, FakeLab, calibrated, quit_at, rows, short_study, sit

from valencelab.analysis import UserError, read_trials, simulate
from valencelab.analysis.formats import disk
from valencelab.analysis.store import locks
from valencelab.experiments.study import enrolment

BELIEF, ANSWERS = "p1_belief_visit1", ("session", "trial", "event", "ebr", "e1", "br", "e2", "p_good")


@pytest.fixture
def folder(tmp_path):
    return short_study(tmp_path / "study")


@pytest.fixture
def unbroken(tmp_path):
    other = short_study(tmp_path / "unbroken")
    sit(other, "belief")
    return answers(other)


def answers(folder):
    return [[row[name] for name in ANSWERS] for row in rows(folder, BELIEF)]


def crash_at(kind, **where):
    def react(scene, screen):
        if scene.kind == kind and where.items() <= scene.facts.items():
            raise Crash

    return react


@pytest.mark.parametrize("task", ["belief", "judgement"])
def test_the_window_and_simulate_give_the_same_trials(tmp_path, task):
    folder = short_study(tmp_path, belief={"trials": 30}, judgement={"session3_trials": 30, "low_contrast": 0.2})
    sit(folder, task, "sim001", pilot=True, auto=True)
    columns = (
        list(ANSWERS)
        if task == "belief"
        else ["session", "trial", "ambiguity", "contrast", "win", "loss", "choice", "outcome"]
    )
    shown = pd.read_csv(folder.data / f"sim001_{task}_visit1_pilot.csv")[columns]
    pd.testing.assert_frame_equal(shown, simulate(task, 1, 5, folder.root)[columns], check_dtype=False)


def test_each_trial_is_on_disk_before_the_next_begins(folder):
    saved = []

    def react(scene, screen):
        if scene.kind == "ebr":
            saved.append(len(rows(folder, BELIEF)))

    sit(folder, "belief", react=react)
    assert saved == list(range(8))


def test_a_resumed_run_continues_as_if_nothing_had_happened(folder, unbroken):
    sit(folder, "belief", react=quit_at("e1", session="main", trial=3))
    (folder.root / "study.toml").write_text("seed = 99\n[belief]\ntrials = 40\n")
    record, screen = sit(folder, "belief", resume=True)
    assert answers(folder) == unbroken
    assert "read the instructions again" in screen.texts()
    assert [sitting.ending for sitting in record.sittings] == ["paused", "complete"] and record.sittings[1].gap_s >= 0


def test_a_torn_last_row_is_skipped_and_then_set_aside(folder, unbroken):
    sit(folder, "belief", react=quit_at("ebr", session="main", trial=4))
    path, torn = folder.data / f"{BELIEF}.csv", b"p1,,1,main,4,Torn,30,20,40,2"
    whole = path.read_bytes()
    path.write_bytes(whole + torn)
    assert len(read_trials(folder.root)) == 5
    sit(folder, "belief", resume=True)
    assert answers(folder) == unbroken and path.read_bytes().startswith(whole)
    assert [file.read_bytes() for file in folder.set_aside.iterdir()] == [torn]


def test_a_run_resumes_after_a_spreadsheet_has_saved_its_file(tmp_path):
    folder = short_study(tmp_path)
    sit(folder, "belief", "007", react=quit_at("ebr", session="main", trial=4))
    before, path = rows(folder, "007_belief_visit1"), folder.data / "007_belief_visit1.csv"
    pd.read_csv(path).to_csv(path, sep=";", decimal=",", index=False, lineterminator="\r\n", encoding="utf-8-sig")
    sit(folder, "belief", "007", resume=True)
    after = rows(folder, "007_belief_visit1")
    assert after[:5] == before and len(after) == 8 and len(list(folder.set_aside.iterdir())) == 1


def test_an_event_never_gets_two_rates(tmp_path):
    folder = short_study(tmp_path, visits=2, belief={"trials": 80, "events": ["adverse", "adverse"]})
    with pytest.raises(Crash):
        sit(folder, "belief", react=crash_at("br", session="main", trial=2))
    _, screen = sit(folder, "belief", resume=True)
    first = rows(folder, BELIEF)
    assert (first[3]["status"], first[3]["e2"], len(first)) == ("interrupted", "", 82)
    assert first[3]["event"] not in screen.texts().splitlines()

    sit(folder, "belief", visit=2, lab=FakeLab(folder.settings(), seed=2))
    rates = {row["event"]: row["br"] for row in first}
    again = [row for row in rows(folder, "p1_belief_visit2") if row["event"] in rates]
    assert len(again) >= 80 and all(row["br"] == rates[row["event"]] for row in again)


def test_nothing_overwrites_a_run(folder):
    sit(folder, "belief")
    before = {path: path.read_bytes() for path in folder.files()}
    for request, message in (({}, "exists already"), ({"resume": True}, "is complete"), ({"visit": 2}, "visits = 1")):
        with pytest.raises(UserError, match=message):
            sit(folder, "belief", **request)
    assert {path: path.read_bytes() for path in folder.files()} == before


def test_a_run_whose_rows_have_gone_is_not_resumed(folder):
    sit(folder, "belief", react=quit_at("ebr", session="main", trial=4))
    path = folder.data / f"{BELIEF}.csv"
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:3]))
    with pytest.raises(UserError, match="holds 2 trials, but the run saved 5"):
        sit(folder, "belief", resume=True)


def test_one_process_holds_a_run(folder):
    refusals = []

    def react(scene, screen):
        if scene.kind == "e1" and not refusals:
            with pytest.raises(UserError) as refusal:
                sit(folder, "belief", resume=True)
            refusals.append(str(refusal.value))

    sit(folder, "belief", react=react)
    assert "being run right now" in refusals[0]


@pytest.mark.parametrize("fails_on", [".csv", ".tmp"])
def test_a_full_disk_pauses_the_task_and_loses_nothing(folder, unbroken, monkeypatch, fails_on):
    write, state = disk.write_synced, {"full": False, "messages": 0}

    def half_written(path, content, mode):
        if state["full"] and path.suffix == fails_on:
            write(path, content[: len(content) // 2], mode)
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, content, mode)

    def react(scene, screen):
        if scene.kind == "e2" and scene.facts["trial"] == 3:
            state["full"] = True
        if scene.kind == "cannot save":
            state["messages"] += 1
            state["full"] = state["messages"] < 2
            return ["return"]
        return None

    monkeypatch.setattr(disk, "write_synced", half_written)
    _, screen = sit(folder, "belief", react=react)
    assert state["messages"] == 2 and "No space left on device" in screen.texts()
    assert answers(folder) == unbroken


def test_a_data_file_that_is_taken_away_mid_run_comes_back_whole(folder, unbroken):
    path = folder.data / f"{BELIEF}.csv"

    def react(scene, screen):
        if scene.kind == "e2" and scene.facts["trial"] == 3:
            path.unlink()
            path.mkdir()  # which not even root can write to
        if scene.kind == "cannot save":
            path.rmdir()
            return ["return"]
        return None

    _, screen = sit(folder, "belief", react=react)
    assert "could not be saved" in screen.texts() and answers(folder) == unbroken


def test_mood_and_payment_survive_any_number_of_crashes(tmp_path):
    calibrated()
    whole, broken = (short_study(tmp_path / name, mood={"affect_grid": True, "items": "panas"}) for name in "ab")
    expected, _ = sit(whole, "judgement")
    for resume, react in enumerate([crash_at("rating", item="Alert"), crash_at("choice", session="3", trial=5)]):
        with pytest.raises(Crash):
            sit(broken, "judgement", react=react, resume=bool(resume))
    record, screen = sit(broken, "judgement", resume=True)
    asked = [(answer.point, answer.scale, answer.item) for answer in record.answers]
    assert len(asked) == len(set(asked)) == 3 * 22
    assert record.payment == expected.payment and f"£{record.payment.total / 100:.2f}" in screen.texts()
    outcomes = {(row["session"], int(row["trial"])): int(row["outcome"]) for row in rows(broken, record.stem)}
    assert [trial.outcome for trial in record.payment.trials] == [
        outcomes[t.session, t.trial] for t in record.payment.trials
    ]


def test_a_newer_format_is_refused_by_name(folder):
    sit(folder, "belief", react=quit_at("e1"))
    path = folder.data / f"{BELIEF}.json"
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | {"format": 5}))
    with pytest.raises(UserError, match="newer valencelab"):
        sit(folder, "belief", resume=True)


def test_on_a_mac_a_write_is_flushed_from_the_drives_own_cache(tmp_path, monkeypatch):
    fcntl, calls = pytest.importorskip("fcntl"), []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", lambda _, command: calls.append((command, (tmp_path / "a").read_bytes())))
    monkeypatch.setattr(disk, "sys", SimpleNamespace(platform="darwin"))
    disk.write_synced(tmp_path / "a", b"row", "wb")
    assert calls == [(51, b"row")]


def test_an_enrolment_lock_that_another_computer_left_is_named(folder, monkeypatch):
    monkeypatch.setattr(locks, "_WAIT_S", 0.05)
    disk.replace_file(left := folder.root / ".locks" / ".enrolment", b"1\nanother-computer\n")
    with pytest.raises(UserError, match=r"delete .*\.enrolment"):
        enrolment.enrol(folder)
    left.unlink()
    assert enrolment.enrol(folder).participant == "p001"
