import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats

from valencelab.analysis.inference.anova import mixed_anova
from valencelab.analysis.inference.classical import (
    correlation,
    friedman_test,
    holm,
    permutation_test,
    sign_test,
    spread_test,
    t_test,
    wilson_interval,
)

rng = np.random.default_rng(0)
A, B = rng.normal(0.6, 1, 9), rng.normal(0, 3, 7)
GROUPS = np.repeat(["a", "b"], 12)
MOOD = rng.normal(size=(24, 3)) * [1, 1, 3] + np.outer(GROUPS == "a", [0, 1, 2])


def test_wilsons_interval_agrees_with_scipy():
    counts = [(0, 5), (3, 7), (199, 200), (200, 200)]
    expected = [stats.binomtest(*count).proportion_ci(method="wilson") for count in counts]
    assert np.column_stack(wilson_interval(*np.transpose(counts))) == pytest.approx(np.array(expected))


def test_the_mixed_anova_agrees_with_pingouin():
    long = pd.DataFrame(MOOD).assign(group=GROUPS, person=range(24)).melt(["group", "person"], var_name="time")
    expected, ours = (
        pingouin.mixed_anova(long, dv="value", within="time", subject="person", between="group"),
        mixed_anova(MOOD, GROUPS),
    )
    for theirs, mine in (("F", "F"), ("p_unc", "p_uncorrected"), ("np2", "partial_eta_squared")):
        assert ours[mine].tolist() == pytest.approx(expected[theirs].tolist())
    # As in SPSS, epsilon comes from the covariance within groups.
    epsilon = pingouin.epsilon(
        pd.DataFrame(MOOD - pd.DataFrame(MOOD).groupby(GROUPS).transform("mean")), correction="gg"
    )
    assert ours["epsilon"].tolist() == pytest.approx([1, epsilon, epsilon]) and epsilon < 0.9
    assert ours["p"][2] == pytest.approx(stats.f.sf(expected["F"][2], 2 * epsilon, 44 * epsilon))


def test_with_unequal_groups_the_anova_is_type_3():
    values, groups = MOOD[5:, :2], GROUPS[5:]
    design = np.column_stack([np.where(groups == "a", 1, -1)])
    expected = pingouin.linear_regression(design, values[:, 1] - values[:, 0])["T"] ** 2
    assert mixed_anova(values, groups)["F"][1:].tolist() == pytest.approx(expected.tolist())


def test_the_permutation_test_agrees_with_scipys_exact_one():
    def welch(a, b, axis):
        return np.abs(stats.ttest_ind(a, b, equal_var=False, axis=axis).statistic)

    exact = stats.permutation_test((A, B), welch, n_resamples=np.inf, alternative="greater").pvalue
    assert permutation_test(A, B).p == pytest.approx(exact, abs=0.015)


def test_the_interval_of_d_inverts_the_noncentral_t():
    found = t_test(A)
    assert found.effect_size == pytest.approx(A.mean() / A.std(ddof=1))
    assert stats.nct.cdf(found.statistic, 8, 3 * np.array([found.effect_lower, found.effect_upper])) == pytest.approx(
        [0.975, 0.025], abs=1e-5
    )


def test_correlations_and_holms_correction_agree_with_others():
    expected, found = stats.pearsonr(MOOD[:, 1], MOOD[:, 2]), correlation(MOOD[:, 1], MOOD[:, 2])
    assert [found.p, found.lower, found.upper] == pytest.approx([expected.pvalue, *expected.confidence_interval()])
    p = np.array([0.01, 0.04, np.nan, 0.03, 0.5])
    np.testing.assert_allclose(holm(p), pingouin.multicomp(p, method="holm")[1])


def test_the_sign_test_leaves_out_ties_and_gives_cohens_g():
    found = sign_test(np.array([2, 2, 2, 2, 2, 2, 0, 0, 1, np.nan]), null=1)
    lower, upper = stats.beta.ppf(0.025, 6, 3), stats.beta.ppf(0.975, 7, 2)  # Clopper and Pearson's
    assert [found.n, found.estimate, found.p] == pytest.approx([8, 0.75, 2 * (1 + 8 + 28) / 256])
    assert [found.effect_size, found.effect_lower, found.effect_upper] == pytest.approx(
        [0.25, lower - 0.5, upper - 0.5]
    )


def test_friedmans_test_and_the_test_of_spread_agree_with_others():
    expected, found = pingouin.friedman(pd.DataFrame(MOOD)).iloc[0], friedman_test(MOOD)
    assert [found.statistic, found.p, found.effect_size] == pytest.approx(expected[["Q", "p_unc", "W"]].tolist())
    # For two groups of one size, Brown and Forsythe's F is the square of Welch's t.
    assert spread_test(A[:7], B).statistic ** 2 == pytest.approx(stats.levene(A[:7], B, center="median").statistic)


def test_the_permutation_test_holds_for_a_small_group_with_a_wide_spread():
    wide, narrow = np.array([-4.0, 3, 9, 14]), A / 3

    def welch(a, b, axis):
        return np.abs(stats.ttest_ind(a, b, equal_var=False, axis=axis).statistic)

    exact = stats.permutation_test((wide, narrow), welch, n_resamples=np.inf, alternative="greater").pvalue
    assert permutation_test(wide, narrow).p == pytest.approx(exact, abs=0.01)


def test_groups_with_the_same_mean_have_a_permutation_p_of_1_whatever_the_rounding():
    rng = np.random.default_rng(0)
    for _ in range(20):
        shares = rng.integers(0, 7, 8) / 6
        assert permutation_test(shares, rng.permutation(shares)).p == 1
