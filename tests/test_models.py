import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from file_forms import rewritten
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


def test_a_terminal_state_may_have_rows_that_pay_nothing(write):
    write("m.csv", HEADER + "a,go,z,1,2\nz,go,z,1,0\n")
    assert rlcli.solve(env={"name": "m.csv", "terminal": "z"}).values == pytest.approx([2, 0])


def test_a_terminal_state_that_pays_is_refused_with_the_way_to_say_each_meaning(write, refused):
    exits = write("m.csv", HEADER + "s,left,bad,1,0\ns,right,ok,1,0\nbad,x,bad,1,-1\nok,x,ok,1,1")
    said = refused("solve", "--env", exits, "--set", "env.terminal=[ok,bad]")
    assert "line 4, column 'reward': 'bad' is terminal, but acting there pays -1" in said
    assert all(way in said for way in ("on arrival", "once on leaving", "for ever"))
    write("m.npz", npz(P=FOREST_P, R=FOREST_R))
    assert "pays 4" in refused("solve", "--env", "m.npz", "--set", "env.terminal=2")


@pytest.mark.parametrize(
    ("text", "gamma", "value"),
    [
        (HEADER[:-1] + ",end\nhome,work,home,1,1,false\nhome,retire,home,1,5,true", 0.99, 100),
        (HEADER + "a,go,a,70%,1\na,go,b,30%,1\nb,go,a,2/3,0\nb,go,b,1/3,0", 0.9, 7.216495),
        (
            "s;a;sp;p;r\nnew;run;new;0,7;1.200\nnew;run;worn;0,3;1.200\nworn;fix;new;1;-300",
            0.9,
            (1200 - 0.27 * 300) / (1 - 0.63 - 0.27 * 0.9),
        ),
        ("s;a;sp;p;r\na;go;a;0.5;1,200\na;go;a;0.5;1,200", 0.5, 2400),
        ("s;a;sp;p;r\na;go;a;1;1,200", 0.5, 2.4),
        ("s,a,sp,p,r\na,go,a,1,1.200", 0.5, 2.4),
    ],
)
def test_a_csv_model_means_what_its_writer_meant(write, text, gamma, value):
    solution = rlcli.solve(env=str(write("m.csv", text)), gamma=gamma)
    assert solution.start_value == pytest.approx(value, rel=1e-6)


def test_a_yaml_model_takes_shares_too(write):
    write("m.yaml", state_a("go: [{p: 1/4, reward: 8, end: true}, {p: 75%, end: true}]"))
    assert rlcli.solve(env="m.yaml").start_value == pytest.approx(2)


def test_a_csv_model_takes_a_mapping_of_columns(write, refused):
    write("m.csv", "idstatefrom,idaction,idstateto,probability,reward\n1,1,1,1,3\n")
    said = refused("solve", "--env", "m.csv")
    assert "has idstatefrom, idaction, idstateto" in said
    assert "--set env.columns.state=HEADING" in said
    columns = {"state": "idstatefrom", "action": "idaction", "next_state": "idstateto"}
    solution = rlcli.solve(env={"name": "m.csv", "columns": columns}, gamma=0.5)
    assert solution.start_value == pytest.approx(6)


def test_a_state_that_differs_only_in_its_case_is_refused_if_nothing_leads_to_it(
    write, refused, cli
):
    rows = HEADER + "Good,run,Good,1,1\ngood,service,Good,1,5\n"
    assert "nothing leads to 'good'" in refused("solve", "--env", write("slip.csv", rows))
    both = write("both.csv", rows + "Good,go,good,1,0\n")
    assert "'Good' and 'good' are two states" in cli("solve", "--env", both).said


