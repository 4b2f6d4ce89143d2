"""A user's environment does under rlcli what it does under Gymnasium."""

import pickle
import sys
import tracemalloc
from pathlib import Path

import gymnasium
import pytest

import rlcli

ENVS = '''
import itertools
import random
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Text
from gymnasium.wrappers import TimeAwareObservation, TimeLimit

SHARED = np.random.default_rng()
CALLS = itertools.count()


class Choice(gymnasium.Env):
    """One step. A subclass says what it pays."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, self.pay(action), True, False, {}


class FromSpace(Choice):
    def pay(self, action):
        return self.action_space.sample()


class FromModule(Choice):
    def pay(self, action):
        return SHARED.normal()


class SeedsRandom(Choice):
    def reset(self, *, seed=None, options=None):
        random.seed(seed)
        np.random.seed(seed)
        return 0, {}

    def pay(self, action):
        return random.random() + np.random.normal()


class SkipsSuper(Choice):
    def reset(self, *, seed=None, options=None):
        return 0, {}

    def pay(self, action):
        return self.np_random.normal()


class OwnGenerators(Choice):
    def __init__(self):
        self.dice, self.coin = np.random.default_rng(), random.Random()
        self.bias = self.np_random.normal()

    def pay(self, action):
        return self.bias + self.dice.normal() + self.coin.gauss(0, 1)


class CountsCalls(Choice):
    def pay(self, action):
        return next(CALLS)


class Instance(Choice):
    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.right = self.np_random.normal() > 0
        return 0, {}

    def pay(self, action):
        return float(action == self.right)


class Flag(Choice):
    def __init__(self, double: bool | None = None, untyped=None):
        self.prize = 2 if double or untyped else 1

    def pay(self, action):
        return self.prize


class Overflows(Choice):
    def step(self, action):
        return 7, action, True, False, {}


class Closes(Choice):
    def __init__(self):
        with Path("events").open("a") as events:
            events.write("+")

    def pay(self, action):
        return self.np_random.normal()

    def close(self):
        with Path("events").open("a") as events:
            events.write("-")


class Line(gymnasium.Env):
    observation_space, action_space = Discrete(5), Discrete(2)

    def __init__(self, goal=(0, 4), holes=None):
        self.goal, self.holes = goal, holes or []

    def reset(self, *, seed=None, options=None):
        self.x, self.exit = 0, options["exit"] if options else self.goal
        return 0, {}

    def step(self, action):
        self.x = min(4, max(0, self.x + 2 * action - 1))
        here = 0, self.x
        return self.x, -1, here == self.exit or here in self.holes, False, {}


class Days(gymnasium.Env):
    """Pays 1 a day. Action 1, if there is one, gives up."""

    observation_space = Discrete(1)

    def __init__(self, days=300, actions=1, ends=True):
        self.days, self.ends, self.action_space = days, ends, Discrete(actions)

    def reset(self, *, seed=None, options=None):
        self.day = 0
        return 0, {}

    def step(self, action):
        self.day += 1
        over = self.day == self.days
        ended, cut = (over and self.ends) or action == 1, over and not self.ends
        return 0, 1 - action, ended, cut, {"is_success": over}


class TabledDays(Days):
    P = {0: {0: [(1.0, 0, 1, False)]}}


class Waits(Choice):
    def step(self, action):
        return 0, -action, bool(action), False, {}


class Fine(gymnasium.Wrapper):
    def step(self, action):
        seen, reward, terminated, truncated, info = self.env.step(action)
        return seen, reward - 30 * truncated, terminated, truncated, info


class Twice(gymnasium.Wrapper):
    def step(self, action):
        first = self.env.step(action)
        if first[2] or first[3]:
            return first
        seen, reward, *rest = self.env.step(action)
        return seen, first[1] + reward, *rest


def fined(limit=4):
    return Fine(TimeLimit(Waits(), limit))


def skipping():
    return Twice(TimeLimit(Days(), 7))


def time_aware():
    return TimeAwareObservation(TimeLimit(Days(), 7), flatten=False)


class Gauge(gymnasium.Env):
    """The right action is whether the level is under 4."""

    action_space = Discrete(2)

    def __init__(self, top=8):
        self.observation_space = Box(0, top, (1,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.seen = self.np_random.uniform(0, 8, 1).astype(np.float32)
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == (self.seen[0] < 4)), True, False, {}


class Parity(Gauge):
    def __init__(self):
        self.observation_space = Dict(count=Box(0, 5, (1,), int), level=Box(0, 1, (1,)))

    def reset(self, *, seed=None, options=None):
        level = super().reset(seed=seed)[0] / 8
        self.seen = {"count": self.np_random.integers(6, size=1), "level": level}
        return self.seen, {}

    def step(self, action):
        return self.seen, float(action == self.seen["count"][0] % 2), True, False, {}


class Words(gymnasium.Env):
    """Too many observations to number. The right action is the word's length, less 1."""

    observation_space, action_space = Text(20), Discrete(3)

    def __init__(self, words="a be sea"):
        self.words = words.split()

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.word = self.words[int(self.np_random.beta(1, 1) * len(self.words))]
        return self.word, {}

    def step(self, action):
        return self.word, float(action == len(self.word) - 1), True, False, {}


class Fork(gymnasium.Env):
    observation_space, action_space = Discrete(3), Discrete(1)
    P = {0: {0: [(1, 2, 2, True)]}, 1: {0: [(1, 2, 6, True)]}, 2: {0: [(1, 0, 0, False)]}}

    def __init__(self, starts=2):
        self.starts = starts

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = int(self.np_random.integers(self.starts))
        return self.at, {}

    def step(self, action):
        _, self.at, reward, done = self.P[self.at][action][0]
        return self.at, reward, done, False, {}


class NoBase:
    """Three steps right to the end, in old Gym's form, with no space of observations."""

    action_space = Discrete(2)

    def reset(self):
        self.x = 0
        return self.x, "west"

    def step(self, action):
        self.x += action
        return (self.x, "west"), -1, self.x == 3, None


class OldGym(NoBase, gymnasium.Env):
    observation_space = Discrete(4)

    def reset(self):
        self.x = 0
        return 0

    def step(self, action):
        _, reward, done, _ = super().step(action)
        return self.x, reward, done, {}


class OldLimit(OldGym):
    def step(self, action):
        return 0, 1, True, {"TimeLimit.truncated": True}


class NoActions(NoBase):
    action_space = [0, 1]
'''
TIRES = """
from gymnasium.spaces import Discrete

class Tires:
    observation_space, action_space, steps = Discrete(1), Discrete(2), 0
    def reset(self):
        return 0
    def step(self, action):
        self.steps += 1
        assert self.steps < 1000, "enough"
        return 0, self.steps, True, False, {}
"""
QUICK = {"seeds": 1, "episodes": 100, "alpha": 0.5, "eval_episodes": 20, "workers": 1, "live": True}


