import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli
from rlcli.config.layers import layer, read_config, resolve
from rlcli.config.schema import Config
from rlcli.formats.yaml_files import dump_yaml, parse_yaml
from rlcli.jobs.preparation import JobBuilder

QUICK = {"episodes": 5, "seeds": 2}


def settings_of(config, **overrides):
    return resolve([*read_config(config), *layer(overrides)]).config.plain()


def test_the_command_line_wins_over_the_file_over_the_preset_over_the_defaults(cli, write):
    config = write("c.yaml", "env: cliff\nalpha: 0.2\nepsilon: 0.3\n")
    used = cli("train", config, "--epsilon", 0.4, "--json").json["settings"]
    assert (used["epsilon"], used["alpha"], used["gamma"], used["seeds"]) == (0.4, 0.2, 0.95, 100)


def test_a_problem_without_a_preset_gets_the_defaults():
    assert rlcli.train(env={"map": "S.G"}).settings == {
        "env": {"name": "grid", "map": "S.G"},
        "algorithm": "qlearning",
        "alpha": 0.1,
        "gamma": 0.99,
        "epsilon": {"schedule": "linear", "start": 1, "end": 0.05, "fraction": 0.5},
        "episodes": 1000,
        "max_steps": 200,
        "seeds": 100,
        "initial_q": 0,
    }


def test_a_value_replaces_the_one_under_it_whole_and_a_dotted_key_replaces_a_part():
    config = {"env": {"name": "frozenlake", "map_name": "8x8"}, "episodes": 7}
    assert settings_of(config, env="frozenlake")["env"] == "frozenlake"
    changed = settings_of(config, steps=9, **{"env.is_slippery": False, "epsilon.episodes": 3})
    assert changed["env"] == {"name": "frozenlake", "map_name": "8x8", "is_slippery": False}
    assert changed["epsilon"] == {"schedule": "linear", "start": 1, "end": 0.05, "episodes": 3}
    assert changed["steps"] == 9
    assert "episodes" not in changed


@pytest.mark.parametrize(
    "text",
    [
        "Environment: Cliff\nALGO: Q-Learning\nα: 1e-3\nγ: .9\nε: 0.2\nn_episodes: 1e1\nn_runs: 3",
        "env_id: cliff\r\nalgo: q learning\r\nlr: 0.001\r\ndiscount: 0.9\r\nEpsilon: '0.2'\r\n"
        "num episodes: 010\r\nseeds: 0-2\r\n",
        "\ufeff# A title\n\n---\nenv: {Name: CLIFF}\nlearning-rate: 1.0e-3\nDiscount_Factor: 0.9\n"
        "epsilon: 0.2\n\ntotal_episodes: 10\nseeds: 3\n",
    ],
)
def test_a_config_means_the_same_however_it_is_spelt(write, text):
    clean = rlcli.train(env="cliff", alpha=0.001, gamma=0.9, epsilon=0.2, episodes=10, seeds=3)
    assert rlcli.train(write("c.yaml", text)).settings == clean.settings


@pytest.mark.parametrize(
    ("written", "seeds"),
    [
        ("seeds: 0-9", range(10)),
        ("seed: 42", [42]),
        ("seeds: [7, 3]", [7, 3]),
        ("seeds: 4, 2", [4, 2]),
    ],
)
def test_seeds_can_be_written_in_several_ways(write, written, seeds):
    run = rlcli.train(write("c.yaml", f"env: inspect\n{written}"))
    assert run.seeds.tolist() == list(seeds)


