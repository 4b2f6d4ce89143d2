import gymnasium
import pytest

import rlcli

MAZE = {
    "map": ["S....#....", ".###.#.##.", ".#...#..#.", ".#.####.#.", ".#......#G"],
    "step_reward": 0,
    "goal_reward": 1,
}
TEMPTED = {"map": ["-2 S . . . . . . . . G"], "goal_reward": 20}
PIT = {
    "map": ["S..#...", ".#.#.#.", ".#...H.", "...#...", "#.H#.#.", "......G"],
    "slip": 0.2,
    "goal_reward": 10,
    "hole_reward": -1,
}
DECAY = {"schedule": "geometric", "start": 1, "end": 0, "factor": 0.99}
SLOW = {"schedule": "linear", "start": 1, "end": 0, "episodes": 10**6}


def mean(run, metric):
    return run.metrics[metric]["mean"]


def kinds(run):
    return [note["kind"] for note in run.summary["notes"]]


@pytest.mark.parametrize(
    ("kind", "config"),
    [
        ("loops", {"env": "cliff", "algorithm": "sarsa"}),
        ("no_reward", {"env": MAZE, "episodes": 100, "max_steps": 60}),
        ("unreachable", {"env": "cliff", "max_steps": 12}),
        ("unreachable", {"env": "cliff", "horizon": 10, "episodes": 3000, "seeds": 10}),
        ("unchanged", {"env": "blocking-maze", "episodes": 5, "seeds": 20}),
        ("held_out", {"env": "gridworld", "starts": {"train": [14], "eval": [0]}, "episodes": 100}),
        ("max_steps", {"env": "dyna-maze", "max_steps": 150, "episodes": 12}),
        (
            "epsilon_died",
            {
                "env": "frozenlake",
                "epsilon": {"schedule": "geometric", "start": 1, "factor": 0.5},
                "episodes": 3000,
            },
        ),
        (
            "alpha_died",
            {"env": "cliff", "alpha": {"schedule": "geometric", "start": 0.5, "factor": 0.3}},
        ),
        (
            "still_improving",
            {"env": "taxi", "episodes": 300, "epsilon": 0.1, "alpha": 0.3, "seeds": 10},
        ),
        ("low_gamma", {"env": TEMPTED, "gamma": 0.6, "initial_q": 10}),
        ("max_steps", {"env": "frozenlake", "max_steps": 8, "seeds": 5}),
        ("settled_for_circling", {"env": "cliff", "algorithm": "sarsa", "epsilon": DECAY}),
        ("far_short", {"env": PIT, "gamma": 0.95, "seeds": 5}),
        ("epsilon_high", {"env": "frozenlake", "algorithm": "sarsa", "epsilon": SLOW, "seeds": 5}),
        ("low_gamma", {"env": "frozenlake", "gamma": 0.2, "seeds": 5}),
    ],
)
def test_a_fault_gets_its_note_and_the_advice_helps(kind, config):
    run = rlcli.train(config)
    assert kind in kinds(run)
    advice = run.summary["notes"][kinds(run).index(kind)]["try"]
    better = rlcli.train(config, **advice)
    assert mean(better, "greedy_success") > mean(run, "greedy_success") + 0.1


@pytest.mark.parametrize(
    "config", [{"episodes": 20}, {"algorithm": "sarsa", "alpha": 0.9}], ids=["too short", "noisy"]
)
def test_the_advice_on_loops_mends_either_cause(config):
    config = {"env": "cliff", "seeds": 10, **config}
    (note,) = (note for note in rlcli.train(config).summary["notes"] if note["kind"] == "loops")
    assert mean(rlcli.train(config, **note["try"]), "greedy_success") >= 0.9


def test_a_step_size_that_is_too_small_is_the_only_thing_blamed():
    run = rlcli.train(env="cliff", alpha=0.001, seeds=3)
    assert kinds(run) == ["alpha_died"]
    assert mean(rlcli.train(run.path, **run.summary["notes"][0]["try"]), "greedy_return") == -13


