"""Given groups with a follow-up and dropout: each published number against a calculation of its own."""

import shutil

import numpy as np
import pandas as pd
import pytest
from by_hand import (
    correlation_with_interval,
    estimates,
    good_and_bad,
    mean_with_interval,
    own_rates,
    stepped_up,
    with_news,
)
from pages import p_equals, panels, says
from scipy import stats
from statsmodels.formula.api import ols
from studies import Recorded, clinic

from valencelab.analysis import fit, fit_belief, read_trials

GROUPS, M2 = ("control", "patient"), "m2_alpha+A"


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Recorded(clinic, tmp_path_factory)


@pytest.fixture(scope="module")
def trials(study):
    return with_news(study.trials().query("session == 'main' and participant != 'p13'"))


@pytest.fixture(scope="module")
def a(study):
    """A for each person, with a column for each visit."""
    found = estimates(study.table("belief_parameters"), "adjusted", "A")
    return found.pivot(index=["group", "participant"], columns="visit", values="estimate").add_prefix("visit")


@pytest.fixture(scope="module")
def m2(study):
    found = study.table("belief_parameters").query("model == @M2 and visit == 1")
    return found.pivot(index="participant", columns="parameter", values="estimate")


@pytest.fixture(scope="module")
def first(trials, m2):
    """The first visit's trials, with what m2 predicts."""
    rows = trials.query("visit == 1").join(m2, on="participant")
    return rows.assign(m2_update=(rows["alpha"] + rows["A"] * rows["news"]) * rows["ee"] * (1 - rows["rp"]))


def test_the_files_hold_what_was_typed_and_shown_and_when(study):
    key, saved = ["participant", "visit", "session", "trial"], study.trials()
    for step in ("ebr", "e1", "br", "e2"):
        both = saved.merge(study.seen.query("kind == @step"), on=key, suffixes=("", "_seen"))
        assert len(both) == 23 * 34 and (both["event"] == both["event_seen"]).all()
        np.testing.assert_array_equal(both[step], both["br_seen" if step == "br" else "answer"].astype(float))
        np.testing.assert_allclose(both[f"{step}_onset"], both["onset"], atol=1e-4)
        if step != "br":
            np.testing.assert_allclose(both[f"{step}_rt"], both["answered"] - both["onset"], atol=1e-4)


def test_each_estimate_starts_where_the_papers_procedure_says(study):
    shown = study.seen.set_index("kind")
    assert set(shown.loc["ebr", "ebr"]) == {50}
    assert (shown.loc["e1", "e1"] == shown.loc["e1", "ebr"]).all()
    assert (shown.loc["e2", "e2"] == shown.loc["e2", "e1"]).all()


def test_given_groups_are_compared_on_their_change(study, a):
    control, patient = ((a["visit2"] - a["visit1"]).dropna()[group] for group in GROUPS)
    test = stats.ttest_ind(control, patient, equal_var=False)
    gap, (lower, upper) = control.mean() - patient.mean(), test.confidence_interval()
    d = gap / np.sqrt((control.var() + patient.var()) / 2)
    (row,) = study.table("belief_primary").to_dict("records")
    expected = {"estimate": gap, "lower": lower, "upper": upper, "p": test.pvalue, "df": test.df, "effect_size": d}
    assert {name: row[name] for name in expected} == pytest.approx(expected, rel=1e-6)
    assert (row["comparison"], row["n"], row["claimed"]) == ("control − patient; visit 2 − visit 1", 10, 1)
    assert lower < -0.3 < upper, "the patients' asymmetry was made to rise by 0.3"
    for text in (study.terminal, study.report.text, study.manuscript.text):
        says(
            text,
            "From visit 1 to visit 2, the change in the tendency to move further after lower rates than after higher "
            f"ones was lower in control than in patient (control - patient; visit 2 - visit 1: # [#, #], t(#) = #, "
            f"{p_equals(test.pvalue)}, d = #).",
            *(gap, lower, upper, test.df, test.statistic, d),
        )
        says(text, "in 10 participants.")


