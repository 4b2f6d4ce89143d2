"""Exact scores of policies, against dense linear algebra."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli
from rlcli.exact.solver import optimum
from rlcli.mdp.model import Transition, from_transitions
from rlcli.mdp.policy import Policy
from rlcli.scoring.exact import Scorer
from rlcli.scoring.solved import Solved


def random_model(rng, states, branching):
    """Action 0 ends everywhere, so an optimum exists at γ 1. Action 1 may circle."""
    rows = []
    for state in range(states):
        rows.append(Transition(state, 0, None, -5.0, terminated=True))
        for chance in rng.dirichlet(np.ones(branching)):
            ends = rng.random() < 0.15
            target, cost = int(rng.integers(states)), float(rng.integers(1, 4))
            rows.append(Transition(state, 1, target, -cost, chance, ends, success=ends))
    return rows


def chain(rows, policy):
    moves, rewards, wins = np.zeros((len(policy), len(policy))), *np.zeros((2, len(policy)))
    for row in rows:
        chance = policy[row.state, row.action] * row.probability
        rewards[row.state] += chance * row.reward
        wins[row.state] += chance * row.success
        if not row.terminated:
            moves[row.state, row.next_state] += chance
    return moves, rewards, wins


def total_within(moves, gains, steps):
    size = len(gains)
    with_total = np.block([[moves, gains[:, None]], [np.zeros((1, size)), np.ones((1, 1))]])
    return np.linalg.matrix_power(with_total, steps)[0, size]


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    branching=st.sampled_from([1, 1, 2, 3]),
    gamma=st.sampled_from([0, 0.5, 0.99, 0.9999, 1]),
    steps=st.sampled_from([1, 2, 7, 200, 10**6]),
    is_plain=st.booleans(),
)
def test_scores_match_matrix_algebra(seed, branching, gamma, steps, is_plain):
    rng = np.random.default_rng(seed)
    rows = random_model(rng, 6, branching)
    mdp, goes_on = from_transitions(rows, 0), rng.random(6) < 0.85
    mixed = np.where(rng.random(6) < 0.5, rng.random(6), goes_on)
    policy = (
        Policy.of_choices(goes_on * 1, 2)
        if is_plain
        else Policy.of_chances(np.c_[1 - mixed, mixed])
    )
    best = optimum(mdp, gamma)
    scores = Scorer.of(mdp, gamma, steps)[0].scores(policy)

    moves, rewards, wins = chain(rows, policy.chances[0])
    assert scores["greedy_return"][0] == pytest.approx(total_within(moves, rewards, steps))
    assert scores.get("greedy_success", [0])[0] == pytest.approx(
        total_within(moves, wins, steps), abs=1e-9
    )
    if gamma == 1 and np.linalg.matrix_power(moves, 2**30)[0].sum() > 1e-9:
        assert np.isnan(scores["value_gap"][0])
    else:
        value = total_within(gamma * moves, rewards, 2**30)
        assert scores["value_gap"][0] == pytest.approx(best.values[0] - value, rel=1e-6, abs=1e-5)


def test_a_value_gap_is_not_rounded_away_where_the_start_is_worth_next_to_nothing():
    """Thirty steps from the only reward, at γ 0.5, a policy that never moves loses all of 2⁻²⁹."""
    env = {"map": "S" + "." * 29 + "G", "step_reward": 0, "goal_reward": 1}
    scored = rlcli.evaluate({"state": ["*"], "action": ["left"]}, env=env, gamma=0.5)
    assert scored.summary["metrics"]["value_gap"]["mean"] == pytest.approx(0.5**29, rel=1e-5)


def test_under_exploring_starts_the_best_in_training_begins_with_any_action():
    rows = [Transition(0, "win", None, 1, terminated=True), Transition(0, "wait", 0, -3)]
    solved = Solved.of(from_transitions(rows, 0), 0.9, 10)
    assert solved.best_in_training(10, exploring_starts=False) == [1]
    assert solved.best_in_training(10, exploring_starts=True) == [(1 + (-3 + 1)) / 2]
    assert solved.best_in_training(1, exploring_starts=True) == [(1 - 3) / 2]
