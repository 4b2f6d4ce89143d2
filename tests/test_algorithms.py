"""Every algorithm in the registry, against hand calculations and against its relatives."""

import math

import numpy as np
import pytest

import rlcli
from rlcli.agents.registry import ALGORITHMS

PREDICTION = ["td", "n-step-td", "td-lambda", "mc-prediction", "off-policy-mc-prediction"]
DIFFERENTIAL = ["differential-sarsa", "differential-q"]  # They refuse a task that ends.
CONTROL = [name for name in ALGORITHMS if name not in PREDICTION + DIFFERENTIAL]
GRADIENT = ["reinforce", "actor-critic"]  # Their tables hold preferences.
AVERAGING = ["off-policy-mc", "off-policy-mc-prediction"]  # They never forget an early return.

# Every reward is negative, so an illegal action's untouched 0 would beat each legal one.
TOLLS = """
start: home
transitions:
  home: {road: {reward: -1, to: town}, ferry: {reward: -6, to: bridge}}
  town: {tunnel: {reward: -5, end: true}, lane: {reward: -1, to: bridge}}
  bridge: {cross: {reward: -1, end: true}}
"""
CHAIN = """
start: a
transitions:
  a: {go: {reward: 1, to: b}}
  b: {go: {reward: 2, to: c}}
  c: {go: {reward: 4, %s}}
  d: {go: {reward: 100, to: d}}
"""
LOOP = "start: a\ntransitions: {a: {go: {reward: %s, to: a}}}"
ARMS = """
start: a
transitions:
  a: {poor: {reward: 0, end: true}, fair: {reward: 1, end: true}, best: {reward: 2, end: true}}
"""


@pytest.fixture
def on_model(write):
    def train(model, algorithm, **settings):
        defaults = {"epsilon": 0.3, "seeds": 1, "episodes": 1}
        env = str(write("model.yaml", model))
        return rlcli.train(env=env, algorithm=algorithm, **defaults | settings)

    return train


def tables(algorithm, env="cliff", **settings):
    return rlcli.train(env=env, algorithm=algorithm, episodes=40, seeds=5, **settings).q_tables


@pytest.mark.parametrize("algorithm", CONTROL)
def test_every_control_algorithm_finds_the_cheapest_way_by_legal_actions(on_model, algorithm):
    run = on_model(TOLLS, algorithm, gamma=0.99, epsilon=0.1, episodes=2000, seeds=10)
    legal = np.array([[1, 1, 0, 0, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]], bool)
    assert set(np.unique(run.returns)) == {-3, -6, -7}
    assert np.isneginf(run.q_tables[:, ~legal]).all()
    if algorithm in GRADIENT:
        assert (run.scores["greedy_return"] > -3.05).all()
    else:
        assert run.q_tables[:, 2, 4].mean() == pytest.approx(-1, abs=0.1)
        assert run.q_tables[:, 1, 3].mean() == pytest.approx(-1.99, abs=0.1)
        assert (run.scores["greedy_return"] == -3).all()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_seed_repeats_exactly_whatever_ran_before_it(algorithm):
    env = "forest" if algorithm in DIFFERENTIAL else "cliff"
    settings = {"env": env, "algorithm": algorithm, "episodes": 10}
    together = rlcli.train(**settings, seeds=4, workers=1)
    alone = rlcli.train(**settings, seeds=[3])
    assert np.array_equal(alone.q_tables[0], together.q_tables[3])
    assert np.array_equal(alone.returns[0], together.returns[3])
    assert not np.array_equal(together.returns[2], together.returns[3])


