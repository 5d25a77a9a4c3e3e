"""The contrast step, against scipy, statsmodels and pingouin."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from pages import Page, says, told
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests
from strangers import believers, observers

from valencelab.analysis import UserError, fit, fit_belief, simulate
from valencelab.analysis.belief.adjusted import relative_asymmetry
from valencelab.analysis.inference.claims import Measure, decide_claim
from valencelab.analysis.inference.questions import Question
from valencelab.analysis.report import terminal
from valencelab.experiments.study.creation import create_study

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"participant": [f"p{n:02}" for n in range(36)], "group": np.repeat(["a", "b", "c"], [16, 12, 8])}
)
PEOPLE["age"] = rng.normal(40, 10, 36)
PEOPLE["first"] = rng.normal(
    PEOPLE["group"].map({"a": 0, "b": 1, "c": 3}) + PEOPLE["age"] / 20, np.repeat([1, 1, 2], [16, 12, 8])
)
PEOPLE["second"] = PEOPLE["first"] / 2 + rng.normal(1, 1, 36)
TWO = PEOPLE.query("group != 'b'")


def findings(people, contrast, adjust=(), visits=1, drug_first=None):
    rows = [
        people.assign(visit=visit, condition="", **{" value": people[name]})
        for visit, name in ((1, "first"), (2, "second"))
    ]
    if drug_first is not None:
        rows = [one.assign(condition=np.where(drug_first == (one["visit"] == 1), "drug", "placebo")) for one in rows]
    return decide_claim(
        pd.concat(rows[:visits], ignore_index=True),
        Measure(parameter="x", meaning="x", values=np.empty(0), null=0),
        Question(contrast, adjust),
    )


def of(group, column="first"):
    return PEOPLE[column][PEOPLE["group"] == group]


def test_three_groups_get_welchs_anova_and_then_pairs_with_holms_correction():
    omnibus, *pairs = findings(PEOPLE, "group")
    expected = pingouin.welch_anova(PEOPLE, "first", "group").iloc[0]
    assert (omnibus.result.statistic, omnibus.result.p) == pytest.approx((expected["F"], expected["p_unc"]), rel=0.02)
    p = [stats.ttest_ind(of(a), of(b), equal_var=False).pvalue for a, b in ("ab", "ac", "bc")]
    assert [pair.p_corrected for pair in pairs] == pytest.approx(multipletests(p, method="holm")[1])


def test_visits_are_paired_and_their_change_is_compared_between_groups():
    (visit,), (both,) = findings(PEOPLE, "visit", visits=2), findings(TWO, "group:visit", visits=2)
    assert visit.result.p == pytest.approx(stats.ttest_rel(PEOPLE["second"], PEOPLE["first"]).pvalue)
    expected = stats.ttest_ind(*(of(group, "second") - of(group) for group in "ac"), equal_var=False)
    assert (both.result.statistic, both.result.p) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(
    ("formula", "term", "asked"),
    [
        ("first ~ group + age", "group[T.c]", ("group", ("age",))),
        ("second ~ group + first", "group[T.c]", ("group:visit", ("baseline",), 2)),
        ("first ~ age + group", "age", ("age",)),
    ],
)
def test_covariates_and_baselines_are_allowed_for_as_in_a_regression_with_robust_errors(formula, term, asked):
    expected, (found,) = ols(formula, TWO).fit(cov_type="HC2"), findings(TWO, *asked)
    sign = 1 if term == "age" else -1
    assert (found.result.estimate, found.result.statistic) == pytest.approx(
        (sign * expected.params[term], sign * expected.tvalues[term])
    )


def test_an_adjusted_mean_is_that_at_the_covariates_mean():
    expected, (found,) = ols("first ~ center(age)", PEOPLE).fit(cov_type="HC2"), findings(PEOPLE, "mean", ("age",))
    assert found.result.estimate == pytest.approx(PEOPLE["first"].mean())
    assert found.result.statistic == pytest.approx(expected.tvalues["Intercept"])


def test_pairs_of_three_groups_come_from_one_regression():
    expected = ols("first ~ group + age", PEOPLE).fit(cov_type="HC2")
    _, *pairs = findings(PEOPLE, "group", ("age",))
    for pair, hypothesis, n in zip(pairs, ([0, -1, 0, 0], [0, 0, -1, 0], [0, 1, -1, 0]), (28, 24, 20), strict=True):
        test = expected.t_test(hypothesis)
        assert (pair.result.estimate, pair.result.statistic) == pytest.approx((test.effect.item(), test.tvalue.item()))
        assert pair.result.n == n


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    """Two groups whose A differs from the second of three visits on. sim001 misses the last."""
    study = create_study(tmp_path_factory.mktemp("trial"), seed=1, groups=["a", "b"], visits=3).root
    trials = simulate("belief", 16, 1, study, set={"sd_A": 0.03, "noise_sd": 2}, contrast="group:visit", effect=0.5)
    return trials.query("not (participant == 'sim001' and visit == 3)")


def scores_of(trial):
    """They part the groups after the first visit, and are otherwise noise."""
    people = trial[["participant", "visit", "group"]].drop_duplicates()
    noise = np.random.default_rng(3).normal(size=len(people))
    return people.assign(bdi=noise + 15 * ((people["group"] == "a") & (people["visit"] > 1)))


def test_a_score_on_which_the_groups_differ_is_not_claimed_to_go_with_the_outcome(trial, tmp_path):
    later = trial.query("visit == 2")
    found = fit_belief(later, covariates=scores_of(trial).query("visit == 2"), contrast="bdi")
    (primary,) = found["primary"].to_dict("records")
    a = found["parameters"].query("model == 'adjusted' and parameter == 'A'").merge(scores_of(trial))
    assert stats.pearsonr(a["bdi"], a["estimate"]).pvalue < 0.001 and not primary["claimed"]
    assert primary["estimate"] == pytest.approx(ols("estimate ~ bdi + group", a).fit().params["bdi"])


def test_a_covariate_that_the_treatment_changes_counts_as_it_was_before(trial):
    scores, trials = scores_of(trial), trial.query("visit < 3")
    every, first = (
        fit_belief(trials, covariates=given, contrast="group:visit", adjust=["bdi"])["primary"]
        for given in (
            scores[scores["visit"] < 3].drop(index=scores.query("visit == 2").index[0]),
            scores.query("visit == 1"),
        )
    )
    pd.testing.assert_frame_equal(every, first)
    assert every["claimed"].item() and every["n"].item() == 16


def test_the_words_count_and_name_the_people_of_the_test_and_the_methods_describe_it(trial, tmp_path):
    trial.to_csv(tmp_path / "a.csv", index=False)
    part = told(fit(tmp_path / "a.csv", tmp_path / "out", contrast="group:visit", adjust=["baseline"]))
    assert "in 15 participants, allowing for the first visit's value" in part.findings[-1]
    assert "Left out of the test over all levels for lack of a visit that could be analysed: sim001." in part.cautions
    manuscript = (tmp_path / "out" / "manuscript.html").read_text("utf-8")
    assert "analysis of covariance" in manuscript
    assert "for lack of a visit that could be analysed: 1 participant." in manuscript and "sim001" not in manuscript
    part = told(fit(tmp_path / "a.csv", tmp_path / "out"))
    assert "in 16 participants, averaged over visits" in part.findings[-1] and not part.cautions


def test_a_pair_that_a_guard_refuses_is_told_with_the_reason(tmp_path):
    rng = np.random.default_rng(1)
    kinds = {"sharp": {"sigma": 0.15}, "dull": {"sigma": 0.6}, "shy": {"sigma": 0.6, "criterion": -1.5}}
    groups = [observers(rng, 10, delta=0.3, **how).assign(group=name) for name, how in kinds.items()]
    trials = pd.concat(one.assign(participant=one["group"] + one["participant"]) for one in groups)
    trials.to_csv(tmp_path / "a.csv", index=False)
    sentences = told(fit(tmp_path / "a.csv", tmp_path / "out", contrast="group")).findings
    assert any(
        "lower in dull than in sharp" in sentence and "only that noise" in sentence for sentence in sentences[1:]
    )


def test_a_crossovers_effect_is_not_doubled_and_is_free_of_the_period():
    drug_first = np.arange(36) < 26
    people = PEOPLE.assign(first=0.3 * drug_first + rng.normal(0, 0.01, 36), second=5 + 0.3 * ~drug_first)
    (effect,), (period,) = (findings(people, name, visits=2, drug_first=drug_first) for name in ("condition", "visit"))
    assert (effect.result.estimate, period.result.estimate) == pytest.approx((0.3, 5), abs=0.01)


def test_covariates_come_from_a_file_and_whoever_is_unknown_or_lacks_one_is_named(tmp_path):
    simulate("belief", 8, 1).to_csv(tmp_path / "trials.csv", index=False)
    scores = "participant;BDI\n" + "".join(f"SIM00{n};{n * n},5\n" for n in range(1, 8))

    def fitted(content):
        (tmp_path / "scores.csv").write_text(content)
        return fit(tmp_path / "trials.csv", tmp_path / "out", covariates=tmp_path / "scores.csv", contrast="bdi")

    found = fitted(scores + "sim080;3\n")
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'")["estimate"][:7]
    assert found.tables["belief_primary"]["estimate"].item() == pytest.approx(
        stats.linregress(np.arange(1, 8) ** 2, a).slope
    )
    assert terminal.summary(found.result).notes == ["scores.csv has IDs that nobody has: sim080 (perhaps sim008)."]
    assert told(found).cautions[0] == "Left out of the contrast for lack of a value of BDI: sim008."
    with pytest.raises(UserError, match="row 9"):
        fitted(scores + "sim001;3\n")


def test_a_mistyped_group_exclusion_or_missing_code_is_refused_or_named(tmp_path):
    study, path = create_study(tmp_path / "study", seed=1, groups=["patient", "control"]).root, tmp_path / "a.csv"
    trials = simulate("belief", 8, 1, study)
    trials.assign(group=trials["group"].mask(trials["participant"] == "sim002", "pateint")).to_csv(path, index=False)
    with pytest.raises(UserError, match="Did you mean 'patient'"):
        fit(path, tmp_path / "out", study=study)
    part = told(fit(path, tmp_path / "out"))
    assert "pateint" not in part.findings[0] and "sim002" in part.cautions[0]

    trials.to_csv(path, index=False)
    for doses in ([20, -999], ["2.5", "1,200.5"], ["5 mg", "10 g"]):
        with pytest.raises(UserError, match=r"row \d: dose is"):
            fit_belief(trials, covariates=pd.DataFrame({"participant": ["sim001", "sim002"], "dose": doses}))
    with pytest.raises(UserError, match="excludes 'sim01', but nobody"):
        fit(path, tmp_path / "out", study=create_study(tmp_path / "other", excluded={"sim01": "asleep"}).root)


def test_someone_who_misses_a_visit_does_not_stand_out_by_the_visit_that_they_have():
    """Everyone's value rises by 10 at the second visit, which a quarter of each group miss."""
    people = TWO.assign(second=TWO["first"] + 10)
    visits = [people.assign(visit=1, value=people["first"]), people.assign(visit=2, value=people["second"])]
    visits[1] = visits[1][visits[1].index % 4 > 0]
    rows = pd.concat(visits, ignore_index=True).assign(condition="")
    means = rows.groupby("visit")["value"].mean()
    level = (rows["value"] - rows["visit"].map(means) + means.mean()).groupby(rows["participant"]).mean().to_numpy()
    measure = Measure(parameter="x", meaning="x", values=np.empty(0), null=0)
    (found,) = decide_claim(rows.rename(columns={"value": " value"}), measure, Question("group"))
    expected = stats.ttest_ind(level[:16], level[16:], equal_var=False)
    assert (found.result.statistic, found.result.p) == pytest.approx((expected.statistic, expected.pvalue))


