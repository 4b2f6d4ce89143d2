import re
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rlcli
from rlcli.envs.files.maps import grid_map, read_map


def outcomes(mdp, state, action):
    """The chance of each (next state, reward, ending)."""
    pair = state * mdp.n_actions + mdp.names.action(action)
    chances = {}
    for n in range(mdp.first[pair], mdp.first[pair + 1]):
        marks = {"end": mdp.terminated[n], "success": mdp.success[n], "failure": mdp.failure[n]}
        key = mdp.next_state[n], mdp.reward[n], " ".join(word for word in marks if marks[word])
        chances[key] = chances.get(key, 0) + mdp.probability[n]
    return chances


@pytest.mark.parametrize(
    ("cell", "outcome"),
    [
        (".", (1, -1, "")),
        ("F", (1, -1, "")),
        ("#", (0, -1, "")),
        ("G", (1, 7, "end success")),
        ("H", (1, -8, "end failure")),
        ("C", (0, -9, "failure")),
        ("+2.5", (1, 2.5, "end success")),
        ("-10", (1, -10, "end failure")),
        ("0", (1, 0, "end")),
    ],
)
def test_a_move_pays_what_the_cell_it_lands_on_pays(cell, outcome):
    mdp = grid_map(f"S {cell}", goal_reward=7, hole_reward=-8, cliff_reward=-9)
    assert outcomes(mdp, 0, "right") == {outcome: 1}


def test_a_slip_goes_half_to_each_side():
    found = outcomes(grid_map("...\n.S.\n...", slip=0.2), 4, "up")
    assert found == pytest.approx({(1, -1, ""): 0.8, (3, -1, ""): 0.1, (5, -1, ""): 0.1})


def test_a_king_moves_diagonally():
    assert rlcli.solve(env={"map": "S..\n...\n..G", "moves": "king"}, gamma=1).start_value == -1


def test_wind_pushes_from_the_column_that_is_left():
    mdp = grid_map("..\n..\nS.", wind=[2, 0])
    assert outcomes(mdp, 4, "right") == {(1, -1, ""): 1}
    assert outcomes(mdp, 4, "down") == {(2, -1, ""): 1}
    assert outcomes(mdp, 5, "left") == {(4, -1, ""): 1}


def test_wind_stops_at_a_wall_and_lets_the_agent_slide_along_it():
    mdp = grid_map("..\n##\n..\nS.", wind=[3, 3])
    assert outcomes(mdp, 6, "left") == {(4, -1, ""): 1}
    assert outcomes(mdp, 4, "right") == {(5, -1, ""): 1}


def test_several_starts_are_equally_likely():
    assert rlcli.solve(env={"map": "S.SG"}, gamma=1).start_value == pytest.approx(-1)


@pytest.mark.parametrize(
    "text",
    ["S.#\n.HG", "S . #\n. H G\n\n", "\ufeffsf#\r\nfhg\r\n", "\n  S\t.\t#  \n  .\tH\tG"],
)
def test_a_map_reads_the_same_however_it_was_typed(write, text):
    write("map.txt", text)
    assert list(read_map("map.txt").rows) == ["S.#", ".HG"]


def test_a_map_of_one_column_may_hold_a_signed_number():
    assert read_map("+10\nS\n-1").exits == {0: 10, 2: -1}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("S..\n\n.G", "map.txt, line 3: the row has 2 cells, and the first has 3"),
        ("S..\n.xG", "map.txt, line 2: unknown cell 'x' in column 2"),
        ("S . 1f", "unknown cell '1f' in column 3"),
        ("S..-1", "needs spaces"),
        ("S..10", "'10' could be one cell or several"),
        ("..G", "map.txt: there is no start"),
        ("", "there is no start"),
        ("SCS", "a single S"),
        ("S 0 1 0\n1 0 1 0\n0 0 0 G", "Write . for floor and # for a wall, or give each exit"),
        ("S\t\t.\t.\n.\t#\t\tG", "line 1: a cell is empty"),
        ("S\t.\t\n\t.\tG", "line 2: a cell is empty"),
        ("S   . .\n. #   G", "line 2: a cell is empty"),
        (b"S.\xff", "not UTF-8"),
    ],
)
def test_a_bad_map_is_refused_with_its_place(refused, write, text, words):
    write("map.txt", text)
    assert words in refused("train", "--env", "map.txt")


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("slipp=0.1", "Did you mean 'slip'?"),
        ("slip=2", "slip"),
        ("step_reward=high", "step_reward"),
        ("wind=[1]", "each of the 3 columns"),
        ("moves=queen", "'king'"),
        ("stochastic_wind=true", "there is no wind"),
    ],
)
def test_a_bad_rule_is_refused(refused, write, option, words):
    write("map.txt", "S.G")
    assert words in refused("solve", "--env", "map.txt", "--set", f"env.{option}")


