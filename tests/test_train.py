import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import rlcli

FOREVER = "transitions: {only: {stay: {reward: 1, to: only}}}"


def test_q_learning_on_the_cliff_is_optimal_when_greedy_and_poor_while_learning(cli, configs):
    outcome = cli("train", configs / "cliff.yaml")
    summary = rlcli.load_run().summary
    assert summary["metrics"]["final_return"]["mean"] == pytest.approx(-50.22, abs=4 * 0.72)
    assert summary["metrics"]["greedy_return"]["mean"] == -13
    assert summary["baselines"]["optimal"] == {"greedy_return": -13, "greedy_success": 1}
    assert summary["notes"] == []
    for words in ("While learning", "Greedy policy (exact)", "all seeds agree", "exploring costs"):
        assert words in outcome.said
    assert f"rlcli show-path {summary['path']}" in outcome.stdout


def test_the_slippery_lake_shows_its_ceiling(cli):
    assert "74.4% of the time within 100 steps" in cli("train", "--env", "frozenlake").said
    assert rlcli.load_run().metrics["greedy_success"]["median"] == pytest.approx(0.740165, abs=1e-6)


@pytest.mark.parametrize(("reward", "value", "choice"), [(0, 2.7, "inspect"), (-2, 0.7, "quit")])
def test_inspect_learns_its_worked_values(reward, value, choice):
    run = rlcli.train(env={"name": "inspect", "inspect_reward": reward}, episodes=1000, epsilon=0.5)
    assert run.q_tables[0] == pytest.approx(np.array([[1, value, -np.inf], [-np.inf, -np.inf, 3]]))
    assert run.greedy_path(0)["actions"][0] == choice


@pytest.mark.parametrize(("goal_reward", "value"), [(0, -4.0951), (-1, -4.68559)])
def test_gridworld_learns_its_worked_value(goal_reward, value):
    run = rlcli.train(env={"name": "gridworld", "goal_reward": goal_reward})
    assert run.q_tables[:, 0].max(axis=1) == pytest.approx(value, abs=0.01)
    assert {run.greedy_path(seed)["steps"] for seed in range(100)} == {6}
    assert run.td_errors[:, -50:].mean() < 0.1 * run.td_errors[:, :10].mean()


def test_random_ties_let_every_seed_solve_the_plain_lake():
    lake = {"name": "FrozenLake-v1", "is_slippery": False}
    run = rlcli.train(env=lake, epsilon=0.1, alpha=0.8, gamma=0.95, episodes=2000)
    assert run.metrics["greedy_success"]["min"] == 1


@pytest.mark.parametrize("algorithm", ["qlearning", "sarsa"])
def test_a_cut_is_not_an_end(write, algorithm):
    run = rlcli.train(env=write("m.yaml", FOREVER), algorithm=algorithm, gamma=0.9, max_steps=10)
    assert run.q_tables == pytest.approx(10)


def test_an_episode_that_the_step_budget_cuts_off_counts_in_steps_only(write):
    run = rlcli.train(env=write("m.yaml", FOREVER), steps=25, max_steps=10, seeds=2)
    assert run.returns.tolist() == [[10, 10]] * 2
    assert (run.metrics["steps"]["mean"], run.metrics["train_return"]["mean"]) == (25, 10)
    assert run.metrics["greedy_success"] is None


def test_a_budget_too_small_for_one_episode_has_the_return_so_far(cli, write):
    arguments = "train", "--env", write("m.yaml", FOREVER), "--steps", 3
    assert cli(*arguments, "--json").json["metrics"]["final_return"]["mean"] == 3
    assert cli(*arguments).status == 0


@pytest.mark.parametrize("budget", [{"episodes": 150}, {"steps": 3000}])
def test_training_metrics_are_those_of_the_saved_episodes(budget):
    run = rlcli.train(env="cliff", seeds=5, **budget)
    for seed, returns, visits in zip(run.scores, run.returns, run.visits, strict=True):
        returns = returns[~np.isnan(returns)]
        assert seed["train_return"] == pytest.approx(returns.mean())
        assert seed["final_return"] == pytest.approx(returns[-100:].mean())
        assert seed["steps"] == visits.sum()
    if "episodes" in budget:  # A fall costs 99 more than a step.
        falls = -(run.returns + run.lengths).sum(axis=1) / 99
        assert run.scores["failures"].tolist() == falls.tolist()


@pytest.mark.parametrize("budget", [{"episodes": 300}, {"steps": 4000}])
def test_a_seeds_results_depend_on_that_seed_alone(budget):
    config = {"env": "CliffWalkingSlippery-v1", "algorithm": "sarsa", **budget}
    crowd = rlcli.train(config, seeds=40, workers=1)
    for other in (
        rlcli.train(config, seeds=40, workers=3),
        rlcli.train(config, seeds=[39, 1000, 7]),
        rlcli.train(crowd.path / "config.yaml"),
    ):
        for position, seed in enumerate(other.seeds):
            if seed < 40:
                assert other.q_tables[position].tobytes() == crowd.q_tables[seed].tobytes()
                assert other.scores[position].tobytes() == crowd.scores[seed].tobytes()
                assert other.episodes_of(position).tobytes() == crowd.episodes_of(seed).tobytes()
    assert len({table.tobytes() for table in crowd.q_tables}) == 40