def test_a_covariate_that_is_the_group_under_another_name_leaves_nothing_to_test():
    (found,) = findings(TWO.assign(site=TWO["group"] + " site"), "group", ("site",))
    assert np.isnan([found.result.estimate, found.result.p]).all() and not found.claimed


def test_each_counterbalanced_side_has_equal_weight_in_the_mean_however_many_people_it_has():
    rows = TWO.assign(side=TWO["group"], group="", visit=1, condition="", **{" value": TWO["first"]})
    measure = Measure(parameter="x", meaning="x", values=np.empty(0), null=0, balance=("side",))
    (found,) = decide_claim(rows, measure, Question("mean"))
    assert found.result.estimate == pytest.approx((of("a").mean() + of("c").mean()) / 2)


def test_a_group_that_only_updates_less_is_not_called_less_asymmetric_and_the_report_says_that_it_learns_less(tmp_path):
    """Both groups take in 1.8 times as much of good news as of bad."""
    rng = np.random.default_rng(2)
    groups = [
        believers(rng, "paper", 20, asymmetry=(0.2, 0.02), gain=gain).assign(group=name)
        for name, gain in (("full", 1), ("half", 0.5))
    ]
    pd.concat(one.assign(participant=one["group"] + one["participant"]) for one in groups).to_csv(
        tmp_path / "a.csv", index=False
    )
    found = fit(tmp_path / "a.csv", tmp_path / "out")
    rows = found.tables["belief_contrasts"].query("contrast == 'group'").set_index("outcome")
    of_a = rows.loc[["A in adjusted", "A in m2_alpha+A", "Raw asymmetry"]]
    assert (of_a["p"][:2] < 0.01).all() and not of_a["claimed"].any()
    assert rows.loc["A in adjusted", "estimate"] == pytest.approx(0.1, abs=0.04)
    said = " ".join(told(found).findings)
    says(said, "was higher in full than in half (full - half: # [", rows.loc["A in adjusted", "estimate"])
    says(said, "not claimed as an effect: it does not hold once the asymmetry is divided by the learning rate")
    learning = rows.loc["alpha in adjusted", "estimate"]
    says(said, "overall learning, the learning rate was higher in full than in half (full - half: # [", learning)
    assert learning == pytest.approx(0.35, abs=0.08) and "no clear evidence" not in said
    assert said.count("holds for the events that were shown") == 1


