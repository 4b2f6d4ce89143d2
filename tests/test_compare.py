import shutil

import pytest
from scipy import stats

import rlcli
from rlcli.analysis.statistics import difference


def gap(summary, metric):
    (found,) = (each for each in summary["differences"] if each["metric"] == metric)
    return found


def test_sarsa_wins_while_learning_and_q_learning_when_greedy(cli):
    said = cli("compare", "qlearning", "sarsa", "--env", "cliff").said
    assert "While learning, sarsa does better" in said
    assert "Acting greedily afterwards, qlearning does better" in said
    assert "in 13 steps" in said
    assert "in 17 steps" in said

    group = rlcli.load_run()
    q, sarsa = (run.scores["final_return"] for run in group.runs)
    found, expected = gap(group.summary, "final_return"), stats.ttest_rel(q, sarsa)
    assert (found["a"], found["b"]) == ("qlearning", "sarsa")
    assert found["mean"] == pytest.approx(-50.22 + 29.31, abs=4 * 1.35)
    # SARSA's long tail is on the low side, so that of q − sarsa is on the high side.
    assert expected.pvalue <= found["p"] < 0.001
    assert found["ci95"][0] == pytest.approx(expected.confidence_interval().low)
    assert found["ci95"][1] > expected.confidence_interval().high


def test_an_algorithm_borrows_the_settings_of_a_config_or_run_beside_it(write):
    config = write("c.yaml", "env: cliff\nalpha: 0.3\nseeds: [4, 9]\nepisodes: 20")
    for first in (config, rlcli.train(config).path):
        one, other = rlcli.compare(first, "sarsa").runs
        assert other.settings == one.settings | {"algorithm": "sarsa"}


def test_configs_are_named_by_what_differs_and_share_their_seeds(write):
    slow = write("slow.yaml", "env: cliff\nalpha: 0.1\nseeds: 5")
    runs = rlcli.compare(slow, write("fast.yaml", "env: cliff\nalpha: 0.9")).runs
    assert [run.label for run in runs] == ["qlearning alpha=0.1", "qlearning alpha=0.9"]
    assert [len(run.seeds) for run in runs] == [5, 5]


def test_an_algorithm_against_itself_differs_by_nothing(cli):
    summary = cli("compare", "sarsa", "sarsa", "--env", "cliff", "--seeds", 5, "--json").json
    assert {(each["mean"], each["p"]) for each in summary["differences"]} == {(0, None)}
    assert "the same" in summary["verdict"]["greedy"]


def test_saved_runs_with_other_seeds_use_welchs_test_and_outlive_their_originals(cli):
    a, b = (rlcli.train(env="cliff", seeds=seeds) for seeds in ("0-19", "50-79"))
    expected = stats.ttest_ind(a.scores["final_return"], b.scores["final_return"], equal_var=False)
    outcome = cli("compare", a.path, b.path, "--out", "both")
    assert "no clear difference" in outcome.stdout
    assert "Welch" in outcome.stderr
    shutil.rmtree("runs")
    assert gap(rlcli.load_run("both").summary, "final_return")["p"] == pytest.approx(
        expected.pvalue, abs=0.03
    )
    assert len(cli("show-path", "both", "--json").json["runs"]) == 2


@pytest.mark.parametrize("saved", [False, True])
def test_greedy_scores_use_the_largest_step_limit(saved):
    # With no learning to speak of, the greedy policy never arrives and pays 1 a step.
    configs = [
        {"env": {"map": "S" + "." * 60 + "G"}, "episodes": 1, "max_steps": n} for n in (5, 30)
    ]
    group = rlcli.compare([rlcli.train(config) for config in configs] if saved else configs)
    reopened = rlcli.load_run(group.path).runs
    assert [run.metrics["greedy_return"]["mean"] for run in reopened] == [-30, -30]
    assert reopened[0].scores["greedy_return"].mean() == -30
    assert [each.metrics["greedy_return"]["mean"] for each in rlcli.evaluate(group.path)] == [
        -30,
        -30,
    ]


def test_unequal_budgets_are_pointed_out_and_values_at_another_gamma_left_out():
    summary = rlcli.compare({"env": "cliff"}, {"episodes": 50, "gamma": 0.9}).summary
    assert [note["kind"] for note in summary["notes"]] == ["unequal_budgets", "unequal_gamma"]
    assert "value_gap" not in {each["metric"] for each in summary["differences"]}


