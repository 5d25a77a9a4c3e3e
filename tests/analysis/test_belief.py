import json
from pathlib import Path

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from strangers import believers, paper

from valencelab.analysis import BeliefModel, BeliefPopulation, UserError, fit_belief, simulate
from valencelab.analysis.inference.selection import select

REFERENCE = Path(__file__).parent / "reference"


@pytest.fixture(scope="module")
def trials():
    main = simulate("belief", 14, 3).query("session == 'main'")
    return main.assign(group=np.where(main["participant"] < "sim008", "a", "b"))


@pytest.fixture(scope="module")
def tables(trials):
    return fit_belief(trials)


def the_test(tables, section, measure):
    return tables["tests"].query("section == @section and measure == @measure and sample == 'all'").iloc[0]


def test_all_sixteen_models_agree_with_the_vba_toolbox():
    tables, expected = (
        fit_belief(pd.read_csv(REFERENCE / "belief_trials.csv")),
        pd.read_csv(REFERENCE / "belief_vba_fits.csv"),
    )
    evidence = tables["evidence"].merge(expected, on=["participant", "model"])
    assert len(evidence) == 48 and (evidence["trials_x"] == evidence["trials_y"]).all()
    assert np.abs(evidence["log_evidence"] - evidence["exact_log_evidence"]).max() < 0.1
    for row in tables["parameters"].merge(expected, on=["participant", "model"]).to_dict("records"):
        name = {"S": "scale", "alpha": "scale"}.get(row["parameter"], row["parameter"])
        assert row["estimate"] == pytest.approx(row[f"{name}_mean"], abs=0.01)
        assert row["sd"] == pytest.approx(row[f"{name}_sd"], rel=0.1)


@pytest.mark.parametrize(
    "case", json.loads((REFERENCE / "model_comparison.json").read_text()), ids=lambda case: case["name"]
)
def test_model_selection_agrees_with_the_vba_toolbox(case):
    found = select(np.array(case["log_evidence"]).T)
    for name in ("frequency", "exceedance", "omnibus_risk", "protected_exceedance"):
        assert getattr(found, name) == pytest.approx(case[name], abs=0.005)


def test_table_1_and_the_regressions_agree_with_a_plain_calculation(trials, tables):
    good = trials["br"] < trials["ebr"]
    rows = trials.assign(
        good=good * 1.0,
        ee=(trials["br"] - trials["ebr"]).abs(),
        change=(trials["e1"] - trials["e2"]) * np.where(good, 1, -1),
    )
    rows = rows[rows.groupby("participant")["change"].transform(lambda x: stats.zscore(x, ddof=1)).abs() <= 4]
    means = rows.pivot_table(index="participant", columns="good", values="change")
    paired, ours = pingouin.ttest(means[1], means[0], paired=True).iloc[0], the_test(tables, "table 1", "Actual update")
    assert (ours["statistic"], ours["p"]) == pytest.approx((paired["T"], paired["p_val"]))
    slopes = [
        pingouin.linear_regression(
            one[["good", "ebr", "e1", "ee"]], stats.zscore(one["change"], ddof=1), coef_only=True
        )[1]
        for _, one in rows.groupby("participant")
    ]
    assert the_test(tables, "regression", "z-scored update, given eBR, E1 and EE")["statistic"] == pytest.approx(
        stats.ttest_1samp(slopes, 0).statistic
    )


def test_groups_are_compared_by_welchs_test(tables):
    a = tables["parameters"].query("model == 'adjusted' and parameter == 'A'")["estimate"].to_numpy()
    expected, ours = (
        stats.ttest_ind(a[:7], a[7:], equal_var=False),
        tables["primary"].query("contrast == 'group'").iloc[0],
    )
    assert ours[["p", "lower", "upper"]].tolist() == pytest.approx([expected.pvalue, *expected.confidence_interval()])


def test_visits_are_fitted_apart_and_compared(trials, tables):
    later = simulate("belief", 14, 4, population=BeliefPopulation(means={"alpha": 0.75, "A": 0.3})).query(
        "session == 'main'"
    )
    both = fit_belief(pd.concat([trials, later.assign(visit=2, group=trials["group"])]))
    pd.testing.assert_frame_equal(both["parameters"].query("visit == 1"), tables["parameters"])
    change = both["contrasts"].query("contrast == 'visit' and outcome == 'A in adjusted'").iloc[0]
    assert change["lower"] < 0.24 < change["upper"] and change["estimate"] > 0


def test_the_artefact_check_finds_a_real_asymmetry_and_not_a_blind_one():
    def verdict(**population):
        return fit_belief(simulate("belief", 27, 1, population=BeliefPopulation(**population)))["artefact"][
            "verdict"
        ].iloc[0]

    assert (verdict(means={"alpha": 0.75, "A": 0.12}), verdict(model="bayes_S"), verdict(model="rl_alpha+W")) == (
        "above both",
        "not shown",
        "not shown",
    )


