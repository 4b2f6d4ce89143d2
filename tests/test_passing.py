"""Environments that are passed as Python objects, and their runs once those are gone."""

import linecache
from pathlib import Path

import gymnasium
import numpy as np
import pytest

import rlcli
from rlcli.plugins.code import PASSED

CELL = """
import gymnasium
import numpy as np
import rlcli

PRIZE = 7


class Walk(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(3), gymnasium.spaces.Discrete(2)

    def __init__(self, cost=1):
        self.cost, self.rng = cost, np.random.default_rng()

    def reset(self, *, seed=None, options=None):
        self.at = 0
        return 0, {}

    def step(self, action):
        self.at += action * (self.rng.random() < 0.5)
        return self.at, PRIZE * (self.at == 2) - self.cost, self.at == 2, False, {}


def moves(at, action):
    return [(0.5, to, PRIZE * (to == 2) - 1, to == 2) for to in (at, at + action)]


def walk():
    return rlcli.model(start=0, actions=[0, 1], transitions=moves)


P = np.array([np.eye(3), [[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]]])
R = np.array([[-1, -1], [-1, 2.5], [0, 0]])
"""
QUICK = {"gamma": 1, "episodes": 200, "seeds": 2, "max_steps": 100, "workers": 1}


@pytest.fixture
def notebook(monkeypatch):
    names = {"__name__": "__main__"}
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, CELL.splitlines(True), "<cell>"))
    exec(compile(CELL, "<cell>", "exec"), names)
    return names


def score(result):
    return result.summary["metrics"]["greedy_return"]["mean"]


@pytest.mark.parametrize(
    ("given", "best"),
    [
        ("Walk", 3),
        ("{'name': Walk, 'cost': 0.5}", 5),
        ("gymnasium.wrappers.TimeLimit(Walk(0.25), 100)", 6),
        ("walk", 3),
        ("walk()", 3),
        ("{'P': P, 'R': R}", 3),
    ],
)
def test_a_run_is_scored_and_trained_again_without_the_object(given, best, notebook, cli):
    run = rlcli.train(env=eval(given, notebook), out="run", **QUICK)
    assert run.summary["exact"]
    assert score(run) == pytest.approx(best)
    notebook.clear()
    PASSED.clear()
    Path("run").rename("moved")
    assert score(rlcli.evaluate("moved")) == pytest.approx(best)
    assert (rlcli.train("moved/config.yaml").q_tables == rlcli.load_run("moved").q_tables).all()
    assert cli("show-path", "moved").status == 0


def test_a_class_that_reads_a_global_array_unfolds(notebook):
    notebook["PRIZES"] = np.array([0.0, 0.0, 7.0])
    exec(CELL.replace("PRIZE * (self.at == 2)", "PRIZES[self.at]"), notebook)
    assert rlcli.solve(env=notebook["Walk"], gamma=1).start_value == pytest.approx(3)


def test_a_class_that_does_not_unfold_is_called_by_its_name_and_says_why(notebook):
    exec(CELL.replace("- self.cost", "- self.rng.normal()"), notebook)
    with pytest.raises(rlcli.InputError, match=r"^Walk cannot be solved"):
        rlcli.solve(env=notebook["Walk"])
    with pytest.raises(rlcli.InputError, match=r"no exact model: .*normal"):
        rlcli.sweep(env=notebook["Walk"], sweep={"alpha": [0.1, 0.5]}, select="q_rms_error")


def test_an_instance_is_left_alone_and_each_seed_has_its_own_draws(notebook):
    env = notebook["Walk"]()
    before = env.rng.bit_generator.state
    run = rlcli.train(env=env, live=True, epsilon=0, eval_episodes=50, **QUICK)
    assert (run.returns[0, -50:] != run.returns[1, -50:]).any()
    assert env.rng.bit_generator.state == before
    assert not hasattr(env, "at")


def test_what_gymnasium_makes_keeps_its_options_and_its_limit():
    run = rlcli.train(env=gymnasium.make("FrozenLake-v1", is_slippery=False), seeds=1, episodes=1)
    assert run.settings["max_steps"] == 100
    assert run.summary["baselines"]["optimal"]["greedy_return"] == 1


def test_a_sweep_can_range_over_objects(notebook):
    grid = {"env": [notebook["walk"](), notebook["Walk"](0.5)]}
    runs = rlcli.sweep(sweep=grid, **QUICK).runs
    assert [score(run) for run in runs] == pytest.approx([3, 5])


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"P": np.ones((2, 3, 3))}, "sum to 3"),
        ({"P": [[1], [1, 0]]}, "P must be an array"),
        ({"R": np.zeros(7)}, "R has shape"),
        ({"beta": 0.9}, "not beta"),
    ],
)
def test_arrays_that_are_no_model_are_refused(more, words, notebook):
    with pytest.raises(rlcli.InputError, match=words):
        rlcli.solve(env={"P": notebook["P"], "R": notebook["R"]} | more)


def test_a_damaged_copy_of_a_model_is_refused(notebook, refused):
    rlcli.train(env=notebook["walk"](), out="run", **QUICK)
    (copy,) = Path("run/inputs/env").iterdir()
    copy.write_bytes(copy.read_bytes()[:300])
    assert "damaged" in refused("solve", "--env", copy)


@pytest.mark.parametrize("live", [False, True])
def test_reading_a_run_runs_none_of_its_code(live, notebook, cli, unrendered):
    rlcli.train(env=notebook["Walk"](), out="run", live=live, **QUICK)
    PASSED.clear()
    loader = Path("run/inputs/env/Walk.py")  # of the pickle
    loader.write_text("open('ran', 'w').close()".ljust(loader.stat().st_size))
    for command in [
        "list runs",
        "show-path run --values --policy",
        "compare run run",
        *(f"export run --as {form}" for form in ("csv", "policy", "episodes", "curves")),
    ]:
        assert cli(*command.split()).status == 0, command
    rlcli.load_run("run").to_frame()
    assert not live or cli("report", "run").status == 0
    assert not Path("ran").exists()
    cli("evaluate", "run")
    assert Path("ran").exists()
