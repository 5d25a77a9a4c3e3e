from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fakes import short_study
from pages import Page, told
from scipy import stats
from scipy.optimize import minimize
from scipy.special import expit, logsumexp
from strangers import observers

from valencelab.analysis import JudgementModel, JudgementPopulation, Parameter, UserError, fit, fit_judgement, simulate
from valencelab.analysis.inference.evidence import first_draws
from valencelab.analysis.judgement.likelihood import fit_together
from valencelab.analysis.judgement.models import models_for
from valencelab.analysis.loading.tasks import TASKS
from valencelab.analysis.planning.simulation import cohorts_of


@pytest.fixture(scope="module")
def trials():
    rows = simulate("judgement", 16, 2).query("session in ('1', '3')")
    return rows.assign(group=np.where(rows["participant"] < "sim009", "a", "b"))


@pytest.fixture(scope="module")
def tables(trials):
    return fit_judgement(trials)


def log_likelihood(rows, log_sigma, delta, log_c_loss=0.0, logit_lapse=-np.inf):
    """The paper's equations 5 and 10, written out afresh."""
    s, win, loss = rows["ambiguity"].to_numpy(), *(rows[name].replace(0, 0.5).to_numpy() for name in ("win", "loss"))
    lapse = expit(logit_lapse)
    z = (s + delta) / np.exp(log_sigma) + stats.norm.ppf(win / (win + np.exp(log_c_loss) * loss))
    return np.log((1 - lapse) * stats.norm.cdf(np.where(rows["choice"] == "REW", z, -z)) + lapse / 2 + 1e-300).sum(
        axis=-1
    )


def test_one_persons_fit_is_the_mode_that_scipy_finds(trials):
    rows = trials.query("participant == 'sim003' and session == '3'")
    mean, sd = np.array([-1, 0, 0, -3]), np.array([1.2, 0.75, 1, 2])
    mode = minimize(lambda x: -log_likelihood(rows, *x) + (((x - mean) / sd) ** 2).sum() / 2, mean).x
    sigma, c_loss = np.exp(mode[[0, 2]])
    expected = {"sigma": sigma, "delta": mode[1], "c_loss": c_loss, "lapse": expit(mode[3])}
    expected["net_bias"] = mode[1] / sigma + stats.norm.ppf(1 / (1 + c_loss))
    found = fit_judgement(rows)["parameters"].query("model == 'lapse'").set_index("parameter")["estimate"]
    assert found.to_dict() == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("group", ["all", "a", "b"])
def test_the_marginal_likelihood_and_ibic_agree_with_quadrature(trials, tables, group):
    where = f"session == '1' and group == '{group}' and model == 'no_lapse'"
    prior, found = tables["population"].query(where), tables["evidence"].query(where).iloc[0]
    steps = np.linspace(-6, 6, 121)
    grids = np.meshgrid(*(mean + sd * steps for mean, sd in prior[["mean", "sd"]].to_numpy()), indexing="ij")
    weights = stats.norm.logpdf(steps)[:, None] + stats.norm.logpdf(steps) + 2 * np.log(0.1)
    people = trials[(trials["session"] == "1") & ((trials["group"] == group) | (group == "all"))].groupby("participant")
    exact = sum(logsumexp(log_likelihood(rows, *(grid[..., None] for grid in grids)) + weights) for _, rows in people)
    assert found["log_marginal"] == pytest.approx(exact, abs=0.02)
    assert [found["ibic"], found["ibic_paper"]] == pytest.approx(
        [-2 * exact + k * np.log(len(people) * 70) for k in (4, 2)], abs=0.04
    )


def test_draws_that_were_made_under_a_far_prior_are_not_relied_on(trials):
    (cohort,) = cohorts_of(TASKS["judgement"], trials.query("session == '1'"))
    own = fit_together(models_for(False, False)["no_lapse"], cohort.choices)
    far = replace(own, fit=replace(own.fit, mode=own.fit.mode + 3 * (np.arange(len(cohort.people)) % 2)[:, None]))
    lent = own.with_evidence(first_draws(far.likelihood, far.fit), lent=True)
    assert lent.log_marginal == pytest.approx(own.with_evidence().log_marginal, abs=1e-6)


