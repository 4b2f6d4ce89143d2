"""Models in CSV: a row for each outcome."""

from pathlib import Path
from typing import Any

import numpy as np

from rlcli.envs.files.spelling import check_spelling
from rlcli.envs.files.starts_and_endings import as_names, first_state, paying_ending, start_of
from rlcli.errors import InputError, located, logger, some_of, unknown
from rlcli.formats.cells import Table, joined
from rlcli.formats.tables import read_table
from rlcli.mdp.model import MDP, Floats, from_arrays
from rlcli.mdp.names import Labels, Names

_REQUIRED = ("state", "action", "next_state", "probability")
_OPTIONAL = ("reward", "cost", "done", "terminated", "success", "failure")
_OPTION = "--set env.columns.{}="


def csv_model(
    path: Path,
    start: Any = None,
    terminal: Any = (),
    columns: dict[str, str | list[str] | None] | None = None,
) -> MDP:
    table = read_table(path, _REQUIRED, _OPTIONAL, columns, _OPTION)
    reward = _rewards(table)
    tuples, (state, target) = table.tuples("state", "next_state", optional="next_state")
    states = list(map(joined, tuples))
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
        del states[blank], tuples[blank]
    names = Names(Labels.of_text(tuples, table.parts("state")), Labels.of(actions))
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
    outcomes: dict[str, Any] = {
        "probability": chance,
        "next_state": target,
        "reward": reward,
        "terminated": ends,
    }
    # Many tables give an ending rows that stay there. They are never taken.
    unused = np.isin(state, endings)
    if (paying := unused & (reward != 0) & (chance > 0)).any():
        row = int(paying.argmax())
        once = "To pay it once on leaving, take the state out of terminal and mark its rows done. "
        cause = paying_ending(states[state[row]], reward[row], once)
        raise table.error(row, "reward" if "reward" in table else "cost", str(cause))
    if (leaving := unused & (target != state)).any():
        left = some_of(states[each] for each in np.unique(state[leaving]))
        logger.warning(f"{path}: the rows of terminal states are not used: {left}.")
    taken: Any = ~unused if endings else slice(None)
    outcomes = {name: column[taken] for name, column in (outcomes | marks).items()}
    with located(path):
        first = start_of(names, first_state(path, names) if start is None else start)
        mdp = from_arrays(names, first, pair[taken], **outcomes)
    check_spelling(mdp, path)
    return mdp


def _rewards(table: Table) -> Floats:
    if ("reward" in table) == ("cost" in table):
        cause = f"{table.path}: a model needs one column 'reward' or one column 'cost'."
        if table.unused:
            as_reward, as_cost = _OPTION.format("reward"), _OPTION.format("cost")
            cause += (
                f" It also has {some_of(table.unused, 40)}. Name the heading with "
                f"{as_reward}HEADING if more is better, or {as_cost}HEADING if less is."
            )
        raise InputError(cause)
    if "reward" in table:
        return table.numbers("reward")
    costs = table.numbers("cost")
    if costs.max() <= 0 and costs.any():
        logger.warning(
            f"{table.path}: no cost is above 0, and a negative cost counts as a gain. If these are "
            "expenses with a minus sign, call the column 'reward'."
        )
    return 0.0 - costs
