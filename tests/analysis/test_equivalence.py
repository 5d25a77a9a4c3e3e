"""One-tailed tests, the level, equivalence, and the means that stand beside a test."""

import numpy as np
import pandas as pd
import pytest
from pages import Page, says, told
from scipy import stats
from statsmodels.stats.weightstats import DescrStatsW, ttost_ind

from valencelab.analysis import UserError, fit, fit_belief, power, simulate
from valencelab.analysis.inference.claims import Measure, decide_claim
from valencelab.analysis.inference.contrasts import compare
from valencelab.analysis.inference.contrasts import tested_values as values_as_tested
from valencelab.analysis.inference.questions import Question
from valencelab.analysis.plan import AnalysisPlan
from valencelab.analysis.planning.power import _equivalence_sizes
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.study import Study

RNG = np.random.default_rng(3)
A, B, C = RNG.normal(0.25, 1, 40), RNG.normal(0, 0.6, 25), RNG.normal(0.8, 1, 30)


def findings(question, *groups, null=0, doubt="", **columns):
    values = np.concatenate(groups)
    measure = Measure(parameter="x", meaning="x", values=values, null=null, doubt=doubt)
    labels = np.repeat(list("abc")[: len(groups)], list(map(len, groups)))
    people = {"participant": [f"p{n}" for n in range(len(values))], "visit": 1, "condition": "", "group": labels}
    return decide_claim(pd.DataFrame(people | measure.columns | columns), measure, question)


def test_equivalence_is_two_one_sided_tests():
    (groups,) = findings(Question("group", smallest=0.7), A, B)
    assert groups.p_equivalence == pytest.approx(ttost_ind(A, B, -0.7, 0.7, usevar="unequal")[0])
    (mean,) = findings(Question(smallest=0.5), A + 1, null=1)
    assert mean.p_equivalence == pytest.approx(DescrStatsW(A).ttost_mean(-0.5, 0.5)[0])


@pytest.mark.parametrize(("sign", "way", "other_way"), [(1, "greater", "less"), (-1, "less", "greater")])
def test_a_direction_makes_both_tests_one_tailed(sign, way, other_way):
    (found,) = findings(Question("group", sign=sign, smallest=0.5), A, B)
    assert found.p_corrected == pytest.approx(stats.ttest_ind(A, B, equal_var=False, alternative=way).pvalue)
    beyond = stats.ttest_ind(A - sign * 0.5, B, equal_var=False, alternative=other_way)
    assert found.p_equivalence == pytest.approx(beyond.pvalue)


def test_each_conclusion_follows_from_the_level():
    p = stats.ttest_ind(C, B, equal_var=False).pvalue
    assert [findings(Question("group", alpha=alpha), C, B)[0].conclusion for alpha in (1.1 * p, 0.9 * p)] == [
        "an effect",
        "undecided",
    ]
    (small,) = findings(Question("group", smallest=2), C, B)
    assert small.claimed and small.conclusion == "none that matters"
    assert not findings(Question("group", smallest=2, alpha=0.9 * small.p_equivalence), C, B)[0].ruled_out


def test_with_three_groups_every_pair_must_be_small():
    omnibus, *pairs = findings(Question("group", smallest=0.8), A, B, C)
    assert omnibus.p_equivalence == pytest.approx(ttost_ind(B, C, -0.8, 0.8, usevar="unequal")[0])
    assert pairs[0].ruled_out and not omnibus.ruled_out


def test_a_slope_is_judged_over_one_sd_of_its_score_whatever_the_unit():
    score = RNG.normal(size=len(A))
    found = [findings(Question("dose", smallest=0.4), A, dose=unit * score)[0].p_equivalence for unit in (1, 100)]
    result = findings(Question("dose"), A, dose=score)[0].result
    error = abs(result.estimate / result.statistic)
    expected = stats.t.sf((0.4 / score.std(ddof=1) - abs(result.estimate)) / error, result.df)
    assert found == pytest.approx([expected, expected])


@pytest.mark.parametrize(
    ("hindrance", "ruled_out"),
    [({}, True), ({"doubt": "belief.private_knowledge"}, False), ({"visit": [1] * len(A) + [2] * len(B)}, False)],
    ids=["none", "of the design", "each group at its own visit"],
)
def test_an_effect_that_something_else_could_hide_is_not_ruled_out(hindrance, ruled_out):
    (found,) = findings(Question("group", smallest=2), A, B, **hindrance)
    assert found.p_equivalence < 0.001 and found.ruled_out == ruled_out
    assert found.conclusion == ("none that matters" if ruled_out else "undecided")


