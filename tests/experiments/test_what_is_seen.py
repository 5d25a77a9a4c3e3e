"""Both tasks as a person meets them: what is on the screen must be what the data say, and come back out of the fit."""

import os

import numpy as np
import pandas as pd
import pytest
from fakes import FakeLab, calibrated, rows, short_study, sit
from observer import Observer

from valencelab.analysis import fit, fit_judgement, read_trials
from valencelab.experiments.study import enrolment

FULL = {"practice_trials": 10, "session1_trials": 20, "session2_trials": 4, "session3_trials": 250, "flash_ms": 120.0}


def observe(folder, task, observer, participant="p1"):
    lab = FakeLab(folder.settings(), observer, watcher=observer.glimpse)
    return sit(folder, task, participant, lab=lab)[0]


def estimates(table, model):
    return table.query("model == @model").set_index("parameter")["estimate"]


@pytest.mark.parametrize("language", ["en", "de"])
def test_a_readers_learning_rates_come_back_out_of_the_fit(tmp_path, language):
    folder = short_study(tmp_path / "study", language=language, comprehension=True, belief={"trials": 60})
    observe(folder, "belief", Observer(language))
    found = estimates(fit(folder.root, tmp_path / "out").tables["belief_parameters"], "m2_alpha+A")
    assert found.to_dict() == pytest.approx({"alpha": 0.6, "A": 0.2}, abs=0.03)


@pytest.mark.parametrize(
    ("language", "side", "learns_from"),
    [("en", "left", "words"), ("en", "right", "picture"), ("de", "right", "words"), ("de", "left", "picture")],
)
def test_an_observer_sees_what_the_data_say_and_its_parameters_come_back(tmp_path, language, side, learns_from):
    calibrated()
    folder = short_study(tmp_path / "study", language=language, comprehension=True, judgement=FULL)
    person = next(one for one in (enrolment.enrol(folder) for _ in range(2)) if one.win_side == side)
    observer = Observer(language, learns_from)
    record = observe(folder, "judgement", observer, person.participant)
    seen, saved = pd.DataFrame(observer.trials), pd.read_csv(folder.trials_file(record), dtype={"session": str})

    assert all(attempt.passed for attempt in record.attempts if attempt.check.startswith("judgement."))
    assert seen["part"].tolist() == saved["session"].tolist()
    assert seen["towards_win"].to_numpy() == pytest.approx(saved["ambiguity"], abs=0.02)
    assert seen["choice"].str.upper().tolist() == saved["choice"].tolist()
    for number, bar, column in (("win", "green_up", "win"), ("lose", "red_down", "loss")):
        assert seen[number].tolist() == saved[column].tolist()
        assert seen[bar].to_numpy() == pytest.approx(0.003 * saved[column])
    # In light, not in grey levels, the stripes average out to their background.
    assert seen[["mean_light", "edge_light"]].to_numpy() == pytest.approx(0.5, abs=0.004)

    clear = seen["towards_win"].abs() > 0.03
    earned = np.where(seen["towards_win"] > 0, seen["win"], -seen["lose"]) * (seen["choice"] == "rew")
    assert saved["outcome"][clear].tolist() == earned[clear].tolist()
    assert seen["feedback"].notna().tolist() == seen["part"].isin(["practice", "2"]).tolist()
    told = seen["feedback"][clear].dropna().str.replace("−", "-").str.extract(r"(-?\d+)")[0].astype(int)
    assert told.tolist() == earned[told.index].tolist()

    found = fit(folder.root, tmp_path / "out").tables["judgement_individual"].query("session == '3'")
    truth = {"sigma": observer.sigma, "net_bias": observer.net_bias, "stake_weight": observer.stake_weight}
    assert estimates(found, "stake_weight")[list(truth)].to_dict() == pytest.approx(truth, rel=0.35)


def test_a_rating_is_the_number_that_was_marked(tmp_path):
    folder, observer = short_study(tmp_path / "study", mood={"items": "panas"}), Observer()
    calibrated()
    observe(folder, "judgement", observer)
    scores = fit(folder.root, tmp_path / "out").tables["mood_scores"].set_index(["point", "scale"])["score"]
    positive = "Interested Excited Strong Enthusiastic Proud Alert Inspired Determined Attentive Active"
    assert len(observer.ratings) == 60
    for number, point in enumerate(("start", "after_1", "after_3")):
        marked = dict(observer.ratings[20 * number : 20 * number + 20])
        assert scores[point, "positive_affect"] == sum(marked[word] for word in positive.split())
        assert scores[point].sum() == sum(marked.values())


def test_a_response_time_counts_from_the_flash(tmp_path):
    folder, shown = short_study(tmp_path), {}

    def dawdle(scene, screen):
        first = next(
            refresh for refresh, other in screen.film if other.facts == scene.facts and other.kind == scene.kind
        )
        shown[scene.kind] = first / 60
        return [] if screen.time < shown[scene.kind] + {"stakes": 2.0, "choice": 0.5}.get(scene.kind, 0) else None

    record, _ = sit(folder, "judgement", pilot=True, react=dawdle)
    assert [float(row["rt"]) for row in rows(folder, record.stem)] == pytest.approx([0.25 + 0.5] * 17, abs=0.05)


def test_the_times_of_a_trial_that_was_on_hold_are_not_analysed(tmp_path):
    folder = short_study(tmp_path)
    sit(folder, "judgement", pilot=True)
    trials = read_trials(folder.root, include_pilots=True).query("session == '3'")
    slow = trials.assign(paused=trials["trial"] == 2, rt=np.where(trials["trial"] == 2, 60, 0.5))
    assert fit_judgement(slow)["curves"]["rt"].max() == 0.5


def test_each_trial_is_synced_to_the_disk_before_the_next_is_shown(tmp_path, monkeypatch):
    folder, synced, sync, checked = short_study(tmp_path), {}, os.fsync, []
    path = folder.data / "p1_belief_visit1.csv"

    def noted(descriptor):
        sync(descriptor)
        synced[os.fstat(descriptor).st_ino] = os.fstat(descriptor).st_size

    def react(scene, screen):
        if scene.kind == "ebr":
            checked.append(synced.get(path.stat().st_ino) == path.stat().st_size)

    monkeypatch.setattr(os, "fsync", noted)
    sit(folder, "belief", react=react)
    assert checked == [True] * 8


def test_after_a_swap_the_observer_follows_the_new_side_and_its_sense_of_vertical_is_fitted(tmp_path):
    calibrated()
    folder, observer = short_study(tmp_path / "study", judgement=FULL | {"swap_sides": True}), Observer(crooked_deg=0.3)
    record = observe(folder, "judgement", observer)
    saved = pd.read_csv(folder.trials_file(record), dtype={"session": str})
    assert saved.query("session == '3'")["win_side"].value_counts().tolist() == pytest.approx([125, 125], abs=1)
    assert [trial["towards_win"] for trial in observer.trials] == pytest.approx(saved["ambiguity"].tolist(), abs=0.02)
    assert [bool(trial["feedback"]) for trial in observer.trials] == saved["session"].isin(
        ["practice", "2", "swap"]
    ).tolist()
    found = fit(folder.root, tmp_path / "out").tables["judgement_individual"].query("session == '3'")
    truth = {"vertical": 0.3 / 1.4, "net_bias": observer.net_bias}
    assert estimates(found, "stake_weight")[list(truth)].to_dict() == pytest.approx(truth, rel=0.45)