@pytest.mark.parametrize("chosen", [False, True], ids=["dealt", "one chosen"])
def test_only_randomised_groups_are_compared_given_their_first_visit(study, a, tmp_path, chosen):
    root = shutil.copytree(study.root, tmp_path / "study", ignore=shutil.ignore_patterns("derived.txt"))
    edits = {"study.toml": ('assignment = "given"', 'assignment = "random"')}
    if chosen:
        edits["participants/p01.json"] = ('"group_overridden": false', '"group_overridden": true')
    for name, edit in edits.items():
        (root / name).write_text((root / name).read_text("utf-8").replace(*edit), "utf-8")
    formula = "I(visit2 - visit1) ~ group" if chosen else "visit2 ~ group + visit1"
    expected = ols(formula, a.reset_index()).fit(cov_type="HC2")
    row = fit(root, tmp_path / "out").tables["belief_primary"].iloc[0]
    assert [row["estimate"], row["statistic"]] == pytest.approx(
        [-expected.params["group[T.patient]"], -expected.tvalues["group[T.patient]"]], rel=1e-6
    )


def test_the_groups_means_are_the_same_in_the_table_the_pages_and_the_figure(study, a):
    table, (panel,) = (
        study.table("belief_groups").set_index(["group", "visit"]),
        panels(study.results, "belief_primary"),
    )
    assert panel["ticks"] == ["visit 1", "visit 2"]
    for group, dots, bars in zip(GROUPS, panel["lines"], panel["errorbars"], strict=False):
        assert bars["label"] == group
        np.testing.assert_allclose(dots["y"], a.loc[group].dropna().to_numpy().ravel(), rtol=1e-6)
        for visit in (1, 2):
            values = a.loc[group, f"visit{visit}"].dropna()
            expected = mean_with_interval(values)
            row = table.loc[group, visit]
            assert row[["n", "mean", "lower", "upper", "sd"]].tolist() == pytest.approx(
                [len(values), *expected, values.std()]
            )
            values = a.loc[group].dropna()[f"visit{visit}"]  # only those who came twice were tested
            expected = mean_with_interval(values)
            assert [bars["y"][visit - 1], *bars["ends"][visit - 1]] == pytest.approx(expected)
            for page in (study.report, study.manuscript):
                page.says(f"{group} visit {visit} {len(values)} # [#, #] #", *expected, values.std())


def test_the_manuscript_counts_each_person_once(study):
    study.manuscript.says("The primary analysis included 10 participants")
    study.manuscript.says("the data of 1 participant who withdrew. We excluded 1 participant.")
    study.manuscript.says("Left out of the contrast for lack of a visit that could be analysed: 2 participants.")
    says(study.terminal, "Left out of the contrast for lack of a visit that could be analysed: 2 people (p03 and p06).")
    ages = pd.Series({number: 20 + (7 * number) % 31 for number in range(1, 13)}).drop([3, 6])
    odd = ages.index % 2 == 1
    described = [f"{some.mean():.1f} ({some.std():.1f})" for some in (ages[~odd], ages[odd], ages)]
    expected = [
        ["Enrolled", "7", "8", "15"],
        ["Did not come", "0", "1", "1"],
        ["Withdrew", "1", "0", "1"],
        ["Excluded: fell asleep", "0", "1", "1"],
        ["Lost to follow-up", "1", "1", "2"],
        ["Analysed", "5", "5", "10"],
        ["Belief task fitted, visit 1", "6", "6", "12"],
        ["Belief task fitted, visit 2", "5", "5", "10"],
        ["Age: mean (SD)", *described],
        ["Sex: female / male", "4 / 1", "4 / 1", "8 / 2"],
    ]
    assert study.table("participants").to_numpy().tolist() == expected
    for page in (study.report, study.manuscript):
        assert [list(row.values()) for row in page.table(*GROUPS, "All")] == expected


def test_every_row_is_accounted_for(study, trials):
    rows = study.table("account").groupby(["used", "reason"])["rows"].sum().to_dict()
    assert rows == {
        (1, "used"): 22 * 32 - 1,
        (0, "practice"): 22 * 2,
        (0, "excluded in study.toml"): 34,
        (0, "an answer is missing"): 1,
    }
    for page in (study.report, study.manuscript):
        page.says("We analysed 703 trials from 12 participants. The files held 782 rows.")
    study.report.says("practice (44); excluded in study.toml (34); an answer is missing (1).")
    study.manuscript.says("practice (44); excluded (34); an answer is missing (1).")
    quality = study.table("belief_quality").set_index(["participant", "visit"])
    counted = trials.assign(good=trials["news"] > 0, bad=trials["news"] < 0, used=1)
    counted = counted.assign(share_unchanged=trials["update"] == 0, share_away=trials["update"] < 0)
    how = {"good": "sum", "bad": "sum", "used": "sum", "share_unchanged": "mean", "share_away": "mean"}
    expected = counted.groupby(["participant", "visit"]).agg(how)
    pd.testing.assert_frame_equal(quality[list(how)].sort_index(), expected)
    assert quality["missing"][quality["missing"] > 0].to_dict() == {("p01", 1): 1}