def test_hints_do_not_turn_costs_into_gains(write, refused, cli):
    rows = "state,action,next_state,probability,{}\na,run,a,1,{}\n"
    unnamed, signed = rows.format("Outlay", 5), rows.format("cost", -5)
    assert "env.columns.cost=" in refused("solve", "--env", write("unnamed.csv", unnamed))
    assert "counts as a gain" in cli("solve", "--env", write("signed.csv", signed)).said
    assert "CSV UTF-8" in refused("solve", "--env", write("book.xlsx", ""))
    assert ".tsv" in refused("solve", "--env", write("t.txt", ""), "--set", "env.columns.cost=x")


def test_a_data_frame_is_a_model_as_its_csv_is():
    frame = pd.read_csv(io.StringIO(FOREST_CSV)).rename(columns={"state": "Age"}).set_index("Age")
    solution = rlcli.solve(env={"name": frame, "columns": {"state": "Age"}}, gamma=0.9)
    assert solution.values == pytest.approx([26.244, 29.484, 33.484])


def test_several_columns_of_a_csv_model_name_the_variables_of_its_states(write):
    write("m.csv", "x,y,a,x2,y2,p,r\n10,dry,go,2,wet,1,3\n2,wet,go,2,wet,1,1\n")
    model = {"name": "m.csv", "columns": {"state": "x,y", "next_state": ["x2", "y2"]}}
    solution = rlcli.solve(env=model, gamma=0.5)
    assert solution.start_value == pytest.approx(4)
    x, y = solution.mdp.names.states.variables
    assert (x.name, x.values, y.name, y.values) == ("x", [2, 10], "y", ["dry", "wet"])


def test_what_a_model_file_holds_and_is_not_used_is_named(cli, write):
    write("m.csv", "Fleet 2\n" + HEADER[:-1] + ",finished,\na,go,a,1,1,yes,\n")
    said = cli("solve", "--env", "m.csv").said
    assert "1 column is not used: finished." in said
    assert "'Fleet 2'" in said
    write("m.npz", npz(P=FOREST_P, R=FOREST_R, beta=0.9))
    assert "not used: beta" in cli("solve", "--env", "m.npz").said


@pytest.mark.parametrize(
    ("arrays", "options", "value"),
    [
        ({"start": 2}, {}, 33.484),
        ({"start": [0, 0.5, 0.5]}, {}, 31.484),
        ({"start": [0, 1, 0]}, {}, 29.484),
        ({"start": [False, True, True]}, {}, 31.484),
        ({"start": 2}, {"start": [0.5, 0.5, 0]}, 27.864),
        ({}, {"start": [1, 0, 0]}, 26.244),
        ({}, {"start": [1, 0]}, 27.864),
    ],
)
def test_a_start_is_a_state_some_states_or_a_chance_for_each(write, arrays, options, value):
    write("m.npz", npz(Q=FOREST_P.transpose(1, 0, 2), R=FOREST_R, **arrays))
    solution = rlcli.solve(env={"name": "m.npz", **options}, gamma=0.9)
    assert solution.start_value == pytest.approx(value, abs=1e-5)


def test_a_start_that_may_be_states_or_chances_is_refused(write, refused):
    write("m.csv", HEADER + "0,go,1,1,0\n1,go,0,1,1")
    assert "may list states, or" in refused("solve", "--env", "m.csv", "--set", "env.start=[0,1]")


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
    ("m.csv", "s;a;sp;p;r\na;go;a;1;1.200", "'1.200' may mark decimals or thousands"),
    ("m.csv", "s;a;sp;p;r\na;go;a;1;1.5\na;on;a;1;2,5", "'2,5' has a decimal comma, and other"),
    ("m.csv", HEADER + "a,go,a,1/0,1", "'1/0' is not a finite number"),
    ("m.csv", HEADER + "1,go,1.0,1,1", "'1.0' is written '1' elsewhere"),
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


def random_outcomes(rng):
    """Rows of state, action, next state, probability, reward and ending, as a sound model has."""
    states = ["a", "b", "1", "1.10"][: rng.integers(1, 5)]
    return [
        (state, action, str(rng.choice(states)), chance, rng.integers(-9, 9) * 312.5, bool(ends))
        for state in states
        for action in ["go", "no"][: rng.integers(1, 3)]
        for chance in [[1], [0.5, 0.5], [0.125, 0.875]][rng.integers(3)]
        for ends in [rng.random() < 0.3]
    ]


