"""The adjusted model against its page of the manual, and what it does where the trials say little."""

import numpy as np
import pandas as pd
import pytest
from by_hand import estimates, good_and_bad, own_rates, with_news
from pages import Page, says, told
from scipy import stats
from statsmodels.api import WLS
from strangers import believers, paper

from valencelab.analysis import fit, fit_belief, power, simulate
from valencelab.analysis.belief import adjusted
from valencelab.experiments.study.creation import create_study

CROSSED = ("negative", "positive")


def fitted(tmp_path, trials, **options):
    trials.to_csv(tmp_path / "trials.csv", index=False)
    return fit(tmp_path / "trials.csv", tmp_path / "out", **options)


def hats(z, knots):
    return [np.interp(z, knots, row) for row in np.eye(len(knots))]


def surface(level, gap, ee):
    of_gap = [*hats(gap, [-35, -12, 0, 12, 35]), gap > 0, gap < 0]
    flat = [a * b for a in hats(level, [-49, 0, 49]) for b in of_gap] + hats(level, [-49, -25, 0, 25, 49]) + [level > 0]
    return [*flat, *(term * ee / 13 for term in flat)]


def answered_afresh(trials):
    moved = trials["update"].abs()
    line = stats.linregress(trials.ee, 1 - (moved == 0) + moved.between(0, 5, "right") / 2)
    return (line.intercept + line.slope * trials.ee).clip(0.1, 1)


def own_terms(trials):
    d, x = np.sign(trials.ebr - trials.br), trials.ee * (1 - trials.rp)
    terms = x, 1, d * (trials.e1 - trials.ebr), d * (trials.e1 - 50), d
    return [term * (trials.participant == name) for name in trials.participant.unique() for term in terms]


def noise_of(trials):
    return WLS(
        trials["update"], np.column_stack(own_terms(trials)), (4 + 0.2 * trials.ee * (1 - trials.rp)) ** -2
    ).fit().ssr / len(trials)


def as_the_manual_says(trials, ridge_for_each):
    """A from one regression, with every person's own terms written out."""
    d, ee, level, gap = np.sign(trials.ebr - trials.br), trials.ee, trials.e1 - 50, trials.e1 - trials.ebr
    x, room = ee * (1 - trials.rp), np.where(d > 0, trials.e1 - 1, 99 - trials.e1)
    ends = [np.maximum(share * ee - room, 0) / 5 for share in (0.4, 0.8, 1.3)] + [np.exp(-room / 5)]
    in_proportion = np.clip(trials.e1 * (trials.br / trials.ebr) ** 0.7, 1, 99)
    rules = [trials.bayes_update, d * (trials.e1 - in_proportion), np.clip(d * (trials.e1 - trials.br), 0, ee)]
    shared, crossed = [rule / 10 for rule in rules], trials.valence.nunique() > 1
    if crossed:
        k = np.where(trials.valence == "positive", 1, -1)
        shifts = hats(level, [-49, -25, 0, 25, 49]) + hats(gap, [-35, -12, 0, 12, 35])
        shifts += [*hats(trials.ebr, [1, 3, 12, 21, 26, 35, 50, 65, 70, 88, 99]), 1 - trials.rp]
        shared += [term * (d == way) for way in (1, -1) for term in surface(level, gap, ee) + ends]
        trends = 1, level / 25, gap / 12, np.sign(gap), 3 * trials.rp
        shared += [trend * ee * way for trend in trends for way in (1, d)]
        typical = trials.e1 - 0.7 * d * x
        within = stats.norm.cdf(np.minimum(typical - 1, 99 - typical) / (3 + 0.15 * x))
        shared += [k, k * x / 13, *(k * d * trials.afresh * within * shift for shift in shifts)]
    else:
        shared += surface(d * level, d * gap, ee) + ends + [ee * level / 300, ee * gap / 150, level / 25, gap / 12]
    weight = (1 / (4 + 0.2 * x)).to_numpy()
    design = np.column_stack([trials.news * x, *shared, *own_terms(trials)]) * weight[:, None]
    penalty = (
        np.sqrt(0.001 + ridge_for_each * trials.participant.nunique()) * np.eye(design.shape[1])[1 : 1 + len(shared)]
    )
    updates = np.r_[trials["update"] * weight, np.zeros(len(shared))]
    return np.linalg.lstsq(np.vstack([design, penalty]), updates)[0][0]


