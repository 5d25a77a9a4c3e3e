"""Legal studies, drawn from seeds so that a hundred of them cover every pair of choices.

A new setting gets a line in CHOICES, any limits in `legal`, and its effect in whole_study.py.
"""

import random
from functools import cache
from itertools import combinations

SEEDS = range(100)
# The first of each is what a study has if the choice does not bear on its tasks.
CHOICES = {
    "source": ["lab", "simulate", "export"],
    "preset": ["paper", "classic", "crossed"],
    "tasks": ["belief", "judgement", "belief,judgement"],
    "groups": ["none", "two at random", "two given", "three at random"],
    "visits": [1, 2, 3],
    "conditions": ["none", "of visits", "within"],
    "contrast": ["", "mean", "group", "visit", "condition", "group:visit", "group:condition", "score"],
    "smallest_effect": [False, True],
    "language": ["en", "de"],
    "long_names": [False, True],
    "mishap": [
        "none",
        "dropout",
        "withdrawal",
        "crash",
        "exclusion",
        "no-show",
        "pilot run",
        "a stranger's run",
        "a group stops early",
    ],
    "folder": ["stays", "two offline copies merged", "a backup restored", "moved"],
    "news_sizes": ["even", "two"],
    "belief_model": ["adjusted", "m2_alpha+A", "update", "own"],
    "papers_limits": [False, True],
    "passes": ["usual", "two with eBR", "three with a question"],
    "deal_visits": [True, False],
    "scans": [False, True],
    "feedback_and_question": [False, True],
    "judgement_model": ["stake_weight", "own"],
    "swap_sides": [False, True],
    "low_contrast": [False, True],
}
OF_ONE_TASK = {
    "belief": ["news_sizes", "belief_model", "papers_limits", "passes", "deal_visits"],
    "judgement": ["judgement_model", "swap_sides", "low_contrast", "feedback_and_question"],
}


def legal(study):
    factors = {"group": study["groups"] != "none", "visit": study["visits"] > 1}
    factors["condition"] = study["conditions"] != "none"
    needs = {
        "dropout": factors["visit"],
        "a group stops early": factors["group"] and study["visits"] == 3 and not factors["condition"],
        **dict.fromkeys(
            ["withdrawal", "crash", "no-show", "pilot run", "a stranger's run"], study["source"] != "simulate"
        ),
    }
    return (
        all(factors.get(factor, True) for factor in study["contrast"].split(":"))
        and (factors["visit"] or study["conditions"] != "of visits")
        and (study["tasks"] == "belief" or study["conditions"] != "within")
        and (study["deal_visits"] or study["contrast"] != "visit")
        and (study["folder"] == "stays" or study["source"] != "simulate")
        and needs.get(study["mishap"], True)
    )


def any_legal(rng):
    while not legal(study := {name: rng.choice(values) for name, values in CHOICES.items()}):
        pass
    idle = [name for task, names in OF_ONE_TASK.items() if task not in study["tasks"] for name in names]
    return study | {name: CHOICES[name][0] for name in idle}


def pairs(study):
    return set(combinations(study.items(), 2))


@cache
def draw(seed):
    """Of some legal studies, the one that has the most pairs of choices which no earlier seed has."""
    covered = set().union(*(pairs(draw(earlier)) for earlier in range(seed)))
    rng = random.Random(seed)
    return max((any_legal(rng) for _ in range(100)), key=lambda study: len(pairs(study) - covered))
