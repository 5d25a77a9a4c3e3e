import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from valencelab.analysis.belief.participants import BeliefPopulation, play
from valencelab.stimuli.belief.base_rates import BaseRates
from valencelab.stimuli.belief.design import BeliefDesign


def played(people, **design):
    return play(BeliefDesign(**design), (), BeliefPopulation(), range(people), "main")


def test_good_and_bad_news_are_balanced_and_unpredictable(size):
    trials = played(size(300, 3000)).trials
    good, bad = trials.br < trials.ebr, trials.br > trials.ebr

    def gap(values):
        return np.abs((values * good).sum(1) / good.sum(1) - (values * bad).sum(1) / bad.sum(1)).mean()

    error = np.abs(trials.br - trials.ebr)
    found = {
        "trials": np.abs(good.sum(1) - bad.sum(1)).mean(),
        "error": gap(error),
        "ebr": gap(trials.ebr),
        "e1": gap(trials.e1),
    }
    alternation = (good[:, 1:] != good[:, :-1]).mean()
    print(found, f"alternation {alternation:.3f}, mean error {error.mean():.2f}")
    assert (good | bad).all()
    assert all(found[name] <= limit for name, limit in {"trials": 1, "error": 0.3, "ebr": 2.5, "e1": 2.5}.items())
    assert 0.40 <= alternation <= 0.62 and error.mean() == pytest.approx(13.5, abs=0.3)


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(1, 99)), min_size=1, max_size=80), st.integers(0, 10**9))
def test_any_answers_get_a_rate_within_the_limits(answers, seed):
    rule = BaseRates(BeliefDesign(), "main", [seed])
    for index, pair in enumerate(answers):
        ebr, e1 = np.array(pair)[:, None]
        br, p_good = rule.draw(index, ebr, e1)
        assert 1 <= br[0] <= 90 and 1 <= abs(br[0] - ebr[0]) <= 25 and 0 <= p_good[0] <= 1
        rule.record(ebr, e1, br)


@pytest.mark.parametrize("rule", ["balanced", "shuffled"])
def test_the_recorded_chance_of_good_news_is_the_real_one(rule):
    session = played(400, base_rates=rule)
    free = (session.trials.ebr > 1) & (session.trials.ebr < 90)
    for low in (0, 0.25, 0.5, 0.75):
        if (alike := free & (session.p_good >= low) & (session.p_good < low + 0.25)).any():
            assert (session.trials.br < session.trials.ebr)[alike].mean() == pytest.approx(
                session.p_good[alike].mean(), abs=0.025
            )


def test_simulated_people_answer_as_in_the_papers_table_1():
    trials = played(400).trials
    assert trials.ebr.mean() == pytest.approx(46, abs=2) and trials.e1.mean() == pytest.approx(40, abs=2.5)
    assert 25 <= trials.ebr.std(axis=1).mean() <= 28 and (trials.ebr.min(), trials.ebr.max()) == (1, 99)
    assert (trials.ebr % 5 == 0).mean() > 0.5
