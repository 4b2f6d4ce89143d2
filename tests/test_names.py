"""The variables of states."""

import json

import pytest

from rlcli.mdp.names import Labels, Names


def columns(labels):
    return {each.name: [each.values[place] for place in each.places] for each in labels.variables}


def test_a_product_has_a_variable_for_each_axis():
    labels = Labels((range(1, 3), ("a", "b", "c")), ("lot", "grade"))
    assert columns(labels) == {"lot": [1, 1, 1, 2, 2, 2], "grade": list("abcabc")}


def test_listed_tuples_are_named_and_found_as_a_product_is():
    labels = Labels.of_tuples([(10, "worn"), (2, "new"), (10, "new")], ["stock", "machine"])
    assert list(labels) == ["(10, worn)", "(2, new)", "(10, new)"]
    assert labels.get("10,new") == 2
    assert columns(labels) == {"stock": [10, 2, 10], "machine": ["worn", "new", "new"]}
    assert [each.values for each in labels.variables] == [[2, 10], ["worn", "new"]]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (Labels.of(["x", "y"]), {"state": ["x", "y"]}),
        (Labels.of_tuples([(0, 5), (1, 4)]), {"state[0]": [0, 1], "state[1]": [5, 4]}),
        (
            Labels.of([7]).made_of(Labels.of_tuples([(0, 5)], "xy")).at_each("left", [2, 1]),
            {"left": [2, 1], "x": [0, 0], "y": [5, 5]},
        ),
        (Labels.of_tuples([(0, 0.5)], ["a", "b"]), {"a": [0], "b": [0.5]}),
    ],
)
def test_variables_are_saved(labels, expected):
    saved = json.dumps(Names(labels, Labels.of(["go"]), observations=labels).plain())
    names = Names.from_plain(json.loads(saved))
    assert columns(names.states) == columns(names.rows) == expected
