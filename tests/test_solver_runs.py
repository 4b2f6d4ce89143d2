"""Solutions as saved runs, and solvers beside learners."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest

import rlcli
from rlcli.errors import InputError

FOREST = [26.244, 29.484, 33.484]


def rows_of(path):
    with Path(path).open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_saved_solution_opens_in_every_command(cli, refused):
    solved = cli("solve", "--env", "cliff", "--gamma", 1, "--out", "best", "--json").json
    assert (solved["path"], solved["start_value"]) == ("best", pytest.approx(-13))
    assert "The policy reaches the goal in 13 steps" in cli("show-path", "best", "--values").said
    assert cli("evaluate", "best", "--json").json["metrics"]["greedy_return"]["mean"] == -13
    for form in ("csv", "policy", "curves", "log", "hf"):
        assert cli("export", "best", "--as", form, "--out", f"{form}.csv").status == 0
    assert rlcli.evaluate("policy.csv", env="cliff").metrics["greedy_return"]["mean"] == -13
    residuals = [float(row["value"]) for row in rows_of("curves.csv")]
    assert residuals == solved["residuals"]
    assert "no training episodes" in refused("export", "best", "--as", "episodes")
    assert "already holds files" in refused("solve", "--env", "cliff", "--out", "best")
    said = cli("report", "best").said
    assert "Value of the start: -13" in said
    assert "seed" not in said


@pytest.mark.parametrize(
    "settings",
    [
        {"env": "forest", "method": "value", "tolerance": 0.01},
        {"env": "forest", "sweeps": 3},
        {"env": "forest", "policy": "random", "method": "policy"},
        {"env": "forest", "objective": "average"},
        {"env": "gridworld", "shaping": {"potential": {1: 2}}, "shaped": True},
        {"env": "garnet"},
        {"env": "short-corridor"},
    ],
)
def test_a_saved_solution_holds_the_values_and_its_config_gives_them_again(settings):
    solution = rlcli.solve(**settings, out="saved")
    run = rlcli.load_run("saved")
    assert run.array("values")[0].tolist() == solution.values.tolist()
    assert run.summary["solution"]["checked"] == solution.checked
    again = rlcli.solve("saved", shaped="shaped" in settings)
    assert again.values.tolist() == solution.values.tolist()


def test_a_saved_horizon_has_a_policy_for_each_number_of_steps_left():
    solution = rlcli.solve(env="riverswim")
    earned = rlcli.evaluate(solution).metrics["greedy_return"]["mean"]
    assert earned == pytest.approx(3.397264, abs=1e-6)


def test_a_solution_that_sees_hidden_states_is_scored_as_seeing_them():
    scored = rlcli.evaluate(rlcli.solve(env="short-corridor"))
    assert scored.metrics["greedy_return"]["mean"] == -3


def test_a_model_that_changed_after_it_was_solved_is_not_saved(write):
    solution = rlcli.solve(env=str(write("map.txt", "S.G")))
    write("map.txt", "S..G")
    with pytest.raises(InputError, match="has changed"):
        solution.save("saved")


def test_solve_points_out_what_it_cannot_use(cli, configs):
    said = cli("solve", configs / "cliff-sweep.yaml").said
    assert "have no effect" in said
    assert "sweep" in said.partition("trains nothing:")[2]
    assert "no effect" not in cli("solve", "--env", "cliff", "--gamma", 0.9).said


def test_figure_4_1_has_the_books_values_and_greedy_actions_by_sweep():
    solution = rlcli.solve(env="corner-grid", policy="random", method="value")
    frame = solution.save().to_frame("values-by-round")
    top_row = frame[frame.row == 0].groupby("run", sort=False)
    by_sweep = {label: part.value.round(2).tolist() for label, part in top_row}
    assert by_sweep["sweep 2"] == [-1.75, -2, -2]
    assert by_sweep["sweep 10"] == [-6.14, -8.35, -8.97]
    assert list(by_sweep.values())[-1] == [-14, -20, -22]
    assert top_row.get_group("sweep 3").action.tolist() == ["left", "left", "down or left"]
    assert solution.to_frame("values-by-round").equals(frame)


def test_figure_4_2_begins_by_moving_no_cars_and_takes_five_policies():
    frame = rlcli.solve(env="car-rental", method="policy").to_frame("policy-by-round")
    assert frame["round"].unique().tolist() == [1, 2, 3, 4, 5]
    assert set(frame[frame["round"] == 1].action) == {"0"}
    assert frame[frame.state == "(20, 0)"].action.tolist()[-1] == "5"


def test_solvers_stand_in_a_comparison_with_their_work(cli, unrendered):
    names = ["value-iteration", "policy-iteration", "qlearning", "sarsa"]
    outcome = cli("compare", *names, "--env", "forest", "--seeds", 5, "--out", "all")
    group = rlcli.load_run("all")
    by_value, by_policy, learner, _ = group.runs
    for solver in (by_value, by_policy):
        assert solver.array("values")[0] == pytest.approx(FOREST, abs=1e-5)
        assert solver.scores["backups"] == 6 * solver.scores["rounds"]
        assert "alpha" not in solver.settings
    # Waiting is the first policy, and is already the best.
    assert by_policy.scores["rounds"] == 1
    assert by_value.curve("residual").values[0, :2] == pytest.approx([4, 0.9 * 0.9 * 4])
    assert all((run.scores["seconds"] > 0).all() for run in group.runs)
    assert group.summary["notes"] == []
    gaps = {(gap["a"], gap["b"], gap["metric"]): gap for gap in group.summary["differences"]}
    against = gaps["value-iteration", "qlearning", "greedy_return"]
    lost = by_value.scores["greedy_return"] - learner.scores["greedy_return"]
    assert (against["paired"], against["mean"]) == (True, pytest.approx(lost.mean()))
    assert [key for key in gaps if key[2] == "final_return"] == [(*names[2:], "final_return")]
    assert "What each took" in outcome.said
    assert "One seed" not in outcome.said
    assert cli("report", "all").status == 0


def test_a_learner_alone_is_not_timed_so_that_its_results_repeat():
    assert "seconds" not in rlcli.train(env="forest", seeds=2, episodes=5).metrics
    assert rlcli.train(env="forest", seeds=2, episodes=5, timed=True).metrics["seconds"]


def test_a_learner_is_timed_beside_a_saved_solution():
    group = rlcli.compare(rlcli.solve(env="forest").save(), "qlearning", seeds=2, episodes=5)
    assert all(run.metrics["seconds"] for run in group.runs)


def test_the_assignment_is_one_config_and_one_report(cli, configs):
    sweep = rlcli.sweep(configs / "textbook" / "solvers.yaml", seeds=2, episodes=50)
    frame = sweep.to_frame("env-1-work")
    rounds = frame[frame.run == "value-iteration"].rounds.tolist()
    assert len(rounds) == 4
    assert rounds == sorted(set(rounds))
    assert frame[frame.run == "policy-iteration"].rounds.max() < rounds[0]
    assert (frame.seconds > 0).all()
    assert frame[frame.run == "qlearning"].steps.min() >= 50
    assert sweep.to_frame("env-2-cells-convergence").run.nunique() == 8
    convergence = sweep.plot("env-2-cells-convergence")
    assert "size 20" in convergence.get_suptitle()
    by_value, by_policy = ([line.get_color() for line in convergence.axes[n].lines] for n in (0, 1))
    assert by_value == by_policy
    # At γ 0.8 the far goal is worth 3e-9, so a policy that never arrives has no value gap to show.
    assert sweep.plot("env-2-work").axes[-1].get_title("left") == "Return of the final policy"
    assert "What each took on" in sweep._repr_html_()


@pytest.mark.parametrize("algorithms", ["value-iteration", "value-iteration, policy-iteration"])
def test_a_sweep_of_solvers_alone_speaks_of_no_seeds(cli, algorithms):
    grid = f"sweep={{algorithm: [{algorithms}], gamma: [0.9, 0.99]}}"
    said = cli("sweep", "--env", "frozenlake", "--set", grid, "--out", "solvers").said
    for words in (said, rlcli.load_run("solvers")._repr_html_()):
        assert "seed" not in words
        assert "no clear difference" not in words
        assert "does not discount" in words


def test_each_environment_of_a_sweep_is_named(cli):
    grid = "sweep={env.slip: [0, 0.1], gamma: [0.9, 0.99]}"
    said = cli("sweep", "--env", "cliff", "--algorithm", "value-iteration", "--set", grid).said
    assert "Mean greedy_return on cliff slip 0.1" in said
    assert "What each took on cliff slip 0.1" in said


def test_a_solver_has_one_cell_for_all_the_settings_of_learners():
    grid = {"algorithm": ["value-iteration", "qlearning"], "alpha": [0.1, 0.5]}
    sweep = rlcli.sweep(env="forest", seeds=2, episodes=5, sweep=grid)
    assert [run.solves for run in sweep.runs] == [True, False, False]
    json.dumps(sweep.summary, allow_nan=False)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("train --env CartPole-v1 --algorithm value-iteration", "cannot be solved exactly"),
        ("train --env garnet --algorithm policy-iteration", "env.instance=0"),
        ("train --env forest --gamma 1 --algorithm value-iteration", "pays for ever"),
        ("trace --env forest --algorithm value-iteration", "one update a step"),
    ],
)
def test_what_a_solver_cannot_do_is_refused(refused, arguments, words):
    assert words in refused(*arguments.split())


def test_a_solution_starts_a_learner_at_the_optimum():
    rlcli.solve(env="cliff", out="best")
    run = rlcli.train(env="cliff", initial_q="best", epsilon=0, episodes=3, seeds=2)
    assert np.all(run.returns == -13)


def test_value_iteration_at_gamma_1_sweeps_from_zero(configs):
    grid = rlcli.solve(configs / "problems" / "four-by-three.yaml", method="value")
    first = grid.to_frame("values-by-round").query("run == 'sweep 1'").set_index("state").value
    assert first[[0, 2, 8]].tolist() == pytest.approx([-0.04, 0.8 - 0.2 * 0.04, -0.04])
    assert rlcli.solve(env="blackjack", method="value").summary["residuals"][0] <= 1


def test_value_iteration_keeps_no_hope_that_a_free_cycle_would_hold():
    moves = {0: [(1, 0, 0), (1, 1, 1)], 1: [(1, 2, -1)] * 2, 2: [(1, 2, -1, True)] * 2}
    model = rlcli.model(start=0, actions=[0, 1], transitions=lambda s, a: [moves[s][a]])
    assert rlcli.solve(env=model, gamma=1, method="value").start_value == 0


def test_a_start_of_many_states_is_called_a_mean(cli):
    assert "(the mean over 99 starts)" in cli("solve", "--env", "gambler", "--out", "best").said
    assert "(the mean over 99 starts)" in rlcli.load_run("best")._repr_html_()