@pytest.mark.parametrize("kinds", [("negative",), CROSSED], ids=["adverse", "crossed"])
def test_each_pseudo_value_is_what_the_manuals_equations_give_with_trials_missing(kinds, monkeypatch):
    monkeypatch.setattr(adjusted, "_CELLS_AT_ONCE", 200)  # as a large group is worked through
    rng = np.random.default_rng(1)
    rows = believers(rng, "confirmation", 12, asymmetry=(0.1, 0.1), kinds=kinds, untidy=kinds == CROSSED)
    rows = rows.assign(group=np.where(rows.participant < "p0007", "a", "b"), e2=rows.e2.mask(rng.random(960) < 0.2))
    found = fit_belief(rows.iloc[25:])["parameters"]
    trials = with_news(rows.iloc[25:])
    expected = []
    for _, group in trials.groupby("group"):
        group = group.assign(afresh=answered_afresh(group))
        each = noise_of(group) / 2**2 / group.participant.nunique() if kinds == CROSSED else 0
        people, whole = group.participant.unique(), as_the_manual_says(group, each)
        without = np.array([as_the_manual_says(group[group.participant != name], each) for name in people])
        expected += list(len(people) * whole - (len(people) - 1) * without)
    assert estimates(found, "adjusted", "A")["estimate"].tolist() == pytest.approx(expected, abs=1e-6)
    alpha = trials.groupby("participant").apply(own_rates)["x"]
    assert estimates(found, "adjusted", "alpha")["estimate"].tolist() == pytest.approx(alpha.tolist(), abs=1e-6)


@pytest.mark.parametrize("classic", ["", "invented"])
@pytest.mark.parametrize("people", [1, 5])
def test_a_handful_is_described_and_nothing_is_claimed_however_large_the_asymmetry(tmp_path, people, classic):
    trials = believers(np.random.default_rng(1), "paper", people, asymmetry=(0.3, 0), classic=classic)
    found = fitted(tmp_path, trials)
    (row,) = found.tables["belief_primary"].to_dict("records")
    assert row["outcome"] == ("Raw asymmetry" if classic else "A in m2_alpha+A")
    assert np.isnan(row["p"]) and not row["claimed"] and row["estimate"] > 0.1
    assert estimates(found.tables["belief_parameters"], "adjusted", "A")["estimate"].isna().all()
    if people > 1:
        says(
            told(found).findings[0],
            "On average, the tendency to move further after lower rates than after higher ones was # [",
            row["estimate"],
        )
        assert "too few people for the adjusted model" in told(found).cautions[-1]


def test_a_small_group_is_named_and_left_out_while_the_others_are_compared(tmp_path):
    trials = believers(np.random.default_rng(1), "paper", 15)
    found = fitted(tmp_path, trials.assign(group=np.repeat(["a", "b", "tiny"], [480, 480, 240])), contrast="group")
    assert found.tables["belief_primary"][["comparison", "n"]].to_numpy().tolist() == [["a − b", 12]]
    assert any("too few people in tiny for" in caution for caution in told(found).cautions)


def test_where_the_news_follows_from_the_numbers_the_report_says_so(tmp_path):
    """Everyone has the same two events, one with good news and one with bad."""
    rng = np.random.default_rng(1)
    trials = believers(rng, "paper", 10)
    trials["ebr"] = trials["e1"] = np.tile([60, 20], 400)
    trials["br"] = np.tile([50, 30], 400)
    trials["e2"] = trials["e1"] + np.tile([-9, 3], 400) + rng.integers(-2, 3, 800)
    found = fitted(tmp_path, trials.assign(ebr=trials["e1"] + np.tile([1, -1], 400)))
    assert not found.tables["belief_contrasts"].query("not outcome.str.startswith('alpha')")["claimed"].any()
    assert any("cannot separate good from bad news" in caution for caution in told(found).cautions)


