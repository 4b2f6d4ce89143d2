import numpy as np
import psutil
import pytest

import rlcli
from rlcli.jobs.job import Job

SARSA = {"env": "cliff", "algorithm": "sarsa", "seeds": 30}


def test_cells_are_ordinary_runs_and_the_winner_is_rerun_on_fresh_seeds():
    group = rlcli.sweep(SARSA, sweep={"epsilon": [0.3, 0.02, 0.15]}, select="final_return")
    cells, best = group.summary["cells"], group.summary["best"]
    assert [cell["rank"] for cell in cells] == [3, 1, 2]  # Less exploring costs less.
    assert cells[2]["metrics"] == rlcli.train(SARSA, epsilon=0.15).metrics
    assert best["settings"] == {"epsilon": 0.02}
    assert best["metrics"] == rlcli.train(SARSA, epsilon=0.02, seeds="30-59").metrics
    assert best["on_edge"] == ["epsilon"]
    assert not any(cell["tied_with_best"] for cell in cells)


def test_a_metric_is_selected_in_its_good_direction():
    best = rlcli.sweep(SARSA, sweep={"epsilon": [0.3, 0]}, select="failures").summary["best"]
    assert (best["settings"], best["on_edge"]) == ({"epsilon": 0}, [])  # Nothing lies below 0.


def test_cells_that_cannot_be_told_from_the_winner_are_named(cli):
    outcome = cli("sweep", "--env", "cliff", "--set", "sweep.alpha=[0.001, 0.5, 0.9]")
    assert "1 other cell cannot be told from it" in outcome.said
    assert [cell["tied_with_best"] for cell in rlcli.load_run().summary["cells"]] == [
        False,
        False,
        True,
    ]


def test_two_keys_give_a_heat_map(cli, configs):
    lines = [
        line.split() for line in cli("sweep", configs / "cliff-sweep.yaml").stdout.splitlines()
    ]
    header = lines.index(["alpha", "0.01", "0.05", "0.1", "0.2"])
    row = next(line for line in lines[header:] if line[0] == "0.5")
    assert float(row[3]) == pytest.approx(-29.31, abs=4 * 1.15)  # SARSA's textbook figure


def test_cells_on_different_environments_are_ranked_apart():
    grid = {"env.slip": [0, 0.2], "algorithm": ["qlearning", "sarsa"]}
    summary = rlcli.sweep(env="cliff", seeds=10, sweep=grid).summary
    assert summary["best"] is None
    assert [winner["settings"]["env.slip"] for winner in summary["winners"]] == [0, 0.2]
    assert sorted(cell["rank"] for cell in summary["cells"]) == [1, 1, 2, 2]


def test_cells_are_scored_within_the_largest_step_limit():
    corridor = {"map": "S" + "." * 60 + "G"}
    cells = rlcli.sweep(env=corridor, episodes=1, sweep={"max_steps": np.array([5, 30])}).summary[
        "cells"
    ]
    assert [cell["metrics"]["greedy_return"]["mean"] for cell in cells] == [-30, -30]


def test_a_key_on_the_command_line_wins_over_its_axis(cli, configs):
    summary = cli(
        "sweep", configs / "cliff-sweep.yaml", "--epsilon", 0.3, "--seeds", 2, "--json"
    ).json
    assert list(summary["grid"]) == ["alpha"]
    assert rlcli.load_run(summary["best"]["path"]).settings["epsilon"] == 0.3


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("sweep: {alpah: [0.1]}", "Did you mean 'alpha'"),
        ("sweep: {alpha: [0.1, 0.2, 7]}", "not 7"),
        ("sweep: {alpha: [0.1, .nan]}", "finite"),
        ("sweep: {horizon: [5, .inf]}", "finite"),
        ("sweep: {alpha: 0.1}", "list of values"),
        ("sweep: {alpha: [0.1, 0.1]}", "twice"),
        ("sweep: {env.slip: [0, 2]}", "slip"),
        (
            "sweep: {algorithm: [qlearning, sarsa], algorithm.planning_steps: [1]}",
            "qlearning: unknown option",
        ),
        ("sweep: {seeds: [1, 2]}", "same seeds"),
        ("sweep: {alpha: [0.1]}\nselect: greedy_retrun", "Did you mean 'greedy_return'"),
        ("sweep: {alpha: [0.1]}\nselect: rms_error", "no rms_error"),
        ("sweep: {gamma: [0.9, 0.99]}\nselect: value_gap", "another scale"),
        ("alpha: 0.1", "no grid"),
    ],
)
def test_a_bad_key_or_value_in_any_cell_is_refused_before_training(refused, write, lines, words):
    assert words in refused("sweep", write("c.yaml", f"env: cliff\n{lines}"))