def test_the_pseudo_values_of_a_over_alpha_are_those_of_leaving_out_each_person():
    rng = np.random.default_rng(1)
    groups = np.repeat(["a", "b"], 200)
    alpha = rng.normal(np.repeat([0.7, 0.3], 200), 0.1)
    a = rng.normal(0.3 * alpha, 0.1)
    expected = []
    for members in (groups == "a", groups == "b"):
        without = (a[members].sum() - a[members]) / (alpha[members].sum() - alpha[members])
        expected += list(200 * a[members].sum() / alpha[members].sum() - 199 * without)
    assert relative_asymmetry(a, alpha, groups) == pytest.approx(expected, abs=0.01)
    assert np.isfinite(relative_asymmetry(a, np.r_[np.nan, alpha[1:]], groups)).all()


@pytest.mark.parametrize("contrast", ["group:visit", "group"])
def test_groups_are_compared_at_the_visits_that_they_share_and_the_report_says_so(trial, tmp_path, contrast):
    trial.query("visit < 3 or group == 'a'").to_csv(tmp_path / "a.csv", index=False)
    found = fit(tmp_path / "a.csv", tmp_path / "out", contrast=contrast)
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'")
    wide = a.pivot(index=["group", "participant"], columns="visit", values="estimate")
    values = wide[2] - wide[1] if contrast == "group:visit" else (wide[2] + wide[1]) / 2
    expected = stats.ttest_ind(values["a"], values["b"], equal_var=False)
    (row,) = found.tables["belief_primary"].to_dict("records")
    assert [row["statistic"], row["p"], row["n"]] == pytest.approx([expected.statistic, expected.pvalue, 16])
    assert row["claimed"]
    for page in ("report.html", "manuscript.html"):
        text = Page(tmp_path / "out" / page).text
        assert "That leaves out visit 3, for which a group had too few" in text and "over all levels" not in text


