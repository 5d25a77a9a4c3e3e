"""False positives and interval coverage. `./run check` runs these at the sizes that the docs quote."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from valencelab.analysis import BeliefPopulation, JudgementPopulation
from valencelab.analysis.belief import artefact
from valencelab.analysis.belief.models import BY_NAME, M1, M2
from valencelab.analysis.inference.classical import permutation_test, spread_test, t_test, welch_test
from valencelab.analysis.judgement.fitting import fit_alone, fit_together
from valencelab.analysis.planning.studies import Plan
from valencelab.stimuli.study import Study

PLAN = Plan(Study(seed=1), (), 1)
EVEN = {"noise_sd": 3, "noise_growth": 0, "rounding": 0}


def assert_rarely(rejections, full):
    """At most 7.5% at full size; a short run must only be compatible with 5%."""
    for name, rejected in rejections.items():
        print(f"{name}: {np.mean(rejected):.1%} of {len(rejected)} studies")
        assert sum(rejected) <= (0.075 * len(rejected) if full else stats.binom.ppf(0.999, len(rejected), 0.05)), name


def assert_covered(name, truth, lower, upper, two_sided, full):
    share, slack = np.mean((lower <= truth) & (truth <= upper)), 0 if full else 0.02
    print(f"{name}: {share:.1%} of {len(truth)} people")
    assert 0.92 - slack <= share <= (0.98 + slack if two_sided else 1), name


@pytest.mark.parametrize("fitted", ["lapse", "stake_weight"])
def test_judgement_group_tests_hold_their_level(fitted, size):
    model, population, found = PLAN.judgement_models[fitted], JudgementPopulation(), {}
    mean_bias = population.mean_of(model, "net_bias")
    for number in range(size(25, 1000)):
        seeds = PLAN.seeds("null", number, 48)
        choices = PLAN.judgement_choices(model, population.draw(model, seeds), seeds)
        for name, values in fit_together(model, choices).outcomes.items():
            for label, test in (("mean", permutation_test), ("spread", spread_test)):
                found.setdefault(f"{label} of {name}", []).append(test(values[:24], values[24:]).p < 0.05)
        bias = fit_alone(model, choices).outcomes["net_bias"]
        found.setdefault("net_bias against its true mean", []).append(t_test(bias, mean_bias).p < 0.05)
    assert_rarely(found, size(False, True))


@pytest.mark.parametrize("noise", [{}, EVEN], ids=["growing noise", "even noise"])
@pytest.mark.parametrize("blind", artefact.NULLS)
def test_the_artefact_check_and_group_test_hold_their_level(blind, noise, size):
    found = {"verdict": [], "groups": []}
    for number in range(size(40, 1000)):
        updates, _ = PLAN.belief_updates(BeliefPopulation(blind, **noise), PLAN.seeds(blind, number, 27))
        fits = {name: updates.fit(BY_NAME[name]) for name in (M2, *artefact.NULLS)}
        found["verdict"].append(artefact.check(updates, fits).verdict(np.ones(27, bool)) != 0)
        found["groups"].append(welch_test(fits[M2].mean[:13, 1], fits[M2].mean[13:, 1]).p < 0.05)
    assert_rarely(found, size(False, True))


@pytest.mark.parametrize("noise", [{}, EVEN], ids=["growing noise", "even noise"])
@pytest.mark.parametrize("name", [M2, M1, "bayes_S+A"])
def test_a_persons_belief_intervals_cover_the_truth(name, noise, size):
    updates, truth = PLAN.belief_updates(BeliefPopulation(name, **noise), PLAN.seeds("coverage", 0, size(500, 2000)))
    fit = updates.fit(BY_NAME[name])
    lower, upper = fit.interval()
    print(f"A by the plain posterior: {np.mean(np.abs(fit.mean - truth)[:, 1] <= 1.96 * fit.sd[:, 1]):.1%}")
    for index, parameter in enumerate(BY_NAME[name].priors):
        assert_covered(
            parameter, truth[:, index], lower[:, index], upper[:, index], parameter in ("alpha", "A"), size(False, True)
        )


@pytest.mark.parametrize(
    ("session", "name"), [("3", "lapse"), ("3", "no_lapse"), ("3", "stake_weight"), ("1", "no_lapse")]
)
def test_a_persons_judgement_intervals_cover_the_truth(session, name, size):
    plan = replace(
        PLAN,
        study=Study.model_validate({"seed": 1, "primary": {"judgement_session": session, "judgement_model": name}}),
    )
    model, seeds = plan.judgement_models[name], plan.seeds("coverage", 0, size(500, 2000))
    truth = JudgementPopulation().draw(model, seeds)
    intervals = fit_alone(model, plan.judgement_choices(model, truth, seeds)).fitted_intervals
    for parameter, true in model.outcomes(truth).items():
        assert_covered(
            parameter, true, *intervals[parameter][1:], parameter in ("sigma", "net_bias"), size(False, True)
        )