def test_the_estimated_prior_is_a_fixed_point_of_the_papers_em(trials):
    (cohort,) = cohorts_of(TASKS["judgement"], trials.query("session == '3'"))
    found = fit_together(models_for(True, False)["lapse"], cohort.choices).fit
    variance = (found.mode**2 + np.diagonal(found.covariance, axis1=1, axis2=2)).mean(axis=0) - found.mode.mean(
        axis=0
    ) ** 2
    assert found.settled and found.prior_mean == pytest.approx(found.mode.mean(axis=0), abs=0.01)
    assert found.prior_sd == pytest.approx(np.sqrt(variance), abs=0.01)


def test_estimates_and_tests_do_not_depend_on_the_group_labels(trials, tables):
    without = fit_judgement(trials.drop(columns="group"))["parameters"]
    pd.testing.assert_frame_equal(without.drop(columns="group"), tables["parameters"].drop(columns="group"))


def test_fixed_stakes_fit_no_c_loss_and_the_classical_tests_agree_with_scipy(trials, tables):
    assert set(tables["parameters"].query("session == '1'")["parameter"]) == {"net_bias", "sigma", "delta", "lapse"}
    rows, tests = trials.query("session == '1'"), tables["tests"].query("session == '1'")
    share = rows.query("ambiguity == 0").groupby("participant")["choice"].agg(lambda choices: (choices == "REW").mean())
    expected = [stats.ttest_1samp(share, 0.5).pvalue, stats.binomtest((share > 0.5).sum(), (share != 0.5).sum()).pvalue]
    assert tests.query("section == 'vertical'")["p"].tolist() == pytest.approx(expected)
    times = rows.pivot_table(index="participant", columns="ambiguity", values="rt")
    assert tests.query("measure == 'Response time, all'")["p"].item() == pytest.approx(
        stats.friedmanchisquare(*times.to_numpy().T).pvalue
    )
    assert sorted(set(tables["curves"].query("session == '3'")["level"])) == pytest.approx(np.arange(-0.9, 1, 0.2))


def test_people_who_follow_the_stakes_by_half_are_found_out():
    half = JudgementPopulation("stake_weight", sds=JudgementPopulation().sds | {"stake_weight": 0.1})
    found = fit_judgement(simulate("judgement", 40, 1, population=half).query("session == '3'"))
    assert found["evidence"].set_index("model")["ibic"].idxmin() == "stake_weight"
    assert found["population"].query("parameter == 'stake_weight'")["mean"].item() == pytest.approx(0.5, abs=0.1)


def test_the_papers_model_converges_and_is_flagged_for_people_who_ignore_the_stakes(tmp_path):
    simulate("judgement", 24, 1, population=JudgementPopulation("stake_weight")).query("session == '3'").to_csv(
        tmp_path / "a.csv", index=False
    )
    fitted = fit(tmp_path / "a.csv", tmp_path / "out")
    assert fitted.tables["judgement_evidence"]["converged"].all()
    assert "The lapse fit degenerates: " in Page(fitted.report).text


def test_a_difference_between_groups_is_not_shrunk_with_the_estimates():
    def group(name, log_sigma, seed):
        alike = JudgementPopulation(
            "no_lapse",
            JudgementPopulation().means | {"log_sigma": log_sigma},
            JudgementPopulation().sds | {"log_sigma": 0},
        )
        rows = simulate("judgement", 40, seed, population=alike).query("session == '1'")
        return rows.assign(group=name, participant=name + rows["participant"])

    tests = fit_judgement(pd.concat([group("a", -0.8, 1), group("b", -1.1, 2)]))["tests"]
    found = tests.query("measure == 'log_sigma in no_lapse'").iloc[0]
    assert found["lower"] < 0.3 < found["upper"] and found["estimate"] == pytest.approx(0.3, abs=0.12)


