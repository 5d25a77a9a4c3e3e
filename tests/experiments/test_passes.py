"""A study's own passes, questions, conditions, scans and feedback, from the screen to the tables."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from command import valencelab
from fakes import Crash, FakeLab, belief_study, calibrated, quit_at, short_study, sit
from pages import Page
from studies import Volunteer, read

from valencelab.analysis import BeliefModel, Parameter, UserError, fit, fit_belief, simulate
from valencelab.analysis.store.folder import StudyFolder
from valencelab.experiments.study.admission import Request, new_record
from valencelab.experiments.study.recording import Recording
from valencelab.stimuli.keys import KeyEvent

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
RELIEF = {"relief": {"text": "How relieved are you?", "ends": ["Not at all", "Very"]}}
OWN = [["e1", "ebr", "br", "relief"], ["e2", "ebr2"], ["recalled"]]


def trials_of(folder, stem="p1_belief_visit1"):
    return read(folder.data / f"{stem}.csv")


def exported(folder, tmp_path):
    done = valencelab("export", "--study", folder.root, "--out", tmp_path / "export", "--bids")
    assert done.returncode == 0, done.stderr
    paths = sorted((tmp_path / "export").glob("sub-p1/*/beh/*_events.tsv"))
    return [pd.read_csv(path, sep="\t", dtype={"session": str}) for path in paths]


def test_the_default_runs_write_the_columns_of_the_last_release(tmp_path):
    calibrated()
    folder = short_study(tmp_path)
    for task in ("belief", "judgement"):
        sit(folder, task)
        released = read(Path(__file__).with_name("format3") / "study" / "data" / f"p1_{task}_visit1.csv")
        assert list(trials_of(folder, f"p1_{task}_visit1")) == list(released.columns.drop("recalled", errors="ignore"))


def test_every_answer_of_every_step_reaches_the_csv_the_export_and_a_model_with_its_time(tmp_path):
    folder = belief_study(tmp_path / "study", RELIEF, passes=OWN, trials=12)
    seen = pd.DataFrame(Volunteer(1).sit(folder, "belief", "p1")).query(
        "kind not in ('blank', 'reading', 'options', 'stop')"
    )
    seen = seen[seen["kind"] != "finished"].replace({"kind": {"rating": "relief"}})
    assert seen["kind"].tolist() == OWN[0] * 14 + OWN[1] * 12 + OWN[2] * 12

    rows = trials_of(folder)
    (events,) = exported(folder, tmp_path)
    tidy = read(tmp_path / "export" / "belief.csv")
    for step, given in seen.query("kind != 'br'").groupby("kind"):
        assert (
            rows[step].dropna().tolist()
            == given["answer"].tolist()
            == events["value"][events["trial_type"] == step].tolist()
        )
        np.testing.assert_allclose(rows[f"{step}_rt"].dropna(), given["answered"] - given["onset"], atol=0.02)
        assert sorted(tidy[f"{step}_rt"].dropna()) == sorted(rows[f"{step}_rt"].dropna())
    meaning = read(tmp_path / "export" / "codebook.csv").set_index("column")["meaning"]["relief"]
    assert meaning == "“How relieved are you?”, from 1 (Not at all) to 6 (Very)"

    def update(trials, alpha):
        return 0 * alpha + 100 * trials.column("relief") + trials.column("ebr2")

    result = fit(folder.root, tmp_path / "out", extra_models=[BeliefModel("own", update, (Parameter("alpha", 1, 1),))])
    by_event = rows.query("session != 'practice'").groupby("event", sort=False).first()
    predicted = result.tables["belief_predictions"].query("model == 'own'")["predicted"]
    assert predicted.tolist() == (100 * by_event["relief"] + by_event["ebr2"]).tolist()


@pytest.mark.parametrize("passes", [OWN, [["ebr"], ["relief", "e1", "br"], ["e2"]], [["ebr", "e1"], ["br", "e2"]]])
def test_with_ebr_in_any_pass_the_fit_is_that_of_the_same_answers_in_one_row(tmp_path, passes):
    folder = belief_study(tmp_path / "study", RELIEF, passes=passes, trials=30)
    sit(folder, "belief", pilot=True, auto=True)
    rows = trials_of(folder, "p1_belief_visit1_pilot").query("session != 'practice'")
    in_one_row = rows.groupby("event", sort=False)[["participant", "ebr", "e1", "br", "e2"]].first()
    assert (in_one_row["br"] - in_one_row["ebr"]).abs().between(1, 25).all()
    ours = fit(folder.data / "p1_belief_visit1_pilot.csv", tmp_path / "out").tables["belief_parameters"]
    expected = fit_belief(in_one_row)["parameters"]
    assert "m2_alpha+A" in set(ours["model"])
    np.testing.assert_allclose(ours["estimate"], expected["estimate"], atol=1e-8)


@pytest.mark.parametrize(
    ("belief", "reason"),
    [
        ({"passes": [["br", "e1", "e2"]]}, "'e1' must come before the rate"),
        ({"passes": [["e1", "br"], ["e2", "ebr"]]}, "After br it is ebr2"),
        ({"passes": [["e1", "e2", "br"]]}, "'e2' must come after the rate"),
        ({"passes": [["e1", "br", "recalled"], ["e2"]]}, "the rate stays on the screen"),
        ({"passes": [["e1", "br"], ["e2", "ebr2"]]}, "needs ebr before the rate"),
        ({"passes": [["ebr", "e1", "br"]]}, "lacks 'e2'"),
        ({"passes": [["e1", "br"], [], ["e2"]]}, "empty pass"),
        ({"passes": [["e1", "br"], ["e1", "e2"]]}, "'e1' is asked twice"),
        ({"passes": [["e1", "br", "e2", "releif"]]}, "'releif', which is not declared. Did you mean 'relief'"),
        ({"passes": [["e1", "br", "e2", "update"]]}, "cannot be called 'update'"),
        ({"passes": [["e1", "br", "e2", "relief", "relief_rt"]]}, "cannot be called 'relief'"),
        ({"conditions": ["a", "b"], "wording": {"c": {"e1": "Who?"}}}, "wording.c names an unknown condition"),
        ({"conditions": ["a", "b"], "wording": {"b": {"e3": "Who?"}}}, "wording.b.e3 is no step"),
        ({"conditions": ["a", "b"], "wording": {"b": {"reversed": "yes"}}}, "must be true or false"),
    ],
)
def test_a_senseless_design_is_refused_with_its_reason_before_anything_is_written(tmp_path, belief, reason):
    with pytest.raises(UserError, match=reason):
        sit(
            belief_study(tmp_path, dict.fromkeys(["relief", "update", "relief_rt"], RELIEF["relief"]), **belief),
            "belief",
        )
    assert not list(tmp_path.rglob("p1*"))


def test_a_question_cannot_take_the_name_of_one_of_our_ratings(tmp_path):
    with pytest.raises(UserError, match="cannot be called 'arousal'"):
        belief_study(tmp_path, {"arousal": RELIEF["relief"]}, ratings=["arousal"])


def test_an_answer_that_has_no_column_is_an_error(tmp_path):
    folder = belief_study(tmp_path)
    recording = Recording(folder, new_record(Request("belief", folder, "p1", pilot=True)))
    with pytest.raises(KeyError, match="no column for vividness"):
        recording.add({"session": "main", "trial": 1, "vividness": 3})


@pytest.mark.parametrize("task", ["belief", "judgement"])
def test_a_crash_at_a_question_keeps_the_answers_before_it(tmp_path, task):
    calibrated()
    belief, judgement = {"passes": [["ebr", "e1", "br", "e2", "relief"]]}, {"ask": {"relief": 1}}
    folder = short_study(tmp_path, questions=RELIEF, belief=belief, judgement=judgement)
    person = Volunteer(1)
    react = person.react

    def crash_at_a_question(scene, screen):
        if scene.kind == "rating":
            raise Crash
        return react(scene, screen)

    person.react = crash_at_a_question
    with pytest.raises(Crash):
        person.sit(folder, task, "p1")
    sit(folder, task, resume=True)
    rows = trials_of(folder, f"p1_{task}_visit1")
    given = [row["answer"] for row in person.seen if "answer" in row][-1]
    assert rows["e2" if task == "belief" else "choice"][0] == given
    assert rows["relief"].isna().tolist() == [True] + [False] * (len(rows) - 1)


def test_each_condition_has_its_wording_and_a_second_estimate_follows_the_first(tmp_path):
    friend = "How likely is this to happen to your best friend?"
    folder = belief_study(tmp_path, conditions=["self", "Friend"], wording={"friend": {"e1": friend}})
    _, screen = sit(folder, "belief")
    condition = trials_of(folder).set_index("event")["condition"]
    shown = {scene.facts["event"]: repr(scene) for _, scene in screen.film if scene.kind == "e2"}
    assert Counter(condition) == {"self": 4, "Friend": 4}
    for event, scene in shown.items():
        expected = (2, 0) if condition[event] == "Friend" else (0, 2)
        assert (scene.count(friend), scene.replace(friend, "").count("happen to you")) == expected
    assert "your own risk" not in screen.texts()


def test_a_reversed_condition_keeps_what_was_shown_and_typed_and_is_fitted_turned_round(tmp_path):
    design = {"conditions": ["a", "b"], "answer_range": [3, 77], "base_rate_range": [10, 70], "trials": 40}
    results, rows = [], []
    for name, wording in (("plain", {}), ("reversed", {"b": {"reversed": True}})):
        folder = belief_study(tmp_path / name, wording=wording, **design)
        _, screen = sit(folder, "belief", "sim001", pilot=True, auto=True)
        rows.append(trials_of(folder, "sim001_belief_visit1_pilot"))
        results.append(fit(folder.data / "sim001_belief_visit1_pilot.csv", tmp_path / f"{name} out").tables)
    plain, turned = rows
    numbers = ["ebr", "e1", "br", "e2"]
    is_b = plain["condition"] == "b"
    assert (
        turned[numbers].equals(plain[numbers].mask(is_b, 100 - plain[numbers])) and (turned["reversed"] == is_b).all()
    )
    assert set(zip(turned["scale_low"], turned["scale_high"], is_b, strict=True)) == {(3, 77, False), (23, 97, True)}
    shown = {scene.facts["event"]: scene for _, scene in screen.film if scene.kind == "br"}
    assert [shown[event].facts["br"] for event in turned["event"]] == turned["br"].tolist()
    assert ["NOT" in repr(shown[event]) for event in turned["event"]] == is_b.tolist()
    pd.testing.assert_frame_equal(results[0]["belief_parameters"], results[1]["belief_parameters"])
    assert simulate("belief", 1, seed=5, study=folder.root)[numbers].equals(turned[numbers])


def test_a_second_estimate_is_kept_if_the_run_is_ended_at_the_next_step(tmp_path):
    folder = belief_study(tmp_path, RELIEF, passes=OWN)
    _, screen = sit(folder, "belief", react=quit_at("ebr2", ["e", "x"], trial=3))
    given = [scene.facts["e2"] for _, scene in screen.film if scene.kind == "ebr2"][-1]
    assert trials_of(folder).iloc[-1][["trial", "e2", "status"]].tolist() == [3, given, "interrupted"]


def test_the_methods_of_an_export_have_the_passes_that_its_rows_show(tmp_path):
    folder = belief_study(tmp_path / "study", RELIEF, passes=OWN)
    for name in ("p1", "p2"):
        sit(folder, "belief", name)
    exported(folder, tmp_path)
    Page(fit(tmp_path / "export" / "belief.csv", tmp_path / "out").report.with_name("manuscript.html")).says(
        "participants estimated the base rate (eBR), estimated their own risk (E1), and saw a base rate (BR). In a "
        "further pass over the events, they estimated their risk again (E2) and estimated the base "
        "rate again. In the next, they recalled"
    )


def test_a_jittered_wait_lies_between_all_steps(tmp_path):
    folder = belief_study(tmp_path, step_interval_s=[1.0, 3.0], base_rate_s=0.5, trials=12)
    Volunteer(1).sit(folder, "belief", "p1")
    rows = trials_of(folder)
    ends = rows["ebr_onset"] + rows["ebr_rt"], rows["e1_onset"] + rows["e1_rt"], rows["br_onset"] + 0.5
    waits = rows[["e1_onset", "br_onset", "e2_onset"]].to_numpy().T - ends
    assert waits.min() > 1 and waits.max() < 3.1 and waits.std(axis=1).min() > 0.3


def scanner(volumes_after_the_task=0):
    """Pulses every 2 s from the start of a scan, until so many have come on the screen that waits for the next."""
    state = {"next": None, "tail": 0, "starts": []}

    def react(scene, screen):
        if scene.kind == "pulse" and (state["next"] is None or state["tail"] == volumes_after_the_task):
            screen.time += 20
            screen.changed = screen.time
            state.update(next=screen.time, tail=-1)
            state["starts"].append(screen.time)
        if state["next"] is not None and screen.time >= state["next"]:
            state["tail"] += scene.kind == "pulse"
            state["next"] += 2
            return [KeyEvent("5", screen.time, down) for down in (True, False)]
        return [] if scene.kind == "pulse" else None

    return react, state["starts"]


@pytest.mark.parametrize("task", ["belief", "judgement"])
def test_each_scan_waits_for_its_own_first_pulse_and_is_its_own_bids_run(tmp_path, task):
    calibrated()
    design = {"scan_trials": 4, "interval_s": [2.0, 2.0]}
    belief, judgement = design | {"trials": 10, "funnel": False}, design | {"session1_trials": 0, "session2_trials": 0}
    keys = {"wait_for_pulse": True, "pulse": "5"}
    folder = short_study(tmp_path / "study", keys=keys, belief=belief, judgement=judgement | {"session3_trials": 10})
    react, starts = scanner(volumes_after_the_task=3)
    onsets = {}
    lab = FakeLab(folder.settings(), react, watcher=lambda scene: note(scene))

    def note(scene):
        if scene.kind in ("ebr", "stakes") and scene.facts["session"] != "practice":
            onsets.setdefault(scene.facts["trial"], lab.screen.time)

    sit(folder, task, lab=lab)
    *scans, practice = exported(folder, tmp_path)
    assert len(starts) == 3 and set(practice["session"]) == {"practice"}
    for events, start, numbers in zip(scans, starts, ([1, 2, 3, 4], [5, 6, 7, 8], [9, 10]), strict=True):
        first_steps = events[events["trial_type"].isin(["ebr", "stakes"])]
        assert first_steps["trial"].tolist() == numbers
        np.testing.assert_allclose(first_steps["onset"], [onsets[number] - start for number in numbers], atol=0.001)
        pulses = events["onset"][events["trial_type"] == "pulse"]
        np.testing.assert_allclose(pulses, 2 * np.arange(len(pulses)), atol=0.7)
    assert trials_of(folder, f"p1_{task}_visit1")["scan"].dropna().tolist() == [1] * 4 + [2] * 4 + [3] * 2


def test_feedback_and_questions_come_where_the_study_says_and_a_test_session_with_feedback_is_fitted(tmp_path):
    calibrated()
    design = {"feedback": [3], "ask": {"sure": 1, "relief": 4}, "session3_trials": 40}
    folder = short_study(tmp_path / "study", questions=RELIEF | {"sure": RELIEF["relief"]}, judgement=design)
    person = Volunteer(1)
    seen = pd.DataFrame(person.sit(folder, "judgement", "p1"))
    rows = trials_of(folder, "p1_judgement_visit1")
    told = seen.query("kind == 'feedback'")
    assert list(zip(told["session"], told["trial"], strict=True)) == [("3", number) for number in range(1, 41)]
    assert rows["relief"].notna().equals(rows["trial"] % 4 == 0)
    assert rows[["sure", "relief"]].stack().dropna().tolist() == seen.query("kind == 'rating'")["answer"].tolist()
    texts = person.lab.screen.texts()
    assert (
        texts.count("not be told the results") == 3 and "The stakes keep changing. After each trial you will" in texts
    )

    (events,) = exported(folder, tmp_path)
    feedback = events.query("trial_type == 'feedback'")
    third = rows.query("session == '3'")
    won = np.where(third["choice"] == "REW", np.where(third["leaned"] == "WIN", third["win"], -third["loss"]), 0)
    assert feedback["value"].tolist() == won.tolist() == third["outcome"].tolist()
    np.testing.assert_allclose(np.diff(feedback["onset"]), np.diff(told["onset"]), atol=0.001)
    predicted = fit(folder.root, tmp_path / "out").tables["judgement_predictions"]
    assert set(predicted[predicted["session"].astype(str) == "3"]["trial"]) == set(range(1, 41))


def test_a_run_with_its_own_passes_resumes_with_the_rates_that_it_would_have_had(tmp_path):
    design = {"passes": [["ebr"], ["e1", "br"], ["e2"]], "conditions": ["a", "b"], "wording": {"b": {"reversed": True}}}
    whole, paused = (belief_study(tmp_path / name, trials=20, **design) for name in ("whole", "paused"))
    sit(whole, "belief")
    sit(paused, "belief", react=quit_at("e1", session="pass2", trial=9))
    sit(paused, "belief", resume=True)
    columns = ["event", "condition", "ebr", "e1", "br", "p_good"]
    assert trials_of(paused)[columns].equals(trials_of(whole)[columns]) and trials_of(paused)["sitting"].max() == 2


@pytest.mark.parametrize("example", sorted(path.parent.name for path in EXAMPLES.glob("*/study.toml")))
def test_each_example_runs_by_itself_to_a_report(tmp_path, example, size):
    folder = StudyFolder(shutil.copytree(EXAMPLES / example, tmp_path / "study"))
    (task,) = folder.settings().tasks
    people = [f"sim{number:03}" for number in range(1, size(2, 8) + 1)]
    for name in people:
        sit(folder, task, name, pilot=True, auto=True)
    models = [f"--models={path}" for path in folder.root.glob("models.py")]
    done = valencelab("fit", folder.root, "--include-pilots", "--out", tmp_path / "out", *models)
    assert done.returncode == 0, done.stderr

    predictions = read(tmp_path / "out" / f"{task}_predictions.csv")
    counts = predictions.groupby(["model", "participant"]).size()
    assert set(predictions["participant"]) == set(people) and counts.min() >= {"belief": 76, "judgement": 170}[task]
    said = {
        "sharot-2011": "Answers ran from 3 to 77%. Some trials asked for the chance that the event would not happen.",
        "garrett-2014": "they estimated their risk again (E2) and estimated the base rate again.",
        "kuzmanovic-2018": "The steps of a trial were 2 to 4 s apart. The task was run in separate scans of up to 40",
        "kuzmanovic-2019": "dealt at random and in equal shares to the conditions self and other",
        "neville-2021": "After every 10 trials, participants answered “How do you feel right now?” from 1",
    }
    assert said[example] in Page(tmp_path / "out" / "manuscript.html").text
