"""Simulations, fits and plans on designs that the recorded studies lack give the numbers that they gave before."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from valencelab.analysis import fit, fit_belief, fit_judgement, power, recover, simulate
from valencelab.analysis.display.luminance import fit_curve, read_readings
from valencelab.analysis.formats.profile import Reading
from valencelab.experiments.study.creation import create_study
from valencelab.stimuli.study import PRESETS

CASES = Path(__file__).parents[1] / "analysis" / "cases"
SHORT = {"session1_trials": 30, "session2_trials": 4, "session3_trials": 80}
TWO_GABOR_CONTRASTS = SHORT | {"low_contrast": 0.2, "swap_sides": True}
CROSSOVER = {"conditions": ["drug", "placebo"], "visits": 2}

# The task, the study's settings, what is simulated, and what is asked.
FITS = {
    "belief_three_groups": (
        "belief",
        {"groups": ["a", "b", "c"], "visits": 2, "belief": {"trials": 30}},
        {"participants": 15, "contrast": "group:visit", "effect": 0.3, "dropout": 0.1},
        {"contrast": "group:visit", "adjust": ["baseline"]},
    ),
    "belief_score": (
        "belief",
        {"visits": 2, "belief": {"trials": 30, "base_rates": "shuffled"}},
        {"participants": 9, "contrast": "score", "effect": 0.2, "model": "rl_alpha+A+W"},
        {"contrast": "score"},
    ),
    "belief_classic": ("belief", PRESETS["classic"], {"participants": 8, "effect": 0.5}, {}),
    "judgement_groups": (
        "judgement",
        {"groups": ["a", "b"], "judgement": SHORT},
        {"participants": 16, "effect": 0.8},
        {"separate_priors": True},
    ),
    "judgement_crossover": (
        "judgement",
        CROSSOVER | {"judgement": TWO_GABOR_CONTRASTS},
        {"participants": 6, "effect": 0.5, "model": "stake_weight"},
        {},
    ),
}
PLANS = {
    "belief_power": (power, "belief", {"groups": ["a", "b"]}, {"effect": 0.15, "people": [10, 24], "trials": [30]}),
    "belief_recovery": (recover, "belief", {"belief": {"trials": 30}}, {"people": 8}),
    "judgement_power": (power, "judgement", CROSSOVER, {"people": [8, 16], "trials": [40], "dropout": 0.1}),
    "judgement_recovery": (recover, "judgement", {"judgement": SHORT}, {"people": 8}),
}


def untidy(trials, answer):
    """With some rows lost and some answers missing, so that people have different numbers of trials."""
    luck = np.random.default_rng(1).random(len(trials))
    return trials.assign(**{answer: trials[answer].mask(luck < 0.03)})[luck < 0.95]


@pytest.mark.parametrize("name", FITS)
def test_a_simulation_and_its_fit(name, pin, tmp_path):
    task, settings, simulated, asked = FITS[name]
    trials = simulate(task, seed=1, study=create_study(tmp_path, seed=1, **settings).root, **simulated)
    if task == "belief":
        tables = fit_belief(untidy(trials, "e2"), **asked)
    else:
        tables = fit_judgement(untidy(trials, "choice"), **asked)
    # These few people leave a search on flat ground, where another processor's rounding stops it 3e-4 away.
    pin(name, tables | {"simulated": trials}, within=3e-3 if name == "judgement_crossover" else 1e-5)


@pytest.mark.parametrize("name", PLANS)
def test_a_plan(name, pin, tmp_path):
    plan, task, settings, asked = PLANS[name]
    study = create_study(tmp_path / "study", seed=1, **settings).root
    pin(name, plan(task, study, tmp_path / "out", studies=4 if plan is power else 1, workers=1, **asked).tables)


@pytest.mark.parametrize(("task", "settings"), [("belief", {}), ("judgement", {"judgement": TWO_GABOR_CONTRASTS})])
def test_the_population_of_a_pilot_study(task, settings, pin, tmp_path):
    study = create_study(tmp_path / "study", seed=1, **settings).root
    simulate(task, 8, 1, study).query("session in ('main', '3')").to_csv(tmp_path / "pilot.csv", index=False)
    fit(tmp_path / "pilot.csv", tmp_path / "fit")
    asked = {"people": [8], "trials": [20], "studies": 1, "workers": 1}
    pin(f"{task}_pilot_study", power(task, study, tmp_path / "out", pilot_fit=tmp_path / "fit", **asked).tables)


def test_luminance_curves(pin):
    greys = np.linspace(0, 255, 33).round()
    noisy = (2 + 100 * (greys / 255) ** 2.3) * np.random.default_rng(1).normal(1, 0.01, 33)
    readings = {name: read_readings(CASES / f"{name}.csv") for name in ("saturating_display", "s_shaped_display")}
    readings["noisy"] = [Reading(grey=grey, luminance=light) for grey, light in zip(greys, noisy, strict=True)]
    pin("luminance", {"curves": pd.DataFrame({name: fit_curve(taken)[0] for name, taken in readings.items()})})