def test_relative_paths_start_from_the_configs_folder(write):
    write("course/maze.txt", "S..G")
    run = rlcli.train(write("course/c.yaml", "env: maze.txt"))
    assert run.metrics["greedy_return"]["mean"] == -2


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [
        ({"schedule": "linear", "end": 0.2, "steps": 4}, [1, 0.8, 0.6, 0.4, 0.2, 0.2]),
        ({"schedule": "linear", "end": 0.2, "episodes": 2}, [1, 1, 0.6, 0.6, 0.2, 0.2]),
        ({"schedule": "linear", "end": 0.5, "fraction": 0.5}, [1, 1, 0.9, 0.9, 0.8, 0.8]),
        (
            {"schedule": "linear", "start": 0.1, "end": 0.4, "steps": 3},
            [0.1, 0.2, 0.3, 0.4, 0.4, 0.4],
        ),
        (
            {"schedule": "exponential", "end": 0.2, "rate": 0.5, "per": "step"},
            [0.2 + 0.8 * math.exp(-0.5 * t) for t in range(6)],
        ),
        (
            {"schedule": "exponential", "end": 0.2, "rate": 0.5},
            [0.2 + 0.8 * math.exp(-0.5 * (t // 2)) for t in range(6)],
        ),
        (
            {"schedule": "geometric", "end": 0.2, "factor": 0.5, "per": "step"},
            [1, 0.5, 0.25, 0.2, 0.2, 0.2],
        ),
        ({"schedule": "visits", "power": 0.5}, [1, 1, 2**-0.5, 2**-0.5, 3**-0.5, 3**-0.5]),
        ({"schedule": "visits", "n0": 4}, [1, 1, 4 / 5, 4 / 5, 4 / 6, 4 / 6]),
    ],
)
def test_alpha_follows_its_schedule(write, schedule, expected, uncompiled):
    model = write("two.yaml", "transitions: {a: {go: {to: b}}, b: {go: {end: true}}}")
    trace = rlcli.trace(env=model, alpha={"start": 1} | schedule, episodes=10, updates=6)
    assert [update["alpha"] for update in trace.updates] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("schedule", "epsilons"),
    [
        ({"schedule": "linear", "start": 1, "end": 0, "episodes": 4}, [0.75, 0.5, 0.25, 0, 0]),
        ({"schedule": "visits", "start": 1}, [1 / 2, 1 / 3, 1 / 4, 1 / 5, 1 / 6]),
    ],
)
def test_epsilon_follows_its_schedule(write, schedule, epsilons):
    # After one episode at α 1 the better action is known, so the worse is taken ε/2 of the time.
    actions = "{good: {reward: 1, end: true}, bad: {reward: -1, end: true}}"
    model = write("bandit.yaml", f"transitions: {{a: {actions}}}")
    run = rlcli.train(env=model, alpha=1, epsilon=schedule, episodes=6, seeds=4000)
    assert (run.returns[:, 1:] < 0).mean(axis=0) == pytest.approx(np.array(epsilons) / 2, abs=0.03)


@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("alpah: 0.5", ["c.yaml, line 2", "Did you mean 'alpha'"]),
        ("algorithm: sarsaa", ["line 2", "Did you mean 'sarsa'"]),
        ("gamma: 0.9\nalpha: 0.1\ngamma: 0.8", ["line 4", "line 2", "twice"]),
        ("gamma: 0.9\ndiscount: 0.8", ["line 3", "line 2", "twice"]),
        ("episodes: 5\nsteps: 9", ["episodes or steps"]),
        ("gamma: 1.5", ["line 2", "gamma", "1.5"]),
        ("gamma: .nan", ["gamma", "finite"]),
        ("initial_q: -.inf", ["initial_q", "finite"]),
        ("alpha: 0", ["alpha", "above 0"]),
        ("alpha: 0,5", ["alpha", "without a comma"]),
        ("alpha: true", ["alpha", "not true"]),
        ("epsilon: -0.1", ["epsilon", "-0.1"]),
        ("epsilon: {schedule: linear, start: 2, end: 0, steps: 5}", ["epsilon", "0 to 1"]),
        ("epsilon: {schedule: linar, start: 1}", ["Did you mean 'linear'"]),
        ("epsilon: {start: 1, end: 0}", ["schedule"]),
        ("epsilon: {schedule: linear, start: 1, end: 0}", ["steps, episodes or fraction"]),
        ("epsilon: {schedule: geometric, start: 1, factr: 0.9}", ["Did you mean 'factor'"]),
        (
            "epsilon_decay: 0.99",
            ["schedule: linear", "schedule: exponential", "schedule: geometric"],
        ),
        ("min_epsilon: 0.01", ["schedule: geometric"]),
        ("episodes: 2.5", ["episodes", "whole number"]),
        ("episodes:", ["line 2", "episodes", "empty"]),
        ("seeds: 0", ["seeds"]),
        ("seeds: [1, 1]", ["seed 1", "twice"]),
        ("seeds: 1,000", ["count or a list"]),
        ("seeds: [-1]", ["from 0"]),
        ("exploration: {name: softmax, c: 2}", ["c is an option of ucb"]),
        ("policy: random", ["prediction"]),
        ("alpha: [0.1\ngamma: 1", ["broken YAML", "line 3"]),
        ("\talpha: 0.1", ["broken YAML", "tabs"]),
        ("alpha: !!python/object/apply:os.getpid []", ["line 2", "python/object"]),
    ],
)
def test_a_bad_config_is_refused_with_its_place_and_cause(refused, write, lines, words):
    said = refused("train", write("c.yaml", f"env: cliff\n{lines}\n"))
    assert [word for word in words if word not in said] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.yaml"], "missing.yaml"),
        (["cliff"], "--env cliff"),
        ([], "which environment"),
        (["--env", "clif"], "Did you mean 'cliff'"),
        (["--env", "CliffWalking-v0"], "CliffWalking-v1"),
        (["--env", "Taxi-v3"], "Taxi-v4"),
        (["--env", "cliff", "--set", "alpha"], "KEY=VALUE"),
        (["--env", "cliff", "--set", "env.slipp=1"], "Did you mean 'slip'"),
        (["--env", "cliff", "--set", "gamma.x=1"], "gamma"),
        (["--env", "cliff", "--workers", "0"], "workers"),
    ],
)
def test_a_bad_command_line_is_refused(refused, arguments, words):
    assert words in refused("train", *arguments)


