"""A questionnaire as people really type it gets the right scores, or a refusal."""

import json

import pytest
from command import valencelab
from fakes import short_study, sit

from valencelab.analysis import UserError, fit
from valencelab.analysis.store.records import Details


def write(path, *items):
    listed = ", ".join(f"{{ text = {json.dumps(text)}, scale = {json.dumps(scale)} }}" for text, scale in items)
    path.write_text(f'instructions = ""\noptions = {{ Never = 0, Often = 1, Always = 2 }}\nitems = [{listed}]')


def answering(*keys):
    keys = list(keys)
    return lambda scene, _: [keys.pop(0), "return"] if scene.kind == "rating" else None


def covariates(folder, tmp_path):
    return fit(folder.root, tmp_path / "out").result.tasks[0].estimates.iloc[0]


@pytest.mark.parametrize("spelling", ["Anxiety", "anxiety ", " ANXIETY"])
def test_a_scale_spelled_in_two_ways_is_one_scale(tmp_path, spelling):
    folder = short_study(tmp_path / "s", questionnaires={"q": {"file": "q.toml"}})
    write(folder.root / "q.toml", ("A", "anxiety"), ("B", spelling), ("C", "anxiety"))
    sit(folder, "belief", react=answering("2", "2", "2"))
    assert covariates(folder, tmp_path)["q_anxiety"] == 3


def test_scores_whose_names_collide_stay_apart(tmp_path):
    asked = {name: {"file": f"{name}.toml"} for name in ("q", "q_worry", "age")}
    folder = short_study(tmp_path / "s", questionnaires=asked)
    for name, scale in (("q", "worry"), ("q_worry", "total"), ("age", "total")):
        write(folder.root / f"{name}.toml", ("A", scale))
    sit(folder, "belief", react=answering("1", "3", "2"), details=Details(age=30))
    row = covariates(folder, tmp_path)
    assert row[["q_worry_1", "q_worry_2", "age_1", "age"]].tolist() == [0, 2, 1, 30] and "q_worry" not in row


@pytest.mark.parametrize("design", [{"tasks": ["belief"]}, {"judgement": {"session1_trials": 0}}])
def test_a_questionnaire_that_would_never_be_asked_is_refused(tmp_path, design):
    folder = short_study(tmp_path, questionnaires={"q": {"file": "q.toml", "when": ["after_1"]}}, **design)
    write(tmp_path / "q.toml", ("A", "total"))
    with pytest.raises(UserError, match=r"q would never be asked.*after_belief"):
        sit(folder, "belief")


@pytest.mark.parametrize(("later", "pooled"), [(["I feel unhappy", "B"], False), (["B", "i feel  happy."], True)])
def test_items_that_were_replaced_in_mid_study_are_not_pooled(tmp_path, later, pooled):
    folder = short_study(tmp_path / "s", questionnaires={"q": {"file": "q.toml"}})
    for name, texts in (("p1", ["I feel happy", "B"]), ("p2", later)):
        write(folder.root / "q.toml", *((text, "total") for text in texts))
        sit(folder, "belief", name)
    done = valencelab("fit", folder.root, "--out", tmp_path / "out")
    assert (done.returncode, "items of q" in done.stderr) == ((0, False) if pooled else (2, True))


def test_an_alert_shows_the_items_words_until_it_is_acknowledged_and_a_later_one_comes_again(tmp_path):
    folder = short_study(tmp_path, visits=2, questionnaires={"q": {"file": "q.toml", "alert": {"2": 1}}})
    write(tmp_path / "q.toml", ("A", "total"), ("I feel unsafe.", "total"))

    def status():
        return " ".join(valencelab("status", "--study", tmp_path).stdout.split())

    sit(folder, "belief", react=answering("3", "2"))
    assert "ALERT p1: Answered “Often” to “I feel unsafe.” (q, visit 1)." in status() and "ALERT" in status()
    assert valencelab("done", "p1", "alert", "--study", tmp_path).returncode == 0 and "ALERT" not in status()
    sit(folder, "belief", visit=2, react=answering("1", "down"))
    assert status().count("ALERT") == 1 and "Skipped “I feel unsafe.” (q, visit 2)." in status()
