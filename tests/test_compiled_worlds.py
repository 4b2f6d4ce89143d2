"""Environments that are compiled into the loop, and tile coding, through the commands."""

import csv
from contextlib import nullcontext
from dataclasses import replace

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import WrapperSpec
from scipy.stats import ttest_ind

import rlcli
from rlcli.agents.registry import ALGORITHMS
from rlcli.config.layers import layer, resolve
from rlcli.jobs.job import Job, Monitor
from rlcli.jobs.preparation import JobBuilder
from rlcli.jobs.training import Training
from rlcli.views.sentences import remarks_on

BOOK = {"env": "MountainCar-v0", "algorithm": "sarsa", "bins": 8, "tilings": 8, "alpha": 0.5}
BOOK |= {"gamma": 1, "epsilon": 0, "episodes": 500, "max_steps": 100_000, "eval_max_steps": 300}
TAKE_TILES = (
    "qlearning sarsa expected-sarsa double-q n-step-sarsa tree-backup sarsa-lambda q-lambda "
    "differential-sarsa differential-q td n-step-td td-lambda"
)
WORLD = """
from typing import NamedTuple
import numpy as np

class Line(NamedTuple):
    pay: float = 1
    pit: float = 9.0
    actions = ("back", "on")
    bounds = ((0, 4),)

    def reset(self, rng):
        return (0.5,)

    def step(self, state, action, rng):
        x = max(state[0] + 2 * action - 1, 0.5)
        return (x,), self.pay * (x > 4) + 0 / (x - self.pit), x > 4
"""


def plan_of(**settings):
    return JobBuilder().draft(resolve(layer(settings)))


pytestmark = pytest.mark.usefixtures("in_process")


@pytest.fixture(scope="module")
def tiled(tmp_path_factory):
    return rlcli.train(**BOOK, seeds=60, eval_episodes=20, out=tmp_path_factory.mktemp("car") / "r")


def test_mountain_car_learns_as_in_the_book(tiled):
    """Another program, over 200 seeds: 1,597 (SD 561) steps at first, 117.2 (3.0) at last."""
    allowed = 3 * (1 / 60 + 1 / 200) ** 0.5  # standard errors of the difference, for an SD of 1
    assert tiled.lengths[:, 0].mean() == pytest.approx(1597, abs=561 * allowed)
    assert tiled.lengths[:, 400:].mean() == pytest.approx(117.2, abs=3.0 * allowed)


def test_a_seed_is_the_same_alone_as_in_a_batch(tiled):
    alone = rlcli.train(**BOOK, seeds=[7], eval_episodes=20)
    assert np.array_equal(alone.array("weights")[0], tiled.array("weights")[7])
    assert alone.scores["greedy_return"][0] == tiled.scores["greedy_return"][7]


def test_evaluate_plays_the_tiles(tiled):
    assert rlcli.evaluate(tiled).scores["greedy_return"].tolist() == list(
        tiled.scores["greedy_return"]
    )


def test_the_saved_weights_play_the_same_in_gymnasium():
    run = rlcli.train(**BOOK, seeds=1, eval_episodes=1)
    weights, tilings = run.array("weights")[0].reshape(8, 9, 9, 3), np.arange(8)
    env, total = gymnasium.make("MountainCar-v0", max_episode_steps=300), 0
    low, high = env.observation_space.low, env.observation_space.high
    for seed in range(5):
        seen, over = env.reset(seed=seed)[0], False
        while not over:
            cells = np.clip(8 * (seen - low) / (high - low), 0, 7.999)
            x, y = (cells[:, None] + np.outer([1, 3], tilings) % 8 / 8).astype(int)
            seen, reward, *ends, _ = env.step(weights[tilings, x, y].sum(axis=0).argmax())
            total, over = total + reward, any(ends)
    assert rlcli.evaluate(run, reset_seeds="0-4").scores["greedy_return"][0] == total / 5


def test_a_tiled_run_exports_what_it_can(tiled, refused):
    with rlcli.export(tiled, "log", epsilon=0, episodes=20)[0].open() as log:
        steps = list(csv.DictReader(log))
    scored = tiled.scores["greedy_return"][tiled.position_of(None)]
    assert len(steps) / 20 == pytest.approx(-scored, rel=0.1)
    assert {step["state"] for step in steps} <= set(map(str, tiled.names.states))
    assert "has tilings" in refused("export", tiled.path, "--as", "policy")


def test_a_tiled_run_says_how_it_ran_and_what_its_maps_show(tiled, cli):
    said = cli("show-path", tiled.path, "--values").said
    assert "position" in said and "centres of the cells" in said
    assert "It ran compiled" in " ".join(remarks_on(tiled))


def test_a_stopped_run_resumes_to_the_same_weights(tiled, monkeypatch):
    train = Job.train

    def stops_at_the_last(job, seeds, monitor):
        if 59 in seeds:
            raise KeyboardInterrupt
        return train(job, seeds, monitor)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Job, "train", stops_at_the_last)
        patch.setattr("rlcli.compute.pools.LocalPool.steps_a_batch", 1)
        rlcli.train(**BOOK, seeds=60, eval_episodes=20, out="stopped", workers=1)
    assert 0 < len(rlcli.load_run("stopped", unfinished=True).scores) < 60
    resumed = rlcli.resume("stopped")
    assert np.array_equal(resumed.array("weights"), tiled.array("weights"))
    assert resumed.metrics == tiled.metrics


def test_a_stop_during_scoring_keeps_no_half_scored_seed(monkeypatch):
    job, monitor = JobBuilder().complete(plan_of(**BOOK | {"episodes": 2})), Monitor()
    train = Training.run

    def stopped_after(*arguments):
        trained = train(*arguments)
        monitor.stop[0] = 1
        return trained

    monkeypatch.setattr(Training, "run", stopped_after)
    assert job.train([0], monitor) is None