def test_the_methods_give_the_settings_that_were_used(study):
    study.manuscript.says("Answers ran from 1 to 99%. There were 2 practice and 32 main trials, and answers were due")
    study.manuscript.says("within 5 s.")
    study.manuscript.says("(errors of 1 to 25 points, rates of 1 to 90%), and were shown alone for 0.05 s.")
    study.manuscript.says("main trials was 32 rather than 80; the number of practice trials was 2 rather than 6.")
    study.manuscript.says("Participants belonged to the groups patient and control beforehand.")
    study.manuscript.says("There were 2 visits.")


def test_reliability_is_taken_within_groups_and_stepped_up_for_halves(study, a):
    def within_groups(pair):
        return correlation_with_interval(*(pair - pair.groupby("group").transform("mean")).to_numpy().T)

    second = read_trials(study.root).query("visit == 2 and session == 'main'")
    halves = [fit_belief(second[second["trial"] % 2 == odd])["parameters"] for odd in (1, 0)]
    halves = [estimates(half, "adjusted", "A").set_index(["group", "participant"])["estimate"] for half in halves]
    split = stepped_up(within_groups(pd.concat(halves, axis=1)))
    retest = within_groups(a.dropna())
    table = study.table("belief_reliability").set_index("of")[["n", "r", "lower", "upper"]]
    assert table.loc["visit 2"].tolist() == pytest.approx([10, *split], abs=1e-6)
    assert table.loc["visits 1 and 2"].tolist() == pytest.approx([10, *retest], abs=1e-6)
    for page in (study.report, study.manuscript):
        page.says("# [#, #] (split-half, visit 2); # [#, #] (retest, visits 1 and 2).", *split, *retest)


TABLE_1 = {
    "Estimated base rate (eBR)": "ebr",
    "First estimate (E1)": "e1",
    "Personal knowledge (eBR − E1)": "ebr - e1",
    "Base rate shown (BR)": "br",
    "Estimation error (EE)": "ee",
    "Second estimate (E2)": "e2",
    "Response time for E2 (s)": "e2_rt",
    "Actual update": "update",
    "Likelihood ratio (LHR)": "lhr",
    "% of trials with LHR < 1": "100 * (lhr < 1)",
    "Bayesian E2": "bayes_e2",
    "Bayesian update": "bayes_update",
    "Learning rate in m2 (alpha ± A)": "alpha + A * news",
}


def test_each_row_of_the_papers_table_1(study, first):
    means = study.table("belief_means").query("visit == 1").set_index("measure")
    tests = study.table("belief_tests").query("visit == 1 and section == 'table 1'").set_index("measure")
    printed = {row["Measure"]: " ".join(row.values()) for row in study.report.table("Good news", "Bad news")}
    for name, formula in TABLE_1.items():
        good, bad = good_and_bad(first.assign(x=first.eval(formula)), "x")
        np.testing.assert_allclose(means.loc[name, ["good", "bad"]].to_numpy(float).T, [good, bad], rtol=1e-6)
        paired, gap = stats.ttest_rel(good, bad), mean_with_interval(good - bad)
        assert tests.loc[name, ["estimate", "lower", "upper", "p"]].tolist() == pytest.approx([*gap, paired.pvalue])
        cells = good.mean(), good.std(), bad.mean(), bad.std(), *gap, paired.statistic
        says(printed[name.replace("−", "-")], "# (#) # (#) # [#, #] t(11) = #", *cells)
    counts = pd.crosstab(first["participant"], first["news"])[[1, -1]]
    np.testing.assert_array_equal(means.loc["Number of trials", ["good", "bad"]], counts)


