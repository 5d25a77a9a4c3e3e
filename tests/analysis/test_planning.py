import re

import numpy as np
import pandas as pd
import pytest
from command import valencelab
from pages import says
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit

from valencelab.analysis import (
    BeliefModel,
    BeliefPopulation,
    JudgementModel,
    JudgementPopulation,
    Parameter,
    UserError,
    fit,
    fit_belief,
    power,
    recover,
    simulate,
)
from valencelab.analysis.judgement.simulation import JudgementSimulation
from valencelab.analysis.plan import AnalysisPlan
from valencelab.analysis.rendering.templates import worded
from valencelab.analysis.simulation import SimulationSetup
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.judgement.design import JudgementDesign
from valencelab.stimuli.judgement.schedule import stimuli
from valencelab.stimuli.study import Study

QUIET = {"noise_sd": 0.5, "noise_growth": 0, "rounding": 0, "repeats": 0}


@pytest.fixture
def study(tmp_path):
    return create_study(tmp_path / "study", seed=1).root


def analytic_power(d, df, root_n):
    edge = stats.t.ppf(0.975, df)
    return stats.nct.sf(edge, df, d * root_n) + stats.nct.sf(edge, df, -d * root_n)


def test_power_for_a_agrees_with_the_analytic_value(study, tmp_path, size):
    studies = size(20, 1000)
    found = power(
        "belief",
        study,
        tmp_path,
        0.06,
        people=[15, 27, 40],
        trials=[80],
        studies=studies,
        set=QUIET,
        workers=size(1, 2),
    ).tables
    print(found["power"], found["sample_size"], sep="\n")
    for row in found["power"].to_dict("records"):
        expected = analytic_power(row["effect"] / 0.1, row["people"] - 1, np.sqrt(row["people"]))
        assert row["power"] == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / studies))
    assert found["sample_size"]["people"].tolist() == pytest.approx([24, 32], abs=size(15, 3))


def test_power_between_groups_agrees_with_the_analytic_value(study, tmp_path, size):
    """Everyone has one learning rate, so that the guard on A / alpha takes no power away."""
    studies, expected = size(15, 1000), np.array([analytic_power(1, 22, np.sqrt(6)), 0.05])
    found = power(
        "belief",
        study,
        tmp_path,
        0.1,
        contrast="group",
        people=[24],
        trials=[80],
        studies=studies,
        set=QUIET | {"sd_alpha": 0},
        workers=size(1, 2),
    )
    print(found.tables["power"])
    assert all(abs(found.tables["power"]["power"] - expected) < 3 * np.sqrt(expected * (1 - expected) / studies))


def test_power_with_dropout_is_that_of_the_people_who_come_back(tmp_path, size):
    """The change between visits has an SD of 0.1 sqrt(2 * 0.3), since 70% of a trait's variance lasts.

    The outcome is alpha, which has no guard, and which is measured as well in a few people as in many.
    """
    study, studies = create_study(tmp_path / "study", seed=1, visits=2).root, size(20, 500)
    returning, d = np.arange(4, 25), 0.06 / (0.1 * np.sqrt(0.6))
    expected = stats.binom.pmf(returning, 24, 0.3) @ analytic_power(d, returning - 1, np.sqrt(returning))
    design = {"contrast": "visit", "dropout": 0.7, "people": [24], "trials": [80], "studies": studies}
    design |= {"parameter": "alpha", "set": QUIET | {"sd_alpha": 0.1, "sd_A": 0}}
    found = power("belief", study, tmp_path / "out", 0.06, workers=size(1, 2), **design).tables["power"]
    assert found["power"][0] == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / studies))


@pytest.mark.parametrize("contrast", ["group", "mean"])
def test_judgement_power_shifts_net_bias_by_the_effect_and_no_more(study, tmp_path, contrast, size):
    found = power(
        "judgement",
        study,
        tmp_path,
        1.2,
        contrast=contrast,
        people=[20],
        trials=[250],
        studies=size(15, 300),
        workers=1,
    ).tables["power"]
    print(found)
    assert found["power"][0] > size(0.7, 0.8) and found["power"][1] < size(0.2, 0.07)


