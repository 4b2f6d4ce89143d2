import io
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli

FOREST_YAML = """
transitions:
  young:
    wait: [{p: 0.1, to: young}, {p: 0.9, to: grown}]
    cut: {to: young}
  grown:
    wait: [{p: 0.1, to: young}, {p: 0.9, to: old}]
    cut: {to: young, reward: 1}
  old:
    wait: [{p: 0.1, to: young, reward: 4}, {p: 0.9, to: old, reward: 4}]
    cut: {to: young, reward: 2}
"""
HEADER = "state,action,next_state,probability,reward\n"
FOREST_CSV = HEADER + (
    "0,wait,0,0.1,0\n0,wait,1,0.9,0\n0,cut,0,1,0\n"
    "1,wait,0,0.1,0\n1,wait,2,0.9,0\n1,cut,0,1,1\n"
    "2,wait,0,0.1,4\n2,wait,2,0.9,4\n2,cut,0,1,2\n"
)
FOREST_P = np.array([[[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]], [[1, 0, 0]] * 3])
FOREST_R = np.array([[0, 0], [0, 1], [4, 2]])


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def state_a(actions):
    return f"transitions:\n  a:\n    {actions}\n"


FORESTS = {
    "forest.yaml": FOREST_YAML,
    "forest.csv": FOREST_CSV,
    "excel.csv": "\ufeff" + FOREST_CSV.replace(",", ";").replace(".", ",").replace("\n", "\r\n"),
    "toolbox.npz": npz(P=FOREST_P, R=FOREST_R),
    "by-outcome.npz": npz(P=FOREST_P, R=FOREST_R.T[:, :, None] * np.ones(3)),
    "quantecon.npz": npz(P=FOREST_P.transpose(1, 0, 2), R=FOREST_R),
}


@pytest.mark.parametrize("method", ["auto", "value", "policy", "modified"])
@pytest.mark.parametrize("name", FORESTS)
def test_the_forest_has_its_true_values_in_every_form(write, name, method):
    solution = rlcli.solve(env=str(write(name, FORESTS[name])), gamma=0.9, method=method)
    assert solution.values == pytest.approx([26.244, 29.484, 33.484], abs=1e-6)
    assert list(solution.policy) == [0, 0, 0]


def test_the_sample_commute_takes_the_minutes_worked_out_by_hand(cli, configs):
    found = cli("solve", "--env", configs / "problems/commute.yaml", "--gamma", 1, "--json").json
    assert found["states"] == ["home", "station", "jam"]
    assert found["values"] == pytest.approx([-10 - 14 / 0.9, -14 / 0.9, -30])
    assert found["policy"] == ["walk", "train", "wait"]
    assert found["q"][0] == [pytest.approx(-10 - 14 / 0.9), pytest.approx(-27.5), None, None, None]


def test_thirds_are_rescaled(write):
    write("m.csv", HEADER + "a,go,a,0.333333,3\n" * 3)
    assert rlcli.solve(env="m.csv", gamma=0.9).start_value == pytest.approx(30, abs=1e-6)


def test_names_come_back_as_written(write):
    write("m.yaml", "transitions:\n  007: {no: {to: 1.50}}\n  1.50: {on: {end: true}}")
    found = rlcli.solve(env="m.yaml").summary
    assert (found["states"], found["policy"]) == (["007", "1.50"], ["no", "on"])


def test_costs_endings_and_a_start_distribution_in_csv(write):
    write("m.csv", "state,action,next_state,probability,cost,done\na,go,b,1,2,no\nb,go,,1,3,yes\n")
    assert rlcli.solve(env="m.csv", gamma=1).start_value == pytest.approx(-5)
    mixed = {"name": "m.csv", "start": {"a": 0.25, "b": 0.75}}
    assert rlcli.solve(env=mixed, gamma=1).start_value == pytest.approx(-3.5)


def test_a_terminal_state_is_worth_nothing_whatever_rows_it_has(write):
    write("m.csv", HEADER + "a,go,z,1,2\nz,go,z,1,5\n")
    assert rlcli.solve(env={"name": "m.csv", "terminal": "z"}).values == pytest.approx([2, 0])


def test_the_layout_decides_what_a_square_array_means(write):
    swap, stay = [[0, 1], [1, 0]], [[1, 0], [0, 1]]
    write("m.npz", npz(P=[stay, stay], R=[0, 1]))
    write("swap.npz", npz(P=[swap, swap], R=[[0, -np.inf], [1, -np.inf]]))
    for file, layout, value in [("m", "ASS", 0), ("m", "SAS", 1), ("swap", "ASS", 2 / 3)]:
        solution = rlcli.solve(env={"name": f"{file}.npz", "layout": layout}, gamma=0.5)
        assert solution.start_value == pytest.approx(value, abs=1e-6)


def test_no_illegal_action_is_explored_chosen_or_used_in_a_max(write):
    write(
        "m.yaml",
        "transitions:\n  a: {walk: {cost: 1, to: b}}\n"
        "  b: {pay: {cost: 5, end: true}, beg: {cost: 7, end: true}}",
    )
    run = rlcli.train(env="m.yaml", gamma=1, alpha=0.5, epsilon=1, episodes=200, seeds=2)
    for q in run.q_tables:
        assert q == pytest.approx(np.array([[-6, -np.inf, -np.inf], [-np.inf, -5, -7]]))


