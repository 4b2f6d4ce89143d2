"""Options that assignments vary, against matrices written out from their definitions."""

import numpy as np
import pytest

import rlcli


def best_values(moves, reward, gamma, sweeps):
    """`moves` is [action, state, next state], and `reward` [action, state]."""
    values = np.zeros(moves.shape[1])
    for _ in range(sweeps):
        values = (reward + gamma * moves @ values).max(axis=0)
    return values


@pytest.mark.parametrize(("size", "fire"), [(2, 0.1), (7, 0.3), (40, 0.05)])
def test_a_forest_of_any_size_is_the_mdp_toolboxs(size, fire):
    moves, reward = np.zeros((2, size, size)), np.zeros((2, size))
    moves[0, np.arange(size), np.minimum(np.arange(size) + 1, size - 1)] = 1 - fire
    moves[:, :, 0] = [[fire], [1]]
    reward[1, 1:], reward[:, -1] = 1, [4, 2]
    solution = rlcli.solve(env={"name": "forest", "size": size, "fire": fire}, gamma=0.96)
    assert solution.values == pytest.approx(best_values(moves, reward, 0.96, 1000))


@pytest.mark.parametrize("current", [0, 0.2, 0.4])
def test_the_rivers_current_sweeps_back_what_would_have_advanced(current):
    left = np.eye(8, k=-1)
    right = current * np.eye(8, k=-1) + 0.6 * np.eye(8) + (0.4 - current) * np.eye(8, k=1)
    left[0, 0], right[0, :2], right[-1, -2:] = 1, [0.4, 0.6], [0.4, 0.6]
    reward = np.zeros((2, 8))
    reward[0, 0], reward[1, -1] = 0.005, 1
    solution = rlcli.solve(env={"name": "riverswim", "size": 8, "current": current})
    assert solution.values == pytest.approx(best_values(np.array([left, right]), reward, 1, 20))