def test_the_result_does_not_depend_on_the_number_of_workers(study, tmp_path):
    one, two = (
        recover("belief", study, tmp_path / str(workers), people=8, studies=1, workers=workers) for workers in (1, 2)
    )
    assert one.report.read_bytes() == two.report.read_bytes()
    summary = pd.read_csv(tmp_path / "1" / "recovery.csv").set_index(["model", "parameter"])
    assert len(summary) == 22
    assert one.tables["confusion"].groupby("model")["share"].sum().tolist() == pytest.approx([1] * 16)


def test_recover_finds_the_learning_rates_of_people_who_answer_exactly(study, tmp_path, size):
    found = recover("belief", study, tmp_path, people=size(8, 27), studies=size(1, 10), set=QUIET, workers=1).tables[
        "recovery"
    ]
    assert found.query("model == 'm2_alpha+A'")["r"].min() > 0.95


def test_recover_says_what_the_design_cannot_tell_apart_and_what_swapping_sides_gains(study, tmp_path, size):
    line = f"--studies {size(1, 10)} --workers 1 --people {size(16, 48)}".split()
    said = " ".join(valencelab("recover", "judgement", "--study", study, "--out", tmp_path, *line).stdout.split())
    summary = pd.read_csv(tmp_path / "recovery.csv").query("model == 'lapse'").set_index("parameter")
    assert "delta cannot be told apart from c_loss" in said
    # The assumed sense of vertical, in units of sigma, is in the estimate and not in the truth.
    bias, vertical = 0.55, 0.14 / np.exp(-1.1)
    assert summary.loc["net_bias", "r"] == pytest.approx(bias / np.hypot(bias, vertical), abs=size(0.2, 0.05))
    swapped, plain = re.search(r"With swap_sides.*? r = (0\.\d+).*? r = (0\.\d+)", said).groups()
    assert float(plain) < 0.8 < 0.9 < float(swapped)


def test_two_contrasts_cut_the_error_of_c_loss_fourfold():
    errors = []
    for low in (0.0, 0.1):
        design = JudgementDesign(low_contrast=low)
        s, win, loss, contrast = stimuli(design, "3", 1, 0).T

        win, loss = win.clip(0.5), loss.clip(0.5)

        def p_rew(x, s=s, win=win, loss=loss, faint=contrast < 1):
            z = (s + x[1]) / np.exp(np.where(faint, x[4], x[0])) + stats.norm.ppf(win / (win + np.exp(x[2]) * loss))
            return (1 - expit(x[3])) * stats.norm.cdf(z) + expit(x[3]) / 2

        mean = np.array([-1.1, -0.1, 0, -3.3, -1.1 + np.log(3)])
        slopes = approx_fprime(mean, p_rew)[:, : 5 if low else 4]
        errors.append(np.sqrt(np.linalg.inv(slopes.T / (p_rew(mean) * (1 - p_rew(mean))) @ slopes)[2, 2]))
        setup = SimulationSetup(Study(seed=1, judgement=design), (), AnalysisPlan.of(None))
        limits = JudgementSimulation().limits(setup, JudgementPopulation())
        says(
            " ".join(map(worded, [*limits.findings, *limits.cautions])),
            "log c_loss has a standard error of #.",
            errors[-1],
        )
        assert bool(limits.tied) == (not low)
    print(f"Standard error of log c_loss: {errors[0]:.2f} with one contrast, {errors[1]:.2f} with two")
    assert errors[0] / errors[1] >= 4


def test_the_population_can_come_from_a_pilots_fit(study, tmp_path):
    truth = BeliefPopulation(
        means={"alpha": 0.5, "A": 0.2}, sds={"alpha": 0.1, "A": 0.05}, noise_sd=3, noise_growth=0, rounding=0, repeats=0
    )
    simulate("belief", 40, 1, population=truth).to_csv(tmp_path / "pilot.csv", index=False)
    fit(tmp_path / "pilot.csv", tmp_path / "fit")
    found = power(
        "belief", study, tmp_path / "out", people=[10], trials=[80], studies=5, pilot_fit=tmp_path / "fit", workers=1
    )
    values = found.tables["assumptions"].set_index("name")["value"]
    assert values[["alpha", "A", "sd_alpha", "sd_A"]].tolist() == pytest.approx([0.5, 0.2, 0.1, 0.05], abs=0.035)
    assert values["noise_sd"] == pytest.approx(3, abs=0.3)