@pytest.mark.parametrize(
    ("settings", "contrast", "sign"),
    [
        ({"groups": ["a", "b"]}, "", 1),
        ({"groups": ["patient", "control"]}, "", -1),
        ({"groups": ["patient", "control"], "visits": 2}, "group:visit", -1),
        ({"groups": ["patient", "control"], "visits": 2}, "visit", 1),
        ({"groups": ["y", "x"], "conditions": ["placebo", "drug"], "visits": 2}, "group:condition", 1),
    ],
)
def test_a_direction_speaks_of_the_level_that_was_listed_first(settings, contrast, sign):
    plan = AnalysisPlan.of(Study(seed=1, primary={"contrast": contrast, "direction": "higher"}, **settings))
    assert plan.main_question(["group"], "belief").sign == sign
    assert plan.with_options("mean").main_question(["group"], "belief").sign == 0


def test_three_groups_have_no_direction(tmp_path):
    with pytest.raises(UserError, match="needs two groups"):
        create_study(tmp_path, groups=["a", "b", "c"], primary={"direction": "lower"})


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("contrast", ["mean", "group", "visit", "condition", "group:visit", "group:condition", "score"])
def test_the_tested_values_give_the_tests_own_estimate(contrast, seed):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"participant": [f"p{n:02}" for n in range(30)], "group": rng.choice(["a", "b"], 30)})
    people = people.assign(age=rng.normal(size=30) + (people["group"] == "a"), score=rng.normal(size=30))
    rows = people.assign(first=rng.integers(2, size=30)).merge(pd.DataFrame({"visit": [1, 2]}), how="cross")
    rows["condition"] = np.where((rows["visit"] + rows["first"]) % 2, "x", "y") if "condition" in contrast else ""
    rows = rows.assign(value=rng.normal(size=60) + rows["age"] * rows["visit"])[rng.random(60) < 0.85]
    question = Question(contrast, ("age", "baseline")[: 1 + seed % 2])
    (comparison,) = compare(rows, ["value"], question, [0])
    tested = values_as_tested(rows, "value", question)
    means = tested.groupby(["between", "within"])["value"].mean().unstack().to_numpy()
    if "baseline" in comparison.allowed_for:
        first = rows[rows["participant"].isin(comparison.people) & (rows["visit"] == 1)]
        assert means[:, 0] == pytest.approx(first.groupby("group")["value"].mean()), "the baseline is shown as it was"
        means = means[:, 1:]
    if contrast == "score":
        shown = stats.linregress(tested["score"], tested["value"]).slope
    else:
        change = (
            means[:, 0] if means.shape[1] == 1 else (means[:, 0] - means[:, 1]) * (-1 if "visit" in contrast else 1)
        )
        shown = change[0] - change[1:].sum()
    assert shown == pytest.approx(comparison.results[0].estimate)
    assert set(tested["participant"]) == comparison.people


def fitted(tmp_path, task, people=16, **primary):
    designs = {"belief": {"trials": 30}, "judgement": {"session1_trials": 0, "session3_trials": 60}}
    no_mood = {"affect_grid": False, "items": "none"}
    study = create_study(tmp_path / "study", seed=1, groups=["b", "a"], mood=no_mood, primary=primary, **designs).root
    simulate(task, people, study=study).to_csv(tmp_path / "trials.csv", index=False)
    return fit(tmp_path / "trials.csv", tmp_path / "out", study=study)


def test_a_null_result_says_what_it_excludes_in_points(tmp_path):
    done = fitted(tmp_path, "belief")
    row = done.tables["belief_primary"].set_index("contrast").loc["group"]
    assert row["conclusion"] == "undecided" and not row["ruled_out"]
    says(told(done).findings[0], "excludes only those below # or above #.", row["lower"], row["upper"])
    says(told(done).findings[0], "amount to # and # percentage points", 2 * 10 * row["lower"], 2 * 10 * row["upper"])


