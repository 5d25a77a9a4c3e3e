"""False claims, power and interval coverage. `./run check` runs these at the sizes that the docs quote."""

from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from strangers import FURTHER, KNOWN, believers, measured, observers, share_claimed
from threadpoolctl import threadpool_limits

from valencelab.analysis import JudgementPopulation, fit_judgement, simulate
from valencelab.analysis.belief.measures import Fits
from valencelab.analysis.inference.claims import decide_claim
from valencelab.analysis.inference.classical import permutation_test
from valencelab.analysis.inference.questions import Question
from valencelab.analysis.judgement.likelihood import fit_together
from valencelab.analysis.judgement.models import models_for
from valencelab.analysis.planning.simulation import cohorts_of
from valencelab.analysis.study.tasks import TASKS

TIDINESS = pytest.mark.parametrize("untidy", [False, True], ids=["tidy", "untidy"])
FIRST_FIVE = list(KNOWN)[:5]


@pytest.fixture
def rate(request, size):
    """Measures a share of claims, and holds it to its limits: strictly at full size, and else within chance."""
    studies = size(5, 1000)

    def check(task, groups, people, most=1.0, least=0.0):
        with threadpool_limits(1):
            found = share_claimed(task, groups, people, studies, seed=list(request.node.name.encode()))
        print(f"{request.node.name}: {found:.1%} of {studies} studies")
        low, high = stats.binom.ppf([0.001, 0.999], studies, [least, most]) / studies
        assert size(low, least) <= found <= size(high, most)

    return check


def people(rule, **how):
    return lambda rng, count: believers(rng, rule, count, **how)


@TIDINESS
@pytest.mark.parametrize("rule", KNOWN)
def test_learners_who_ignore_valence_are_rarely_called_asymmetric(rate, rule, untidy):
    rate("belief", [people(rule, untidy=untidy)], 27, most=0.07)


@pytest.mark.parametrize("rule", FURTHER)
def test_learners_for_whom_the_model_has_no_term(rate, rule):
    """share_of_room is a limit that the docs state: below 50%, it really does move further up than down."""
    rate("belief", [people(rule)], 27, most=0.45 if rule == "share_of_room" else 0.07)


@pytest.mark.parametrize("rule", FIRST_FIVE)
def test_rare_events_rarely_give_an_asymmetry(rate, rule):
    rate("belief", [people(rule, rare=True)], 27, most=0.10)


@pytest.mark.parametrize("rule", ["log_odds", "part_pull"])
def test_groups_that_differ_only_in_optimism_are_rarely_told_apart(rate, rule):
    rate("belief", [people(rule, optimism=0), people(rule, optimism=0.5)], 20, most=0.07)


# part_pull keeps four fifths of the rule's update, so `asymmetry` of 0.075 is a true A of 0.06, and 0.06 one of 0.048.
@pytest.mark.parametrize(
    ("rule", "asymmetry", "least"),
    [
        ("paper", (0.06, 0.1), 0.6),
        ("paper", (0.1, 0.1), 0.9),
        ("part_pull", (0.075, 0.125), 0.6),
        ("part_pull", (0.06, 0.1), 0.5),
        ("part_pull", (0.1, 0.1), 0.9),
    ],
    ids=str,
)
def test_a_true_asymmetry_is_found(rate, rule, asymmetry, least):
    rate("belief", [people(rule, asymmetry=asymmetry)], 27, least=least)


def test_untidy_answers_cost_power(rate):
    rate("belief", [people("paper", asymmetry=(0.1, 0.1), untidy=True)], 27, least=0.45)


@pytest.mark.parametrize("rates", ["true", "invented"])
@pytest.mark.parametrize("rule", ["paper", "log_odds"])
def test_without_ebr_private_knowledge_is_rarely_called_an_asymmetry(rate, rule, rates):
    rate("belief", [people(rule, classic=rates)], 27, most=0.07)


@pytest.mark.parametrize("rates", ["true", "invented"])
@pytest.mark.parametrize(("asymmetry", "least", "most"), [(0.1, 0, 0.2), (0.4, 0.2, 1)])
def test_without_ebr_only_a_large_asymmetry_is_found(rate, rates, asymmetry, least, most):
    rate("belief", [people("paper", classic=rates, asymmetry=(asymmetry, 0.1))], 27, least=least, most=most)


@pytest.mark.parametrize(
    ("common", "first", "second"),
    [
        ({"delta": 0.3}, {"sigma": 0.3}, {"sigma": 0.6}),
        ({"criterion": 0.5}, {"sigma": 0.3}, {"sigma": 0.6}),
        ({"criterion": 0.5}, {"lapse": 0.02}, {"lapse": 0.2}),
    ],
    ids=["sigma with delta", "sigma with criterion", "lapses"],
)
def test_groups_that_differ_only_in_how_well_they_see_are_rarely_called_differently_biased(rate, common, first, second):
    rate("judgement", [partial(observers, **common, **own) for own in (first, second)], 24, most=0.07)


