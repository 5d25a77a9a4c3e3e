"""A report's words say what its numbers do."""

import re
from importlib.metadata import version
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from fakes import calibrated, short_study, sit
from pages import Page, says, told
from strangers import believers, observers

from valencelab.analysis import fit
from valencelab.analysis.study.result import Disagreement
from valencelab.experiments.study import enrolment


def fitted(tmp_path, trials, **options):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    return fit(tmp_path / "trials.csv", tmp_path / "out", **options)


@pytest.mark.parametrize(
    ("kinds", "sign", "finding", "scope"),
    [
        (["negative"], 1, "moved further after lower rates than", "adverse, good news was always a lower rate"),
        (["negative"], -1, "moved further after higher rates than", "adverse, good news was always a lower rate"),
        (["positive"], 1, "moved further after higher rates than", "positive, good news was always a higher rate"),
        (["negative", "positive"], 1, "learned more from good news than", "] for adverse events, −0.4"),
        (["negative", "positive"], -1, "learned more from bad news than", "] for adverse events, 0.3"),
    ],
)
def test_the_first_sentence_says_what_the_events_can_show_and_no_more(tmp_path, kinds, sign, finding, scope):
    trials = believers(np.random.default_rng(1), "paper", 12, asymmetry=(0.35 * sign, 0.02), kinds=kinds)
    found = fitted(tmp_path, trials)
    first, second, third, *_ = told(found).findings
    assert first.startswith(f"Participants {finding}") and "for the events that were shown" in second and scope in third
    page = Page(tmp_path / "out" / "people" / "report_p0000.html").text
    assert "cannot show whether good and bad" in page and not re.search("optimis|pessimis", page, re.IGNORECASE)
    assert found.tables["belief_artefact"]["verdict"].iloc[0] == ("above both" if sign > 0 else "below both")


@pytest.mark.parametrize(("criterion", "choice"), [(0.8, "gamble"), (-0.8, "safe choice")])
def test_the_first_sentence_names_the_choice_that_people_lean_to(tmp_path, criterion, choice):
    assert (
        f"towards the {choice}"
        in told(fitted(tmp_path, observers(np.random.default_rng(1), 6, criterion=criterion))).findings[0]
    )


def test_a_difference_names_the_group_that_is_higher(tmp_path):
    trials = believers(np.random.default_rng(1), "paper", 12, asymmetry=(np.repeat([0.3, -0.1], 6)[:, None], 0))
    found = fitted(tmp_path, trials.assign(group=np.where(trials["participant"] < "p0006", "sunny", "rainy")))
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'").groupby("group")["estimate"]
    says(told(found).findings[0], "lower in rainy than in sunny (rainy - sunny: # [", -a.mean().diff().iloc[1])


def test_a_study_that_names_the_papers_model_gets_its_estimate_but_no_false_claim_and_is_told_why(tmp_path):
    folder = short_study(tmp_path / "study", primary={"belief_model": "m2_alpha+A"})
    found = fitted(tmp_path, believers(np.random.default_rng(1), "part_pull", 27), study=folder.root)
    (primary,) = found.tables["belief_primary"].to_dict("records")
    assert primary["outcome"] == "A in m2_alpha+A" and primary["p"] < 0.01 and not primary["claimed"]
    assert re.search(
        "conclusions about the mean: model m2.*Ways of updating that ignore valence", " ".join(told(found).findings)
    )


def test_the_manuscript_is_filled_in_from_the_studys_records(tmp_path):
    calibrated(hz=60)
    folder = short_study(tmp_path / "study", judgement={"flash_ms": 200.0})
    for person in range(4):
        for task in ("belief", "judgement"):
            sit(folder, task, f"p{person}")
    enrolment.exclude(folder, "p3", "fell asleep")
    fit(folder.root, tmp_path / "out")
    page = Page(tmp_path / "out" / "manuscript.html")
    page.says("The primary analysis included 3 participants")
    assert {"Participants": "Excluded: fell asleep", "All": "1"} in page.table("Participants")
    page.says(
        "The 24 fitted flashes of session 3 were timed by counting frames at 60 Hz (which gives 200.0 ms). "
        "They lasted 200.0 ms on average"
    )
    page.says("the duration of the patch, in ms, was 200 rather than 250")
    page.says(f"run with valencelab {version('valencelab')} and PsychoPy {version('psychopy')}")
    page.says("Every event was adverse.")
    assert "jackknife" not in page.text, "three people are too few for the adjusted model"
    assert not re.search(r"\bnan\b|\bNone\b|[{}]|\bp3\b", page.text)
    figure = tmp_path / "out" / "figures" / "belief_primary.svg"
    width_pt = float(re.search(r'width="([\d.]+)pt', figure.read_text("utf-8"))[1])
    assert width_pt == pytest.approx(85 / 25.4 * 72, abs=0.01), "a journal's column is 85 mm wide"
    assert b"/CIDFontType2" in figure.with_suffix(".pdf").read_bytes(), "publishers ask for TrueType fonts"
    own_page = Page(tmp_path / "out" / "people" / "report_p0.html").text
    assert not re.findall(r"24 fitted flashes|for \d participants?", own_page), "those are facts about everyone"


def test_swapped_columns_put_a_caution_beside_the_finding(tmp_path):
    trials = believers(np.random.default_rng(1), "paper", 4).rename(columns={"e1": "e2", "e2": "e1"})
    assert "4 of 4 people have a doubtful or unusable session" in str(told(fitted(tmp_path, trials)).cautions)
    assert re.search("<mark>[^<]*4 of 4 people have a doubtful", Page(tmp_path / "out" / "manuscript.html").markup)


def test_a_crossover_with_one_person_in_an_order_says_why_its_interval_is_wide(tmp_path):
    rng, visits = np.random.default_rng(1), []
    for visit in (1, 2):
        trials = observers(rng, 10)
        on_drug = (trials["participant"] == "p0000") == (visit == 1)
        visits.append(trials.assign(visit=visit, condition=np.where(on_drug, "drug", "placebo")))
    cautions = told(fitted(tmp_path, pd.concat(visits), contrast="condition")).cautions
    assert "10 people has only 0.5 degrees of freedom" in cautions[0]


@pytest.mark.parametrize(
    ("stakes", "sentence"),
    [
        (
            {},
            "The primary outcome was the judgement bias (b) in the model with a free weight on the stakes. "
            "It was tested in 4 participants.",
        ),
        (
            {"win": 5, "loss": 5},
            "These trials could not give the planned outcome, the judgement bias (b) in the model with a free weight "
            "on the stakes. So the outcome was the judgement bias (b) in the original model without lapses. "
            "It was tested in 4 participants.",
        ),
    ],
)
def test_the_report_says_whether_its_outcome_is_the_planned_one(tmp_path, stakes, sentence):
    assert told(fitted(tmp_path, observers(np.random.default_rng(1), 4).assign(**stakes))).findings[-1] == sentence
    Page(tmp_path / "out" / "manuscript.html").says("to be practice, mistimed, or answered within 100 ms.")


@pytest.mark.parametrize(
    ("ours", "p", "close"), [(0.21, 0.01, True), (0.19, 0.01, False), (0.41, 0.01, False), (0.3, 0.06, False)]
)
def test_two_estimates_are_called_close_only_within_a_third_of_the_papers(ours, p, close):
    def finding(estimate):
        return SimpleNamespace(result=SimpleNamespace(estimate=estimate), significant=p < 0.05)

    assert Disagreement(finding(0.3), finding(ours)).only_in_certainty == close
