import random

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import rlcli
from rlcli.envs.gym.spaces import Numbering

ENVS = '''
import random

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete


class Steps(gymnasium.Env):
    """From 5 to 6 to 7, which ends it. Each step pays its action, 1 or 2."""

    observation_space = Discrete(3, start=5)
    action_space = Discrete(2, start=1)

    def __init__(self, loud=False, size: int = 3, scale=1):
        self.loud, self.scale = loud, scale

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if self.loud:
            print("resetting")
        self.at = options["at"] if options else 5
        return self.at, {"action_mask": [1, 1]}

    def step(self, action):
        self.at += 1
        info = {"action_mask": [1, 0], "is_success": action == 2}
        return self.at, self.scale * action, self.at == 7, False, info


class Tabled(Steps):
    P = {s: {a: [(1.0, min(s + 1, 7), a, s >= 6)] for a in (1, 2)} for s in (5, 6, 7)}

    def step(self, action):
        return *super().step(action)[:4], {}


class WrongChances(Tabled):
    P = {s: {a: [(0.5, min(s + 1, 7), r, s > 5) for r in (0, 1)] for a in (1, 2)} for s in Tabled.P}

    def step(self, action):
        state, _, *rest = super().step(action)
        return state, int(self.np_random.random() < 0.7), *rest


class Careless(Steps):
    def __init__(self):
        super().__init__(scale=random.random())

    def step(self, action):
        state, reward, *rest = super().step(action)
        return state, reward + random.random() + np.random.rand(), *rest


class Endless(Steps):
    def step(self, action):
        return 5, 1, False, False, {"is_success": False}


class NoReset(Steps):
    def reset(self):
        self.at = 5


class ShortStep(Steps):
    def step(self, action):
        return 5, 0, False


class Stray(Steps):
    def step(self, action):
        return 5.5, 0, False, False, {}


class Broken(Steps):
    def __init__(self):
        raise OSError("no licence")


def doubled():
    return gymnasium.wrappers.TransformReward(Tabled(), lambda reward: 2 * reward)


def limited():
    return gymnasium.wrappers.TimeLimit(Endless(), 3)


def nothing():
    pass
'''
EXACTLY = {"alpha": 1, "gamma": 1, "epsilon": 1, "episodes": 60, "seeds": 1, "live": True}


@pytest.fixture(autouse=True)
def envs(in_empty_folder, write):
    write("envs.py", ENVS)


def updates(name, count, **settings):
    return rlcli.trace(env=f"envs.py:{name}", updates=count, **EXACTLY | settings).updates


@pytest.mark.parametrize(
    ("space", "bins", "observation", "label", "size"),
    [
        (spaces.Discrete(3, start=-1), None, np.int64(1), 1, 3),
        (
            spaces.Tuple([spaces.Discrete(3), spaces.Discrete(2, start=4)]),
            None,
            (2, 4),
            "(2, 4)",
            6,
        ),
        (spaces.MultiDiscrete([2, 3], start=[1, 0]), None, np.array([2, 1]), "(2, 1)", 6),
        (spaces.MultiBinary([2, 2]), None, np.array([[1, 0], [0, 1]]), "(1, 0, 0, 1)", 16),
        (spaces.Box(0, 4, (2,), int), None, np.array([4, 1]), "(4, 1)", 25),
        (spaces.Box(0, 1, (2,)), [4, 2], np.array([0.6, 0.4]), "(2, 0)", 8),
        (spaces.Box(0, 1, (2,)), [3], np.array([0.5, 0.9]), "(1, 2)", 9),
        (spaces.Box(0, 1, (2,)), [4, 2], np.array([-9, 9]), "(0, 1)", 8),
        (
            spaces.Dict(fuel=spaces.Box(0, 1), gear=spaces.Tuple([spaces.Discrete(3)])),
            [5],
            {"gear": (2,), "fuel": np.array([0.3])},
            "(1, 2)",
            15,
        ),
    ],
)
def test_an_observation_gets_the_state_that_bears_its_name(space, bins, observation, label, size):
    labels, encode = Numbering(bins).of(space)
    assert (labels[encode(observation)], len(labels)) == (label, size)


@pytest.mark.parametrize(
    ("space", "words"),
    [
        (spaces.Tuple([spaces.Text(5), spaces.Box(0, 1)]), "Text space"),
        (spaces.Tuple([spaces.MultiBinary(20_000), spaces.Box(0, 1)]), "too large"),
        (spaces.Box(0, 255, (9, 9), np.uint8), "too large"),
    ],
)
def test_cells_that_no_table_can_hold_are_refused(space, words):
    with pytest.raises(rlcli.InputError, match=words):
        Numbering([3]).of(space)


def test_a_live_run_honours_spaces_that_start_above_0_and_action_masks(in_process):
    run = rlcli.train(env="envs.py:Steps", action_mask=True, **EXACTLY)
    assert run.q_tables[0, :2].tolist() == [[2, 3], [1, -np.inf]]
    assert run.summary["metrics"]["greedy_return"]["mean"] == 3
    assert run.summary["exact"] is False


@pytest.mark.parametrize(
    ("name", "options", "best"),
    [
        ("Tabled", {}, 4),
        ("Tabled", {"scale": 3}, 12),
        ("WrongChances", {}, 1.4),
        ("doubled", {}, 8),
    ],
)
def test_what_step_does_is_solved_whatever_a_table_says(name, options, best):
    solution = rlcli.solve(env={"name": f"envs.py:{name}", **options}, gamma=1)
    assert solution.start_value == pytest.approx(best)


def test_reset_options_go_to_every_reset():
    env = {"name": "envs.py:Steps", "reset_options": {"at": 6}}
    assert [u["state"] for u in rlcli.trace(env=env, updates=3, **EXACTLY).updates] == [6, 6, 6]