def test_an_added_model_gets_the_estimates_of_the_built_in_one_that_it_equals(trials):
    def probit(trials, sigma, delta):
        return (trials.ambiguity + delta) / sigma

    added = JudgementModel("mine", probit, (Parameter("sigma", -1, 1.2, "log"), Parameter("delta", 0, 0.75)))
    found = fit_judgement(trials.query("session == '1'"), [added])["individual"].query("parameter != 'net_bias'")
    mine, ours = (found["estimate"][found["model"] == name].tolist() for name in ("mine", "no_lapse"))
    assert mine == pytest.approx(ours)


def test_two_contrasts_get_a_sigma_each(tmp_path):
    folder = short_study(tmp_path, judgement={"session3_trials": 250, "low_contrast": 0.1})
    simulate("judgement", 12, 1, folder.root).query("session == '3'").to_csv(tmp_path / "two.csv", index=False)
    fitted = fit(tmp_path / "two.csv", tmp_path / "out")
    means = fitted.tables["judgement_population"].query("model == 'lapse'").set_index("parameter")["mean"]
    assert np.exp(means["log_sigma_low"] - means["log_sigma"]) == pytest.approx(3, rel=0.25)
    assert not any("cannot be told apart" in caution for caution in told(fitted).cautions)


def test_mistimed_flashes_are_left_out_and_odd_people_are_flagged(trials):
    rows = trials.query("session == '3' and participant < 'sim005'").assign(frames_planned=15)
    rows["frames"] = rows["trial"].map({1: 16, 2: 17, 3: 13, 4: 14}).fillna(15)
    one = rows[rows["participant"] == "sim001"]
    odd = [
        one.assign(participant="same", choice="SAFE"),
        one.assign(participant="mirror", ambiguity=-one["ambiguity"]),
        one.tail(2).assign(participant="few"),
    ]
    found = fit_judgement(pd.concat([rows, *odd]))
    quality = found["quality"].set_index("participant")
    assert quality.loc["sim001", ["mistimed", "used", "flags"]].tolist() == [2, 248, ""]
    assert [
        word in quality["flags"][name]
        for name, word in (("same", "one key"), ("mirror", "against the tilt"), ("few", "only 2"))
    ] == [True] * 3
    assert np.isfinite(found["parameters"]["estimate"]).all()


@pytest.mark.parametrize("confounded", [True, False])
def test_the_report_doubts_a_difference_where_group_and_display_coincide(trials, tmp_path, confounded):
    rows = trials.query("session == '3'")
    rows.assign(display=rows["group"] if confounded else rows["participant"].str[-1].isin(list("02468"))).to_csv(
        tmp_path / "a.csv", index=False
    )
    fitted = fit(tmp_path / "a.csv", tmp_path / "out")
    assert told(fitted).findings[0].startswith("This study could not show whether") == confounded
    assert "delta and c_loss cannot be told apart" in Page(fitted.report).text
    assert not any("delta" in finding or "c_loss" in finding for finding in told(fitted).findings)
    assert "A monitor 0.1° out of level" in fitted.report.read_text(encoding="utf-8")


def test_the_default_outcome_is_right_for_people_who_follow_the_stakes_less():
    found = fit_judgement(observers(np.random.default_rng(1), 40, criterion=0.4))["primary"].iloc[0]
    assert found["estimate"] == pytest.approx(0.4, abs=0.1) and found["claimed"]


def test_a_groups_estimates_are_tested_as_they_stand_alone_and_the_papers_own_test_decides_nothing(trials):
    found = fit_judgement(trials.query("session == '3'").drop(columns="win_side"), separate_priors=True)
    bias = found["individual"].query("model == 'stake_weight' and parameter == 'net_bias'")["estimate"].to_numpy()
    (p,) = found["primary"].query("contrast == 'group'")["p"]
    assert p == pytest.approx(stats.ttest_ind(bias[:8], bias[8:], equal_var=False).pvalue)
    assert "separate priors" in set(found["tests"]["section"])