def test_another_scale_gives_the_asymmetry_behind_it():
    rng = np.random.default_rng(1)
    rows = believers(rng, "paper", 40)
    rows = rows.assign(
        br=rows.br.clip(3, 77), ebr=rows.ebr.clip(3, 77), e1=rows.e1.clip(3, 77), scale_low=3, scale_high=77
    )
    room = np.where(rows.e1 < rows.ebr, rows.ebr - 3, 77 - rows.ebr).clip(1)
    move = (0.6 + 0.2 * np.sign(rows.ebr - rows.br)) * (1 - (rows.e1 - rows.ebr).abs() / room) * (rows.br - rows.ebr)
    rows["e2"] = (rows.e1 + move + rng.normal(0, 1, len(rows))).round().clip(3, 77)
    assert fit_belief(rows)["primary"]["estimate"].item() == pytest.approx(0.2, abs=0.02)


def test_each_kind_of_event_has_its_own_asymmetry_of_direction_and_the_methods_name_the_kinds(tmp_path):
    """Everyone learns 0.1 more after lower rates, and 0.2 more after good news."""
    rng = np.random.default_rng(1)
    rows = believers(rng, "paper", 20, kinds=("negative", "positive", "neutral", "negative"))
    harm = rows.valence.map({"negative": 1, "neutral": 0, "positive": -1})
    rate = 0.6 + (0.1 + 0.2 * harm) * np.sign(rows.ebr - rows.br)
    rows["e2"] = (paper(rows.ebr, rows.e1, rows.br, rate) + rng.normal(0, 0.5, len(rows))).clip(1, 99)
    found = fitted(tmp_path, rows.assign(valence=rows.valence.str.title()))
    assert found.tables["belief_primary"]["estimate"].item() == pytest.approx(0.2, abs=0.02)
    each = found.tables["belief_tests"].query("section == 'direction'").set_index("measure")
    truth = {"A for negative events": 0.3, "A for positive events": -0.1, "A for neutral events": 0.1}
    assert each["estimate"].to_dict() == pytest.approx(truth, abs=0.03)
    page = Page(tmp_path / "out" / "manuscript.html")
    numbers = each[["estimate", "lower", "upper"]].to_numpy().ravel()
    page.says("was # [#, #] for adverse events, # [#, #] for positive events, # [#, #] for neutral events.", *numbers)
    page.says("50% had adverse events, 25% had positive events, and 25% had neutral events.")
    page.says("Burton, J. W.")


def test_with_neutral_events_alone_the_finding_is_about_direction(tmp_path):
    found = fitted(tmp_path, believers(np.random.default_rng(1), "down_is_easier", 27, kinds=("neutral",)))
    assert (
        told(found)
        .findings[0]
        .startswith("Participants moved further after lower rates than after higher ones (mean 0.0")
    )
    assert told(found).findings[2].startswith("Every event was neutral")


@pytest.mark.parametrize(("rule", "asymmetry", "claimed"), [("paper", 0.2, True), ("part_pull", 0, False)])
def test_the_plain_update_can_lead_and_the_adjusted_model_guards_it(tmp_path, rule, asymmetry, claimed):
    study = create_study(tmp_path / "study", primary={"belief_model": "update"}).root
    trials = believers(np.random.default_rng(1), rule, 27, asymmetry=(asymmetry, 0))
    found = fitted(tmp_path, trials, study=study)
    counted = with_news(trials)
    z = counted.groupby("participant")["update"].transform(lambda values: (values - values.mean()) / values.std())
    gaps = np.subtract(*good_and_bad(counted[z.abs() <= 4], "update"))
    (row,) = found.tables["belief_primary"].to_dict("records")
    assert [row["estimate"], row["p"]] == pytest.approx([gaps.mean(), stats.ttest_1samp(gaps, 0).pvalue])
    assert row["p"] < 0.01 and row["claimed"] == claimed
    assert told(found).findings[-1].startswith("The primary outcome was the mean update after good news minus that")


@pytest.mark.parametrize("model", ["adjusted", "update"])
def test_without_ebr_a_small_p_is_told_as_that_and_no_asymmetry_is_claimed_or_ruled_out(tmp_path, model):
    study = create_study(tmp_path / "study", primary={"belief_model": model, "belief_smallest_effect": 50.0}).root
    trials = believers(np.random.default_rng(1), "paper", 24, classic="invented", asymmetry=(0.4, 0))
    found = fitted(tmp_path, trials, study=study)
    (row,) = found.tables["belief_primary"].to_dict("records")
    assert row["p"] < 0.001 and row["p_equivalence"] < 0.001
    assert (row["claimed"], row["ruled_out"], row["conclusion"]) == (False, False, "undecided")
    said = told(found).findings[0]
    says(
        said,
        "As measured, participants moved further after lower rates than after higher ones (mean #",
        row["estimate"],
    )
    assert "so it is not claimed as an effect: without eBR, learners who ignore valence" in said