def test_an_effect_that_is_ruled_out_is_told_so_and_a_log_is_told_as_one(tmp_path):
    done = fitted(tmp_path, "judgement", judgement_parameter="sigma", judgement_smallest_effect=1.5, alpha=0.01)
    tests = done.tables["judgement_primary"].set_index("contrast")
    assert tests["ruled_out"].to_dict() == {"mean": False, "group": True}
    page = Page(tmp_path / "out" / "manuscript.html")
    page.says("matters, 1.5, were ruled out (equivalence test, p < 0.001). So there was no effect that matters.")
    page.says(
        "perceptual noise was # [#, #] (the mean on the log",
        *np.exp(tests.loc["mean", ["estimate", "lower", "upper"]].astype(float)),
    )
    page.says("The primary outcome was perceptual noise (log scale)")
    page.says("at α = .01.")
    assert "the bias b was tested" not in page.text and "Affect Grid" not in page.text


def test_power_plans_for_equivalence(tmp_path):
    settings = {"belief_model": "update", "belief_smallest_effect": 1.5, "people": 24}
    study = create_study(tmp_path / "study", seed=1, tasks=["belief"], belief={"trials": 24}, primary=settings).root
    planned = power("belief", study, tmp_path / "out", trials=[24], studies=60, workers=1)
    table = planned.tables["power"]
    assert set(table["effect"]) == {0, 1.5} and set(table["people"]) == {12, 24, 48}
    trials = simulate("belief", 1500, 7, study, effect=0).query("session == 'main'")
    update = (trials["e2"] - trials["e1"]) * np.sign(trials["br"] - trials["ebr"])
    sd = update.groupby([trials["participant"], trials["br"] < trials["ebr"]]).mean().unstack().diff(axis=1)[True].std()
    by_formula = ((stats.norm.ppf(0.95) + stats.norm.ppf(0.9)) * sd / 1.5) ** 2 + 1.4
    assert planned.tables["equivalence_sample_size"]["people"][0] == pytest.approx(by_formula, rel=0.25)


def test_the_people_needed_for_equivalence_are_found_beyond_the_sizes_that_were_simulated():
    people, smallest = np.array([5, 25, 30]), 0.4
    z = stats.norm.ppf((np.arange(2000)[:, None] + 0.5) / 2000)
    ruled_out = np.abs(z) < smallest * np.sqrt(people) - stats.norm.ppf(0.95)
    found = _equivalence_sizes(people, ruled_out, Question(smallest=smallest), step=1)["people"]
    assert found.tolist() == pytest.approx(((1.645 + stats.norm.ppf([0.9, 0.95])) / smallest) ** 2, rel=0.05)


@pytest.mark.parametrize("effect", [0.5, -0.5])
@pytest.mark.parametrize(("direction", "sign"), [("higher", 1), ("lower", -1)])
def test_a_simulated_effect_goes_the_way_that_the_study_predicts(tmp_path, direction, sign, effect):
    primary = {"contrast": "group", "direction": direction}
    study = create_study(tmp_path, seed=1, tasks=["belief"], groups=["patient", "control"], primary=primary).root
    estimates = fit_belief(simulate("belief", 12, study=study, effect=effect))["parameters"]
    means = estimates.query("model == 'm2_alpha+A' and parameter == 'A'").groupby("group")["estimate"].mean()
    assert means["patient"] - means["control"] == pytest.approx(sign * 0.5, abs=0.2)


def test_a_small_mean_or_effect_of_condition_is_ruled_out_although_the_groups_are_the_main_question(tmp_path):
    design = {"groups": ["a", "b"], "conditions": ["x", "y"], "visits": 2}
    study = create_study(tmp_path / "study", seed=1, **design, primary={"belief_smallest_effect": 0.1}).root
    simulate("belief", 32, 1, study, set={"A": 0, "sd_A": 0.03}).to_csv(tmp_path / "a.csv", index=False)
    found = fit(tmp_path / "a.csv", tmp_path / "out", study=study)
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'")
    a = a.groupby("participant")["estimate"].mean()
    for table in ("belief_primary", "belief_contrasts"):
        (row,) = found.tables[table].query("contrast == 'mean' and outcome == 'A in adjusted'").to_dict("records")
        assert row["p_equivalence"] == pytest.approx(DescrStatsW(a).ttost_mean(-0.1, 0.1)[0])
        assert row["conclusion"] == "none that matters"
    for finding, subject in zip(told(found).findings, ["(a − b: ", "(x − y: ", "(mean "], strict=False):
        assert subject in finding and finding.endswith("So there was no effect that matters.")