@pytest.mark.parametrize("mark", ["", ">"])
def test_rows_that_yaml_would_join_into_one_are_refused(refused, write, mark):
    config = write("c.yaml", f"env:\n  map: {mark}\n    S . .\n    . . G\n")
    assert "line 2: YAML would join the lines under 'map'" in refused("solve", config)


def test_a_row_that_yaml_took_for_a_comment_is_explained(refused, write):
    write("c.yaml", "env:\n  map:\n    - S.G\n    - #..\n")
    assert "map: |" in refused("solve", "c.yaml")


def test_a_lake_takes_a_map_and_keeps_its_own_rules(write):
    write("lake.txt", "SFG")
    lake = {"name": "frozenlake", "map": "lake.txt", "is_slippery": False}
    solution = rlcli.solve(env=lake, gamma=0.5)
    assert solution.start_value == pytest.approx(0.5)
    assert solution.summary["actions"] == ["left", "down", "right", "up"]


@pytest.mark.parametrize("goal", ["G", "+1"])
def test_a_goal_that_is_walled_off_is_pointed_out(cli, write, goal):
    write("map.txt", f"S . # {goal}")
    assert "cannot be reached" in cli("train", "--env", "map.txt", "--episodes", 2).said


def test_a_large_grid_is_cropped_around_the_start(cli, write):
    write("big.txt", "\n".join(["G" + "." * 119, *["." * 120] * 98, "." * 119 + "S"]))
    printed = cli("solve", "--env", "big.txt", "--set", f"env.wind={[0] * 120}").stdout
    assert max(map(len, printed.splitlines())) <= 80
    assert len(printed.splitlines()) < 110
    assert re.search(r"Cropped to rows 60-99 and columns \d+-119 of 100×120", printed)


def test_exits_may_pay_on_a_move_of_their_own():
    """The grid of Berkeley's CS188, whose slides give 0.49 at the start."""
    book = {"map": ". . . +1\n. # . -1\nS . . .", "step_reward": 0, "slip": 0.2}
    assert rlcli.solve(env=book, gamma=0.9).start_value == pytest.approx(0.545, abs=5e-4)
    solution = rlcli.solve(env=book | {"exit_action": True}, gamma=0.9)
    assert solution.start_value == pytest.approx(0.491, abs=5e-4)
    assert solution.values[:4] == pytest.approx([0.64, 0.74, 0.85, 1], abs=5e-3)
    assert outcomes(solution.mdp, 7, "exit") == {(7, -1, "end failure"): 1}
    assert outcomes(solution.mdp, 7, "up") == outcomes(solution.mdp, 8, "exit") == {}


def test_staying_put_never_slips_but_the_wind_still_blows():
    mdp = grid_map("..\nS.", stay=True, slip=0.5, wind=[0, 1])
    assert outcomes(mdp, 2, "stay") == {(2, -1, ""): 1}
    assert outcomes(mdp, 3, "stay") == {(1, -1, ""): 1}


@pytest.mark.parametrize(
    ("text", "options", "words"),
    [
        ("S -1 -1 G", [], "each number is an exit"),
        ("S.\n..\n\n.G", [], "all are read as one map"),
        ("S.G", ["--set", "env.hole_reward=-5"], "hole_reward has no effect"),
    ],
)
def test_what_may_not_mean_what_it_seems_to_is_pointed_out(cli, write, text, options, words):
    outcome = cli("solve", "--env", write("map.txt", text), *options)
    assert outcome.status == 0
    assert words in outcome.said


CELLS = st.sampled_from([*"....G#HC", "5", "-1", "+0.5"])
RULES = {
    "slip": st.sampled_from([0, 0.3, 1]),
    "moves": st.sampled_from(["four", "king"]),
    "step_reward": st.sampled_from([-1, 0, 1]),
    "wind": st.lists(st.integers(-3, 3), min_size=3, max_size=3),
    "stay": st.booleans(),
    "exit_action": st.booleans(),
}


@settings(max_examples=80)
@given(
    st.lists(st.lists(CELLS, min_size=3, max_size=3).map(" ".join), max_size=2),
    st.fixed_dictionaries({}, optional=RULES),
)
def test_any_well_formed_map_is_solved(rows, rules):
    solution = rlcli.solve(env={"map": ["S . G", *rows], **rules}, gamma=0.9)
    mdp = solution.mdp
    assert np.isfinite(solution.start_value)
    assert mdp.total(mdp.probability)[mdp.legal] == pytest.approx(1)
    assert all(mdp.names.grid.kind(state) != "#" for state in mdp.next_state)


@given(st.lists(st.text("SG.#HC 1-+f\t²٣é", max_size=4), max_size=3), st.sampled_from([0.9, 1]))
def test_any_text_is_solved_as_a_map_or_refused(rows, gamma):
    with suppress(rlcli.InputError):
        assert np.isfinite(rlcli.solve(env={"map": rows}, gamma=gamma).start_value)