def value_by_sweeps(outcomes, gamma):
    values = {state: 0 for state, *_ in outcomes}
    for _ in range(100):
        q = {state: {} for state in values}
        for state, action, after, chance, reward, ends in outcomes:
            gain = chance * (reward + gamma * values[after] * (not ends))
            q[state][action] = q[state].get(action, 0) + gain
        values = {state: max(q[state].values()) for state in values}
    return values["a"]


def as_yaml(outcomes):
    states = {}
    for state, action, *outcome in outcomes:
        keys = dict(zip(("to", "p", "reward", "end"), outcome, strict=True))
        states.setdefault(state, {}).setdefault(action, []).append(keys)
    return json.dumps({"transitions": states})


COLUMNS = ["state", "action", "next_state", "probability", "reward", "done"]


def test_a_model_has_one_value_in_any_order_of_rows_and_columns_and_any_locale(write):
    rng, solved = np.random.default_rng(0), 0
    for _ in range(50):
        outcomes = random_outcomes(rng)
        value = pytest.approx(value_by_sweeps(outcomes, 0.7), abs=1e-5)
        write("m.yaml", as_yaml(outcomes))
        assert rlcli.solve(env="m.yaml", gamma=0.7).start_value == value
        write("m.csv", rewritten(COLUMNS, outcomes, rng))
        try:
            assert rlcli.solve(env={"name": "m.csv", "start": "a"}, gamma=0.7).start_value == value
            solved += 1
        except rlcli.InputError as error:
            assert "may mark decimals or thousands" in str(error)
    assert solved >= 45


def is_solved(name, content, gamma):
    """False for a refusal. Anything else fails the test."""
    Path(name).write_bytes(content)
    try:
        solution = rlcli.solve(env=name, gamma=gamma)
    except rlcli.InputError:
        return False
    assert np.isfinite(solution.start_value)
    json.dumps(solution.summary, allow_nan=False)
    return True


JUNK = [None, [], {}, "", "a", "z", 1, -1, 0, 0.5, "nan", True, [None], [["a"]], {"a": None}]


def some_damaged(rng):
    outcomes = [list(outcome) for outcome in random_outcomes(rng)]
    if rng.random() < 0.3:
        outcomes[rng.integers(len(outcomes))][rng.integers(2, 6)] = JUNK[rng.integers(len(JUNK))]
    return outcomes


def damaged_yaml(rng):
    model = json.loads(as_yaml(some_damaged(rng)))
    if rng.random() < 0.1:
        model[rng.choice(["start", "terminal", "observations"])] = JUNK[rng.integers(len(JUNK))]
    return json.dumps(model)


def damaged_csv(rng):
    return "\n".join(",".join(map(str, row)) for row in [COLUMNS, *some_damaged(rng)])


@pytest.mark.parametrize(("name", "make"), [("m.yaml", damaged_yaml), ("m.csv", damaged_csv)])
def test_any_model_is_solved_or_refused(name, make):
    rng = np.random.default_rng(0)
    solved = [is_solved(name, make(rng).encode(), gamma) for gamma in [0.9, 0.9, 0.9, 1] * 20]
    assert 0.55 < np.mean(solved) < 0.9


@settings(max_examples=80)
@given(st.integers(0, len(FORESTS["toolbox.npz"]) - 1), st.integers(0, 255))
def test_a_damaged_archive_gives_the_true_value_or_is_refused(place, byte):
    damaged = bytearray(FORESTS["toolbox.npz"])
    damaged[place] = byte
    if is_solved("m.npz", damaged, 0.9):
        assert rlcli.solve(env="m.npz", gamma=0.9).start_value == pytest.approx(26.244)