@pytest.mark.parametrize("algorithm", ["sarsa-lambda", "prioritized-sweeping"])
def test_a_live_environment_is_learned_and_repeats_exactly(write, algorithm, uncompiled):
    write(
        "corridor.py",
        """
import gymnasium

class Corridor(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = int(self.np_random.integers(2))
        return self.cell, {}

    def step(self, action):
        self.cell = max(self.cell + (1 if action else -1), 0)
        return self.cell, -1.0, self.cell == 4, False, {}
""",
    )
    settings = {"env": "./corridor.py:Corridor", "algorithm": algorithm, "episodes": 30}
    first, second = (
        rlcli.train(**settings, live=True, alpha=1, seeds=1, eval_episodes=1) for _ in range(2)
    )
    assert first.policies[0, :4].tolist() == [[0, 1]] * 4
    assert np.array_equal(first.q_tables, second.q_tables)


@pytest.mark.parametrize(
    ("general", "special"),
    [
        ({"name": "n-step-sarsa", "n": 1}, "sarsa"),
        ({"name": "sarsa-lambda", "lambda": 0}, "sarsa"),
        ({"name": "sarsa-lambda", "lambda": 0, "traces": "accumulating"}, "sarsa"),
        ({"name": "q-lambda", "lambda": 0}, "qlearning"),
        ({"name": "tree-backup", "n": 1}, "qlearning"),
        ({"name": "maxmin-q", "tables": 1}, "qlearning"),
        ({"name": "dyna-q", "planning_steps": 0}, "qlearning"),
        ({"name": "dyna-q-plus", "planning_steps": 0}, "qlearning"),
        ({"name": "n-step-td", "n": 1}, "td"),
        ({"name": "td-lambda", "lambda": 0}, "td"),
    ],
    ids=str,
)
def test_one_method_reduces_to_another(general, special):
    assert np.array_equal(tables(general), tables(special))


def test_n_steps_that_outlast_the_episode_are_monte_carlo():
    patient = tables({"name": "n-step-td", "n": 1000}, env="random-walk")
    assert np.array_equal(patient, tables("mc-prediction", env="random-walk"))


def test_expected_sarsa_without_exploration_is_q_learning():
    assert np.array_equal(tables("expected-sarsa", epsilon=0), tables("qlearning", epsilon=0))
    assert not np.array_equal(tables("expected-sarsa"), tables("qlearning"))


# From values of 16 at α 0.5 and γ 0.5. After a cut, the return from c is 4 + 16 / 2; else it is 4.
@pytest.mark.parametrize(
    ("algorithm", "after_a_cut", "after_an_end"),
    [
        ({"name": "n-step-sarsa", "n": 2}, [11, 12, 14], [11, 10, 10]),
        ({"name": "n-step-td", "n": 2}, [11, 12, 14], [11, 10, 10]),
        ({"name": "tree-backup", "n": 2}, [11, 12, 14], [11, 10, 10]),
        ("off-policy-mc", [5, 8, 12], [3, 4, 4]),
        ("off-policy-mc-prediction", [5, 8, 12], [3, 4, 4]),
        ("monte-carlo", [10.5, 12, 14], [9.5, 10, 10]),
        ("mc-prediction", [10.5, 12, 14], [9.5, 10, 10]),
        ({"name": "sarsa-lambda", "lambda": 1}, [10.5, 12, 14], [9.5, 10, 10]),
    ],
    ids=str,
)
def test_a_cut_bootstraps_and_an_end_does_not(on_model, algorithm, after_a_cut, after_an_end):
    for last, expected in (("to: d", after_a_cut), ("end: true", after_an_end)):
        run = on_model(CHAIN % last, algorithm, alpha=0.5, gamma=0.5, initial_q=16, max_steps=3)
        assert run.q_tables[0, :3, 0].tolist() == expected


@pytest.mark.parametrize(
    "algorithm", [name for name in CONTROL + PREDICTION if name not in GRADIENT + AVERAGING]
)
def test_a_reward_that_never_ends_is_worth_ten_despite_the_cuts(on_model, algorithm):
    name = {"name": algorithm, "kappa": 0} if algorithm == "dyna-q-plus" else algorithm
    run = on_model(LOOP % 1, name, alpha=0.5, gamma=0.9, max_steps=10, episodes=300)
    assert run.q_tables[0, 0, 0] == pytest.approx(10, abs=0.01)