def test_a_stated_value_either_counts_or_is_refused(study, tmp_path):
    command = ["simulate", "belief", "--participants", 1, "--out", tmp_path / "a.csv", "--set", "W=0.2"]
    assert "has no 'W'" in valencelab(*command).stderr and valencelab(*command, "--model", "rl_W").returncode == 0
    narrow, wide = (
        power(
            "judgement",
            study,
            tmp_path,
            0.5,
            contrast="mean",
            people=[10],
            trials=[250],
            studies=10,
            set={"sd_net_bias": sd},
            workers=1,
        ).tables["power"]["power"][0]
        for sd in (0.05, 2)
    )
    assert narrow >= 0.9 and wide < 0.5


def test_power_leaves_the_tables_of_recover_in_a_shared_folder(study, tmp_path):
    recover("belief", study, tmp_path / "out", people=8, studies=1, workers=1)
    power("belief", study, tmp_path / "out", people=[8], trials=[80], studies=2, workers=1)
    assert {"recovery.csv", "power.csv"} <= {path.name for path in (tmp_path / "out").iterdir()}


def test_power_is_shown_at_a_lower_and_a_higher_noise(study, tmp_path):
    found = power("belief", study, tmp_path, 0.1, people=[20], trials=[80], studies=15, workers=1).tables
    quiet, _, noisy = found["noise"]["power"]
    assert quiet > noisy + 0.2


