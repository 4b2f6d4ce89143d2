"""Every setting lands where it was typed, and nowhere else."""

import json
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli

QUICK = {"episodes": 3, "seeds": 2}
VERSIONS = """
transitions:
  1.1: {go: {reward: 1, end: true}}
  1.10: {go: {reward: 2, end: true}, 007: {reward: 0, end: true}}
"""


def test_braces_change_their_own_item_alone(cli):
    result = cli("compare", "sarsa", "{name: sarsa, alpha: 0.1}", "--env", "cliff", "--json").json
    assert [run["settings"]["alpha"] for run in result["runs"]] == [0.5, 0.1]
    assert "the same" not in result["verdict"]["learning"]


some_settings = st.fixed_dictionaries(
    {},
    optional={
        "alpha": st.sampled_from([0.2, 0.6, 0.9]),
        "gamma": st.sampled_from([0.5, 0.8]),
        "epsilon": st.sampled_from([0.3, 0.7]),
        "initial_q": st.sampled_from([-1, 2]),
        "episodes": st.integers(2, 5),
        "seeds": st.sampled_from([[4, 1], [7, 8, 9]]),
    },
)
items = st.tuples(
    st.sampled_from(["name", "braces", "dictionary", "nameless", "file", "run"]),
    st.sampled_from(["qlearning", "sarsa"]),
    some_settings,
)


@settings(max_examples=20)
@given(st.lists(items, min_size=2, max_size=4), some_settings)
def test_each_item_of_a_compare_has_the_tables_of_its_settings_trained_alone(field, typed):
    folder = Path(mkdtemp(dir="."))
    field = [*field, ("name", "sarsa", {})]
    configs = [
        {"env": "gridworld", "algorithm": name, **QUICK, **own}
        for form, name, own in field
        if form in ("file", "run")
    ]
    first, rest = (configs[0], iter(configs)) if configs else ({}, None)
    typed = typed if configs else {"env": "gridworld", **QUICK, **typed}
    arguments, expected = [], []
    for number, (form, name, own) in enumerate(field):
        if form == "run":
            expected.append(next(rest))
            arguments.append(rlcli.train(expected[-1]).path)
        elif form == "file":
            arguments.append(folder / f"{number}.yaml")
            arguments[-1].write_text(json.dumps(config := next(rest)))
            expected.append(config | typed)
        elif form == "nameless":
            arguments.append(json.dumps(own))
            expected.append(first | typed | own)
        else:
            own = {} if form == "name" else own
            braces = {"name": name, **own}
            arguments.append({"name": name, "braces": json.dumps(braces)}.get(form, braces))
            expected.append(first | typed | own | {"algorithm": name})
    for run, config in zip(rlcli.compare(*arguments, **typed).runs, expected, strict=True):
        assert np.array_equal(run.q_tables, rlcli.train(config).q_tables)


def test_an_option_on_the_command_line_goes_under_the_braces_and_over_the_name():
    items = "dyna-q", "{name: dyna-q, alpha: 0.3}", "{name: dyna-q, planning_steps: 1}"
    runs = rlcli.compare(*items, env="gridworld", **QUICK, **{"algorithm.planning_steps": 2}).runs
    assert [run.settings["algorithm"]["planning_steps"] for run in runs] == [2, 2, 1]


def test_a_config_takes_only_an_environment_and_seeds_from_another(write):
    full = write("full.yaml", "env: cliff\nalpha: 0.3\nseeds: 2")
    other = rlcli.compare(full, write("other.yaml", "algorithm: sarsa")).runs[1]
    assert other.settings == rlcli.train(env="cliff", algorithm="sarsa", seeds=2).settings


@pytest.mark.parametrize(
    ("braces", "words"),
    [
        ("{name: sarsa, env.slip: 0.1}", "different environments"),
        ("{name: sarsa, algorithm: qlearning}", "both say which algorithm"),
        ("{name: sarsa, alpha: 0.1, lr: 0.2}", "twice"),
        ("{name: sarsa, alpha: 0.1", "{name: sarsa, alpha: 0.1: line"),
        ("{planning_steps: 5}", "algorithm.planning_steps"),
    ],
)
def test_braces_that_cannot_land_are_refused(refused, braces, words):
    assert words in refused("compare", "sarsa", braces, "--env", "cliff")


def test_a_word_that_is_a_setting_and_a_plug_ins_option_is_not_guessed(refused, write, configs):
    code = (configs / "mine.py").read_text()
    write("mine.py", code.replace("def build(cls, setup", "def build(cls, setup, horizon=3"))
    name = "mine.py:" + code.split("class ")[1].split(":")[0].split("(")[0]
    said = refused("compare", "sarsa", f"{{name: '{name}', horizon: 5}}", "--env", "cliff")
    assert "algorithm.horizon" in said


def test_options_in_a_file_go_to_what_the_command_line_names(write):
    config = write("c.yaml", "env.slip: 0.25\nalgorithm.planning_steps: 3")
    used = rlcli.train(config, env="gridworld", algorithm="dyna-q", **QUICK).settings
    assert (used["env"]["slip"], used["algorithm"]["planning_steps"]) == (0.25, 3)