# Three visits to one state, whose returns are 3, 2 and 1.
@pytest.mark.parametrize(
    ("options", "value"),
    [
        ({}, 1.5),
        ({"first_visit": False}, 1.375),
        ({"sample_average": True}, 3),
        ({"sample_average": True, "first_visit": False}, 2),
    ],
)
def test_the_four_kinds_of_monte_carlo(on_model, options, value, uncompiled):
    run = on_model(LOOP % 1, {"name": "monte-carlo", **options}, alpha=0.5, gamma=1, max_steps=3)
    assert run.q_tables[0, 0, 0] == value


def test_watkins_cuts_its_traces_on_exploring(on_model):
    model = """
start: a
transitions:
  a: {go: {to: b}}
  b: {left: {reward: 8, end: true}, right: {reward: 4, end: true}}
"""
    settings = {"alpha": 0.5, "gamma": 1, "epsilon": 1, "episodes": 2, "seeds": 40}
    run = on_model(model, {"name": "q-lambda", "lambda": 1}, **settings)
    # Episode 1 leaves Q(a) at half its reward. Episode 2's error at b flows back to a only if it
    # repeats that choice, which is now the greedy one. Uncut, the mixed cases would both give 6.
    expected = {(8, 8): 6, (4, 4): 3, (8, 4): 4, (4, 8): 2}
    rewards = [tuple(pair) for pair in run.returns.tolist()]
    assert set(rewards) == set(expected)
    assert run.q_tables[:, 0, 0].tolist() == [expected[pair] for pair in rewards]


# Two steps with an error of 4 each, in one state: the second one's trace is 1, or 1 + λ.
@pytest.mark.parametrize(("traces", "value"), [("replacing", 4), ("accumulating", 5)])
def test_a_revisit_replaces_a_trace_or_adds_to_it(on_model, traces, value):
    algorithm = {"name": "sarsa-lambda", "lambda": 0.5, "traces": traces}
    run = on_model(LOOP % 4, algorithm, alpha=0.5, gamma=1, max_steps=2)
    assert run.q_tables[0, 0, 0] == value


def test_double_q_saves_the_mean_of_its_two_tables(on_model):
    run = on_model(LOOP % 8, "double-q", alpha=0.5, gamma=0, max_steps=2, seeds=20)
    # Two updates leave the tables at 6 and 0, or at 4 and 4.
    assert set(run.q_tables.ravel()) == {3, 4}


def test_maxmin_q_saves_the_lowest_of_its_tables(on_model):
    run = on_model(LOOP % 8, "maxmin-q", alpha=0.5, gamma=0, max_steps=2, seeds=20)
    # Two updates leave the tables at 6 and 0, or at 4 and 4.
    assert set(run.q_tables.ravel()) == {0, 4}


def test_speedy_q_on_one_pair_is_the_papers_recursion(on_model, uncompiled):
    one_over_n = {"schedule": "visits", "start": 1, "power": 1}
    run = on_model(LOOP % 1, "speedy-q", alpha=one_over_n, gamma=0.9, max_steps=50)
    before = value = 0
    for k in range(50):
        old, new, alpha = 1 + 0.9 * before, 1 + 0.9 * value, 1 / (k + 1)
        before, value = value, value + alpha * (old - value) + (1 - alpha) * (new - old)
    assert run.q_tables[0, 0, 0] == pytest.approx(value)


def test_tree_backup_follows_only_greedy_actions(on_model):
    model = """
start: a
transitions:
  a: {go: {to: b}}
  b: {left: {reward: 8, end: true}, right: {reward: 4, end: true}}
"""
    run = on_model(model, "tree-backup", alpha=0.5, gamma=1, epsilon=1, episodes=2, seeds=40)
    # Episode 1 leaves Q(a) and the action taken at half its reward. In episode 2 the target is the
    # new reward if that action is taken again, and otherwise that action's value.
    expected = {(8, 8): 6, (4, 4): 3, (8, 4): 4, (4, 8): 2}
    rewards = [tuple(pair) for pair in run.returns.tolist()]
    assert set(rewards) == set(expected)
    assert run.q_tables[:, 0, 0].tolist() == [expected[pair] for pair in rewards]