def test_odd_people_are_flagged_and_the_rest_are_fitted_as_before(trials, tables):
    one = trials[trials["participant"] == "sim001"]
    odd = [
        one.assign(participant="never", e2=one["e1"]),
        one.assign(participant="away", e2=(2 * one["e1"] - one["e2"]).clip(1, 99)),
        one.head(3).assign(participant="few"),
        one.assign(participant="absent", e2=np.nan),
    ]
    found = fit_belief(pd.concat([trials, *odd]))
    flags = found["quality"].set_index("participant")["flags"]
    assert [
        word in flags[name]
        for name, word in (
            ("never", "left as it stood"),
            ("away", "away"),
            ("few", "only"),
            ("absent", "too little of it"),
        )
    ] == [True] * 4
    papers, before = (one["parameters"].query("model != 'adjusted'") for one in (found, tables))
    assert np.isfinite(papers[["estimate", "lower", "upper"]]).all(axis=None)
    assert papers.query("participant > 's'")["estimate"].tolist() == pytest.approx(
        before["estimate"].tolist(), abs=1e-4
    )
    assert set(found["parameters"].query("estimate.isna()")["participant"]) == {"few"}
    others = (
        found["parameters"].query("model == 'm2_alpha+A' and parameter == 'A'").set_index("participant")["estimate"]
    )
    others = others[flags[others.index] == ""]
    without = found["tests"].query("sample == 'unflagged' and measure == 'A in m2_alpha+A'").iloc[0]
    assert without[["n", "p"]].tolist() == pytest.approx([len(others), stats.ttest_1samp(others, 0).pvalue])


def test_nobody_with_one_kind_of_news_enters_a_test_of_asymmetry(trials):
    one_sided = trials[(trials["participant"] > "sim003") | (trials["br"] < trials["ebr"])]
    assert fit_belief(one_sided)["primary"]["n"].iloc[0] == 11


def test_a_scale_of_0_to_100_fits_without_infinities(trials):
    ends = trials.replace({"ebr": {1: 0, 99: 100}, "e1": {1: 0, 99: 100}, "e2": {1: 0, 99: 100}, "br": {1: 0}})
    with pytest.raises(UserError, match=r"row \d+: ebr is '(0|100)'.*--scale 0,100"):
        fit_belief(ends)
    found = fit_belief(ends, scale=[0, 100])
    assert np.isfinite(found["evidence"]["log_evidence"]).all() and np.isfinite(found["means"][["good", "bad"]]).all(
        axis=None
    )


def test_an_update_beyond_4_sd_is_left_out_of_the_papers_models():
    one = believers(np.random.default_rng(1), "paper", 1).drop(columns=["scale_low", "scale_high"])
    one.loc[0, ["ebr", "e1", "br", "e2"]] = 90, 95, 80, 1
    assert set(fit_belief(one)["evidence"]["trials"]) == {(one["br"] != one["ebr"]).sum() - 1}


def test_w_is_not_called_present_where_the_ends_of_the_scale_alone_produce_it():
    found = fit_belief(believers(np.random.default_rng(1), "same_gap", 40))
    assert found["parameters"].query("model == 'rl_alpha+W' and parameter == 'W'")["estimate"].mean() > 0.05
    assert not (
        (found["tests"]["measure"].str.startswith("W in"))
        & (found["tests"]["p"] < 0.01)
        & found["tests"]["comparison"].str.endswith(" 0")
    ).any()


@pytest.mark.parametrize(("mean", "sd", "best"), [(0, 0, 0), (0, 0.25, 1), (0.15, 0.05, 2)])
def test_the_population_models_tell_no_asymmetry_from_a_varying_and_a_shared_one(mean, sd, best):
    trials = believers(np.random.default_rng(1), "paper", 40, asymmetry=(mean + sd * np.tile([[1], [-1]], (20, 1)), 0))
    assert fit_belief(trials)["populations"]["probability"].argmax() == best


def test_an_asymmetry_that_the_ratings_explain_is_not_claimed():
    """These people learn more about vivid events, and the events with good news happen to be more vivid."""
    rng = np.random.default_rng(1)
    trials = believers(rng, "paper", 16)
    vividness = 3.5 + np.sign(trials["ebr"] - trials["br"]) + rng.choice([-1.5, -0.5, 0.5, 1.5], len(trials))
    e2 = paper(trials["ebr"], trials["e1"], trials["br"], 0.15 * vividness) + rng.normal(0, 1, len(trials))
    trials = trials.assign(e2=np.clip(e2.round(), 1, 99))
    without, rated = (fit_belief(one)["primary"].iloc[0] for one in (trials, trials.assign(vividness=vividness)))
    assert without["claimed"] and not rated["claimed"] and "ratings" in rated["doubt"]


def test_an_added_model_is_shrunk_towards_its_own_prior_as_far_as_its_sd_says(trials):
    """With one constant update, the variational posterior is the fixed point of three lines."""
    rows = trials.query("participant == 'sim001' and ebr != br")
    updates = ((rows["e1"] - rows["e2"]) * np.sign(rows["ebr"] - rows["br"])).to_numpy()
    precision, n = 1, len(updates)
    for _ in range(200):
        variance = 1 / (n * precision + 1 / 0.5**2)
        mean = variance * (precision * updates.sum() + 2 / 0.5**2)
        precision = (1 + n / 2) / (1 + (((updates - mean) ** 2).sum() + n * variance) / 2)
    model = BeliefModel("constant", lambda trials, size: size + 0 * trials.error, {"size": (2, 0.5)})
    fitted = fit_belief(rows, [model])["parameters"].query("model == 'constant'")
    assert fitted["estimate"].item() == pytest.approx(mean, abs=1e-4)


def test_answers_from_a_slider_without_steps_give_the_asymmetry_behind_them():
    rng = np.random.default_rng(1)
    rows = believers(rng, "paper", 6)
    rate = 0.6 + 0.2 * np.sign(rows["ebr"] - rows["br"])
    rows["e2"] = (paper(rows["ebr"], rows["e1"], rows["br"], rate) + rng.normal(0, 1, len(rows))).clip(1, 99)
    assert fit_belief(rows)["primary"]["estimate"].item() == pytest.approx(0.2, abs=0.02)
