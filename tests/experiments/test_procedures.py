"""Comprehension checks, the classic protocol and questionnaires."""

from datetime import timedelta
from itertools import groupby, takewhile

import pytest
from command import valencelab
from fakes import calibrated, quit_at, rows, short_study, sit

from valencelab.analysis import fit, read_trials
from valencelab.analysis.loading.materials import wording
from valencelab.analysis.questionnaires.scores import as_covariates, scores
from valencelab.analysis.store.log import now
from valencelab.experiments.sitting import run, sequence
from valencelab.stimuli.study import PRESETS

SLEEP = """
instructions = "Think of the last two weeks."
options = { "Never" = 0, "Some nights" = 1, "Most nights" = 2, "Every night" = 3 }
items = ["I lay awake.", { text = "I slept well.", reverse = true }, "I had nightmares."]
"""
CLASSIC = PRESETS["classic"]["belief"] | {"ratings": ["vividness", "arousal"], "funnel": False}


def test_a_wrong_answer_brings_its_page_back_and_is_recorded(tmp_path):
    mistakes = [1]

    def once_wrong(scene, screen):
        if scene.kind == "options" and mistakes:
            return [*["down"] * (1 + (scene.facts["right"] + mistakes.pop()) % 3), "return"]
        return None

    record, screen = sit(short_study(tmp_path, comprehension=True), "belief", react=once_wrong)
    assert [attempt.passed for attempt in record.attempts[:3]] == [False, True, True]
    pages = [scene.elements[0].text for _, scene in screen.film if scene.kind == "page"]
    assert "four steps" in pages[1 + next(n for n, page in enumerate(pages) if "not quite right" in page)]


@pytest.mark.parametrize(("comprehension", "practised"), [(True, 4 + 6 + 6), (False, 4)])
def test_a_failed_practice_is_repeated_twice_and_then_the_experimenter_is_fetched(tmp_path, comprehension, practised):
    calibrated()
    folder = short_study(tmp_path, comprehension=comprehension, judgement={"practice_trials": 4})

    def backwards(scene, screen):
        return ["down" if scene.facts["wins"] else "up"] if scene.kind == "choice" else None

    record, screen = sit(folder, "judgement", react=backwards)
    assert len(read_trials(folder.root).query("session == 'practice'")) == practised and record.status == "complete"
    assert ("go through it with you" in screen.texts()) == comprehension


@pytest.mark.parametrize("stop", [("e1", "main"), ("e2", "second"), ("recalled", "recall"), ("rating", None)], ids=str)
def test_the_classic_protocol_runs_in_passes_and_resumes_in_each(tmp_path, stop):
    folder = short_study(tmp_path / "study", belief=CLASSIC)
    where = {"session": stop[1], "trial": 3} if stop[1] else {}
    assert sit(folder, "belief", react=quit_at(stop[0], **where))[0].status == "started"
    record, screen = sit(folder, "belief", resume=True)
    first, second = (
        [row for row in rows(folder, record.stem) if row["session"] == name] for name in ("main", "second")
    )
    orders = [[row["event"] for row in some] for some in (first, second)]
    assert sorted(orders[0]) == sorted(orders[1]) and orders[0] != orders[1] and "not real statistics" in screen.texts()
    assert not any(scene.kind == "ebr" or (scene.kind == "e2" and "br" in scene.facts) for _, scene in screen.film)

    e2 = {row["event"]: int(row["e2"]) for row in second}
    moved = [(int(row["e1"]) - e2[row["event"]]) for row in first if int(row["br"]) < int(row["e1"])]
    means = fit(folder.root, tmp_path / "out").tables["belief_means"].set_index("measure")
    assert means.loc["Actual update", "good"] == pytest.approx(sum(moved) / len(moved))


def test_a_questionnaire_from_a_file_is_scored_can_be_skipped_and_alerts_only_the_experimenter(tmp_path):
    asking = {"sleep": {"file": "sleep.toml", "when": ["visit"], "alert": {"3": 2}}}
    folder = short_study(tmp_path / "study", questionnaires=asking)
    (folder.root / "sleep.toml").write_text(SLEEP)
    calibrated()

    def answering(*moves):
        left = list(moves)
        return lambda scene, _: [*left.pop(0), "return"] if scene.kind == "rating" else None

    last, first = ["right"] * 4, ["left"] * 4
    _, screen = sit(folder, "belief", "p1", answering(last, first, last))
    sit(folder, "judgement", "p1", answering())  # asked once in a visit
    record, _ = sit(folder, "belief", "p2", answering(["down"], last, first))
    assert record.answers[0].score is None and "ALERT" not in screen.texts()
    said = valencelab("status", "--study", folder.root).stdout
    assert said.count("ALERT") == 1 and "ALERT p1: Answered “Every night” to “" in said
    sit(folder, "belief", "p3", answering(first, first, first))
    sit(folder, "belief", "p4", answering(last, first, first))
    found = fit(folder.root, tmp_path / "out", contrast="sleep").tables
    assert found["questionnaire_scores"]["score"].tolist() == [9, 3, 6]
    assert found["belief_primary"]["n"].item() == 3