def test_a_dotted_key_replaces_a_part_at_any_depth_and_in_any_spelling(write):
    parts = {"Epsilon.End": 0.25, "algorithm.λ": 0.5}
    config = {"env": "frozenlake", "algorithm": {"name": "sarsa-lambda", "Lambda": 0.9}, **QUICK}
    used = rlcli.train(config, **parts).settings
    assert (used["epsilon"]["end"], used["algorithm"]["lambda"]) == (0.25, 0.5)

    write("ab.yaml", "transitions: {a: {go: {reward: 4, end: true}}, b: {go: {end: true}}}")
    chances = {"env.start.a": 0.25, "env.start.b": 0.75}
    assert rlcli.solve(env="ab.yaml", **chances).start_value == 1


@pytest.mark.parametrize(
    ("line", "value"),
    [
        ("env.start: 1.10", 2),
        ("env.start: 1.1", 1),
        ("env.start: [1.1, 1.10]", 1.5),
        ("env.start: {1.10: 1.0}", 2),
        ("starts: {eval: 1.10}", 2),
    ],
)
def test_a_state_is_named_as_it_was_typed(write, line, value):
    write("m.yaml", VERSIONS)
    run = rlcli.train(write("c.yaml", f"env: m.yaml\n{line}"), **QUICK)
    assert rlcli.solve(run.path).start_value == value


def test_a_bonus_goes_to_the_state_and_action_that_were_typed(cli, write):
    write("m.yaml", VERSIONS)
    typed = "--env", "m.yaml", "--set", "shaping={bonus: {1.10: {007: 5}}}", "--shaped", "--json"
    assert cli("solve", *typed).json["values"][:2] == [1, 5]


@pytest.mark.parametrize(
    "typed",
    [
        "episodes=10.000",
        "steps='10.000'",
        "seeds=1.000",
        "max_steps=1.000.000",
        "epsilon={schedule: linear, start: 1, end: 0, steps: 2.500}",
        "algorithm={name: dyna-q, planning_steps: 1.000}",
        "env={name: frozenlake, map_name: null, map_seed: 1.000}",
    ],
)
def test_a_whole_number_with_a_thousands_point_is_refused(refused, write, typed):
    assert "without a point" in refused("train", write("c.yaml", "env: cliff"), "--set", typed)


def test_a_point_is_a_decimal_point_where_it_can_be_nothing_else(write):
    config = write("c.yaml", "env: cliff\ngamma: 1.000\ninitial_q: 2.500\nepisodes: 3.0\nseeds: 2")
    used = rlcli.train(config).settings
    assert (used["gamma"], used["initial_q"], used["episodes"]) == (1, 2.5, 3)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("train --alpha 0.1 --alpha 0.2", "--alpha is given 2 times"),
        ("train --out a --out b", "--out is given 2 times"),
        ("train --alpha 0.1 --set lr=0.2", "twice"),
        ("train --seed 1 --seeds 3", "twice"),
        ("train --set env.slip=0.1 --set env.Slip=0.2", "twice"),
        ("train --set alpha.=1", "dot"),
        ("evaluate random --start 0 --set starts={}", "twice"),
        (
            "sweep --alpha 0.1 --set sweep.alpha=[0.2,0.3] --set sweep.gamma=[0.5,1]",
            "set and swept",
        ),
    ],
)
def test_what_is_typed_twice_is_refused(refused, command, words):
    assert words in refused(*command.split(), "--env", "cliff")


@pytest.mark.parametrize(
    ("grid", "typed"),
    [
        ({"algorithm": [{"name": "n-step-sarsa", "n": n} for n in (1, 4)]}, {"algorithm.n": 2}),
        ({"algorithm": ["sarsa", "qlearning"]}, {"algorithm.name": "sarsa"}),
        ({"epsilon.steps": [10, 20]}, {"epsilon.fraction": 0.5}),
        ({"env.slip": [0, 0.1]}, {"env.Slip": 0.2}),
    ],
)
def test_a_cell_is_never_trained_with_other_values_than_its_label(grid, typed):
    with pytest.raises(rlcli.InputError, match="would replace"):
        rlcli.sweep({"env": "cliff", "sweep": grid}, **typed)


@pytest.mark.parametrize("command", [[], ["train"], ["solve"], ["export"]])
def test_help_shows_a_flag_as_a_flag(cli, command):
    said = cli(*command, "--help").said
    assert "--help" in said
    assert "bool" not in said.lower()


@pytest.mark.parametrize("verb", ["train", "sweep", "solve", "trace", "compare"])
@pytest.mark.parametrize("wrong", [5, [None], np.zeros(3), b"cliff"])
def test_a_wrong_type_from_python_is_an_input_error(verb, wrong):
    with pytest.raises(rlcli.InputError, match="not a"):
        getattr(rlcli, verb)(wrong, env="cliff")