def test_without_ebr_groups_can_be_claimed_to_differ_in_their_learning_rate_but_not_in_asymmetry():
    rng = np.random.default_rng(1)
    kinds = {"a": {"asymmetry": (0.4, 0)}, "b": {"gain": 0.5}}
    groups = [believers(rng, "paper", 20, classic="invented", **how).assign(group=name) for name, how in kinds.items()]
    trials = pd.concat(one.assign(participant=one["group"] + one["participant"]) for one in groups)
    rows = fit_belief(trials)["contrasts"].query("contrast == 'group'").set_index("outcome")
    assert (rows["p"] < 0.01).all()
    assert rows["claimed"].to_dict() == {"A in adjusted": False, "alpha in adjusted": True, "Raw asymmetry": False}


def test_power_says_that_no_sample_gives_a_claim_without_ebr(tmp_path):
    study = create_study(tmp_path / "study", seed=1, belief={"protocol": "classic"}).root
    planned = power("belief", study, tmp_path / "out", 0.5, people=[12], trials=[80], studies=3, workers=1)
    (topic,) = planned.summary.topics
    assert set(planned.tables["power"]["power"]) == {0} and not topic.cautions
    assert set(planned.tables["sample_size"]["people"]) == {np.inf}
    assert [finding.partition(":")[0] for finding in topic.findings] == [
        "This design gives no claim about the learning-rate asymmetry (A) in the adjusted model, "
        "however many people take part"
    ]


def test_power_for_the_plain_update_takes_its_effect_in_points(tmp_path):
    """An A of 0.1 moves the mean update after good news from that after bad by about 0.1 x 2 x 9.4 points."""
    study = create_study(tmp_path / "study", seed=1).root
    options = {"people": [12], "trials": [80], "studies": 20, "workers": 1}
    of_a = power("belief", study, tmp_path / "a", 0.1, **options).tables["power"]["power"].iloc[0]
    of_update = power("belief", study, tmp_path / "b", 1.88, model="update", **options).tables["power"]["power"].iloc[0]
    assert 0.4 <= of_a <= 0.9 and of_update == pytest.approx(of_a, abs=0.15)


def test_the_default_simulated_people_give_the_papers_table_1_and_estimates_when_fitted():
    found = fit_belief(simulate("belief", 500, 1))
    means = found["means"].groupby("measure")[["good", "bad"]].mean()
    assert means.loc["Actual update"].tolist() == pytest.approx([7.53, 6.45], abs=0.3)
    assert means.loc["Estimation error (EE)"].tolist() == pytest.approx([13.45, 13.86], abs=0.5)
    assert means.loc["Personal knowledge (eBR − E1)"].tolist() == pytest.approx([6.12, 6.96], abs=1)
    m2 = found["parameters"].query("model == 'm2_alpha+A'").groupby("parameter")["estimate"]
    assert m2.mean().to_dict() == pytest.approx({"alpha": 0.75, "A": 0.06}, abs=0.012)
    assert m2.std().to_dict() == pytest.approx({"alpha": 0.17, "A": 0.10}, abs=0.015)
    assert found["quality"]["share_away"].mean() < 0.02
    of_a = estimates(found["parameters"], "m2_alpha+A", "A")["estimate"].to_numpy()
    outlook = found["means"].query("measure.str.startswith('Personal')")["good"].to_numpy()
    assert abs(np.corrcoef(of_a, outlook)[0, 1]) < 0.15, "their asymmetry is drawn apart from their first answers"


def test_in_the_classic_protocol_simulated_people_are_untidy(tmp_path):
    study = create_study(tmp_path, belief={"protocol": "classic"}).root
    assert (
        (simulate("belief", 20, 1, study)["e1"] % 5 == 0).mean() > 0.6 > (simulate("belief", 20)["e1"] % 5 == 0).mean()
    )
