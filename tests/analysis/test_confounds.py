"""A comparison that runs alongside something else gets its estimate and the doubt, and is never claimed."""

import numpy as np
import pandas as pd
import pytest
from pages import says, told
from strangers import believers, observers

from valencelab.analysis import fit, fit_belief, fit_judgement


def crossover(drug_first, groups=""):
    """The drug raises the bias by 1."""
    rng, visits = np.random.default_rng(1), []
    for visit in (1, 2):
        on_drug = np.array(drug_first) == (visit == 1)
        trials = observers(rng, len(on_drug), criterion=1.0 * on_drug[:, None])
        labels = {"condition": np.where(on_drug, "drug", "placebo"), "group": np.resize(groups, len(on_drug))}
        visits.append(trials.assign(visit=visit, **{name: each.repeat(250) for name, each in labels.items()}))
    return pd.concat(visits)


def test_conditions_in_one_order_are_headlined_with_the_estimate_and_the_doubt(tmp_path):
    crossover([True] * 8).to_csv(tmp_path / "a.csv", index=False)
    found = fit(tmp_path / "a.csv", tmp_path / "out")
    row = found.tables["judgement_primary"].query("contrast == 'condition'").iloc[0]
    assert row["p"] < 0.001 and row["estimate"] == pytest.approx(1, abs=0.3) and not row["claimed"]
    says(told(found).findings[0], "As measured, the readiness to gamble on an unclear tilt was higher in drug than in")
    says(told(found).findings[0], "placebo (drug - placebo: # [", row["estimate"])
    says(told(found).findings[0], "it is not claimed as an effect: what is compared came at different visits")
    assert not found.tables["judgement_contrasts"].query("contrast != 'mean'")["claimed"].any()


def test_with_both_orders_the_same_effect_is_claimed():
    assert fit_judgement(crossover([True, False] * 4), contrast="condition")["primary"]["claimed"].item()


def test_where_each_group_had_its_own_order_their_changes_are_not_compared():
    found = fit_judgement(crossover([True, False] * 4, ["a", "b"]))["contrasts"]
    rows = found[found["outcome"].str.startswith("net_bias in stake")].set_index("contrast")
    assert rows.loc["condition", "claimed"] and "different visits" in rows.loc["group:condition", "doubt"]
    assert rows.loc["group:visit", "p"] < 0.001 and not rows.loc["group:visit", "claimed"]


@pytest.mark.parametrize(
    ("column", "labels", "doubt"),
    [
        ("display", ["hall"] * 6 + ["booth"] * 6, "different displays"),
        ("win_side", ["left"] * 6 + ["right"] * 6, "different sides"),
        ("visit", [1] * 6 + [2] * 6, "different visits"),
        ("display", ["hall", "booth"] * 6, ""),
        ("display", [f"own laptop {number}" for number in range(12)], ""),
    ],
)
def test_groups_that_each_had_their_own_setting_are_not_claimed_to_differ(column, labels, doubt):
    trials = observers(np.random.default_rng(1), 12, criterion=np.repeat([1, -1], 6)[:, None])
    trials = trials.assign(group=np.repeat(["a", "b"], 1500), **{column: np.repeat(labels, 250)})
    row = fit_judgement(trials, contrast="group")["primary"].iloc[0]
    assert doubt in row["doubt"] and row["claimed"] == (not doubt)


def test_a_score_that_is_the_group_under_another_name_is_not_claimed():
    trials = observers(np.random.default_rng(1), 12, criterion=np.repeat([1, -1], 6)[:, None])
    trials = trials.assign(group=np.repeat(["a", "b"], 1500))
    doses = pd.DataFrame({"participant": trials["participant"].unique(), "dose": np.repeat([20, 0], 6)})
    row = fit_judgement(trials, contrast="dose", covariates=doses)["primary"].iloc[0]
    assert row["p"] < 0.001 and not row["claimed"] and "goes with the group" in row["doubt"]


def test_conditions_with_different_kinds_of_event_are_not_claimed_to_differ():
    """Nobody looks at valence, and everyone moves further down than up."""
    trials = believers(np.random.default_rng(1), "down_is_easier", 27, kinds=("negative", "positive"))
    row = fit_belief(trials.assign(condition=trials["valence"]), contrast="condition")["primary"].iloc[0]
    assert row["p"] < 0.001 and not row["claimed"] and "kinds of event" in row["doubt"]
