"""States drawn over their variables, in the terminal and in figures."""

import itertools
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rlcli
from rlcli.analysis.layout import NO_STATE, Slicing, lay_out
from rlcli.analysis.state_table import StateTable
from rlcli.mdp.names import Labels, Names

CS188 = {"map": ". . . +1\n. # . -1\nS . . .", "step_reward": 0, "slip": 0.2, "exit_action": True}


def written(axes):
    """The texts of a map, by (across, down)."""
    return {tuple(np.round(each.get_position(), 2)): each.get_text() for each in axes.texts}


def ticks(side):
    return [label.get_text() for label in side.get_ticklabels()]


@pytest.fixture(scope="module")
def blackjack():
    return rlcli.solve(env="blackjack")


def test_the_strategy_card_is_the_textbooks(blackjack):
    """Sutton and Barto, Figure 5.2."""
    hard, soft = blackjack.plot("policy", fix={"total": "11..21"}).axes
    assert (hard.get_title("left"), soft.get_title("left")) == ("usable_ace 0", "usable_ace 1")
    assert (ticks(hard.yaxis)[1], ticks(hard.xaxis)[0]) == ("12", "1")
    assert not hard.yaxis_inverted()
    assert "".join(written(hard)[dealer, 12 - 11] for dealer in range(10)) == "HHHSSSHHHH"
    assert "".join(written(soft)[dealer, 18 - 11] for dealer in range(10)) == "HSSSSSSSHH"


def test_the_terminal_prints_the_card_and_says_what_it_leaves_out(cli):
    said = cli("solve", "--env", "blackjack", "--fix", "usable_ace=0").said
    assert "13 H S S S S S H H H H 12 H H H S S S H H H H" in said
    assert "180 of the 290 states: those where usable_ace is 0 and natural is 0" in said


def test_the_axes_can_be_swapped_or_cut_down_to_a_line(blackjack):
    swapped = blackjack.plot("values", axes="dealer,total", fix={"usable_ace": True})
    assert (swapped.axes[0].get_ylabel(), swapped.axes[0].get_xlabel()) == ("dealer", "total")
    assert "where usable_ace is 1" in swapped.get_suptitle()
    line = blackjack.plot("values", fix={"dealer": 10, "usable_ace": 0}).axes[0].lines[0]
    assert line.get_xdata().tolist() == list(range(4, 22))
    assert line.get_ydata()[20 - 4] == pytest.approx(0.435, abs=1e-3)


def test_a_python_range_leaves_out_its_end(blackjack):
    hard = blackjack.plot("policy", fix={"total": range(12, 21)}).axes[0]
    assert ticks(hard.yaxis) == [str(total) for total in range(12, 21)]


def test_the_gambler_gets_a_line_and_a_dot_for_each_tie():
    solution = rlcli.solve(env="gambler")
    values = dict(solution.plot("values").axes[0].lines[0].get_xydata())
    assert [values[25], values[50], values[75]] == pytest.approx([0.16, 0.4, 0.64])
    dots = solution.plot("policy").axes[0].lines[0].get_xydata().tolist()
    assert [stake for capital, stake in dots if capital == 51] == [1, 49]


def test_a_small_grid_shows_its_values_and_q_as_cs188_does():
    solution = rlcli.solve(env=CS188, gamma=0.9)
    values = written(solution.plot("values").axes[0])
    assert [values[column, 0] for column in range(4)] == ["0.64", "0.74", "0.85", "1.00"]
    q = written(solution.plot("q").axes[0])
    up, right, down, left = (2, 0.65), (2.29, 1), (2, 1.35), (1.71, 1)
    assert [q[side] for side in (up, right, down, left)] == ["0.57", "-0.60", "0.30", "0.53"]


def test_values_that_are_not_optimal_are_not_called_so():
    figure = rlcli.solve(env=CS188, gamma=0.9, sweeps=2).plot("values")
    assert figure.axes[1].get_ylabel() == "Value after 2 sweeps"


def test_a_log_with_several_state_columns_gets_a_card(cli, write):
    rows = [
        f"{age},{ward},{action},{int((action == 'treat') == (age > 1))},1"
        for age, ward, action in itertools.product((1, 2, 3), ("=a", "b"), ("treat", "wait"))
    ]
    write("log.csv", "\n".join(["age,ward,action,reward,done", *rows]))
    fit = rlcli.fit("log.csv", columns={"state": ["age", "ward"]})
    assert "age =a b 3 T T 2 T T 1 W W" in cli("show-path", fit.path, "--policy").said
    assert written(fit.plot("policy").axes[0])[1, 0] == "W"
    assert fit.to_frame().query("age == 1")["action"].tolist() == ["wait", "wait"]
    assert "'=a" in (rlcli.report(fit).parent / "policy.csv").read_text()


def test_show_path_lists_q_on_request(cli):
    rlcli.train(env="inspect", seeds=1, gamma=1, alpha=1, epsilon=1, episodes=50)
    assert re.search(r"Q quit.* 3 1 3 ", cli("show-path", "--q").said)
    printed = cli("show-path", "--q", "--json").json
    assert printed["q"][0][printed["q_columns"].index("quit")] == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--axes sum", "unknown axis 'sum'. Choose from: total, dealer, usable_ace, natural."),
        ("--axes total,total", "three different ones"),
        ("--fix dealer", "write it as NAME=VALUE"),
        ("--fix dealer=11", "dealer is never '11'. It runs from 1 to 10."),
        ("--fix dealer=1 --fix dealer=2", "given twice"),
        ("--fix total=5 --fix usable_ace=1", "there is no state with total=5, usable_ace=1"),
        ("--fix dealer=1 --json", "--json has every state"),
    ],
)
def test_a_slice_that_does_not_exist_is_refused(options, cause, refused):
    assert cause in refused("solve", "--env", "blackjack", *options.split())


@given(
    st.lists(st.tuples(*[st.integers(-3, 12)] * 4), min_size=2, max_size=60, unique=True),
    st.lists(st.sampled_from("abcd"), max_size=3, unique=True),
    st.booleans(),
)
def test_a_layout_puts_each_state_of_its_slice_at_its_own_values(states, axes, as_text):
    labels = Labels.of_tuples(states, "abcd")
    if as_text:
        labels = Labels.of(["a={}, b={}, c={}, d={}".format(*state) for state in states])
    known = np.ones(len(states), bool)
    table = StateTable("", "exact", Names(labels, Labels.of([0])), labels, known, 0.0 * known)
    layout = lay_out(table, Slicing(axes), longest=8)
    up, across = layout.up, layout.across
    assert len(set(layout.rows.tolist())) == len(layout.rows) > 0
    for panel in layout.panels:
        for (down, along), row in np.ndenumerate(panel.rows):
            place = layout.fixed | {across.name: across.values[along]}
            place |= {up.name: up.values[down]} if up else {}
            place |= {panel.title[0]: int(panel.title[2:])} if panel.title else {}
            state = tuple(place[name] for name in "abcd")
            assert row == (states.index(state) if state in states else NO_STATE)
