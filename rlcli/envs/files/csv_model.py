"""Models in CSV: a row for each outcome."""

from pathlib import Path
from typing import Any

import numpy as np

from rlcli.envs.files.yaml_model import as_names, start_of
from rlcli.errors import InputError, located, unknown
from rlcli.formats.tables import read_table
from rlcli.model.mdp import MDP, from_arrays
from rlcli.model.names import Labels, Names

_REQUIRED = ("state", "action", "next_state", "probability")
_OPTIONAL = ("reward", "cost", "done", "terminated", "success", "failure")


def csv_model(path: Path, start: Any = None, terminal: Any = ()) -> MDP:
    table = read_table(path, _REQUIRED, _OPTIONAL)
    if ("reward" in table) == ("cost" in table):
        raise InputError(f"{path}: a model needs one column 'reward' or one column 'cost'.")
    reward = table.numbers("reward") if "reward" in table else 0.0 - table.numbers("cost")
    states, (state, target) = table.labels("state", "next_state", optional="next_state")
    actions, (action,) = table.labels("action")
    marks = {name: table.flags(name) for name in _OPTIONAL[2:] if name in table}
    ends = marks.pop("terminated", False) | marks.pop("done", False) | np.zeros(len(state), bool)

    if "" in states:
        blank = states.index("")
        if (unsaid := (target == blank) & ~ends).any():
            raise table.error(
                int(unsaid.argmax()), "next_state", "it is empty, and the row is not done."
            )
        target = np.where(target == blank, state, target - (target > blank))
        del states[blank]
    names = Names(Labels.of(states), Labels.of(actions))
    with located(f"{path}: terminal"):
        endings = [names.state(name) for name in as_names(terminal)]
    ends |= np.isin(target, endings)
    # States with rows of their own were numbered first.
    if (stranded := ~ends & (target > state.max())).any():
        row = int(stranded.argmax())
        misspelt = unknown("state", states[target[row]], states[: state.max() + 1][:5000])
        hint = "If it is an ending, mark the row done or list the state in env.terminal."
        raise table.error(row, "next_state", f"{misspelt} {hint}")
    if (endless := marks.get("success", False) & ~ends).any():
        raise table.error(int(endless.argmax()), "success", "a success must also be done.")

    chance = table.numbers("probability")
    if (impossible := (chance < 0) | (chance > 1)).any():
        row = int(impossible.argmax())
        raise table.error(row, "probability", f"it is {chance[row]:g}, and must be from 0 to 1.")

    pair = state.astype(np.int64) * len(actions) + action
    columns: dict[str, Any] = {
        "probability": chance,
        "next_state": target,
        "reward": reward,
        "terminated": ends,
    }
    # Many tables give an ending rows that stay there. They are never taken.
    taken: Any = ~np.isin(state, endings) if endings else slice(None)
    columns = {name: column[taken] for name, column in (columns | marks).items()}
    with located(path):
        first = start_of(names, states[0] if start is None else start)
        return from_arrays(names, first, pair[taken], **columns)
