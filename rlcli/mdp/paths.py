"""Greedy paths: as rows of an array for many seeds, and with names for one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.mdp.names import Names

# How a path ends, most telling first. "end" is an ending that the task does not mark.
ENDS = ("goal", "end", "failure", "limit", "loop")
GOAL, END, FAILURE, LIMIT, LOOP = range(len(ENDS))
NOWHERE = -1  # after the last state, and in place of it where an ending has no state of its own


def new_paths(count: int, longest: int) -> NDArray[Any]:
    layout = [
        ("steps", np.int32),
        ("end", np.int32),
        ("states", np.int32, (longest + 1,)),
        ("actions", np.int32, (longest,)),
    ]
    paths = np.zeros(count, layout)
    paths["states"] = NOWHERE
    return paths


def visited(path: Any) -> list[int]:
    return [state for state in path["states"][: path["steps"] + 1].tolist() if state != NOWHERE]


def with_names(path: Any, names: Names) -> dict[str, Any]:
    steps = int(path["steps"])
    return {
        "states": [names.states[state] for state in visited(path)],
        "actions": [names.actions[action] for action in path["actions"][:steps].tolist()],
        "steps": steps,
        "end": ENDS[path["end"]],
    }
