"""The average-reward objective, and what a chain earns in the long run."""

from itertools import product

import numpy as np
import pytest

import rlcli
from rlcli.exact.average import average_optimum
from rlcli.exact.chain import Chain, gain_from
from rlcli.mdp.model import Transition, from_transitions


def random_model(rng):
    """Few outcomes and whole rewards make periods, separate classes, endings and ties common."""
    states, actions = rng.integers(1, 6), rng.integers(1, 3, endpoint=True)
    chance, reward = np.zeros((states, actions, states + 1)), np.zeros((states, actions))
    rows, last = [], states - (rng.random() < 0.7)
    for state, action in np.ndindex(states, actions):
        first = state * (rng.random() < 0.5)
        targets = rng.integers(first, last, rng.choice([1, 1, 2, 3]), endpoint=True).tolist()
        reward[state, action] = pay = rng.choice([0, 0, 1, -1, 2.3])
        for target in targets:
            chance[state, action, target] += (share := 1 / len(targets))
            rows.append(Transition(state, action, target % states, pay, share, target == states))
    return from_transitions(rows, 0, range(states)), chance[..., :-1], reward


def gain_and_bias(moves, reward):
    """By the limit of the chain's powers. Staying put half the time takes its period away."""
    one = np.eye(len(reward))
    limit = np.linalg.matrix_power((one + moves) / 2, 2**14)
    return limit @ reward, np.linalg.solve(one - moves + limit, reward - limit @ reward)


def brute_force(chance, reward):
    """The best gain, and the best bias of the policies that have it."""
    states = np.arange(len(reward))
    gains, biases = np.swapaxes(
        [
            gain_and_bias(chance[states, policy], reward[states, policy])
            for policy in product(range(reward.shape[1]), repeat=len(reward))
        ],
        0,
        1,
    )
    return gains.max(axis=0), biases[(gains > gains.max(axis=0) - 1e-9).all(axis=1)].max(axis=0)


@pytest.mark.parametrize("method", ["auto", "policy"])
def test_gain_and_bias_match_brute_force(method):
    rng = np.random.default_rng(len(method))
    for _ in range(60):
        mdp, chance, reward = random_model(rng)
        gain, bias = brute_force(chance, reward)
        best = average_optimum(mdp, method)
        assert best.error_bound < 1e-9
        assert best.gain == pytest.approx(gain, abs=best.error_bound + 1e-11)
        assert best.values == pytest.approx(bias, abs=1e-8)
        taken = np.arange(len(gain)), best.policy
        own = gain_and_bias(chance[taken], reward[taken])
        np.testing.assert_allclose(own, (gain, bias), atol=1e-8)
        lowers_gain = chance @ gain < gain[:, None] - 1e-9
        regret = np.where(lowers_gain, np.inf, (gain + bias)[:, None] - reward - chance @ bias)
        np.testing.assert_allclose(best.regret, regret, atol=1e-8)


def test_the_gain_of_a_policy_with_chances_from_any_start():
    rng = np.random.default_rng(0)
    for _ in range(30):
        mdp, chance, reward = random_model(rng)
        policy = rng.dirichlet(np.ones(mdp.n_actions), mdp.n_states)
        start = rng.dirichlet(np.ones(mdp.n_states))
        gain, _ = gain_and_bias(np.einsum("sa,san->sn", policy, chance), (policy * reward).sum(1))
        assert gain_from(mdp.under(policy), start) == pytest.approx(start @ gain, abs=1e-10)


def test_circling_for_nothing_has_a_total_reward_and_circling_at_a_cost_has_none():
    rows = [
        Transition("start", "go", None, 5, 1 - 1e-9, terminated=True),
        Transition("start", "go", "here", 0, 1e-9),
        Transition("here", "go", "there"),
        Transition("there", "go", "here"),
        Transition("edge", "go", "start", 1, 1 - 1e-9),
        Transition("edge", "go", "pit", 1, 1e-9),
        Transition("pit", "go", "pit", -1),
    ]
    total = Chain.of(from_transitions(rows, "start")).total_reward
    np.testing.assert_allclose(total, [5 - 5e-9, 0, 0, np.nan, np.nan], atol=1e-12)


def test_access_control_has_its_known_gains_and_policy(cli, write):
    found = cli("solve", "--env", "access-control", "--objective", "average", "--json").json
    assert found["gain"] == pytest.approx(2.747642, abs=1e-6)
    assert found["error_bound"] < 1e-9
    states = list(product(range(11), (1, 2, 4, 8)))
    needs_free = {1: 11, 2: 4, 4: 1, 8: 1}
    assert found["policy"] == [
        "accept" if free >= needs_free[pay] else "reject" for free, pay in states
    ]
    rows = [f'"{state}",{"accept" if state[0] else "reject"}' for state in states]
    everyone = write("everyone.csv", "\n".join(["state,action", *rows]))
    solution = rlcli.solve(env="access-control", objective="average", policy=everyone)
    assert solution.gain == pytest.approx(2.181413, abs=1e-6)


def test_a_gain_that_depends_on_the_state_is_listed_by_state(cli, write):
    write(
        "m.yaml",
        "transitions:\n  day: {go: {reward: 3, to: night}, quit: {reward: 50, to: idle}}\n"
        "  night: {go: {to: day}}\n  idle: {go: {reward: 1, to: idle}}",
    )
    said = cli("solve", "--env", "m.yaml", "--objective", "average").said
    assert "Gain from the start: 1.500000 a step" in said
    assert "state gain bias" in said
    solution = rlcli.solve(env="m.yaml", objective="average")
    assert solution.gains == pytest.approx([1.5, 1.5, 1])
    assert solution.values == pytest.approx([0.75, -0.75, 0])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("solve --horizon 5", "no horizon"),
        ("solve --method modified", "auto, value or policy"),
        ("train --set horizon=5", "a horizon ends the task"),
    ],
)
def test_what_cannot_take_the_average_objective_refuses_it(refused, arguments, words):
    assert words in refused(*arguments.split(), "--env", "forest", "--set", "objective=average")


def test_a_long_chain_does_not_take_a_linear_system_for_each_state():
    solution = rlcli.solve(env={"name": "riverswim", "size": 1500}, objective="average")
    assert solution.gain == pytest.approx(3 / 7)  # the time spent at the top of an endless river
    assert len(solution.summary["changed"]) < 5
