"""Taking results elsewhere, and reading them back."""

import csv
import pickle
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlcli
from rlcli.formats.spreadsheet import guard, unguard

# Run with -I -S, so that nothing is importable but the standard library and the folder given.
LOAD_WITH_NUMPY_ALONE = """
import importlib.util, pickle, sys
sys.path.append("site")
assert not importlib.util.find_spec("rlcli") and not importlib.util.find_spec("gymnasium")
print(pickle.load(open("q-learning.pkl", "rb"))["qtable"].shape)
"""
FORMULAS = """
start: "=1+1"
transitions:
  "=1+1": {"+go": {reward: -1, to: "@home"}, "-stop": {reward: -9, end: true}}
  "@home": {"'=quoted": {reward: -1, to: "-3"}}
  "-3": {"-stop": {reward: -2.5, end: true}}
"""
CORRIDOR = """
import gymnasium

class Corridor(gymnasium.Env):
    observation_space = gymnasium.spaces.Discrete(3, start=5)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.place = 5
        return self.place, {}

    def step(self, action):
        self.place += int(action)
        return self.place, -1.0, self.place == 7, False, {}
"""


def rows_of(file):
    with Path(file).open(newline="", encoding="utf-8") as text:
        return list(csv.DictReader(text))


def train(env="cliff", out="run", **settings):
    return rlcli.train({"env": env, "seeds": 2, **settings}, out=out)


def greedy_return(policy, **settings):
    return rlcli.evaluate(policy, **settings).metrics["greedy_return"]["mean"]


def play(model, seed=0):
    """One episode, as the course plays it."""
    env = gymnasium.make(model["env_id"], **model["env_kwargs"])
    (state, _), total = env.reset(seed=seed), 0
    for _ in range(model["max_steps"]):
        state, reward, terminated, *_ = env.step(int(np.argmax(model["qtable"][state])))
        total += reward
        if terminated:
            break
    return total


def course_model(run):
    (file,) = rlcli.export(run, "hf")
    return pickle.loads(file.read_bytes())


def test_csv_holds_each_legal_value_under_its_names(cli):
    run = train("inspect", seeds=[3, 7], gamma=0.9, alpha=0.5)
    assert cli("export", "run", "--as", "csv", "--json").json["path"] == "q_tables.csv"
    rows = rows_of("q_tables.csv")
    values = {(row["state"], row["action"]): float(row["q"]) for row in rows if row["seed"] == "7"}
    expected = {("start", "quit"): 1, ("start", "inspect"): 2.7, ("ready", "finish"): 3}
    assert values == pytest.approx(expected)
    assert [float(row["q"]) for row in rows] == run.q_tables[np.isfinite(run.q_tables)].tolist()


def test_evaluate_reads_an_exported_policy():
    (file,) = rlcli.export(train(), "policy")
    assert {"state": "36", "action": "up"} in rows_of(file)
    assert greedy_return(file, env="cliff") == -13


def test_episodes_has_a_row_for_each_seed_and_episode():
    rows = rows_of(*rlcli.export(train("gridworld", episodes=5, max_steps=9999), "episodes"))
    assert [row["seed"] + row["episode"] for row in rows] == [s + e for s in "01" for e in "12345"]
    assert all(float(row["return"]) == 1 - int(row["length"]) for row in rows)  # -1 but the last


def test_one_seed_can_be_chosen(refused):
    rows = rows_of(*rlcli.export(train(seeds=[3, 7]), "episodes", seed=7))
    assert {row["seed"] for row in rows} == {"7"}
    assert "seed 4 is not in" in refused("export", "run", "--as", "csv", "--seed", 4)


def test_a_log_holds_the_steps_that_gymnasium_takes():
    rows = rows_of(*rlcli.export(train(max_steps=30), "log", epsilon=0.3, episodes=20))
    env = gymnasium.make("CliffWalking-v1", max_episode_steps=30)
    (state, _), episode = env.reset(), 1
    for row in rows:
        step = env.step(["up", "right", "down", "left"].index(row["action"]))
        after, reward, terminated, truncated, _ = step
        expected = [episode, state, reward, after, terminated, truncated and not terminated]
        assert [float(cell) for name, cell in row.items() if name != "action"] == expected
        state = after
        if terminated or truncated:
            (state, _), episode = env.reset(), episode + 1
    assert episode == 21
    assert any(row["truncated"] == "1" for row in rows)


def test_a_log_explores_at_epsilon_and_is_never_shaped():
    run = train("inspect", shaping={"bonus": {"start": {"inspect": 5}}})
    rows = rows_of(*rlcli.export(run, "log", epsilon=0.4, episodes=4000))
    assert sum(row["action"] == "quit" for row in rows) / 4000 == pytest.approx(0.2, abs=0.02)
    assert {row["reward"] for row in rows if row["action"] == "inspect"} == {"0.0"}


def test_fit_reads_an_exported_log():
    (log,) = rlcli.export(train(), "log", epsilon=0, episodes=3)
    fit = rlcli.fit(log, gamma=1, env="cliff")
    assert fit.summary["coverage"]["transitions"] == 3 * 13
    values = fit.summary["values"]["policy"]
    assert [values["estimated"], values["true"]] == pytest.approx([-13, -13])
    assert greedy_return(*rlcli.export(fit, "policy"), env="cliff") == -13
    assert play(course_model(fit)) == -13
    assert len(rows_of(*rlcli.export(fit, "csv"))) == 13