def test_a_pair_does_not_wait_for_a_test_over_all_levels_that_could_not_be_run():
    """Everyone has the first visit, and one of the other two."""
    change = np.random.default_rng(1).normal(2, 1, 36)
    later = PEOPLE.assign(visit=2 + PEOPLE.index % 2, value=PEOPLE["first"] + change)
    rows = pd.concat([PEOPLE.assign(visit=1, value=PEOPLE["first"]), later]).assign(condition="", group="")
    measure = Measure(parameter="x", meaning="x", values=np.empty(0), null=0)
    omnibus, second, *_ = decide_claim(rows.rename(columns={"value": " value"}), measure, Question("visit"))
    assert np.isnan(omnibus.result.p) and (second.claimed, second.doubt) == (True, "")
    p = [stats.ttest_1samp(change[first::2], 0).pvalue for first in (0, 1)]
    assert second.p_corrected == pytest.approx(multipletests(p, method="holm")[1][0])


def at_three_visits(lacking, contrast, adjust=()):
    """The findings, and the values by person and visit. `lacking` is a query for the rows that are missing."""
    rows = PEOPLE.merge(pd.DataFrame({"visit": [1, 2, 3]}), how="cross").assign(condition="")
    rows["value"] = np.random.default_rng(4).normal(rows["visit"] * (rows["group"] == "a"))
    rows = rows.query(f"not ({lacking})").assign(
        state=lambda rows: np.where(rows["age"] > 20 * rows["visit"], "ill", "well")
    )
    measure = Measure(parameter="x", meaning="x", values=np.empty(0), null=0)
    found = decide_claim(rows.rename(columns={"value": " value"}), measure, Question(contrast, adjust))
    return found, rows.pivot(index=["group", "participant"], columns="visit", values="value")