def test_after_a_long_gap_a_questionnaire_starts_afresh_and_no_change_of_mood_spans_it(tmp_path, monkeypatch):
    calibrated()
    folder, stop = short_study(tmp_path / "study", mood={"items": "panas"}), quit_at("rating", item="Alert")
    sit(folder, "judgement", react=lambda scene, screen: stop(scene, screen) if "Part 1" in screen.texts() else None)
    for module in (sequence, run):
        monkeypatch.setattr(module, "now", lambda: now() + timedelta(days=1))
    record, screen = sit(folder, "judgement", resume=True)
    assert (record.long_gaps, record.answers[0].stretch, record.answers[-1].stretch) == (1, 0, 1)
    assert next(scene.facts["item"] for _, scene in screen.film if scene.kind == "rating") == "Interested"
    found = fit(folder.root, tmp_path / "out")
    assert len(found.tables["mood_scores"]) == 6 and found.tables["mood_correlations"].empty


def test_a_questionnaire_that_is_asked_twice_gives_a_covariate_for_each_time(tmp_path):
    folder = short_study(
        tmp_path, questionnaires={"sleep": {"file": "sleep.toml", "when": ["before_belief", "after_belief"]}}
    )
    (folder.root / "sleep.toml").write_text(SLEEP)
    moves = [["left"] * 4] * 3 + [["right"] * 4] * 3
    record, _ = sit(
        folder, "belief", react=lambda scene, _: [*moves.pop(0), "return"] if scene.kind == "rating" else None
    )
    (row,) = as_covariates(scores([record]))[0].to_dict("records")
    assert row == {"participant": "p1", "visit": 1, "sleep_before_belief": 0 + 3 + 0, "sleep_after_belief": 3 + 0 + 3}


def test_a_rate_is_recalled_on_the_whole_scale_and_a_risk_is_given_on_the_studys_own(tmp_path):
    def to_an_end(scene, _):
        if scene.kind in ("e1", "recalled") and scene.facts[scene.kind] is None:
            return ["up" if scene.facts["trial"] % 2 else "down"] * 60 + ["return"]
        return None

    folder = short_study(tmp_path, belief=CLASSIC | {"ratings": []})
    saved = rows(folder, sit(folder, "belief", react=to_an_end)[0].stem)
    assert {row["e1"] for row in saved if row["session"] == "main"} == {"3", "77"}
    assert {row["recalled"] for row in saved if row["session"] == "recall"} == {"1", "99"}


def test_a_repeated_practice_pays_and_marks_each_gabor_by_the_way_that_it_leans(tmp_path):
    calibrated()
    folder = short_study(tmp_path, comprehension=True, judgement={"practice_trials": 4})
    record, _ = sit(folder, "judgement", react=lambda scene, _: ["up"] if scene.kind == "choice" else None)
    further = [row for row in rows(folder, record.stem) if row["session"] == "practice"][4:]
    shown = sorted((float(row["ambiguity"]), row["leaned"], int(row["outcome"]) > 0) for row in further)
    assert shown == [(-1, "LOSS", False)] * 6 + [(1, "WIN", True)] * 6


def test_each_judgement_session_but_the_practice_waits_for_the_scanner(tmp_path):
    calibrated()
    _, screen = sit(short_study(tmp_path, keys={"pulse": "t", "wait_for_pulse": True}), "judgement")
    steps = [scene.facts.get("session", "pulse") for _, scene in screen.film if scene.kind in ("pulse", "stakes")]
    assert [step for step, _ in groupby(steps)] == ["practice", "pulse", "1", "pulse", "2", "pulse", "3"]


def test_a_long_wait_within_one_sitting_counts_as_a_gap_too(tmp_path, monkeypatch):
    def overnight(scene, _):
        if scene.kind == "stakes" and scene.facts["session"] == "1":
            monkeypatch.setattr(run, "now", lambda: now() + timedelta(days=1))

    calibrated()
    record, _ = sit(short_study(tmp_path, mood={"affect_grid": True}), "judgement", react=overnight)
    assert {answer.point: answer.stretch for answer in record.answers} == {"start": 0, "after_1": 1, "after_3": 1}


def test_the_demo_explains_the_belief_task_before_its_keys(tmp_path):
    record, screen = sit(short_study(tmp_path), "belief", pilot=True, demo=True)
    before_the_trials = [scene for _, scene in takewhile(lambda shown: shown[1].kind != "ebr", screen.film)]
    pages = list(dict.fromkeys(scene.elements[0].text for scene in before_the_trials if scene.kind == "page"))
    explanation = wording({}, record.settings).each("belief.instructions")
    assert pages[1 : 1 + len(explanation)] == explanation