@pytest.mark.parametrize(
    ("design", "contrast"),
    [
        ({"groups": ["a", "b"]}, "group"),
        ({"visits": 2}, "visit"),
        ({"groups": ["a", "b"], "visits": 2}, "group:visit"),
        ({"conditions": ["drug", "placebo"], "visits": 2}, "condition"),
        ({"groups": ["a", "b"], "conditions": ["drug", "placebo"], "visits": 2}, "group:condition"),
        ({}, "score"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_simulated_effect_on_any_contrast_comes_back_at_its_size(tmp_path, design, contrast):
    study, effect = create_study(tmp_path, seed=1, **design).root, 0.2
    alike = QUIET | {"sd_A": 0.01, "alpha": 0.6, "sd_alpha": 0.02}
    trials = simulate(
        "belief", 24, 1, study, set=alike, contrast=contrast, effect=effect, dropout=0.1 * ("visits" in design)
    )
    (found,) = fit_belief(trials, contrast=contrast)["primary"].to_dict("records")
    assert found["estimate"] == pytest.approx(effect, abs=0.03) and found["claimed"]


def test_an_added_model_can_be_simulated_recovered_and_planned_with(study, tmp_path):
    step = BeliefModel("my_step", lambda trials, size: size + 0 * trials.error, {"size": (8, 8)})
    assert len(simulate("belief", 2, 1, model=step)) == 2 * 86
    found = recover("belief", study, tmp_path / "a", people=8, studies=1, workers=1, extra_models=[step]).tables
    assert found["confusion"].query("model == 'my_step' and winner == 'my_step'")["share"].item() > 0.5
    found = power(
        "belief",
        study,
        tmp_path / "b",
        12,
        people=[10],
        trials=[80],
        studies=4,
        workers=1,
        model=step,
        parameter="size",
    )
    assert found.tables["power"]["power"].iloc[0] == 1


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: fit_belief(simulate("belief", 1, 1), [BeliefModel("m2_A", lambda trials, a: a, {"a": (0, 1)})]),
        lambda: fit_belief(simulate("belief", 1, 1), [BeliefModel("mine", lambda trials, b: b, {"a": (0, 1)})]),
        lambda: fit_belief(
            simulate("belief", 1, 1), [BeliefModel("mine", lambda trials, a: trials.eror, {"a": (0, 1)})]
        ),
        lambda: BeliefModel("mine", lambda trials, a: a, {"a": 1}),
        lambda: JudgementModel("mine", lambda trials, a: a, (Parameter("a", 0, 1, "exp"),)),
        lambda: fit_belief("trials.csv"),
        lambda: simulate("beleif", 1, 1),
        lambda: simulate("belief", "many", 1),
    ],
)
def test_a_mistake_in_a_model_or_an_argument_is_a_user_error(mistake):
    with pytest.raises(UserError):
        mistake()


def test_a_pilot_study_of_the_papers_model_counts_every_habit_as_noise(tmp_path):
    study = create_study(tmp_path / "study", seed=1, primary={"belief_model": "m2_alpha+A"}).root
    simulate("belief", 6, 1).to_csv(tmp_path / "pilot.csv", index=False)
    fitted = fit(tmp_path / "pilot.csv", tmp_path / "fit").tables
    noise = fitted["belief_evidence"].query("model == 'm2_alpha+A'")["noise_sd"]
    alpha = fitted["belief_parameters"].query("model == 'm2_alpha+A' and parameter == 'alpha'")
    expected = {"noise_sd": np.sqrt((noise**2).mean()), "noise_growth": 0, "rounding": 0, "repeats": 0}
    expected["sd_alpha"] = np.sqrt(alpha["estimate"].var() * 5 / stats.chi2.ppf(0.2, 5) - (alpha["sd"] ** 2).mean())
    planned = power(
        "belief", study, tmp_path / "out", people=[8], trials=[20], studies=1, pilot_fit=tmp_path / "fit", workers=1
    )
    values = planned.tables["assumptions"].set_index("name")["value"]
    assert values[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)


def test_simulated_people_draw_their_first_answers_from_one_of_the_pilots_people_for_each_kind_of_event(tmp_path):
    study = create_study(tmp_path, seed=1, belief={"events": ["mixed"]}).root
    given = pd.DataFrame({"participant": ["x", "x", "y", "y"], "ebr": [11, 12, 31, 32], "e1": [5, 6, 35, 36]})
    population = BeliefPopulation(first_answers=given.assign(valence="negative"))
    trials = simulate("belief", 20, 1, study, population).query("session == 'main'")
    adverse = trials.query("valence == 'negative'")
    theirs = adverse.groupby("participant")[["ebr", "e1"]].apply(lambda rows: frozenset(map(tuple, rows.to_numpy())))
    assert set(theirs) == {frozenset({(11, 5), (12, 6)}), frozenset({(31, 35), (32, 36)})}
    usual = simulate("belief", 20, 1, study).query("session == 'main' and valence == 'positive'")
    assert trials.query("valence == 'positive'")["ebr"].tolist() == usual["ebr"].tolist()


def test_a_pilots_sd_of_the_bias_is_taken_at_its_upper_confidence_limit(study, tmp_path):
    simulate("judgement", 10, 1).query("session == '3'").to_csv(tmp_path / "pilot.csv", index=False)
    prior = fit(tmp_path / "pilot.csv", tmp_path / "fit").tables["judgement_population"]
    sd = prior.query("model == 'stake_weight' and parameter == 'net_bias' and group == 'all'")["sd"].item()
    asked = {"people": [8], "trials": [20], "studies": 1, "workers": 1, "pilot_fit": tmp_path / "fit"}
    values = power("judgement", study, tmp_path / "out", **asked).tables["assumptions"].set_index("name")["value"]
    assert values["sd_net_bias"] == pytest.approx(sd * np.sqrt(9 / stats.chi2.ppf(0.2, 9)))


def test_a_difference_between_a_pilots_groups_is_no_spread_between_people(tmp_path):
    study = create_study(tmp_path / "study", seed=1, groups=["a", "b"]).root
    simulate("belief", 40, 1, study, effect=0.4).to_csv(tmp_path / "pilot.csv", index=False)
    fit(tmp_path / "pilot.csv", tmp_path / "fit")
    asked = {"people": [8], "trials": [20], "studies": 1, "workers": 1, "pilot_fit": tmp_path / "fit"}
    values = power("belief", study, tmp_path / "out", **asked).tables["assumptions"].set_index("name")["value"]
    assert values["sd_A"] == pytest.approx(0.11, abs=0.03)


@pytest.mark.parametrize(("planned", "model"), [("update", None), ("update", "m2_alpha+A"), ("adjusted", "update")])
def test_simulate_takes_an_effect_on_the_plain_update_in_points_as_power_does(tmp_path, planned, model):
    study = create_study(tmp_path, seed=1, groups=["a", "b"], primary={"belief_model": planned}).root
    trials = simulate("belief", 400, 1, study, effect=4, model=model).query("session == 'main'")
    towards = np.sign(trials["ebr"] - trials["br"])
    means = (towards * (trials["e1"] - trials["e2"])).groupby([trials["group"], towards]).mean()
    assert (means["a", 1] - means["a", -1]) - (means["b", 1] - means["b", -1]) == pytest.approx(4, abs=0.6)