def test_prioritized_sweeping_carries_a_reward_back_in_one_step(on_model):
    model = (CHAIN % "end: true").replace("reward: 1,", "").replace("reward: 2,", "")
    settings = {"alpha": 1, "gamma": 0.5}
    for options, expected in (
        ({}, [1, 2, 4]),
        ({"planning_steps": 2}, [0, 2, 4]),
        ({"threshold": 3}, [0, 0, 4]),
    ):
        run = on_model(model, {"name": "prioritized-sweeping", **options}, **settings)
        assert run.q_tables[0, :3, 0].tolist() == expected


def test_softmax_takes_actions_in_proportion_to_their_weights(on_model):
    softmax = {"name": "softmax", "temperature": 2}
    run = on_model(ARMS, "expected-sarsa", alpha=1, exploration=softmax, episodes=20_000)
    weights = np.exp(np.arange(3) / 2)
    shares = np.bincount(run.returns[0].astype(int)) / 20_000
    assert shares == pytest.approx(weights / weights.sum(), abs=0.015)


def test_ucb_tries_everything_once_and_then_follows_its_bounds(on_model):
    run = on_model(
        ARMS, "expected-sarsa", alpha=1, exploration={"name": "ucb", "c": 3}, episodes=99
    )
    arms = run.returns[0].astype(int).tolist()
    assert sorted(arms[:3]) == [0, 1, 2]
    for time in range(3, 99):
        bounds = [arm + 3 * math.sqrt(math.log(time) / arms[:time].count(arm)) for arm in range(3)]
        assert arms[time] == np.argmax(bounds)


@pytest.mark.parametrize(
    ("algorithm", "defaults"),
    [
        ("n-step-sarsa", {"n": 4}),
        ("sarsa-lambda", {"lambda": 0.8, "traces": "replacing"}),
        ("dyna-q-plus", {"planning_steps": 10, "kappa": 0.001}),
        ("prioritized-sweeping", {"planning_steps": 10, "threshold": 1e-4}),
    ],
)
def test_a_run_records_the_default_options(algorithm, defaults):
    run = rlcli.train(env="cliff", algorithm=algorithm, episodes=1, seeds=1)
    assert run.settings["algorithm"] == {"name": algorithm, **defaults}


@pytest.mark.parametrize(
    ("algorithm", "setting", "words"),
    [
        ("sarsa", "algorithm.lambda=0.5", "unknown option 'lambda'"),
        ("dyna-q", "algorithm.kappa=0.1", "unknown option 'kappa'"),
        ("dyna-q", "algorithm.planing_steps=5", "Did you mean 'planning_steps'?"),
        ("n-step-sarsa", "algorithm.n=0", "n: should be greater than or equal to 1"),
        ("q-lambda", "algorithm.lambda=1.5", "lambda: should be less than or equal to 1"),
        ("qlearning", "policy=random", "prediction algorithms"),
    ],
)
def test_a_wrong_option_is_refused_by_name(refused, algorithm, setting, words):
    assert words in refused("train", "--env", "cliff", "--algorithm", algorithm, "--set", setting)


@pytest.mark.parametrize("algorithm", CONTROL)
def test_values_that_overflow_mark_the_seed_as_diverged(write, algorithm):
    model = """
start: a
transitions:
  a: {up: {reward: 1, to: b}, down: {reward: -1, to: a}}
  b: {back: {reward: 1, to: a}}
"""
    shaping = {"bonus": {"a": {"up": 1e308, "down": -1e308}, "b": {"back": 1e308}}}
    env = str(write("model.yaml", model))
    run = rlcli.train(env=env, algorithm=algorithm, alpha=1, shaping=shaping, episodes=5, seeds=3)
    assert run.scores["diverged"].all()
    assert "diverged" in [note["kind"] for note in run.summary["notes"]]