@pytest.fixture(autouse=True)
def envs(in_empty_folder, in_process, write):
    write("envs.py", ENVS)


def train(name, options=(), **settings):
    return rlcli.train(env={"name": f"envs.py:{name}", **dict(options)}, **QUICK | settings)


def score(result, metric="greedy_return"):
    return result.summary["metrics"][metric]["mean"]


@pytest.mark.parametrize(
    "options",
    [
        {"goal": [0, 2]},
        {"goal": (0, 2)},
        {"goal": "(0, 2)"},
        {"holes": [[0, 2]]},
        {"holes": [(0, 2)]},
        {"reset_options": {"exit": [0, 2]}},
        {"reset_options": {"exit": (0, 2)}},
    ],
)
def test_a_pair_reaches_the_environment_as_one_that_equals_a_tuple(options):
    run = train("Line", options)
    assert score(run) == score(rlcli.evaluate(run.path)) == -2


@pytest.mark.parametrize("option", ["double", "untyped"])
def test_the_word_no_is_not_taken_as_true(refused, option):
    assert "false" in refused("train", "--env", "envs.py:Flag", "--set", f"env.{option}=no")
    assert score(train("Flag", {option: False})) == 1


@pytest.mark.parametrize(
    "name", ["FromSpace", "FromModule", "SeedsRandom", "SkipsSuper", "OwnGenerators"]
)
def test_a_seed_repeats_whatever_the_environment_draws_from(name, caplog):
    both, second = train(name, seeds=2).q_tables, train(name, seeds=[1]).q_tables
    assert (both[1] == second[0]).all()
    assert (both[0] != both[1]).any()
    assert "will not repeat" not in caplog.text