@pytest.mark.parametrize(("bias", "claimed"), [(0, False), (0.6, True), (-1.3, True), (-0.35, False)])
def test_unequal_stakes_that_never_vary_are_not_taken_for_a_bias(bias, claimed):
    """These people use the stakes ideally, which at 3 to 1 adds 0.67 to the probit of gambling."""
    rng = np.random.default_rng(2)
    trials = pd.DataFrame({"participant": np.arange(20).repeat(200), "win": 3, "loss": 1})
    trials["ambiguity"] = rng.uniform(-1, 1, len(trials)).round(2)
    z = trials["ambiguity"] / 0.3 + stats.norm.ppf(0.75) + bias
    trials["choice"] = np.where(rng.normal(size=len(trials)) < z, "REW", "SAFE")
    (found,) = fit_judgement(trials)["primary"].to_dict("records")
    assert found["p"] < 0.001 and found["claimed"] == claimed
    assert claimed or "ideal observer" in found["doubt"]


def test_a_group_that_only_sees_worse_is_not_called_differently_biased():
    rng = np.random.default_rng(1)
    sharp, blurred = (observers(rng, 24, sigma=sigma, delta=0.3) for sigma in (0.3, 0.6))
    both = pd.concat([sharp.assign(group="a"), blurred.assign(group="b", participant="b" + blurred["participant"])])
    found = fit_judgement(both)["primary"].query("contrast == 'group'").iloc[0]
    assert found["p"] < 0.001 and not found["claimed"] and "noise" in found["doubt"]


def test_stakes_that_are_unequal_but_never_vary_give_the_bias_at_those_stakes():
    rng, tilt = np.random.default_rng(1), np.tile(np.linspace(-1, 1, 9), 60)
    choice = np.where(rng.random(len(tilt)) < stats.norm.cdf(tilt / 0.4), "REW", "SAFE")
    found = fit_judgement(
        pd.DataFrame({"participant": "a", "ambiguity": tilt, "win": 90, "loss": 10, "choice": choice})
    )
    assert found["primary"]["estimate"].item() == pytest.approx(0, abs=0.2)


def test_the_curves_predictions_are_for_the_trials_that_they_are_drawn_over(tables):
    means = tables["curves"].query("session == '3'").groupby(["group", "level"])[["share_rew", "model_rew"]].mean()
    assert (means["share_rew"] - means["model_rew"]).abs().max() < 0.07


def test_choices_made_before_the_flash_can_have_been_seen_are_counted_and_left_out(trials):
    one = trials.query("session == '3' and participant == 'sim001'")
    account = fit_judgement(one.assign(rt=np.where(one["trial"] <= 7, 0.046, one["rt"])))["account"]
    assert account.groupby("used")["rows"].sum().to_dict() == {False: 7, True: 243}


def test_a_coding_that_opposes_the_tilt_for_nearly_everyone_is_refused(trials):
    with pytest.raises(UserError, match="--value choice"):
        fit_judgement(trials.assign(choice=trials["choice"].map({"REW": "SAFE", "SAFE": "REW"})))


def test_a_few_missing_trials_do_not_pass_for_swapped_sides_or_varied_stakes(trials):
    rows = trials.query("participant == 'sim001' or trial > 5").copy()
    rows.loc[(rows["participant"] == "sim001") & (rows["session"] == "1"), "win"] = 60
    found = fit_judgement(rows)["individual"]
    assert "vertical" not in set(found["parameter"]) and "c_loss" not in set(found.query("session == '1'")["parameter"])


def test_the_bias_is_given_for_each_side_and_display_and_for_each_pair_of_them(tmp_path):
    rows = observers(np.random.default_rng(1), 12)
    number = rows["participant"].str[1:].astype(int)
    rows = rows.assign(win_side=np.where(number % 2, "left", "right"), display=np.where(number < 6, "hall", "booth"))
    rows.to_csv(tmp_path / "a.csv", index=False)
    fitted = fit(tmp_path / "a.csv", tmp_path / "out")
    bias = fitted.tables["judgement_individual"].query("model == 'stake_weight' and parameter == 'net_bias'")[
        "estimate"
    ]
    (result,) = fitted.result.tasks[0].cohorts
    means = {(place["win_side"], place["display"]): mean.estimate for place, mean in result.bias_by_apparatus}
    assert len(means) == 2 + 2 + 4
    assert [means["left", None], means[None, "hall"], means["left", "hall"]] == pytest.approx(
        [bias.iloc[1::2].mean(), bias.iloc[:6].mean(), bias.iloc[1:6:2].mean()]
    )