def test_three_runs_get_holms_correction():
    group = rlcli.compare([{"alpha": alpha} for alpha in (0.3, 0.4, 0.5)], env="cliff", seeds=30)
    a, b, c = (run.scores["final_return"] for run in group.runs)
    seeds = group.runs[0].seeds
    smallest = min(difference(x, seeds, y, seeds)["p"] for x, y in ((a, b), (a, c), (b, c)))
    reported = [
        each["p"] for each in group.summary["differences"] if each["metric"] == "final_return"
    ]
    assert min(reported) == pytest.approx(min(1, 3 * smallest))


def test_what_cannot_be_compared_is_refused(refused):
    cliff, slippery, grid = (
        rlcli.train(env=env, episodes=2).path
        for env in ("cliff", "CliffWalkingSlippery-v1", "gridworld")
    )
    assert "different environments" in refused("compare", cliff, grid)
    assert "different environments" in refused("compare", cliff, slippery)
    assert "cliff with slip unset and with 0.1" in refused("compare", cliff, "{env.slip: 0.1}")
    assert "different environments" in refused("compare", cliff, "sarsa", "--env", "gridworld")
    assert "cannot change saved runs" in refused("compare", cliff, cliff, "--alpha", 0.1)
    assert "predicts" in refused("compare", "td", "sarsa", "--env", "cliff")
    assert "two or more" in refused("compare", "sarsa", "--env", "cliff")
    assert "does not exist" in refused("compare", cliff, "runs/nothing")
    assert "which environment" in refused("compare", "qlearning", "sarsa")


def test_an_algorithm_may_carry_settings_of_its_own(cli):
    items = "{name: sarsa, epsilon: 0.05}", "{name: n-step-sarsa, n: 2, epsilon: 0.2}"
    runs = cli("compare", *items, "--env", "cliff", "--json").json["runs"]
    assert [run["settings"]["epsilon"] for run in runs] == [0.05, 0.2]
    assert runs[1]["settings"]["algorithm"] == {"name": "n-step-sarsa", "n": 2}


def test_one_algorithm_cannot_be_trained_under_the_names_of_others(refused):
    arguments = "qlearning", "sarsa", "--env", "cliff", "--set", "algorithm=double-q"
    assert "leave out --set algorithm" in refused("compare", *arguments)


def test_a_borrowed_environment_keeps_its_options():
    group = rlcli.compare(({"env": "gridworld", "env.slip": 0.2}, {"alpha": 0.5}), seeds=2)
    assert [run.settings["env"]["slip"] for run in group.runs] == [0.2, 0.2]


def test_among_many_runs_only_differences_from_the_best_are_printed(cli):
    items = [f"{{name: sarsa, epsilon: {epsilon}}}" for epsilon in (0.02, 0.1, 0.2, 0.3, 0.4)]
    printed = cli("compare", *items, "--env", "cliff", "--seeds", 5, "--curve", "regret").stdout
    assert "Regret (lower is better)" in printed
    assert printed.count(" − ") == 3 * 4
    assert (
        len([each for each in rlcli.load_run().summary["differences"] if each["metric"] == "steps"])
        == 10
    )


def test_a_config_that_names_no_algorithm_is_not_q_learning_a_second_time(write):
    config = write("mine.yaml", "env: cliff\nepisodes: 5\nseeds: 2\n")
    for named in (["qlearning", "sarsa"], ["sarsa"]):
        group = rlcli.compare(config, *named)
        assert [run.label for run in group.runs] == ["qlearning", "sarsa"]


def test_an_option_goes_to_the_algorithms_that_have_it():
    small = {"env": "cliff", "episodes": 5, "seeds": 2}
    group = rlcli.compare("sarsa", "n-step-sarsa", **small, **{"algorithm.n": 8})
    assert [run.settings["algorithm"] for run in group.runs] == [
        "sarsa",
        {"name": "n-step-sarsa", "n": 8},
    ]
    with pytest.raises(rlcli.InputError, match="unknown option 'm'"):
        rlcli.compare("sarsa", "n-step-sarsa", **small, **{"algorithm.m": 8})


def test_every_run_under_tilings_is_checked_though_they_share_a_problem():
    with pytest.raises(rlcli.InputError, match="no state comes up twice"):
        rlcli.compare("sarsa", {"exploration": "ucb"}, env="MountainCar-v0", tilings=2, episodes=1)
