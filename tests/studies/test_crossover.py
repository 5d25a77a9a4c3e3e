"""A paid crossover of the judgement task: each published number against a calculation of its own."""

import io

import numpy as np
import pandas as pd
import pingouin
import pytest
from by_hand import correlation_with_interval, estimates, mean_with_interval
from command import valencelab
from pages import p_equals, panels, says
from scipy import stats
from scipy.special import ndtr, ndtri
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests
from studies import Recorded, crossover

CONDITIONS, PEOPLE = ("drug", "placebo"), [f"p{number:02}" for number in range(1, 11)]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return Recorded(crossover, tmp_path_factory)


@pytest.fixture(scope="module")
def trials(study):
    """Session 3, with the chance of REW that each person's fitted parameters give."""
    fitted = study.table("judgement_individual").query("session == '3' and model == 'stake_weight'")
    fitted = fitted.pivot(index=["participant", "visit"], columns="parameter", values="estimate")
    rows = study.trials().query("session == '3'").join(fitted, on=["participant", "visit"])
    win, loss = rows["win"].clip(0.5), rows["loss"].clip(0.5)
    rows = rows.assign(share=win / (win + loss), rew=1.0 * (rows["choice"] == "REW"))
    z = rows["ambiguity"] / rows["sigma"] + rows["net_bias"] + rows["stake_weight"] * ndtri(rows["share"])
    return rows.assign(p_rew=(1 - rows["lapse"]) * ndtr(z) + rows["lapse"] / 2)


@pytest.fixture(scope="module")
def people(trials):
    """A row for each person: net_bias in each condition and at each visit, and their design coded as 1 or -1."""
    runs = trials.drop_duplicates(["participant", "visit"])
    wide = runs.pivot(index="participant", columns="condition", values="net_bias")
    wide = wide.join(runs.pivot(index="participant", columns="visit", values="net_bias").add_prefix("visit"))
    first = runs.query("visit == 1").set_index("participant")
    return wide.assign(
        order=np.where(first["condition"] == "drug", 1, -1),
        side=np.where(first["win_side"] == "right", 1, -1),
        age=[20 + (7 * number) % 31 for number in range(1, 11)],
    )


@pytest.fixture(scope="module")
def moods(study):
    grids = study.seen.query("kind == 'grid' and visit == 1")
    return pd.DataFrame(
        {
            "participant": grids["participant"],
            "time": grids.groupby("participant").cumcount(),
            "valence": grids["answer"].str[0],
            "activation": grids["answer"].str[1],
        }
    )


def test_the_files_hold_each_choice_and_what_it_earned(study):
    saved = study.trials().merge(study.seen.query("kind == 'choice'").drop(columns=["activation", "valence"]))
    assert len(saved) == 20 * 84 and (saved["choice"] == saved["answer"]).all()
    earned = np.where(saved["ambiguity"] > 0, saved["win"], -saved["loss"]) * (saved["choice"] == "REW")
    tilted = saved["ambiguity"] != 0
    np.testing.assert_array_equal(saved["outcome"][tilted], earned[tilted])
    clockwise = np.where(saved["win_side"] == "right", 1.4, -1.4) * saved["ambiguity"]
    np.testing.assert_allclose(saved["tilt_deg"], clockwise, atol=1e-6)


@pytest.mark.parametrize(
    ("contrast", "difference", "label"),
    [("condition", "drug - placebo", "drug - placebo"), ("visit", "visit2 - visit1", "visit 2 - visit 1")],
)
def test_the_effect_is_that_for_a_person_of_mean_age_over_both_orders_and_sides(
    study, people, contrast, difference, label
):
    expected = ols(f"I({difference}) ~ center(age) + order + side", people).fit(cov_type="HC2")
    table = study.table("judgement_primary" if contrast == "condition" else "judgement_contrasts")
    (row,) = table.query("contrast == @contrast and session == '3' and outcome.str.startswith('net')").to_dict(
        "records"
    )
    estimate, t = expected.params["Intercept"], expected.tvalues["Intercept"]
    interval = stats.t.interval(0.95, row["df"], estimate, expected.bse["Intercept"])
    p, d = 2 * stats.t.sf(abs(t), row["df"]), estimate / people.eval(difference).std()
    numbers = [row[name] for name in ("n", "estimate", "lower", "upper", "statistic", "p", "effect_size")]
    assert numbers == pytest.approx([10, estimate, *interval, t, p, d], rel=1e-5)
    assert 4 < row["df"] <= expected.df_resid and row["comparison"].replace("−", "-") == label
    assert interval[0] < (1.2 if contrast == "condition" else 0) < interval[1], "that is how the people were made"
    ending, sizes = (", d = #)", [d]) if contrast == "condition" else (")", [])  # the period effect's SD is in no table
    for text in (study.terminal, study.report.text, study.manuscript.text):
        says(text, f"({label}: # [#, #], t(#) = #, {p_equals(p)}{ending}", estimate, *interval, row["df"], t, *sizes)
        says(text, "was higher in drug than in placebo")
        says(
            text,
            "in session 3. It was tested in 10 participants, allowing for age, the winning side and "
            "the order of conditions.",
        )