def test_groups_that_differ_in_bias_are_found(rate):
    rate("judgement", [observers, partial(observers, criterion=0.35)], 24, least=0.7)


@cache
def estimates(count):
    """Fitted estimates of tidy people who are alike, and of untidy ones who differ widely. Neither has a mean."""
    rng, kinds = np.random.default_rng(7), ({}, {"untidy": True, "asymmetry": (0, 0.2)})
    found = [measured("belief", believers(rng, "log_odds", count, **kind)) for kind in kinds]
    return [(data[" value"] - data[" value"].mean()).to_numpy() for data, _ in found], found[0][1]


@pytest.mark.parametrize(
    ("contrast", "adjust", "sizes"),
    [
        ("group", (), (30, 12)),
        ("group", (), (30, 20, 10)),
        ("group", ("score",), (30, 12)),
        ("group", ("score",), (30, 20, 10)),
        ("visit", (), (30, 12)),
        ("condition", (), (30, 12)),
        ("group:visit", (), (30, 12)),
        ("group:visit", ("baseline",), (30, 12)),
        ("group:condition", (), (30, 12)),
        ("score", (), (30, 12)),
    ],
    ids=str,
)
def test_each_contrast_holds_its_level_with_unequal_groups_and_spreads(contrast, adjust, sizes, size):
    """The smallest group has the widest spread. A fifth of people drop out, and a crossover has a period effect.

    Where the score is the contrast, the groups differ both in it and in the outcome.
    """
    ((narrow, wide), measure), rng, studies = estimates(size(100, 2000)), np.random.default_rng(1), size(20, 1000)
    group = np.repeat(np.arange(len(sizes)), sizes)
    claimed = []
    for _ in range(studies):
        score, trait, order = rng.normal(size=len(group)), rng.normal(0, 0.1, len(group)), rng.random(len(group)) < 0.65
        if contrast == "score":
            score, trait = score + 2 * group, trait + 0.3 * group
        visits = []
        for visit in (1, 2):
            value = trait + np.where(group == group[-1], *(rng.choice(pool, len(group)) for pool in (wide, narrow)))
            crossover = "condition" in contrast
            columns = {"participant": np.arange(len(group)).astype(str), "group": group.astype(str), "visit": visit}
            columns["condition"] = np.where(order == (visit == 1), "drug", "placebo") if crossover else ""
            visits.append(pd.DataFrame(columns | {"score": score, " value": value + 0.1 * visit * crossover}))
        data = pd.concat([visits[0], visits[1].sample(frac=0.8, random_state=rng)], ignore_index=True)
        claimed.append(any(finding.claimed for finding in decide_claim(data, measure, Question(contrast, adjust))))
    print(f"{contrast} {adjust} {sizes}: {np.mean(claimed):.1%} of {studies} studies")
    assert np.mean(claimed) <= size(0.25, 0.07)


@TIDINESS
def test_a_persons_interval_for_a_covers_the_truth(untidy, size):
    trials = believers(np.random.default_rng(2), "paper", size(200, 2000), untidy=untidy, asymmetry=(0.1, 0))
    lower, upper = (end[:, 1] for end in Fits(cohorts_of(TASKS["belief"], trials)[0]).adjusted.interval())
    share = np.mean((lower < 0.1) & (upper > 0.1))
    print(f"A is covered for {share:.1%} of {len(lower)} people")
    assert 0.9 <= share <= 0.995


def test_a_persons_interval_for_net_bias_covers_the_truth(size):
    alike = JudgementPopulation("stake_weight", sds=JudgementPopulation().sds | {"net_bias": 0, "vertical": 0})
    trials = simulate("judgement", size(40, 1000), 1, population=alike).query("session == '3'")
    found = fit_judgement(trials)["individual"].query("model == 'stake_weight' and parameter == 'net_bias'")
    share = np.mean((found["lower"] < -0.3) & (found["upper"] > -0.3))
    print(f"net_bias is covered for {share:.1%} of {len(found)} people")
    assert size(0.85, 0.92) <= share <= size(1, 0.98)


def test_the_second_papers_own_group_test_finds_differences_that_are_not_there(size):
    """It is the reason for the warning that goes with --separate-priors."""
    model, rng, rejected = models_for(True, False)["lapse"], np.random.default_rng(1), []
    for _ in range(size(2, 100)):
        (cohort,) = cohorts_of(TASKS["judgement"], observers(rng, 48))
        first, second = (fit_together(model, cohort.choices[half]).outcomes for half in (slice(24), slice(24, None)))
        rejected.append({name: permutation_test(first[name], second[name]).p < 0.05 for name in first})
    print("separate priors:", pd.DataFrame(rejected).mean().to_dict())
    assert pd.DataFrame(rejected).mean().max() >= 0.5