def test_the_presets_learn():
    """Gymnasium counts 475 as solved for the pole, and -110 for the car."""
    assert rlcli.train(env="CartPole-v1", seeds=10).scores["greedy_return"].mean() > 475
    car = rlcli.train(env="MountainCar-v0", algorithm="sarsa", tilings=8, seeds=10)
    assert car.scores["greedy_return"].mean() > -110


def test_a_twin_learns_as_its_environment_does():
    settings = {"env": "CartPole-v1", "episodes": 60, "eval_episodes": 1, "eval_max_steps": 10}
    twin, live = rlcli.train(**settings), rlcli.train(**settings, live=True)
    assert (len(twin.seeds), twin.live_because) == (100, None)
    assert (len(live.seeds), live.fingerprint) == (10, twin.fingerprint)
    assert "live: true" in live.live_because
    assert ttest_ind(twin.scores["steps"], live.scores["steps"]).pvalue > 0.01


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"env.sutton_barto_reward": True}, None),
        ({"env.render_mode": "rgb_array"}, "has no render_mode"),
        ({"env.reset_options": {"low": -0.2}}, "has no reset_options"),
        ({"horizon": 5}, "horizon"),
        ({"algorithm": "td"}, "policy"),
    ],
)
def test_what_a_twin_lacks_means_a_live_run(settings, why):
    live = plan_of(env="CartPole-v1", **settings).problem.live
    assert live.is_compiled if why is None else why in live.why_stepped


def test_a_wrapped_or_changed_environment_has_no_twin(monkeypatch, write):
    wrapper = WrapperSpec("ClipReward", "gymnasium.wrappers:ClipReward", {"max_reward": 0.5})
    spec = replace(
        gymnasium.spec("MountainCar-v0"), id="Wrapped-v0", additional_wrappers=(wrapper,)
    )
    monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert "ClipReward" in plan_of(env=spec.id, bins=4).problem.live.why_stepped
    write("own.py", "from gymnasium.envs.classic_control import *\nclass Car(MountainCarEnv): 0")
    assert plan_of(env="own.py:Car", bins=4, max_steps=9).problem.is_stepped


@pytest.mark.parametrize("name", ALGORITHMS)
def test_an_algorithm_takes_tiles_or_says_why_not(name):
    refusal = pytest.raises(rlcli.InputError, match="tilings")
    with nullcontext() if name in TAKE_TILES.split() else refusal:
        plan_of(env="MountainCar-v0", tilings=4, algorithm=name).learner()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("env=cliff", "real numbers"),
        ("history=2", "history"),
        ("horizon=5", "horizon"),
        ("exploration=ucb", "count the visits"),
        ("alpha={schedule: visits}", "count the visits"),
        ("algorithm=dyna-q", "how many states there are"),
        ("bins=4000", "tiles, and the limit"),
    ],
)
def test_what_cannot_go_with_tiles_is_refused(refused, setting, cause):
    rest = () if setting.startswith("env") else ("--env", "MountainCar-v0")
    assert cause in refused("train", *rest, "--set", "tilings=8", "--set", setting)


def test_a_plug_in_cannot_take_the_weights_for_a_table(configs, write):
    sample = (configs / "mine.py").read_text()
    write("mine.py", sample.replace("self.q.get(state, action)", "self.q.cells[state, action]"))
    with pytest.raises(rlcli.InputError, match=r"reads q\.cells"):
        plan_of(env="CartPole-v1", tilings=8, algorithm="mine.py:MyAgent").learner()


def test_a_users_world_runs_compiled_or_live(write, cli):
    write("line.py", WORLD)
    settings = {"bins": 4, "alpha": 1, "gamma": 0.5, "epsilon": 1, "episodes": 50, "seeds": 2}
    for live in (None, True):
        run = rlcli.train(env={"name": "line.py:Line", "pay": 8}, live=live, **settings)
        assert (run.live_because is None) == (live is None)
        assert run.q_tables[0, :, 1].tolist() == [1, 2, 4, 8]
        assert run.greedy_path(0)["actions"] == ["on"] * 4
    failed = cli("train", "--env", "line.py:Line", "--set", "bins=4", "--set", "env.pit=4.5")
    assert failed.status == 1
    assert "the environment failed. ZeroDivisionError" in failed.said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("actions =", "moves =", "a world needs `actions`"),
        ("((0, 4),)", "((4, 0),)", "(low, high)"),
        ("((0, 4),)", "((0, 4), (0, 1))", "has bounds for 2"),
        ("return (0.5,)", "return 0.5", "reset() must give a tuple"),
        ("return (x,),", "return (x, x),", "step() must give a tuple of 1"),
        (", x > 4\n", "\n", "(state, reward, terminated)"),
        ("(0.5,)", "(np.random.rand(),)", "line 12: np.random.rand does not follow"),
        ("(0.5,)", "(eval('0.5'),)", "line 12: Numba cannot compile"),
    ],
)
def test_a_mistake_in_a_world_is_named(write, refused, old, new, cause):
    write("line.py", WORLD.replace(old, new))
    assert cause in refused("train", "--env", "line.py:Line", "--set", "bins=4")


def test_a_world_on_tiles_is_scored_with_compiling_off(write, process):
    write("line.py", WORLD)
    settings = ("--set", "bins=4", "--set", "tilings=2", "--set", "eval_episodes=1")
    budget = ("--episodes", 40, "--max-steps", 30, "--seeds", 1, "--json")
    done = process("train", "--env", "line.py:Line", *settings, *budget, NUMBA_DISABLE_JIT="1")
    assert done.json["metrics"]["greedy_return"]["mean"] == 1
