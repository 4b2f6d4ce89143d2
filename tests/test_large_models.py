"""The short cuts that only large models take, tried on small ones against the long way."""

import numpy as np
import pytest

import rlcli
from rlcli.envs.files.maps import grid_map
from rlcli.exact import forward
from rlcli.exact.bellman import Dynamics
from rlcli.exact.shortest_path import best_return
from rlcli.mdp.model import Transition, from_transitions
from rlcli.mdp.policy import Policy
from rlcli.scoring import baselines


def random_map(rng, **rules):
    cells = rng.choice([".", "#", "H"], rng.integers(3, 14, 2), p=[0.87, 0.1, 0.03])
    cells[0] = cells[:, -1] = "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return grid_map("\n".join(map("".join, cells)), **rules)


def dense(mdp):
    """[state, action, next state] and [state, action]"""
    moves = np.zeros((mdp.legal.size, mdp.n_states))
    pairs = np.repeat(np.arange(mdp.legal.size), np.diff(mdp.first))
    np.add.at(moves, (pairs, mdp.next_state), mdp.probability * ~mdp.terminated)
    return moves.reshape(*mdp.legal.shape, -1), mdp.expected(mdp.reward)


def backward_induction(mdp, steps):
    (moves, reward), values = dense(mdp), np.zeros(mdp.n_states)
    for _ in range(steps):
        values = (reward + moves @ values).max(axis=1)
    return values @ mdp.start


def test_the_shortest_path_is_the_best_within_the_limit_or_is_not_given():
    rng, given = np.random.default_rng(0), []
    for _ in range(40):
        mdp = random_map(rng, slip=rng.choice([0, 0.2, 0.5]), goal_reward=rng.choice([0, 5]))
        steps = rng.choice([10, 25, 60, 1500])
        found = best_return(mdp, Dynamics.of(mdp), mdp.start, steps, 1000)
        given.append(found is not None)
        if found is not None:
            assert found == pytest.approx(backward_induction(mdp, steps), abs=1e-7)
    assert 10 < sum(given) < 35


def test_a_map_too_large_to_sweep_still_has_its_optimal_baseline(monkeypatch):
    monkeypatch.setattr(baselines, "_WORK", 0)
    env = {"map": "S...\n.#..\n...G", "slip": 0.2}
    scored = rlcli.evaluate("random", env=env, max_steps=1000).summary["baselines"]
    best = backward_induction(grid_map(env["map"], slip=0.2), 1000)
    assert scored["optimal"] == {"greedy_return": pytest.approx(best), "greedy_success": 1}
    assert scored["random"]["greedy_return"] is None


def test_where_stalling_until_the_limit_beats_ending_there_is_no_shortest_path():
    rows = [Transition(0, "wait", 0, -1), Transition(0, "pay", reward=-50, terminated=True)]
    mdp = from_transitions(rows, 0)
    assert best_return(mdp, Dynamics.of(mdp), mdp.start, 49, 1000) is None
    assert best_return(mdp, Dynamics.of(mdp), mdp.start, 60, 1000) == -50


@pytest.mark.parametrize("discount", [1, 0.9])
def test_policies_scored_together_each_have_the_sums_of_their_own_chain(discount):
    rng = np.random.default_rng(1)
    for _ in range(10):
        mdp = random_map(rng, slip=0.3)
        (moves, reward), choices = dense(mdp), rng.integers(4, size=(3, mdp.n_states))
        found = forward.expected_sums(
            Dynamics.of(mdp),
            reward.reshape(-1, 1),
            Policy.of_choices(choices, 4),
            mdp.row_of,
            mdp.start,
            forward.Limits(float(discount), 40, 40),
        )
        for actions, (total,), going in zip(choices, found.sums, found.going, strict=True):
            taken, now, expected = (np.arange(mdp.n_states), actions), mdp.start, 0
            for _ in range(40):
                expected, now = expected + now @ reward[taken], discount * now @ moves[taken]
            assert (total, going) == pytest.approx((expected, now.sum()), abs=1e-10)


def test_many_tiny_chances_are_not_rounded_away_in_a_long_sum():
    line = grid_map("S" + "." * 3000 + "#G", slip=0.5)  # Every step costs 1, and none ends.
    rewards, right = Dynamics.of(line).reward.reshape(-1, 1), np.ones(line.n_states, int)
    limits = forward.Limits(1.0, 4000, 4000)
    found = forward.expected_sums(
        Dynamics.of(line), rewards, Policy.of_choices(right, 4), line.row_of, line.start, limits
    )
    assert found.sums[0, 0] == pytest.approx(-4000, abs=1e-10)