def test_each_conditions_mean_is_the_same_in_the_manuscript_and_the_figure(study, people):
    (panel,) = panels(study.results, "judgement_primary")
    (bars,) = panel["errorbars"]
    assert panel["ticks"] == list(CONDITIONS)
    fits = {name: ols(f"{name} ~ center(age) + order + side", people).fit() for name in CONDITIONS}
    people = pd.DataFrame({name: fit.params["Intercept"] + fit.resid for name, fit in fits.items()})
    np.testing.assert_allclose(panel["lines"][0]["y"], people.to_numpy().ravel(), atol=1e-6)
    assert np.subtract(*bars["y"]) == pytest.approx(study.table("judgement_primary")["estimate"][0])
    for place, condition in enumerate(CONDITIONS):
        expected = mean_with_interval(people[condition])
        assert [bars["y"][place], *bars["ends"][place]] == pytest.approx(expected)
        study.manuscript.says(f"{condition} 10 # [#, #] #", *expected, people[condition].std())


def test_the_manuscript_describes_the_people_the_display_and_the_flashes(study, people):
    began = (people["order"] == 1).sum()
    study.manuscript.says("The primary analysis included 10 participants")
    study.manuscript.says(f"Began with drug {began} Began with placebo {10 - began}")
    study.manuscript.says("2 practice trials, 20 trials with equal stakes (session 1), 2 practice trials with varied")
    study.manuscript.says("and 60 trials with varied stakes (session 3).")
    study.manuscript.says("(0.5 cycles/degree, envelope SD 2°, contrast 1, tilt up to 1.4°) were set to last 250 ms.")
    study.manuscript.says("£7.00 plus the outcomes of 10 trials drawn at random, which could add at most £2.00;")
    study.manuscript.says("the least payment was £6.90. Payments for one visit ranged from £6.90 to £9.00.")
    study.manuscript.says("The display was 40 cm wide (800 × 600 pixels), 57 cm away and linearised with a photometer.")
    study.manuscript.says(
        "The 1,200 fitted flashes of session 3 were timed by counting frames at 60 Hz (which gives 250.0 ms). "
        "They lasted 250.0 ms"
    )


def test_retest_reliability_is_free_of_the_conditions_effect(study, people):
    visits = people[["visit1", "visit2"]] - people.groupby("order")[["visit1", "visit2"]].transform("mean")
    expected = correlation_with_interval(visits["visit1"], visits["visit2"])
    assert study.table("judgement_reliability")[["r", "lower", "upper"]].iloc[0].tolist() == pytest.approx(expected)


def test_each_visit_is_paid_its_drawn_trials_between_the_floor_and_the_cap(study):
    outcomes = study.trials().set_index(["participant", "visit", "session", "trial"])["outcome"]
    owed = {}
    for name in PEOPLE:
        for visit in (1, 2):
            drawn = study.record(f"{name}_judgement_visit{visit}")["payment"]["trials"]
            places = {(trial["session"], trial["trial"]) for trial in drawn}
            assert len(places) == 10 and {session for session, _ in places} <= {"1", "3"}
            owed[name, visit] = max(700 + min(sum(outcomes[name, visit, *place] for place in places), 200), 690)
    assert {690, 900} < set(owed.values()), "some meet the floor, some the cap, and some neither"

    listed = valencelab("payments", "--study", study.root).stdout
    table = pd.read_csv(io.StringIO(listed.replace(" ", "\n")), index_col=["participant", "visit"])
    assert table["total"].to_dict() == owed
    assert table["total_text"].to_dict() == {run: f"£{pence / 100:.2f}" for run, pence in owed.items()}
    assert set(table["paid"]) == {0}
    status = valencelab("status", "--study", study.root).stdout
    for name, line in zip(PEOPLE, status.split(" enrolled ")[1:], strict=True):
        assert f"complete complete £{(owed[name, 1] + owed[name, 2]) / 100:.2f}" in line