@pytest.mark.parametrize("env", ["cliff", "taxi", "random-walk", "blocking-maze", "riverswim"])
def test_init_writes_the_preset(cli, env, uncompiled):
    assert cli("init", env).status == 0
    brief = {"steps": 5, "seeds": 1}
    assert rlcli.train("config.yaml", **brief).settings == rlcli.train(env=env, **brief).settings


def test_init_keeps_a_file_that_is_there(refused, write):
    write("config.yaml", "mine")
    assert "--force" in refused("init")
    assert Path("config.yaml").read_text() == "mine"


def test_the_published_schema_is_the_models(configs):
    published = json.loads((configs.parent / "docs" / "config.schema.json").read_text())
    assert published == Config.model_json_schema()


scalars = st.none() | st.booleans() | st.integers(-3, 30) | st.floats() | st.text(max_size=5)
words = st.sampled_from(
    ["linear", "visits", "softmax", "sarsa", "0-3", "random", "1e3", "010", "no"]
)
parts = st.sampled_from(
    ["name", "schedule", "start", "end", "steps", "train", "holdout", "bonus", "0"]
)
values = st.recursive(
    scalars | words | st.floats(0, 1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(parts, inner, max_size=3),
    max_leaves=4,
)


@given(values.filter(lambda value: "nan" not in repr(value)))
def test_what_is_saved_as_yaml_reads_back_unchanged(value):
    assert parse_yaml(dump_yaml({"key": value})) == {"key": value}


@settings(max_examples=400)
@given(st.sampled_from([*Config.model_fields, "env.slip", "alpha.end", "starts.eval"]), values)
def test_any_value_of_any_key_gives_a_run_or_a_clear_error(key, value):
    try:
        run = rlcli.train({"env": "gridworld", **QUICK}, **{key: value})
    except rlcli.InputError as error:
        assert len(str(error)) < 700
    else:
        assert np.array_equal(rlcli.train(run.path).q_tables, run.q_tables, equal_nan=True)


def test_a_presets_alpha_for_policy_gradients_is_theirs_alone():
    def alpha(algorithm):
        resolved = resolve(layer({"env": "short-corridor", "algorithm": algorithm}))
        return JobBuilder().draft(resolved).config.alpha

    assert list(map(alpha, ["reinforce", "actor-critic", "sarsa"])) == [2**-12, 2**-12, 0.1]


@pytest.mark.parametrize(
    "command, words",
    [
        (["solve", "map.txt"], "use --env map.txt"),
        (["solve", "--env", "map.txt", "--set", "env.pit_reward=1"], "hole_reward"),
        (["train", "--env", "bandit", "--algorithm", "UCB"], "--set exploration=ucb"),
        (["compare", "sarsa", "{name:sarsa,alpha:0.2}"], "a colon needs a space"),
    ],
)
def test_a_likely_slip_is_told_the_way_to_say_it(refused, write, command, words):
    write("map.txt", "S..\n#.#\n..G\n")
    assert words in refused(*command)
