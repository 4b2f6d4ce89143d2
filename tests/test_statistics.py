import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlcli
from rlcli.analysis import student
from rlcli.analysis.statistics import band, describe, difference, holm, is_clear


@given(st.floats(-40, 40), st.floats(0, 7), st.floats(1e-4, 0.49))
def test_students_distribution_is_scipys(t, digits, chance):
    freedom = 10**digits
    assert student.tail(t, freedom) == pytest.approx(stats.t.sf(t, freedom), rel=1e-6, abs=1e-290)
    assert student.with_tail(chance, freedom) == pytest.approx(stats.t.isf(chance, freedom))


@given(st.integers(0, 10**6), st.integers(1, 20), st.integers(1, 20))
def test_without_skew_intervals_and_tests_are_students(seed, n, m):
    rng = np.random.default_rng(seed)
    a, b, c = (
        middle + np.outer([-1, 1], rng.normal(size=size)).ravel()
        for middle, size in ((0, n), (1, n), (0.5, m))
    )
    described = describe(a)
    assert described["ci95"] == pytest.approx(stats.ttest_1samp(a, 0).confidence_interval())
    assert (described["variance"], described["median"]) == pytest.approx(
        (stats.tvar(a), np.median(a))
    )

    seeds, order = np.arange(2 * n), rng.permutation(2 * n)
    for ours, theirs in (
        (difference(a, seeds, b[order], seeds[order]), stats.ttest_rel(a, b)),
        (difference(a, seeds, c, 100 + np.arange(2 * m)), stats.ttest_ind(a, c, equal_var=False)),
    ):
        assert [ours["p"], *ours["ci95"]] == pytest.approx(
            [theirs.pvalue, *theirs.confidence_interval()]
        )


def test_the_end_towards_a_long_tail_is_where_halls_statistic_reaches_the_quantile():
    values, n = np.random.default_rng(0).exponential(size=25), 25
    low, high = describe(values)["ci95"]
    assert low == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval().low)
    # As Hall (1992) writes it.
    u, skew = (values.mean() - high) / values.std(ddof=1), stats.skew(values)
    transformed = u + skew * u**2 / 3 + skew**2 * u**3 / 27 + skew / (6 * n)
    assert n**0.5 * transformed == pytest.approx(stats.t.ppf(0.025, n - 1))


def test_the_chance_skew_of_five_seeds_does_not_overturn_a_clear_difference():
    gains, seeds = np.array([7.1, 3.5, 8.8, 7.4, 6.7]), np.arange(5)
    gap = difference(gains, seeds, np.zeros(5), seeds)
    assert gap["ci95"] == pytest.approx(stats.ttest_1samp(gains, 0).confidence_interval(), abs=0.5)
    assert is_clear(gap)


def test_a_few_failures_among_many_seeds_give_about_the_exact_binomial_end():
    low, _ = describe(np.repeat([1.0, 0.0], [97, 3]), 0, 1)["ci95"]
    assert low == pytest.approx(stats.binomtest(97, 100).proportion_ci().low, abs=0.01)


def test_one_odd_seed_does_not_give_a_large_effect_a_weak_p():
    gains, seeds = np.append(np.linspace(0.4, 0.7, 29), -0.1), np.arange(30)
    assert difference(gains, seeds, np.zeros(30), seeds)["p"] < 1e-4


@given(st.integers(0, 10**6), st.integers(3, 40), st.booleans(), st.sampled_from([-1, 1]))
def test_p_is_5_percent_just_where_the_interval_reaches_zero(seed, n, paired, sign):
    rng, seeds = np.random.default_rng(seed), np.arange(n)
    a, b = sign * rng.lognormal(size=n), rng.normal(size=n)
    others = seeds if paired else seeds + n
    for end in difference(a, seeds, b, others)["ci95"]:
        assert difference(a - end, seeds, b, others)["p"] == pytest.approx(0.05)


def test_no_interval_leaves_the_range_of_its_metric():
    shares, seeds = np.array([0, 0, 1.0]), np.arange(3)
    assert describe(shares, 0, 1)["ci95"] == [0, 1]
    assert difference(shares, seeds, 1 - shares, seeds, width=1)["ci95"] == [-1, 1]
    assert np.ravel(band(shares[:, None], 0, 1)).tolist() == [0, 1]


def test_a_band_is_the_interval_of_each_point_over_the_seeds_that_have_it():
    by_seed = np.random.default_rng(0).exponential(size=(9, 4))
    by_seed[:3, 1], by_seed[:, 2], by_seed[1:, 3] = np.nan, 7, np.nan
    expected = [describe(by_seed[:, 0])["ci95"], describe(by_seed[3:, 1])["ci95"], [7, 7]]
    np.testing.assert_allclose(np.transpose(band(by_seed)), [*expected, [np.nan, np.nan]])


def test_holms_correction_by_hand():
    # Sorted: 0.005 × 4, 0.01 × 3, 0.03 × 2, then 0.04 × 1 raised to the one before it.
    assert holm([0.01, 0.04, None, 0.03, 0.005]) == pytest.approx([0.03, 0.06, None, 0.06, 0.02])
    assert holm([0.6, 0.7]) == [1, 1]


def test_agreement_and_a_constant_difference_are_stated_without_a_test():
    assert (
        describe(np.full(5, 0.1)).items() >= {"mean": 0.1, "ci95": None, "all_agree": True}.items()
    )
    values, seeds = np.array([0.1, 0.7, 1.3]), np.arange(3)
    constant = difference(values + 0.2, seeds, values, seeds)
    assert (constant["mean"], constant["p"], is_clear(constant)) == (pytest.approx(0.2), None, True)


@pytest.fixture(scope="module")
def cliff(tmp_path_factory):
    """Q-learning's and SARSA's returns, seed by seed. A few of SARSA's are far below the rest."""
    out = tmp_path_factory.mktemp("cliff") / "both"
    runs = rlcli.compare("qlearning", "sarsa", env="cliff", seeds=4000, out=out).runs
    return [run.scores["final_return"].astype(float) for run in runs]


def coverage(samples, truth):
    low, high = band(samples)
    return np.mean((low <= truth) & (truth <= high))


@pytest.mark.parametrize(("seeds", "least"), [(30, 0.93), (100, 0.94)])
def test_intervals_cover_95_percent_of_the_time_with_skew_or_without(cliff, seeds, least):
    rng, (q, sarsa), shape = np.random.default_rng(0), cliff, (seeds, 20_000)
    for returns in (sarsa, q, q - sarsa):
        assert least <= coverage(rng.choice(returns, shape), returns.mean()) <= 0.97
    assert 0.945 <= coverage(rng.normal(size=shape), 0) <= 0.97


def test_sarsas_lead_on_the_cliff_is_nearly_always_found_with_30_seeds(cliff):
    low, _ = band(np.random.default_rng(0).choice(cliff[1] - cliff[0], (30, 5000)))
    assert np.mean(low > 0) > 0.96


@pytest.mark.parametrize("paired", [True, False])
def test_false_alarms_are_5_percent_between_runs_of_one_mean(cliff, paired):
    rng, tries, seeds = np.random.default_rng(0), 1500, np.arange(30)
    q, sarsa = (rng.choice(returns - returns.mean(), (tries, 30)) for returns in cliff)
    others = seeds if paired else seeds + 30
    alarms = [is_clear(difference(a, seeds, b, others)) for a, b in zip(q, sarsa, strict=True)]
    assert np.mean(alarms) == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / tries))