def test_schedules_that_differ_only_in_length_are_told_apart(cli):
    lengths = [
        {"schedule": "linear", "start": 1, "end": 0.05, "episodes": n} for n in (10, 11, 5000)
    ]
    group = rlcli.sweep(env="cliff", seeds=30, sweep={"epsilon": lengths}, select="final_return")
    assert [cell["tied_with_best"] for cell in group.summary["cells"]].count(True) == 1
    assert not group.summary["cells"][2]["tied_with_best"]
    assert len({run.label for run in group.runs}) == 3


def test_cells_with_seeds_that_never_end_are_marked_and_counted(cli):
    grid = "--set", "sweep.alpha=[0.1, 0.5]", "--set", "select=value_gap"
    outcome = cli("sweep", "--env", "cliff", "--gamma", 1, "--algorithm", "sarsa", *grid)
    cells = rlcli.load_run().summary["cells"]
    assert cells[1]["never_ends"] == 100 - cells[1]["metrics"]["value_gap"]["n"] > 5
    marked = sum(cell["never_ends"] > 0 for cell in cells)
    assert f"may never end in {marked} cell" in outcome.said


def test_a_winner_at_the_optimum_is_not_said_to_be_on_the_edge():
    assert rlcli.sweep(env="cliff", sweep={"alpha": [0.001, 0.5]}).summary["best"]["on_edge"] == []


def test_a_budget_on_the_command_line_wins_over_the_other_kind_of_budget():
    grid = {"episodes": [10, 20], "alpha": [0.1, 0.2]}
    assert list(rlcli.sweep({"sweep": grid}, env="inspect", steps=50).summary["grid"]) == ["alpha"]


def test_a_saved_sweep_is_trained_again_from_its_own_copies(write):
    small = {"episodes": 5, "sweep": {"alpha": [0.1, 0.5]}, "select": "steps"}
    env = write("map.txt", "S..G")
    expected = rlcli.sweep(env=env, seeds=3, **small).summary
    saved = rlcli.sweep(env=env, seeds=2, **small)
    write("map.txt", "S.....G")
    again = rlcli.sweep(saved.path, seeds=3).summary
    assert again["select"] == "steps"
    assert [cell["metrics"] for cell in again["cells"]] == [c["metrics"] for c in expected["cells"]]
    with pytest.raises(rlcli.InputError, match="alpha would change the grid"):
        rlcli.sweep(saved.path, alpha=0.3)


def test_a_sweep_keeps_no_file_open_for_each_cell():
    def open_files():
        return sum("cell-" in each.path for each in psutil.Process().open_files())

    group = rlcli.sweep(SARSA, seeds=2, episodes=5, sweep={"alpha": [0.1, 0.5]})
    assert all(run.curve("return").values.size for run in group.runs)
    assert open_files() == 0


def test_an_option_of_one_exploration_rule_goes_to_that_rule():
    grid = {"exploration": ["ucb", "epsilon-greedy"], "exploration.c": [1, 2]}
    summary = rlcli.sweep(env="bandit", episodes=5, seeds=2, sweep=grid).summary
    assert [cell["settings"].get("exploration.c") for cell in summary["cells"]] == [1, 2, None]
    assert summary["select"] == "train_return"  # A bandit is scored by what it earns as it learns.


def test_an_algorithm_in_a_grid_may_have_settings_of_its_own():
    algorithms = [{"name": "sarsa", "epsilon": 0}, "qlearning"]
    small = {"env": "cliff", "episodes": 5, "seeds": 2, "epsilon": 0.3}
    group = rlcli.sweep(**small, sweep={"algorithm": algorithms})
    assert [run.settings["epsilon"] for run in group.runs] == [0, 0.3]
    assert group.finalists[0].settings["epsilon"] == 0
    with pytest.raises(rlcli.InputError, match="the sweep decides epsilon"):
        rlcli.sweep(env="cliff", sweep={"algorithm": algorithms, "epsilon": [0.1, 0.2]})


def test_a_cell_that_fails_is_named_and_resuming_is_not_advised(cli, monkeypatch):
    def train(job, *arguments, usual=Job.train):
        if job.config.alpha == 0.5:
            raise rlcli.RunFailed("the algorithm failed.")
        return usual(job, *arguments)

    monkeypatch.setattr(Job, "train", train)
    small = "--env", "cliff", "--episodes", 5, "--seeds", 2, "--workers", 1
    said = cli("sweep", *small, "--set", "sweep.alpha=[0.1,0.5]", "--out", "s").said
    assert "cell-2: alpha 0.5" in said
    assert "--resume would meet the same error" in said