def test_a_module_registers_its_own_ids(write, monkeypatch, tmp_path, in_process):
    write("shop.py", ENVS + "gymnasium.register('Shop-v0', 'shop:Steps', max_episode_steps=9)")
    monkeypatch.syspath_prepend(tmp_path)
    run = rlcli.train(env={"name": "shop:Shop-v0", "scale": 0.5}, **EXACTLY)
    del gymnasium.registry["Shop-v0"]
    assert run.q_tables[0, 0].tolist() == [1.5, 2]
    assert "max_steps: 9" in (run.path / "config.yaml").read_text()


def test_max_steps_replaces_a_time_limit_wrapper_and_a_cut_still_bootstraps():
    assert [u["episode"] for u in updates("limited", 7)] == [1, 1, 1, 2, 2, 2, 3]
    traced = updates("limited", 7, max_steps=5, epsilon=0)
    assert [u["episode"] for u in traced] == [1, 1, 1, 1, 1, 2, 2]
    assert [u["target"] for u in traced] == [1, 2, 3, 4, 5, 6, 7]


def test_an_episode_that_never_ends_is_no_success():
    found = rlcli.evaluate("random", env="envs.py:limited", live=True).summary
    assert found["metrics"]["greedy_success"]["mean"] == 0


def test_a_horizon_on_a_live_environment_is_seen_and_terminates():
    traced = updates("Endless", 3, horizon=2)
    assert [u["state"] for u in traced] == ["(2, 5)", "(1, 5)", "(2, 5)"]
    assert [u["terminated"] for u in traced] == [False, True, False]


def test_a_history_on_a_live_environment_starts_afresh_each_episode():
    assert [u["state"] for u in updates("Steps", 3, history=2)] == ["(-, 5)", "(5, 6)", "(-, 5)"]


def test_shaping_on_a_live_environment_is_for_the_learner_alone(in_process):
    shaping = {"bonus": {6: {1: 10}}, "potential": {6: 100, 7: 1000}}
    run = rlcli.train(env="envs.py:Steps", shaping=shaping, **EXACTLY)
    assert run.q_tables[0, :2].tolist() == [[12, 13], [-89, -98]]
    assert run.summary["metrics"]["greedy_return"]["mean"] == 3


def test_an_environment_that_ignores_its_seed_repeats_all_the_same():
    tables = [
        rlcli.train(env="envs.py:Careless", workers=workers, **EXACTLY | {"seeds": 2}).q_tables
        for workers in (1, 2)
    ]
    assert (tables[0] == tables[1]).all()
    assert (tables[0][0] != tables[0][1]).any()


def test_the_callers_random_numbers_are_left_alone():
    random.seed(1)
    updates("Careless", 5)
    rlcli.evaluate("random", env="envs.py:Careless")
    assert random.random() == random.Random(1).random()


@pytest.mark.parametrize("command", ["solve", "trace", "evaluate random"])
def test_what_an_environment_prints_stays_out_of_the_json(cli, command):
    env = "envs.py:Tabled" if command == "solve" else "envs.py:Steps"
    assert cli(*command.split(), "--env", env, "--set", "env.loud=true", "--json").json


def test_blackjack_does_not_bootstrap_past_the_end(in_process):
    run = rlcli.train(env="Blackjack-v1", live=True, episodes=15_000, seeds=1, eval_episodes=10)
    assert run.q_tables[0].reshape(32, 11, 2, 2)[20, 10, 0, 0] == pytest.approx(0.43, abs=0.12)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("CliffWalking-v0", "Use CliffWalking-v1"),
        ("Taxi-v3", "Use Taxi-v4"),
        ("FrozenLake-v0", "Use FrozenLake-v1"),
        ("CartPol-v1", "Did you mean 'CartPole-v1'?"),
        ("Pendulum-v1", "needs Discrete"),
        ("CartPole-v0", "bins: [10, 10, 10, 10]"),
        ("Acrobot-v1 --set bins=[3,3]", "give 6"),
        ("CartPole-v0 --set bins=[3,3,3,3]", "bounds"),
        ("Blackjack-v1 --set bins=[3]", "no Box to cut"),
        ("Blackjack-v1 --set action_mask=true", "action_mask"),
        ("Blackjack-v1 --set env.naturel=true", "Did you mean 'natural'?"),
        ('FrozenLake-v1 --set env.is_slippery="false"', "true or false"),
        ("FrozenLake-v1 --set env.success_rate=1.5", "success_rate"),
        ("FrozenLake-v1 --set env.desc=[FF,FG]", "no start"),
        ("no_such_module:Thing-v0", "./file.py:Class"),
        ("envs.py", "name the class"),
        ("gone.py:Steps", "cannot read gone.py"),
        ("envs.py:Step", "Did you mean 'Steps'?"),
        ("envs.py:Steps --set env.loud=1", "true or false"),
        ("envs.py:Steps --set env.size=2.5", "whole number"),
        ("envs.py:Broken", "envs.py, line 77: OSError: no licence"),
        ("envs.py:NoReset", "envs.py, line 61: reset() must return (observation, info)"),
        ("envs.py:ShortStep", "envs.py, line 66: step() must return (observation, reward,"),
        ("envs.py:nothing", "no reset() and step()"),
    ],
)
def test_an_environment_that_cannot_run_is_refused_with_the_fix(refused, arguments, words):
    assert words in refused("train", "--env", *arguments.split())


def test_an_observation_outside_the_space_fails_the_run():
    with pytest.raises(rlcli.RunFailed, match=r"observed 5\.5"):
        updates("Stray", 3)