def test_hidden_states_share_a_row_and_solve_says_that_it_sees_more(write):
    write("m.yaml", FOREST_YAML + "observations: {young: green, grown: green}")
    assert rlcli.train(env="m.yaml", episodes=1, seeds=1).q_tables.shape == (1, 2, 2)
    assert "sees the state" in rlcli.solve(env="m.yaml").checked


BAD_MODELS = [
    (
        "m.yaml",
        state_a("go: {p: 0.9, to: a}"),
        "state 'a', action 'go': the probabilities sum to 0.9",
    ),
    ("m.yaml", state_a("go: [{p: -1, to: a}, {p: 2, to: a}]"), "line 3, state 'a', action 'go': p"),
    ("m.yaml", FOREST_YAML.replace("to: grown", "to: grwon"), "Did you mean 'grown'?"),
    ("m.yaml", state_a("go: {rewrad: 1, to: a}"), "Did you mean 'reward'?"),
    ("m.yaml", state_a("go: {reward: .nan, to: a}"), "line 3"),
    ("m.yaml", state_a("go: {reward: 1}"), "say where it leads"),
    ("m.yaml", state_a("go: {to: a, success: true}"), "needs `end: true`"),
    ("m.yaml", state_a("null: {to: a}"), "in quotes"),
    ("m.yaml", state_a("go: {to: b}") + "  b:\n", "'b', which has no actions"),
    ("m.yaml", FOREST_YAML + "start: yuong", "start: unknown state 'yuong'"),
    ("m.yaml", FOREST_YAML + "start: {young: 0.5}", "sum to 0.5"),
    ("m.yaml", FOREST_YAML + "terminal: olde", "terminal: unknown state 'olde'"),
    ("m.yaml", "start: a", "needs `transitions`"),
    ("m.csv", HEADER + "a,go,a,0.9,0", "state 'a', action 'go': the probabilities sum to 0.9"),
    ("m.csv", HEADER + "a,go,a,0.5,0\na,go,a,-0.5,0", "line 3, column 'probability'"),
    ("m.csv", HEADER + "home,go,hoem,1,0", "line 2, column 'next_state': unknown state 'hoem'"),
    ("m.csv", HEADER + "a,go,a,1,lots", "line 2, column 'reward'"),
    ("m.csv", "state,action,probability,reward\na,go,1,0", "no column 'next_state'"),
    ("m.csv", "state,action,next_state,probability\na,go,a,1", "'reward' or one column 'cost'"),
    ("m.npz", npz(P=np.full((2, 2, 2), 0.5), R=np.ones((2, 2))), "env.layout"),
    ("m.npz", npz(P=FOREST_P), "needs arrays P and R"),
    ("m.npz", npz(P=FOREST_P, R=FOREST_R.T), "R has shape (2, 3)"),
    ("m.npz", npz(P=FOREST_P * 0.9, R=FOREST_R), "sum to 0.9"),
    ("m.npz", npz(P=np.array([{}]), R=FOREST_R), "Pickled objects are never loaded"),
    ("m.npz", b"not an archive", "np.savez"),
]


@pytest.mark.parametrize(("name", "content", "words"), BAD_MODELS, ids=[m[2] for m in BAD_MODELS])
def test_a_bad_model_is_refused_with_its_place(refused, write, name, content, words):
    said = refused("train", "--env", write(name, content))
    assert name in said
    assert words in said


def solved_or_refused(name, content, gamma):
    Path(name).write_bytes(content)
    try:
        solution = rlcli.solve(env=name, gamma=gamma)
    except rlcli.InputError:
        return
    assert np.isfinite(solution.start_value)
    json.dumps(solution.summary, allow_nan=False)


NAMES = st.sampled_from(["a", "a", "b", "b", "", "1"])
GAMMAS = st.sampled_from([0.9, 1])
JUNK = st.sampled_from([None, [], {}, "", "a", 1, -1, 0.5, True, [None], [["a"]], {"a": None}])
OUTCOMES = st.fixed_dictionaries(
    {"to": NAMES},
    optional={"reward": st.integers(-1, 1), "end": st.booleans()},
) | st.dictionaries(st.sampled_from(["p", "to", "cost", "end", "success"]), JUNK, max_size=2)


@settings(max_examples=120)
@given(
    st.fixed_dictionaries(
        {"transitions": st.dictionaries(NAMES, st.dictionaries(NAMES, OUTCOMES) | JUNK)},
        optional=dict.fromkeys(["start", "terminal", "observations"], JUNK),
    ),
    GAMMAS,
)
def test_any_yaml_model_is_solved_or_refused(model, gamma):
    solved_or_refused("m.yaml", json.dumps(model).encode(), gamma)


CHANCES = st.sampled_from(["1", "1", "1", "0.5", "0", "nan"])
ROWS = st.tuples(NAMES, NAMES, NAMES, CHANCES, st.sampled_from(["-1", "2"]), st.sampled_from("01"))


@settings(max_examples=120)
@given(st.lists(ROWS.map(",".join), max_size=4), GAMMAS)
def test_any_csv_model_is_solved_or_refused(rows, gamma):
    solved_or_refused("m.csv", "\n".join([HEADER.strip() + ",done", *rows]).encode(), gamma)


@settings(max_examples=80)
@given(st.integers(0, len(FORESTS["toolbox.npz"]) - 1), st.integers(0, 255))
def test_a_damaged_archive_is_solved_or_refused(place, byte):
    damaged = bytearray(FORESTS["toolbox.npz"])
    damaged[place] = byte
    solved_or_refused("m.npz", damaged, 0.9)
