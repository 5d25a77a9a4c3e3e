"""The contrast step, against scipy, statsmodels and pingouin."""

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.multitest import multipletests

from valencelab.analysis import UserError, fit, fit_belief, simulate
from valencelab.analysis.inference.claims import Meaning, Measure, judge
from valencelab.analysis.inference.contrasts import Question
from valencelab.experiments.study.creation import create_study

rng = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {"participant": [f"p{n:02}" for n in range(36)], "group": np.repeat(["a", "b", "c"], [16, 12, 8])}
)
PEOPLE["age"] = rng.normal(40, 10, 36)
PEOPLE["first"] = rng.normal(
    PEOPLE["group"].map({"a": 0, "b": 1, "c": 3}) + PEOPLE["age"] / 20, np.repeat([1, 1, 2], [16, 12, 8])
)
PEOPLE["second"] = PEOPLE["first"] / 2 + rng.normal(1, 1, 36)
TWO = PEOPLE.query("group != 'b'")


def findings(people, contrast, adjust=(), visits=1, drug_first=None):
    rows = [
        people.assign(visit=visit, condition="", **{" value": people[name]})
        for visit, name in ((1, "first"), (2, "second"))
    ]
    if drug_first is not None:
        rows = [one.assign(condition=np.where(drug_first == (one["visit"] == 1), "drug", "placebo")) for one in rows]
    return judge(
        pd.concat(rows[:visits], ignore_index=True),
        Measure("x", Meaning("x"), np.empty(0), 0),
        Question(contrast, adjust),
    )


def of(group, column="first"):
    return PEOPLE[column][PEOPLE["group"] == group]


def test_three_groups_get_welchs_anova_and_then_pairs_with_holms_correction():
    omnibus, *pairs = findings(PEOPLE, "group")
    expected = pingouin.welch_anova(PEOPLE, "first", "group").iloc[0]
    assert (omnibus.result.statistic, omnibus.result.p) == pytest.approx((expected["F"], expected["p_unc"]), rel=0.02)
    p = [stats.ttest_ind(of(a), of(b), equal_var=False).pvalue for a, b in ("ab", "ac", "bc")]
    assert [pair.p_corrected for pair in pairs] == pytest.approx(multipletests(p, method="holm")[1])


def test_visits_are_paired_and_their_change_is_compared_between_groups():
    (visit,), (both,) = findings(PEOPLE, "visit", visits=2), findings(TWO, "group:visit", visits=2)
    assert visit.result.p == pytest.approx(stats.ttest_rel(PEOPLE["second"], PEOPLE["first"]).pvalue)
    expected = stats.ttest_ind(*(of(group, "second") - of(group) for group in "ac"), equal_var=False)
    assert (both.result.statistic, both.result.p) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(
    ("formula", "term", "asked"),
    [
        ("first ~ group + age", "group[T.c]", ("group", ("age",))),
        ("second ~ group + first", "group[T.c]", ("group:visit", ("baseline",), 2)),
        ("first ~ age", "age", ("age",)),
    ],
)
def test_covariates_and_baselines_are_allowed_for_as_in_a_regression_with_robust_errors(formula, term, asked):
    expected, (found,) = ols(formula, TWO).fit(cov_type="HC2"), findings(TWO, *asked)
    sign = 1 if term == "age" else -1
    assert (found.result.estimate, found.result.statistic) == pytest.approx(
        (sign * expected.params[term], sign * expected.tvalues[term])
    )


def test_a_crossovers_effect_is_not_doubled_and_is_free_of_the_period():
    drug_first = np.arange(36) < 26
    people = PEOPLE.assign(first=0.3 * drug_first + rng.normal(0, 0.01, 36), second=5 + 0.3 * ~drug_first)
    (effect,), (period,) = (findings(people, name, visits=2, drug_first=drug_first) for name in ("condition", "visit"))
    assert (effect.result.estimate, period.result.estimate) == pytest.approx((0.3, 5), abs=0.01)


def test_covariates_come_from_a_file_and_whoever_is_unknown_or_lacks_one_is_named(tmp_path):
    simulate("belief", 8, 1).to_csv(tmp_path / "trials.csv", index=False)
    scores = "participant;BDI\n" + "".join(f"SIM00{n};{n * n},5\n" for n in range(1, 8))

    def fitted(content):
        (tmp_path / "scores.csv").write_text(content)
        return fit(tmp_path / "trials.csv", tmp_path / "out", covariates=tmp_path / "scores.csv", contrast="bdi")

    found = fitted(scores + "sim080;3\n")
    a = found.tables["belief_parameters"].query("model == 'adjusted' and parameter == 'A'")["estimate"][:7]
    assert found.tables["belief_primary"]["estimate"].item() == pytest.approx(
        stats.linregress(np.arange(1, 8) ** 2, a).slope
    )
    told = str([found.notes, found.parts[0].cautions])
    assert "sim008" in told and "sim080" in told
    with pytest.raises(UserError, match="row 9"):
        fitted(scores + "sim001;3\n")


def test_reliability_agrees_with_a_plain_calculation(tmp_path):
    found = fit_belief(simulate("belief", 20, 1, create_study(tmp_path, seed=1, visits=2).root, stated={"sd_A": 0.3}))
    a = found["parameters"].query("model == 'adjusted' and parameter == 'A'")
    expected = stats.pearsonr(*a.pivot_table(index="visit", columns="participant", values="estimate").to_numpy())
    halves, retest = found["reliability"]["r"].iloc[[0, -1]]
    assert 0.3 < halves < 1 and retest == pytest.approx(expected.statistic)


def test_a_mistyped_group_exclusion_or_missing_code_is_refused_or_named(tmp_path):
    study, path = create_study(tmp_path / "study", seed=1, groups=["patient", "control"]).root, tmp_path / "a.csv"
    trials = simulate("belief", 8, 1, study)
    trials.assign(group=trials["group"].mask(trials["participant"] == "sim002", "pateint")).to_csv(path, index=False)
    with pytest.raises(UserError, match="Did you mean 'patient'"):
        fit(path, tmp_path / "out", study=study)
    (part, *_) = fit(path, tmp_path / "out").parts
    assert "pateint" not in part.findings[0] and "sim002" in part.cautions[0]

    trials.to_csv(path, index=False)
    for doses in ([20, -999], ["2.5", "1,200.5"], ["5 mg", "10 mg"]):
        with pytest.raises(UserError, match=r"row \d: dose is"):
            fit_belief(trials, covariates=pd.DataFrame({"participant": ["sim001", "sim002"], "dose": doses}))
    with pytest.raises(UserError, match="excludes 'sim01', but nobody"):
        fit(path, tmp_path / "out", study=create_study(tmp_path / "other", excluded={"sim01": "asleep"}).root)