def test_diverged_seeds_are_named_and_kept_and_the_advice_helps():
    algorithm = {"name": "td-lambda", "lambda": 0.9, "traces": "accumulating"}
    config = {"env": "random-walk-19", "algorithm": algorithm, "alpha": 1, "seeds": 10}
    run = rlcli.train(config)
    assert kinds(run) == ["diverged"]
    assert f"{len(run.summary['diverged'])} diverged" in repr(run)
    assert run.metrics["rms_error"]["n"] == 10
    assert str(run.summary["diverged"][0]) in run.summary["notes"][0]["message"]
    assert mean(rlcli.train(config, **run.summary["notes"][0]["try"]), "rms_error") < 0.5


def test_an_assistant_that_is_paid_for_citations_never_answers(cli, configs):
    outcome = cli("train", configs / "reward-hacking.yaml")
    run = rlcli.load_run()
    assert kinds(run) == ["reward_hacking"]
    assert (mean(run, "greedy_success"), mean(run, "shaped_return")) == (0, 20)
    assert "--set shaping=null" in outcome.stderr
    honest = cli("train", configs / "reward-hacking.yaml", "--set", "shaping=null", "--json").json
    assert honest["metrics"]["greedy_success"]["mean"] > 0.9


def test_states_that_look_alike_get_a_note_and_the_advice_helps(configs):
    run = rlcli.train(env=configs / "cue.yaml")
    assert kinds(run) == ["hidden_state"]
    assert mean(rlcli.train(run.path, **run.summary["notes"][0]["try"]), "greedy_success") == 1


def test_a_walled_off_goal_is_announced_before_training(cli):
    lake = "{name: frozenlake, map: [SFF, FFH, FHG]}"
    outcome = cli("train", "--env", lake, "--episodes", 10)
    assert "Before training: The goal cannot be reached" in outcome.said
    assert kinds(rlcli.load_run()) == ["unreachable"]


@pytest.mark.parametrize(
    "config",
    [
        *(
            {"env": env}
            for env in ("gridworld", "cliff", "inspect", "frozenlake", "taxi", "forest")
        ),
        {"env": "cliff", "algorithm": "expected-sarsa"},
        {"env": "cliff", "epsilon": 0},
        {"env": "gridworld", "shaping": {"potential": {14: 5, 11: 5}}},
        {"env": {"name": "inspect", "inspect_reward": -2}},
    ],
)
def test_a_healthy_run_gets_no_note(config):
    assert kinds(rlcli.train(config, seeds=30)) == []


class Slippery(gymnasium.Env):
    """Four steps that each work half the time, and a limit of its own."""

    observation_space, action_space = gymnasium.spaces.Discrete(5), gymnasium.spaces.Discrete(1)

    def __init__(self, limit=12):
        self.limit = limit

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = self.steps = 0
        return 0, {}

    def step(self, action):
        self.at += int(self.np_random.integers(2))
        self.steps += 1
        ended = self.at == 4
        return self.at, -1, ended, self.steps >= self.limit, {"is_success": ended}


def test_bad_luck_in_a_live_environment_is_not_called_circling(in_process):
    run = rlcli.train(env={"name": Slippery, "limit": 10}, live=True, seeds=2, episodes=100)
    assert mean(run, "greedy_success") < 0.9
    assert "loops" not in kinds(run)


def test_max_steps_is_not_blamed_for_the_environments_own_limit(in_process):
    run = rlcli.train(env={"name": Slippery, "limit": 6}, live=True, seeds=2, episodes=100)
    (note,) = run.summary["notes"]
    assert note["message"].startswith("The environment itself cut")
    assert not note["try"]


def test_circling_that_costs_nothing_is_blamed_on_a_gamma_of_1():
    lake = {"name": "frozenlake", "is_slippery": False}
    run = rlcli.train(env=lake, gamma=1, alpha=1, epsilon=1, episodes=2000, seeds=3)
    (note,) = (note for note in run.summary["notes"] if note["kind"] == "loops")
    assert note["try"]["gamma"] == 0.99