def test_the_curves_plot_the_choices_the_model_and_the_response_times(study, trials):
    rows = trials.query("visit == 1 and condition == 'drug'")
    level = np.sign(rows["ambiguity"]) * (np.minimum(rows["ambiguity"].abs() // 0.2, 4) * 0.2 + 0.1)
    by_tilt, by_stakes = panels(study.results, "judgement_visit1_session3_drug_curves")
    choices, times = panels(study.results, "judgement_visit1_session3_drug_figure4")
    assert choices["errorbars"] == by_tilt["errorbars"]
    stakes = np.minimum(rows["share"] // 0.2, 4) * 0.2 + 0.1
    for panel, bins, column in ((by_tilt, level, "rew"), (by_stakes, stakes, "rew"), (times, level, "rt")):
        means, (bars,) = rows.groupby([bins, "participant"])[[column, "p_rew"]].mean(), panel["errorbars"]
        centres = means.index.levels[0]
        assert bars["x"] == pytest.approx(centres.tolist())
        for centre, y, ends in zip(centres, bars["y"], bars["ends"], strict=True):
            values = means.loc[centre, column]
            assert [y, *ends] == pytest.approx(mean_with_interval(values) if values.std() else [values.mean()] * 3)
        if column == "rew":
            assert panel["lines"][0]["y"] == pytest.approx(means["p_rew"].groupby(level=0).mean().tolist())
    table = study.table("judgement_curves").query("visit == 1 and condition == 'drug' and session == '3'")
    expected = rows.groupby(["participant", level])[["rew", "p_rew", "rt"]].mean()
    np.testing.assert_allclose(table[["share_rew", "model_rew", "rt"]], expected, atol=1e-6)
    assert table["trials"].tolist() == rows.groupby(["participant", level]).size().tolist()


def test_the_papers_tests_and_figure_use_each_persons_parameters(study):
    cohort = "visit == 1 and condition == 'drug' and session == '3'"
    fitted, tests = study.table("judgement_individual").query(cohort), study.table("judgement_tests").query(cohort)
    for model, parameter, null in (("lapse", "net_bias", 0), ("stake_weight", "stake_weight", 1)):
        values = estimates(fitted, model, parameter)["estimate"]
        (row,) = tests.query(f"measure == '{parameter} in {model}' and section == 'parameters'").to_dict("records")
        expected = [*mean_with_interval(values), stats.ttest_1samp(values, null).pvalue]
        assert [row[name] for name in ("estimate", "lower", "upper", "p")] == pytest.approx(expected)
    drawn = {one["title"][4:]: one for one in panels(study.results, "judgement_visit1_session3_drug_figure7")}
    for title, model, scale in (("net_bias", "lapse", float), ("log_sigma", "lapse", np.log)):
        values = estimates(fitted, model, title.removeprefix("log_"))["estimate"].map(scale)
        assert drawn[title]["lines"][0]["y"] == pytest.approx(values.tolist(), abs=1e-6)
        (bar,) = drawn[title]["errorbars"]
        assert [*bar["y"], *bar["ends"][0]] == pytest.approx(mean_with_interval(values), abs=1e-6)


def test_figure_6_has_the_curve_of_the_groups_mean_parameters(study):
    fitted = study.table("judgement_parameters").query("visit == 1 and condition == 'drug' and session == '1'")
    sigma, delta = (estimates(fitted, "no_lapse", name)["estimate"].to_numpy() for name in ("sigma", "delta"))
    of_people, of_means = panels(study.results, "judgement_visit1_session1_drug_figure6")
    tilts = np.array(of_people["errorbars"][0]["x"])[:, None]
    assert of_people["errorbars"][0]["y"] == pytest.approx(stats.norm.cdf(tilts, -delta, sigma).mean(axis=1), abs=1e-5)
    (line,) = of_means["lines"]
    assert line["y"] == pytest.approx(stats.norm.cdf(line["x"], -delta.mean(), stats.gmean(sigma)), abs=1e-5)


def test_quality_counts_each_persons_choices(study, trials):
    quality = study.table("judgement_quality").query("session == '3'").set_index(["participant", "visit"]).sort_index()
    runs = trials.groupby(["participant", "visit"])
    assert set(quality["used"]) == set(quality["trials"]) == {60}
    np.testing.assert_allclose(quality["share_rew"], runs["rew"].mean())
    np.testing.assert_allclose(quality["tilt_z"], runs.apply(lambda one: one["rew"].corr(one["ambiguity"]) * 60**0.5))


def test_mood_is_scored_tested_and_plotted_as_it_was_rated(study, moods):
    scores, tests = study.table("mood_scores").query("visit == 1"), study.table("mood_anova").query("visit == 1")
    for scale, panel in zip(("valence", "activation"), panels(study.results, "mood_visit1_over_time"), strict=True):
        assert scores.query("scale == @scale")["score"].tolist() == moods[scale].tolist()
        wide = moods.pivot(index="participant", columns="time", values=scale).astype(float)
        anova = pingouin.rm_anova(wide, correction=True).iloc[0]
        (row,) = tests.query("scale == @scale").to_dict("records")
        assert [row["F_paper"], row["p_paper"], row["epsilon"]] == pytest.approx(anova[["F", "p_GG_corr", "eps"]])
        # With one group, Welch and James's statistic is Hotelling's, over Johansen's correction.
        changes, share = wide.diff(axis=1).dropna(axis=1), (2**2 + 2) / (2 * 9)
        hotelling = 10 * changes.mean() @ np.linalg.inv(changes.cov()) @ changes.mean()
        f, df = hotelling / (2 + 2 * share - 6 * share / 4), 2 * 4 / (3 * share)
        assert [row[name] for name in ("n", "F", "df1", "df2", "p")] == pytest.approx(
            [10, f, 2, df, stats.f.sf(f, 2, df)]
        )
        (bars,) = panel["errorbars"]
        for time in wide:
            assert [bars["y"][time], *bars["ends"][time]] == pytest.approx(mean_with_interval(wide[time]))


def test_a_change_of_mood_is_correlated_with_each_parameter_within_a_condition(study, moods, people):
    table = study.table("mood_correlations").query("visit == 1")
    rated = moods.pivot(index="participant", columns="time", values="valence")
    change, drug = (rated[2] - rated[0]).astype(float), people["order"] == 1
    row = table.query("group == 'drug' and scale == 'valence' and parameter == 'net_bias'").iloc[0]
    expected = correlation_with_interval(change[drug], people["drug"][drug])
    assert row[["n", "r", "lower", "upper"]].tolist() == pytest.approx([drug.sum(), *expected])
    assert table["p_corrected"].tolist() == pytest.approx(multipletests(table["p"], method="holm")[1])
    cells = table.query("group == 'drug'").pivot(index="scale", columns="parameter", values="r")
    np.testing.assert_allclose(panels(study.results, "mood_visit1_figure8")[0]["cells"][0], cells, atol=1e-6)


def test_a_persons_page_has_their_own_numbers(study, moods):
    page = study.person_page("p02")
    own = study.table("judgement_individual").query("participant == 'p02' and visit == 1 and session == '3'")
    own = own.query("model == 'stake_weight'").set_index("parameter")[["estimate", "lower", "upper"]]
    bias = own.loc["net_bias"]
    page.says("the chance of REW is #% [#%, #%]: net_bias = # [#, #]", *(100 * ndtr(bias)), *bias)
    page.says("sigma = # [#, #]. The stakes got a weight of # [#, #]", *own.loc["sigma"], *own.loc["stake_weight"])
    page.says("Session 3: 60 of 60 trials were fitted.")
    page.says("valence # # #", *moods.query("participant == 'p02'")["valence"])


def test_bids_events_are_the_stakes_the_flash_and_the_key(study, trials):
    events, seen = study.events("p03", 2), study.seen.query("participant == 'p03' and visit == 2").set_index("kind")
    assert events["trial_type"].tolist() == ["stakes", "gabor", "choice"] * 84
    stakes, flashes, keys = (events[events["trial_type"] == kind] for kind in ("stakes", "gabor", "choice"))
    origin = seen.loc["stakes", "onset"].iloc[0] - stakes["onset"].iloc[0]  # the display is checked before the run
    shown = seen.loc["stakes", "onset"], seen.loc["gabor", "onset"], seen.loc["choice", "answered"]
    for rows, times in zip((stakes, flashes, keys), shown, strict=True):
        np.testing.assert_allclose(rows["onset"] + origin, times, atol=3e-4)
    np.testing.assert_allclose(stakes["duration"], shown[1].to_numpy() - shown[0].to_numpy(), atol=2e-4)
    assert set(flashes["duration"]) == {0.25} and set(keys["duration"]) == {0}
    assert keys["choice"].tolist() == seen.loc["choice", "answer"].tolist()
    theirs, last = trials.query("participant == 'p03' and visit == 2"), keys.query("session == '3'")
    np.testing.assert_allclose(last[["p_rew", "stakes"]].T, [theirs["p_rew"], ndtri(theirs["share"])], atol=1e-4)
    assert keys.query("session in ('practice', '2')")["p_rew"].isna().all()


def test_every_stored_number_is_as_it_was(study, pin):
    pin("crossover", study.every_table())


def test_the_terminal_leaves_the_cautions_about_the_papers_analyses_to_the_report(study):
    caution = "delta and c_loss cannot be told apart"
    assert caution in study.report.text and caution not in study.terminal
    assert study.report.markup.count("<details") == 8
    assert "claimed" not in study.report.text.partition("(exploratory)")[2].lower()
