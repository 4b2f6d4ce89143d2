"""REINFORCE and actor-critic, against the textbook and against their updates written out."""

import numpy as np
import pytest

import rlcli

# The first action is paid for in the second step, so each reward tells which was taken.
FORK = """
start: a
transitions:
  a: {left: {reward: 1, to: b}, right: {reward: 3, to: b}}
  b: {left: {reward: 8, end: true}}
"""


def softmax(preferences):
    return np.exp(preferences) / np.exp(preferences).sum()


def first_actions(write, algorithm):
    env = str(write("fork.yaml", FORK))
    run = rlcli.train(env=env, algorithm=algorithm, alpha=0.1, gamma=0.5, episodes=12, seeds=1)
    assert set(run.returns[0]) == {9, 11}
    return (run.returns[0] == 11).astype(int), run


@pytest.mark.parametrize("options", [{"baseline": False}, {"beta": 0.5}], ids=str)
def test_reinforce_climbs_by_the_return_less_the_baseline(write, options):
    actions, run = first_actions(write, {"name": "reinforce", "beta": 0.25} | options)
    preferences, value = np.zeros(2), 0
    for action in actions:
        advantage = (1, 3)[action] + 0.5 * 8 - value
        preferences += 0.1 * advantage * (np.eye(2)[action] - softmax(preferences))
        value += options.get("beta", 0) * advantage
    assert run.q_tables[0, 0] == pytest.approx(preferences)
    assert run.policies[0, :2] == pytest.approx(np.array([softmax(preferences), [1, 0]]))


def test_the_usual_baseline_is_the_mean_so_far_with_this_return(write):
    actions, run = first_actions(write, "reinforce")
    preferences, returns = np.zeros(2), 5 + 2 * actions
    for n, action in enumerate(actions):
        advantage = returns[n] - returns[: n + 1].mean()
        preferences += 0.1 * advantage * (np.eye(2)[action] - softmax(preferences))
    assert run.q_tables[0, 0] == pytest.approx(preferences)


def test_the_actor_climbs_by_the_critics_error(write):
    actions, run = first_actions(write, {"name": "actor-critic", "beta": 0.25})
    preferences, first, second = np.zeros(2), 0, 0
    for action in actions:
        error = (1, 3)[action] + 0.5 * second - first
        preferences += 0.1 * error * (np.eye(2)[action] - softmax(preferences))
        first, second = first + 0.25 * error, second + 0.25 * (8 - second)
    assert run.q_tables[0, 0] == pytest.approx(preferences)


@pytest.mark.parametrize("name", ["reinforce", "actor-critic"])
def test_discounted_updates_shrink_by_gamma_each_step(write, name):
    model = """
start: a
transitions:
  a: {go: {to: b}}
  b: {left: {reward: 8, end: true}, right: {reward: 8, end: true}}
"""
    settings = {"env": str(write("m.yaml", model)), "alpha": 1, "gamma": 0.25, "episodes": 1}
    for discount, step in ((False, 4), (True, 1)):
        algorithm = {"name": name, "beta": 0.5, "discount_updates": discount}
        assert rlcli.train(**settings, algorithm=algorithm, seeds=1).q_tables[0, 1].max() == step


def test_reinforce_on_the_short_corridor():
    algorithm, seeds = {"name": "reinforce", "baseline": False}, 200
    run = rlcli.train(env="short-corridor", algorithm=algorithm, alpha=2**-12, seeds=seeds)
    earned, right = run.scores["greedy_return"], run.policies[:, 0, 1]
    assert earned.mean() == pytest.approx(-11.751, abs=4 * 0.142 * (1 / seeds + 1 / 5000) ** 0.5)
    assert earned == pytest.approx(-2 * (2 - right) / (right * (1 - right)))


def test_the_short_corridor_is_learned_by_default():
    run = rlcli.train(env="short-corridor", seeds=20)
    assert run.scores["greedy_return"].mean() == pytest.approx(-11.656854, abs=0.25)


def test_a_note_blames_the_step_for_a_policy_that_ends_far_below_random():
    run = rlcli.train(env="short-corridor", alpha=0.1, episodes=100, seeds=5)
    [note] = run.summary["notes"]
    assert note["kind"] == "overshot"
    again = rlcli.train(env="short-corridor", episodes=100, seeds=5, **note["try"])
    assert again.scores["greedy_return"].min() > -20


def test_a_note_says_that_reinforce_gives_up_on_the_cliff_and_its_advice_helps():
    run = rlcli.train(env="cliff", algorithm="reinforce", seeds=3)
    [note] = run.summary["notes"]
    assert note["kind"] == "local_optimum"
    again = rlcli.train(env="cliff", seeds=3, **note["try"])
    assert again.scores["greedy_success"].min() > 0.99