def test_the_papers_other_tests(study, first, m2):
    tests = study.table("belief_tests").query("visit == 1").set_index(["section", "measure", "comparison"])

    def agrees(place, values, null=0):
        expected = [*mean_with_interval(values), stats.ttest_1samp(values, null).pvalue]
        assert tests.loc[place, ["estimate", "lower", "upper", "p"]].tolist() == pytest.approx(expected, rel=1e-5)

    def slopes(formula):
        return first.groupby("participant").apply(lambda one: 2 * ols(formula, one).fit().params["news"])

    raw = np.subtract(*good_and_bad(first, "update"))
    good, bad = good_and_bad(first.assign(short=first["bayes_update"] - first["update"]), "short")
    agrees(("main", "Raw asymmetry", "mean against 0"), raw)
    agrees(("main", "Adjusted for eBR, E1 and EE", "mean against 0"), slopes("update ~ news + ebr + e1 + ee"))
    agrees(("main", f"alpha in {M2}", "mean against 1"), m2["alpha"], 1)
    agrees(("parameters", f"A in {M2}", "mean against 0"), m2["A"])
    for comparison, values in (("after good news", good), ("after bad news", bad), ("bad − good", bad - good)):
        agrees(("bayesian", "Bayesian minus actual update", comparison), values)
    spread = first.groupby("participant")["update"].std()
    agrees(("regression", "z-scored update, given EE", "good − bad"), slopes("update ~ news + ee") / spread)
    own = first.groupby("participant").apply(own_rates)
    agrees(("parameters", "alpha × W in adjusted", "mean against 0"), own["x"] - own["personal"])
    for name in ("A", "alpha"):
        found = tests.loc["correlation", f"{name} in {M2}", "with the raw asymmetry"][["estimate", "lower", "upper"]]
        assert found.tolist() == pytest.approx(correlation_with_interval(m2[name], raw))


def shows_people(panel, columns):
    """Each column is a cloud of dots, beside its mean with a 95% interval."""
    assert len(panel["errorbars"]) == len(columns)
    for values, dots, bar in zip(columns, panel["lines"], panel["errorbars"], strict=False):
        np.testing.assert_allclose(dots["y"], values, atol=1e-6)
        assert [*bar["y"], *bar["ends"][0]] == pytest.approx(mean_with_interval(values), abs=1e-6)


def test_the_papers_figures_plot_its_values(study, first, m2):
    actual, bayes = (np.array(good_and_bad(first, column)) for column in ("update", "bayes_update"))
    gaps = actual[0] - actual[1], bayes[0] - bayes[1]
    updates = panels(study.results, "belief_visit1_figure2")
    shows_people(updates[0], [*actual, *bayes])
    shows_people(updates[1], bayes - actual)
    shows_people(updates[2], [*gaps, gaps[0] - gaps[1]])
    for panel, series in zip(updates[3:6], [(actual[0], bayes[0]), (actual[1], bayes[1]), gaps], strict=True):
        np.testing.assert_allclose([line["y"] for line in panel["lines"][:2]], np.array(series)[:, gaps[0].argsort()])

    parameters = panels(study.results, "belief_visit1_figure3")[6:]
    shows_people(parameters[0], [m2["alpha"], m2["A"]])
    shows_people(parameters[1], [m2["alpha"] + m2["A"], m2["alpha"] - m2["A"]])
    np.testing.assert_allclose([parameters[2]["lines"][0][axis] for axis in "xy"], [gaps[0], m2["A"]], atol=1e-6)
    study.manuscript.says(
        "Visit 1: Over 12 participants, the mean update was M = # (SD = #) percentage points after good news and "
        "M = # (SD = #) after bad news, t(11) = #",
        *(actual[0].mean(), actual[0].std(ddof=1), actual[1].mean(), actual[1].std(ddof=1)),
        stats.ttest_rel(*actual).statistic,
    )
    bars = {one["label"]: one for one in panels(study.results, "belief_behaviour")[0]["errorbars"]}
    assert bars["patient, visit 1"]["y"] == pytest.approx(actual[:, ::2].mean(axis=1))


def test_the_model_comparison_is_plotted_and_printed_as_the_tables_have_it(study):
    table = study.table("belief_comparisons").query("visit == 1")
    attributions = study.table("belief_attributions").query("visit == 1")
    two, three = (panels(study.results, f"belief_visit1_figure{number}") for number in (2, 3))
    drawn = {"bayes": two[6:8], "rl": three[0:4:3], "m1_vs_m2": three[1:5:3], "m2_vs_bayes": three[2:6:3]}
    for name, rows in table.groupby("comparison", sort=False):
        shares = attributions[attributions["comparison"] == name].pivot(
            index="participant", columns="model", values="probability"
        )[rows["model"]]
        counts = shares.sum() + 1 / len(rows)
        assert rows["frequency"].tolist() == pytest.approx(stats.dirichlet.mean(counts), abs=1e-6)
        assert rows["frequency_sd"].tolist() == pytest.approx(stats.dirichlet.var(counts) ** 0.5, abs=1e-6)
        if name != "m2":
            np.testing.assert_allclose(drawn[name][0]["cells"][0], shares, atol=1e-6)
            assert drawn[name][1]["columns"][0] == pytest.approx(rows["frequency"].tolist())
    best = table.query("comparison == 'm2_vs_bayes'").nlargest(1, "frequency").iloc[0]
    assert best["model"] == "bayes_S+A"
    study.report.says(
        "A free, the Bayesian model with S and A free was the most frequent (frequency #, protected exceedance "
        "probability #",
        *best[["frequency", "protected_exceedance"]],
    )