def test_the_run_folder_holds_the_promised_files(cli):
    printed = cli("train", "--env", "gridworld", "--seeds", "3,7", "--out", "here", "--json").json
    assert json.loads(Path("here/summary.json").read_text()) == printed
    assert (printed["format"], printed["seeds"], printed["exact"]) == (2, 2, True)
    tables = np.load("here/q_tables.npy")
    assert (tables.shape, tables.dtype) == ((2, 16, 4), np.float64)
    rows = list(csv.DictReader(Path("here/seeds.csv").read_text().splitlines()))
    assert [(row["seed"], float(row["greedy_return"])) for row in rows] == [("3", -5), ("7", -5)]
    paths = json.loads(Path("here/paths.json").read_text())
    assert [(path["seed"], path["steps"], path["end"]) for path in paths] == [
        (3, 6, "goal"),
        (7, 6, "goal"),
    ]


def test_few_seeds_get_a_row_each_and_one_seed_gets_no_interval(cli):
    few = cli("train", "--env", "cliff", "--seeds", "3,41")
    assert [line.split()[0] for line in few.stdout.splitlines() if "100%" in line][-2:] == [
        "3",
        "41",
    ]
    assert "only 2 seeds" in few.said
    one = cli("train", "--env", "cliff", "--seeds", 1, "--json").json["metrics"]["final_return"]
    assert (one["variance"], one["ci95"]) == (None, None)


@pytest.mark.parametrize(
    "arguments", ["--help", "--version", "train --help", "show-path", "list runs"]
)
def test_light_commands_import_nothing_heavy(arguments):
    rlcli.train(env="cliff", seeds=2)
    command = [sys.executable, "-X", "importtime", "-m", "rlcli", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numba", "gymnasium", "scipy", "matplotlib"}
    assert "pydantic" not in imported or arguments not in ("--help", "--version")


def test_a_compiled_comparison_imports_only_what_it_needs():
    rlcli.compare("qlearning", "sarsa", env="cliff", seeds=3)
    command = [sys.executable, "-X", "importtime", "-m", "rlcli", "compare", "qlearning", "sarsa"]
    result = subprocess.run(
        [*command, "--env", "cliff"], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "numba" in imported
    assert not imported & {"scipy.special", "scipy.sparse", "gymnasium", "numba.np.arraymath"}


def test_the_shell_can_complete_commands(process):
    asked = {"_RLCLI_COMPLETE": "complete_bash", "COMP_WORDS": "rlcli sh", "COMP_CWORD": "1"}
    assert process(**asked).stdout.split() == ["show-path"]


def test_lists_name_what_there_is(cli):
    run = rlcli.train(env="inspect")
    assert {"cliff", "taxi"} < {each["name"] for each in cli("list", "envs", "--json").json["envs"]}
    assert "expected-sarsa" in cli("list", "algorithms").stdout
    assert [each["path"] for each in cli("list", "runs", "--json").json["runs"]] == [str(run.path)]


@pytest.mark.parametrize("scale", [1e-13, 1, 1e100])
def test_scores_keep_their_digits_at_any_size_of_reward(scale):
    run = rlcli.train(
        env={"map": "S..G", "step_reward": -scale},
        gamma=0.5,
        episodes=1,
        max_steps=1,
        eval_max_steps=9,
        seeds=20,
    )
    assert run.summary["baselines"]["optimal"]["greedy_return"] / scale == pytest.approx(-2)
    # One step teaches too little to arrive, and never arriving is worth -2 against -1.5.
    assert run.scores["value_gap"] / scale == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("reward", ["1e160", "1e308"])
def test_rewards_that_overflow_give_a_summary_and_a_report(cli, write, reward):
    model = write("m.yaml", FOREVER.replace("1", reward))
    outcome = cli("train", "--env", model, "--seeds", 3)
    assert "would overflow" in outcome.said
    assert rlcli.load_run().summary["diverged"] == ([0, 1, 2] if reward == "1e308" else [])
    assert (outcome.status, cli("report").status) == (0, 0)


def test_python_callers_may_give_numpy_values_and_paths(write):
    env = {"name": write("m.txt", "S..G"), "slip": np.float32(0.25)}
    run = rlcli.train(env=env, seeds=np.arange(2), starts={"eval": [np.int64(1), (0, 2)]})
    assert run.settings["env"]["slip"] == 0.25
    assert run.model().start.tolist() == [0, 0.5, 0.5, 0]
    with pytest.raises(rlcli.InputError, match="function cannot be saved"):
        rlcli.train(env="cliff", alpha=lambda t: 1 / t)


def test_seed_is_one_seed_where_seeds_is_a_count(cli):
    assert cli("train", "--env", "inspect", "--seed", 3, "--json").json["settings"]["seeds"] == [3]
