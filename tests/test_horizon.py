"""The best values within a cap on steps, which must not cost a sweep for each step."""

import numpy as np
import pytest

from rlcli.exact.bellman import Dynamics
from rlcli.exact.horizon import best_within
from rlcli.mdp.model import Transition, from_transitions


def best(rows, steps, most_sweeps=10_000):
    mdp = from_transitions([Transition(*row) for row in rows], rows[0][0])
    values = best_within(Dynamics.of(mdp), steps, most_sweeps)
    return None if values is None else values[0]


def ring(name, length, pay):
    return [
        (f"{name}{n}", "go", f"{name}{(n + 1) % length}", pay * (n == 0)) for n in range(length)
    ]


@pytest.mark.parametrize("length", [1, 2, 7, 100])
@pytest.mark.parametrize("steps", [1, 99, 10**8, 10**8 + 3])
def test_a_ring_pays_once_a_lap(length, steps):
    assert best(ring("r", length, 0.1), steps) == pytest.approx(
        0.1 * -(-steps // length), rel=1e-12
    )


def test_rings_of_unlike_periods_and_gains():
    fork = [("s", "go", f"{name}0", 0, 0.5) for name in "ab"]
    rows = fork + ring("a", 3, 6) + ring("b", 5, -5)
    assert best(rows, 15 * 10**7 + 1) == pytest.approx(15 * 10**7 * (2 - 1) / 2, rel=1e-12)


@pytest.mark.parametrize(("steps", "right"), [(10**5, 10**5), (10**8, 2 * (10**8 - 1) - 10**6)])
def test_a_better_gain_is_bought_only_when_there_is_time_to_earn_it_back(steps, right):
    rows = [("s", "stay", "s", 1), ("s", "buy", "t", -(10**6)), ("t", "stay", "t", 2)]
    assert best(rows, steps) == pytest.approx(right, rel=1e-12)


def test_a_slow_leak_is_not_taken_for_a_steady_gain():
    rows = [("s", "go", "s", 1, 1 - 1e-10), ("s", "go", None, 1, 1e-10, True)]
    assert best(rows, 10**10) is None


def test_agrees_with_a_sweep_for_each_step_on_random_models():
    rng = np.random.default_rng(0)
    for _ in range(40):
        states, steps = rng.integers(2, 8), rng.integers(3000, 3100)
        chance, reward = np.zeros((states, 2, states + 1)), np.zeros((states, 2))
        rows = []
        for state, action in np.ndindex(states, 2):
            # Few outcomes, mostly onward, make periods and separate classes common.
            targets = rng.integers(state * (rng.random() < 0.6), states + 1, rng.choice([1, 1, 2]))
            reward[state, action] = pay = rng.normal() * rng.choice([1, 1, 300])
            for target in targets.tolist():
                chance[state, action, target] += (share := 1 / len(targets))
                rows.append(
                    Transition(state, action, target % states, pay, share, target == states)
                )
        right = np.zeros(states)
        for _ in range(steps):
            right = (reward + chance[..., :-1] @ right).max(axis=1)
        dynamics = Dynamics.of(from_transitions(rows, 0, range(states)))
        np.testing.assert_allclose(best_within(dynamics, steps, 4000), right, 1e-10, 1e-9)
        assert best_within(dynamics, 10**9, 30_000) is not None