def test_an_environment_that_cannot_repeat_is_found_out(cli):
    said = cli("train", "--env", "envs.py:CountsCalls", "--seeds", 1, "--episodes", 5).said
    assert "will not repeat" in said


def test_a_seed_is_scored_on_the_instance_that_it_trained_on():
    run = train("Instance", seeds=6)
    assert set(run.q_tables[:, 0].argmax(axis=1)) == {0, 1}
    assert score(run) == score(rlcli.evaluate(run)) == 1


@pytest.mark.parametrize(
    "options", [{"days": 365}, {"days": 365, "actions": 2}, {"days": 2500, "ends": False}]
)
def test_the_default_cap_lets_episodes_reach_their_own_end(options):
    run = train("Days", options, episodes=3, eval_episodes=1, epsilon=0)
    assert score(run) == options["days"]
    assert score(run, "greedy_success") == 1


def test_a_default_cap_on_episodes_that_may_never_end_is_announced(cli):
    endless = "--env envs.py:Days --set env.days=0 --set env.actions=2 --episodes 1 --set live=true"
    assert "each is cut at 200" in cli("evaluate", "random", *endless.split()).said


def test_a_table_does_not_hide_a_limit_that_the_environment_keeps_itself():
    env = {"name": "envs.py:TabledDays", "days": 600, "ends": False}
    assert score(rlcli.evaluate("random", env=env, max_steps=1000, eval_episodes=1)) == 600


def test_wrappers_outside_a_time_limit_see_it():
    assert score(train("fined")) == -1
    assert score(train("skipping")) == 7
    assert score(train("time_aware")) == 7


def test_the_default_cap_is_no_shorter_than_a_limit_under_a_wrapper():
    run = train("fined", {"limit": 20_000}, episodes=1, eval_episodes=1)
    assert run.settings["max_steps"] == 20_000


def test_bins_leave_whole_numbers_uncut():
    run = train("Parity", bins=[2], episodes=400)
    assert (run.q_tables.shape[1], score(run)) == (12, 1)


def test_an_ending_outside_the_space_is_no_error():
    assert score(train("Overflows")) == 1


def test_a_table_without_its_starts_gets_them_from_reset():
    assert rlcli.solve(env="envs.py:Fork").start_value == 4


def test_a_state_that_is_reached_only_by_ending_is_worth_nothing():
    values = rlcli.solve(env={"name": "envs.py:Fork", "starts": 1}, gamma=0.9).values
    assert (values[0], values[-1]) == (2, 0)


def test_the_lakes_goal_is_a_success_whatever_it_pays():
    lake = {"name": "FrozenLake-v1", "is_slippery": False, "reward_schedule": [0, -100, -1]}
    run = rlcli.train(env=lake, seeds=1, episodes=500, alpha=1)
    assert score(rlcli.evaluate(run, reset_seeds="0-9"), "greedy_success") == 1


def test_observations_too_many_to_number_get_states_as_they_are_met():
    assert score(train("Words")) == 1


def test_a_class_in_old_gyms_form_runs():
    assert score(train("OldGym")) == -3
    assert train("OldLimit", alpha=1, gamma=0.5).q_tables.max() == pytest.approx(2)


def test_a_class_without_an_action_space_is_told_the_line_to_write(refused):
    assert "Discrete(4)" in refused("train", "--env", "envs.py:NoActions")