def test_the_predictions_are_drawn_over_the_same_sixths_of_the_trials_as_the_updates(study, first, a):
    first = first.assign(asymmetry=a["visit1"].mean() * first["ee"] * (1 - first["rp"]))
    drawn = iter(panels(study.results, "belief_visit1_predictions"))
    for news in (1, -1):
        rows = first[first["news"] == news]
        for x in (rows["ee"], rows["e1"], rows["e1"] - rows["ebr"]):
            means = (
                rows.assign(x=x).groupby(pd.qcut(x, 6), observed=True)[["x", "update", "m2_update", "asymmetry"]].mean()
            )
            lines = {line["label"]: line for line in next(drawn)["lines"]}
            np.testing.assert_allclose([lines["Observed"][axis] for axis in "xy"], means[["x", "update"]].T)
            np.testing.assert_allclose(lines["The paper's m2"]["y"], means["m2_update"], atol=1e-6)
            blind = means["update"] - news * means["asymmetry"]
            assert lines["Blind to valence"]["y"] == pytest.approx(blind.tolist(), abs=0.7)


def test_a_persons_page_has_their_own_numbers(study, first):
    page, theirs = study.person_page("p01"), first.query("participant == 'p01'")
    good, bad = (theirs[theirs["news"] == news] for news in (1, -1))
    page.says("by # points on average after good news, and by # after bad", good["update"].mean(), bad["update"].mean())
    page.says(f"31 of 32 main trials were fitted: {len(good)} with good news and {len(bad)} with bad. Left out: 1 with")
    own = study.table("belief_parameters").query("participant == 'p01' and visit == 1")
    own = own.set_index(["model", "parameter"])[["estimate", "lower", "upper"]]
    page.says("m2, the learning rate is alpha = # [#, #]", *own.loc[M2, "alpha"])
    page.says("lower by A after bad: A = # [#, #]", *own.loc[M2, "A"])


def test_bids_events_are_the_screens_that_were_shown_with_their_regressors(study, first):
    events = study.events("p01", 1)
    seen = study.seen.query("participant == 'p01' and visit == 1 and kind in ('ebr', 'e1', 'br', 'e2')")
    assert events["trial_type"].tolist() == seen["kind"].tolist()
    np.testing.assert_allclose(events["onset"], seen["onset"], atol=1e-4)
    rates = seen["kind"] == "br"
    ended = seen["answered"].mask(rates, seen["onset"].shift(-1))
    np.testing.assert_allclose(events["duration"], ended - seen["onset"], atol=2e-4)
    np.testing.assert_array_equal(events["value"], seen["answer"].mask(rates, seen["br"]).astype(float))

    expected = events[["event"]].merge(first.query("participant == 'p01'"), how="left")
    regressors = {"news": "news", "estimation_error": "ee", "update": "update", "personal_knowledge": "rp"}
    for ours, theirs in (regressors | {"bayesian_update": "bayes_update", "m2_update": "m2_update"}).items():
        np.testing.assert_allclose(events[ours], expected[theirs], atol=1e-4, err_msg=ours)


def test_the_export_holds_the_included_peoples_trials_and_details(study):
    included = study.trials().query("participant != 'p13'")
    key = ["participant", "visit", "session", "trial"]
    exported = pd.read_csv(study.export / "belief.csv", dtype={"session": str})
    fitted = exported.query("fitted == 1")
    assert len(fitted) == 703 and (fitted["news"] == np.where(fitted["br"] < fitted["ebr"], "good", "bad")).all()
    expected = [
        (fitted["br"] - fitted["ebr"]).abs(),
        (fitted["e2"] - fitted["e1"]) * np.sign(fitted["br"] - fitted["ebr"]),
    ]
    np.testing.assert_array_equal(fitted[["error", "update"]].T, expected)
    exported = exported.drop(columns=["news", "error", "update", "fitted"])
    pd.testing.assert_frame_equal(
        *(table.set_index(key).sort_index() for table in (exported, included)), check_dtype=False
    )
    people = pd.read_csv(study.export / "participants.tsv", sep="\t")
    assert people[["participant_id", "group", "age"]].to_numpy().tolist() == [
        [f"sub-p{number:02}", GROUPS[number % 2], 20 + (7 * number) % 31] for number in range(1, 13)
    ]


def test_every_stored_number_is_as_it_was(study, pin):
    pin("clinic", study.every_table())
