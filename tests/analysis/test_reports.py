"""A report's words say what its numbers do."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from fakes import calibrated, short_study, sit
from strangers import believers, observers

from valencelab.analysis import fit
from valencelab.experiments.study import enrolment


def words(path):
    page = re.sub(r"<(style|svg|script).*?</\1>", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", page)).split())


def fitted(tmp_path, trials, **options):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    return fit(tmp_path / "trials.csv", tmp_path / "out", **options)


@pytest.mark.parametrize(("sign", "more", "less"), [(1, "good", "bad"), (-1, "bad", "good")])
def test_the_first_sentence_and_a_persons_page_name_the_news_that_is_learnt_from(tmp_path, sign, more, less):
    found = fitted(tmp_path, believers(np.random.default_rng(1), "paper", 8, asymmetry=(0.35 * sign, 0.02)))
    assert found.parts[0].findings[0].startswith(f"People learn more from {more} news than from {less}")
    page = words(tmp_path / "out" / "people" / "report_p0000.html")
    assert f"followed {more} news more than {less}" in page and not re.search("optimis|pessimis", page, re.IGNORECASE)
    assert found.tables["belief_artefact"]["verdict"].iloc[0] == ("above both" if sign > 0 else "below both")


@pytest.mark.parametrize(("criterion", "choice"), [(0.8, "gamble (REW)"), (-0.8, "safe choice (SAFE)")])
def test_the_first_sentence_names_the_choice_that_people_lean_to(tmp_path, criterion, choice):
    assert (
        f"towards the {choice}"
        in fitted(tmp_path, observers(np.random.default_rng(1), 6, criterion=criterion)).parts[0].findings[0]
    )


def test_a_difference_names_the_group_that_is_higher(tmp_path):
    trials = believers(np.random.default_rng(1), "paper", 12, asymmetry=(np.repeat([0.3, -0.1], 6)[:, None], 0))
    found = fitted(tmp_path, trials.assign(group=np.where(trials["participant"] < "p0006", "sunny", "rainy")))
    assert re.search("lower in rainy than in sunny|higher in sunny than in rainy", found.parts[0].findings[0])


def test_a_study_that_names_the_papers_model_gets_its_estimate_but_no_false_claim_and_is_told_why(tmp_path):
    folder = short_study(tmp_path / "study", primary={"belief_model": "m2_alpha+A"})
    found = fitted(tmp_path, believers(np.random.default_rng(1), "part_pull", 27), study=folder.root)
    (primary,) = found.tables["belief_primary"].to_dict("records")
    assert primary["outcome"] == "A in m2_alpha+A" and primary["p"] < 0.01 and not primary["claimed"]
    assert re.search("disagree.*moving towards the rate that was shown", " ".join(found.parts[0].findings))


def test_a_rise_in_mood_is_correlated_as_a_rise(tmp_path):
    calibrated()
    folder = short_study(tmp_path / "study", mood={"affect_grid": True})
    for person in range(4):
        moves = iter([0, 0, person])

        def cheer_up_and_gamble(scene, screen, moves=moves, person=person):
            if scene.kind == "choice":
                return ["up" if scene.facts["wins"] or scene.facts["trial"] < 3 * person else "down"]
            return [*["right"] * next(moves), "return"] if scene.kind == "grid" else None

        sit(folder, "judgement", f"p{person}", react=cheer_up_and_gamble)
    related = fit(folder.root, tmp_path / "out").tables["mood_correlations"]
    assert related.query("scale == 'valence' and parameter == 'net_bias'")["r"].item() > 0.7


def test_the_manuscript_is_filled_in_from_the_studys_records(tmp_path):
    calibrated(hz=60)
    folder = short_study(tmp_path / "study", judgement={"flash_ms": 200.0})
    for person in range(4):
        for task in ("belief", "judgement"):
            sit(folder, task, f"p{person}")
    enrolment.exclude(folder, "p3", "fell asleep")
    fit(folder.root, tmp_path / "out")
    page = words(tmp_path / "out" / "manuscript.html")
    for fact in (
        "3 people",
        "fell asleep",
        "60",
        "200.0 ms",
        "rather than 250",
        "PsychoPy 20",
        "N(0, 3²)",
        "Iigaya, K.",
    ):
        assert fact in page, fact
    assert not re.search(r"\bnan\b|\bNone\b|[{}]|\bp3\b", page)
    figure = tmp_path / "out" / "figures" / "belief_primary.svg"
    assert (
        figure.with_suffix(".pdf").is_file()
        and pd.Series(re.findall(r'width="([\d.]+)pt', figure.read_text())).astype(float)[0] < 520
    )


def test_swapped_columns_put_a_caution_beside_the_finding(tmp_path):
    trials = believers(np.random.default_rng(1), "paper", 4).rename(columns={"e1": "e2", "e2": "e1"})
    assert "4 of 4 people are flagged" in str(fitted(tmp_path, trials).parts[0].cautions)
    assert re.search(r"\[[^]]*4 of 4 people are flagged[^]]*\]", words(tmp_path / "out" / "manuscript.html"))


def crossover(drug_first):
    rng, visits = np.random.default_rng(1), []
    for visit in (1, 2):
        trials = believers(rng, "paper", 10)
        on_drug = (trials["participant"] < f"p{drug_first:04}") == (visit == 1)
        visits.append(trials.assign(visit=visit, condition=np.where(on_drug, "drug", "placebo")))
    return pd.concat(visits)


def test_a_crossovers_manuscript_gives_each_conditions_mean_over_both_visits(tmp_path):
    found = fitted(tmp_path, crossover(drug_first=5), contrast="condition")
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'")
    page = words(tmp_path / "out" / "manuscript.html").replace("−", "-")
    for condition, own in a.groupby("condition")["estimate"]:
        mean, sd = re.search(rf"all {condition} 10 (\S+) \[.*?\] (\S+)", page).groups()
        assert (float(mean), float(sd)) == pytest.approx((own.mean(), own.std()), abs=0.005)
    assert not found.parts[0].cautions


def test_a_crossover_with_one_person_in_an_order_says_why_its_interval_is_wide(tmp_path):
    (caution,) = fitted(tmp_path, crossover(drug_first=1), contrast="condition").parts[0].cautions
    assert "10 people has only 0.5 degrees of freedom" in caution