def test_the_courses_recipe_plays_for_as_long_as_the_run_did(write):
    lake = {"name": "FrozenLake-v1", "is_slippery": False}
    run = rlcli.train(env=lake, max_steps=1000, seeds=1, episodes=10)
    model = pickle.loads(rlcli.export(run, "hf")[0].read_bytes())
    env = gymnasium.make(model["env_id"], **model["env_kwargs"])
    env.reset()
    assert [env.step(0)[3] for _ in range(1000)] == [False] * 999 + [True]


def test_minigrids_ids_need_no_module_name(write, monkeypatch, tmp_path):
    write("minigrid.py", ENVS + "gymnasium.register('MiniGrid-Words-v0', 'minigrid:Words')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "minigrid", raising=False)
    try:
        assert score(rlcli.train(env="MiniGrid-Words-v0", **QUICK)) == 1
    finally:
        del gymnasium.registry["MiniGrid-Words-v0"], sys.modules["minigrid"]


def test_a_class_of_no_base_runs():
    assert score(train("NoBase")) == -3


def test_a_run_keeps_its_cells_and_states_in_a_changed_environment():
    assert score(rlcli.evaluate(train("Gauge", bins=4), **{"env.top": 16})) == 1
    assert score(rlcli.evaluate(train("Words"), **{"env.words": "sea be"})) == 1


@pytest.mark.parametrize("setting", ["bins=8", "bounds=[[0,4]]"])
def test_a_run_cannot_be_scored_in_other_cells(refused, setting):
    assert "its own cells" in refused("evaluate", train("Gauge", bins=4).path, "--set", setting)


def test_every_environment_that_is_made_is_closed():
    rlcli.evaluate(train("Closes"))
    events = Path("events").read_text()
    assert events.count("+") == events.count("-") > 0


def test_reset_seeds_may_repeat_and_go_into_the_courses_file(cli):
    run, seeds = rlcli.train(env="Taxi-v4", seeds=1), [16, 54, 191, 191]
    listed = ("--reset-seeds", ",".join(map(str, seeds)))
    assert cli("export", run.path, "--as", "hf", *listed).status == 0
    model = pickle.loads(Path("q-learning.pkl").read_bytes())
    assert (model["eval_seed"], model["n_eval_episodes"]) == (seeds, 4)
    env, total = gymnasium.make(model["env_id"], **model["env_kwargs"]), 0
    for seed in seeds:
        state, over = env.reset(seed=seed)[0], False
        while not over:
            state, reward, terminated, truncated, _ = env.step(model["qtable"][state].argmax())
            total, over = total + reward, terminated or truncated
    found = cli("evaluate", run.path, *listed, "--json").json
    assert found["metrics"]["greedy_return"]["mean"] == total / 4


def test_a_sampled_baseline_has_an_interval_that_covers_its_mean(cli):
    covered = 0
    for seed in range(20):
        random = train("FromModule", seeds=[seed], episodes=1, eval_episodes=200)
        low, high = random.summary["baselines"]["random"]["ci95"]
        assert 0.4 < high - low < 1  # 40 draws of variance 1 give about 0.64.
        covered += low < 0 < high
    assert covered >= 16
    assert "95% interval" in cli("evaluate", random.path).said.partition("A random policy")[2]


def test_no_cap_does_not_make_scoring_endless():
    endless = {"name": "envs.py:Days", "days": 0, "actions": 2}
    run = rlcli.train(env=endless, max_steps=10**9, steps=50, seeds=1, eval_episodes=1, live=True)
    assert score(run) == run.settings["eval_max_steps"] == 10_000


def test_a_huge_budget_takes_no_memory_before_it_is_used(write):
    write("tires.py", TIRES)
    tracemalloc.start()
    try:
        with pytest.raises(rlcli.RunFailed, match="enough"):
            rlcli.train(env="tires.py:Tires", steps=10**9, max_steps=10, seeds=1)
        assert tracemalloc.get_traced_memory()[1] < 200e6  # A byte a step would be 1,000 MB.
    finally:
        tracemalloc.stop()
