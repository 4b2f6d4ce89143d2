import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import rlcli
from rlcli.analysis.statistics import describe, difference, holm, is_clear
from rlcli.analysis.summary import cautions


@given(st.integers(0, 10**6), st.integers(2, 40), st.integers(2, 40))
def test_intervals_and_tests_agree_with_scipy(seed, n, m):
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=n), rng.normal(1, 3, size=n), rng.exponential(size=m)
    described = describe(a)
    assert described["ci95"] == pytest.approx(stats.t.interval(0.95, n - 1, a.mean(), stats.sem(a)))
    assert (described["variance"], described["median"]) == pytest.approx(
        (stats.tvar(a), np.median(a))
    )

    seeds, order = np.arange(n), rng.permutation(n)
    for ours, theirs in (
        (difference(a, seeds, b[order], seeds[order]), stats.ttest_rel(a, b)),
        (difference(a, seeds, c, 100 + np.arange(m)), stats.ttest_ind(a, c, equal_var=False)),
    ):
        assert [ours["p"], *ours["ci95"]] == pytest.approx(
            [theirs.pvalue, *theirs.confidence_interval()]
        )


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


def test_on_q_learning_false_alarms_are_5_percent_and_intervals_cover_95():
    tries, size = 400, 15
    returns = rlcli.train(env="cliff", seeds=tries * 2 * size).scores["final_return"]
    seeds, samples = np.arange(size), returns.reshape(tries, 2, size)
    for others in (seeds, seeds + size):  # paired, then Welch
        alarms = np.mean([is_clear(difference(a, seeds, b, others)) for a, b in samples])
        assert alarms == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / tries))
    intervals = np.array([describe(sample)["ci95"] for sample in returns.reshape(-1, size)])
    covered = ((intervals[:, 0] < -50.22) & (intervals[:, 1] > -50.22)).mean()
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.05 * 0.95 / (2 * tries)))


def test_sarsas_skew_is_pointed_out_and_q_learning_has_none():
    q, sarsa = rlcli.compare("qlearning", "sarsa", env="cliff").runs
    assert cautions(q.summary) == []
    (caution,) = cautions(sarsa.summary)
    assert "return while learning" in caution
    assert "less than 95%" in caution
