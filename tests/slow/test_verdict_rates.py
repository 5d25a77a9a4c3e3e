"""How often spoiled sessions are caught, and honest ones doubted. `./run check` runs these at full size."""

import numpy as np
import pytest
from scipy import stats
from spoilers import SPOILERS, spoiled, verdicts, with_times
from strangers import believers, observers

from valencelab.analysis import simulate

HONEST = {
    "belief": {
        "tidy": lambda rng, n: believers(rng, "paper", n),
        "untidy": lambda rng, n: believers(rng, "log_odds", n, untidy=True),
        "untidy, with a large asymmetry": lambda rng, n: believers(rng, "paper", n, untidy=True, asymmetry=(0.6, 0.1)),
        "untidy, with rare events": lambda rng, n: believers(rng, "stops_at_rate", n, untidy=True, level=-1.2),
        "untidy, without eBR": lambda rng, n: believers(rng, "paper", n, untidy=True, classic="invented"),
        "ours": lambda rng, n: simulate("belief", n).query("session == 'main'"),
    },
    "judgement": {
        "tidy": observers,
        "untidy": lambda rng, n: observers(rng, n, sigma=0.55, lapse=0.12),
        "strongly for REW": lambda rng, n: observers(rng, n, criterion=1.5),
        "strongly for SAFE": lambda rng, n: observers(rng, n, criterion=-2),
        "ours": lambda rng, n: simulate("judgement", n).query("session == '3'"),
    },
}


@pytest.fixture
def share_not_usable(request, size):
    """Holds the share to its limits: strictly at full size, and else within chance."""
    people = size(20, 1000)
    rng = np.random.default_rng(list(request.node.name.encode()))

    def check(task, kind, how="", least=0.0, most=1.0):
        trials = with_times(rng, task, HONEST[task][kind](rng, people))
        found = verdicts(task, spoiled(rng, task, trials, how) if how else trials)
        share = np.mean([verdict.grade != "usable" for verdict in found.values()])
        print(f"{request.node.name}: {share:.1%} of {people} people")
        low, high = stats.binom.ppf([0.001, 0.999], people, [least, most]) / people
        assert size(low, least) <= share <= size(high, most)

    return check


@pytest.mark.parametrize(("task", "kind"), [(task, kind) for task in HONEST for kind in HONEST[task]])
def test_honest_people_are_usable(share_not_usable, task, kind):
    share_not_usable(task, kind, most=0.05)


@pytest.mark.parametrize("kind", ["tidy", "untidy"])
@pytest.mark.parametrize(("task", "how"), [(task, how) for task in SPOILERS for how in SPOILERS[task]])
def test_a_session_that_goes_bad_before_its_last_third_is_caught(share_not_usable, task, how, kind):
    share_not_usable(task, kind, how, least=0.9)
