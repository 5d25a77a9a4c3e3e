import numpy as np
import pandas as pd
import pytest
from command import valencelab
from scipy import stats
from scipy.optimize import approx_fprime
from scipy.special import expit

from valencelab.analysis import BeliefPopulation, JudgementPopulation, fit, power, recover, simulate
from valencelab.analysis.planning.recovery import expected_ridge
from valencelab.analysis.planning.studies import Plan
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.judgement.design import JudgementDesign, stimuli
from valencelab.stimuli.study import Study

QUIET = {"noise_sd": 0.1, "noise_growth": 0, "rounding": 0}


@pytest.fixture
def study(tmp_path):
    return create_study(tmp_path / "study", seed=1).root


def analytic_power(d, df, root_n):
    edge = stats.t.ppf(0.975, df)
    return stats.nct.sf(edge, df, d * root_n) + stats.nct.sf(edge, df, -d * root_n)


def test_power_for_a_agrees_with_the_analytic_value(study, tmp_path, size):
    studies = size(300, 4000)
    found = power(
        "belief",
        study,
        tmp_path,
        0.06,
        people=[15, 27, 40],
        trials=[80],
        studies=studies,
        stated=QUIET,
        workers=size(1, 2),
    ).tables
    print(found["power"], found["sample_size"], sep="\n")
    for row in found["power"].to_dict("records"):
        expected = analytic_power(row["effect"] / 0.1, row["people"] - 1, np.sqrt(row["people"]))
        assert row["power"] == pytest.approx(expected, abs=3 * np.sqrt(expected * (1 - expected) / studies))
    assert found["sample_size"]["people"].tolist() == pytest.approx([24, 32], abs=size(3, 1))


def test_power_between_groups_agrees_with_the_analytic_value(study, tmp_path):
    found = power("belief", study, tmp_path, 0.1, True, [24], [80], 200, stated=QUIET, workers=1).tables["power"]
    assert found["power"].tolist() == pytest.approx([analytic_power(1, 22, np.sqrt(6)), 0.05], abs=0.09)


@pytest.mark.parametrize("groups", [True, False])
def test_judgement_power_shifts_net_bias_by_the_effect_and_no_more(study, tmp_path, groups):
    found = power("judgement", study, tmp_path, 1.2, groups, [20], [250], 30, workers=1).tables["power"]
    assert found["power"][0] > 0.85 and found["power"][1] < 0.2


def test_the_result_does_not_depend_on_the_number_of_workers(study, tmp_path):
    one, two = (recover("belief", study, tmp_path / str(workers), 8, 2, workers=workers) for workers in (1, 2))
    assert one.report.read_bytes() == two.report.read_bytes()
    summary = pd.read_csv(tmp_path / "1" / "recovery.csv").set_index(["model", "parameter"])
    assert len(summary) == 20 and summary.loc[("m2_alpha+A", "alpha"), "verdict"].startswith("recovers well")
    assert one.tables["confusion"].groupby("model")["share"].sum().tolist() == pytest.approx([1] * 16)


def test_recover_says_that_delta_and_c_loss_cannot_be_told_apart(study, tmp_path):
    said = valencelab(
        "recover", "judgement", "--study", study, "--out", tmp_path, "--studies", 1, "--workers", 1
    ).stdout
    summary = pd.read_csv(tmp_path / "recovery.csv").query("model == 'lapse'").set_index("parameter")
    assert "delta cannot be told apart from c_loss" in said and summary.loc["net_bias", "r"] > 0.9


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
        ours = expected_ridge(Plan(Study(seed=1, judgement=design), (), 1), JudgementPopulation())
        assert ours.log_c_loss_se == pytest.approx(errors[-1], rel=0.01) and ours.confounded == (not low)
    print(f"Standard error of log c_loss: {errors[0]:.2f} with one contrast, {errors[1]:.2f} with two")
    assert errors[0] / errors[1] >= 4


def test_the_population_can_come_from_a_pilots_fit(study, tmp_path):
    truth = BeliefPopulation(
        means={"alpha": 0.5, "A": 0.2}, sds={"alpha": 0.1, "A": 0.05}, noise_sd=3, noise_growth=0, rounding=0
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
        power("judgement", study, tmp_path, 0.5, False, [10], [250], 10, stated={"sd_net_bias": sd}, workers=1).tables[
            "power"
        ]["power"][0]
        for sd in (0.05, 2)
    )
    assert narrow > 0.9 and wide < 0.5


def test_power_leaves_the_tables_of_recover_in_a_shared_folder(study, tmp_path):
    recover("belief", study, tmp_path / "out", 8, 1, workers=1)
    power("belief", study, tmp_path / "out", people=[8], trials=[80], studies=2, workers=1)
    assert {"recovery.csv", "power.csv"} <= {path.name for path in (tmp_path / "out").iterdir()}