def test_a_fit_without_an_environment_plays_in_its_own_model(write, refused):
    log = write("in.csv", "s,a,r,sp,done\na,go,1,b,0\nb,go,2,fog,0\n")
    rlcli.fit(log, out="run")
    rows = rows_of(*rlcli.export("run", "log", episodes=1))
    assert [",".join(row.values()) for row in rows] == ["1,a,go,1.0,b,0,0", "1,b,go,2.0,fog,0,1"]
    assert "with --env" in refused("export", "run", "--as", "hf")
    assert "no training episodes" in refused("export", "run", "--as", "episodes")


def test_a_live_run_makes_the_round_trips(write, refused, in_process):
    env = f"./{write('corridor.py', CORRIDOR)}:Corridor"
    run = train(env, seeds=1, episodes=50, alpha=0.5, live=True)
    assert greedy_return(*rlcli.export(run, "policy"), env=env) == -2
    (log,) = rlcli.export(run, "log", epsilon=0.5, episodes=20)
    fit = rlcli.fit(log, gamma=1, out="fit")
    assert fit.summary["q"] == {"5": {"0": -3, "1": -2}, "6": {"0": -2, "1": -1}}
    assert greedy_return(fit, env=env) == -2
    assert "runs live" in refused("fit", log, "--env", "CartPole-v1")
    assert "registered environment" in refused("export", "run", "--as", "hf")


def test_the_course_pickle_loads_with_numpy_alone_and_plays():
    model = course_model(train({"name": "frozenlake", "is_slippery": False}, gamma=0.95))
    assert play(model) == 1
    settings = {key: model[key] for key in ("env_id", "map_name", "slippery", "gamma")}
    assert list(settings.values()) == ["FrozenLake-v1", "4x4", False, 0.95]

    Path("site").mkdir()
    for package in Path(np.__file__).parents[1].glob("numpy*"):
        Path("site", package.name).symlink_to(package)
    command = [sys.executable, "-I", "-S", "-c", LOAD_WITH_NUMPY_ALONE]
    assert subprocess.check_output(command, text=True).strip() == "(16, 4)"


def test_the_course_pickle_of_blackjack_is_indexed_by_the_observation():
    table = course_model(train("blackjack", seeds=1))["qtable"]
    assert table.shape == (32, 11, 2, 2)
    assert (table[20, 10, 0].argmax(), table[8, 10, 0].argmax()) == (0, 1)  # stick, hit


def test_names_like_formulas_stay_text_and_read_back_unchanged(write):
    env = str(write("formulas.yaml", FORMULAS))
    run = train(env, seeds=1)
    (table,), (policy,), (log,) = (rlcli.export(run, kind) for kind in ("csv", "policy", "log"))
    for file in (table, policy, log):
        assert {row["state"] for row in rows_of(file)} == {"'=1+1", "'@home", "-3"}
        assert {row["action"] for row in rows_of(file)} <= {"'+go", "'-stop", "''=quoted"}
    assert "-2.5" in {row["reward"] for row in rows_of(log)}
    assert greedy_return(policy, env=env) == -4.5
    expected = {"=1+1": "+go", "@home": "'=quoted", "-3": "-stop"}
    assert rlcli.fit(log).summary["policy"] == expected


@given(st.text("'=+-@1.a", max_size=5))
def test_any_name_reads_back_unchanged(name):
    assert unguard(guard(name)) == name


def test_a_comparison_gives_a_file_for_each_run(cli, refused):
    cli("compare", "qlearning", "sarsa", "--env", "inspect", "--seeds", 2, "--out", "both")
    files = cli("export", "both", "--as", "policy", "--json").json["files"]
    assert [greedy_return(file, env="inspect") for file in files] == [3, 3]
    Path(files[0]).unlink()
    assert "already exists" in refused("export", "both", "--as", "policy")
    for log in rlcli.export("both", "log"):
        assert rlcli.fit(log).summary["policy"]["start"] == "inspect"


def test_a_sweep_gives_its_winner():
    config = {"env": "inspect", "seeds": 2, "sweep": {"gamma": [0.1, 0.9]}}
    (file,) = rlcli.export(rlcli.sweep(config), "policy")
    assert {"state": "start", "action": "inspect"} in rows_of(file)


def test_an_existing_file_is_replaced_only_when_asked(cli, refused, write):
    train("inspect")
    file = write("policy.csv", "mine")
    assert "--force" in refused("export", "run", "--as", "policy")
    assert file.read_text() == "mine"
    assert cli("export", "run", "--as", "policy", "--force").status == 0
    assert file.read_text().startswith("state,action\n")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--as polcy", "Did you mean 'policy'"),
        ("--as log --epsilon 2", "epsilon"),
        ("--as log --episodes 0", "episodes"),
        ("--as log --out log.csv.gz", "does not write .gz"),
        ("--as csv --out run --force", "is a folder"),
        ("--as csv --out nowhere/q.csv", "no folder nowhere"),
        ("--as hf", "rlcli's own"),
    ],
)
def test_a_bad_export_is_refused(options, words, refused):
    train("inspect")
    assert words in refused("export", "run", *options.split())