@pytest.mark.parametrize("contrast", ["group", "group:visit"])
def test_a_small_group_that_lacks_a_visit_is_left_out_of_the_test_and_its_label_so_that_the_others_keep_it(contrast):
    (first, *others), wide = at_three_visits("group == 'c' and visit == 3", contrast)
    assert (first.comparison.between, first.comparison.unshared, first.result.n) == (("a", "b"), (), 28)
    pair, values = (others[1], wide[3] - wide[1]) if others else (first, wide.mean(axis=1))
    assert pair.result.statistic == pytest.approx(stats.ttest_ind(values["a"], values["b"], equal_var=False).statistic)


def test_a_group_in_which_nobody_has_every_visit_is_in_no_label():
    (first, *_), _ = at_three_visits(
        "group == 'c' and visit == participant.str[-1].astype('int') % 3 + 1", "group:visit"
    )
    assert (first.comparison.between, first.result.n) == (("a", "b"), 28)


def test_a_later_visit_never_stands_in_for_a_baseline_that_a_group_lacks():
    (found,), wide = at_three_visits("group == 'b' or (group == 'c' and visit == 1)", "group:visit", ("baseline",))
    change = wide[3] - wide[2]
    assert (found.comparison.unshared, found.comparison.allowed_for) == (("visit 1",), ())
    assert found.result.statistic == pytest.approx(stats.ttest_ind(change["a"], change["c"], equal_var=False).statistic)


def test_a_state_that_changes_between_visits_keeps_them_all():
    (found,), _ = at_three_visits("visit > 3", "state")
    assert (found.comparison.unshared, found.result.n) == ((), 36)
