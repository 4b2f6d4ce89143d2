"""What the terminal and the report call the parts of a table of states."""

import numpy as np

from rlcli.analysis.layout import Layout
from rlcli.analysis.state_table import StateTable
from rlcli.formats.spreadsheet import guard
from rlcli.mdp.model import Ints
from rlcli.mdp.names import Labels
from rlcli.store.run import Run
from rlcli.views.routes import ARROWS
from rlcli.views.sheets import Column
from rlcli.wording import brief, env_title, number

_COMPASS = {"north": "↑", "east": "→", "south": "↓", "west": "←"}
_MOST_NAMED = 4


def named_for_figures(run: Run) -> Run:
    """A solution is the same by any method, so on its own it is called after its problem."""
    return run.named(env_title(run.settings)) if run.solves else run


def whose(table: StateTable) -> str:
    label = table.label.removeprefix("algorithm ")
    if table.seed is None or table.source != "learned":
        return label
    return f"{label}, seed {table.seed.run.seeds[table.seed.position]}"


def value_name(table: StateTable) -> str:
    if table.quantity:
        return table.quantity
    if table.source == "exact":
        return "Value of the policy" if table.policy is None else "Optimal value"
    if table.source == "cloned":
        return "Share of the commonest action"
    if table.source == "fitted":
        return "Fitted value"
    # An agent with a policy of its own may keep anything in its table, such as preferences.
    return "Largest entry in its table" if table.rule == "own" else "Learned value"


def q_name(table: StateTable) -> str:
    if table.source == "cloned":
        return "Share of the log"
    return "Entry in its table" if table.rule == "own" and table.source == "learned" else "Q"


def policy_name(table: StateTable) -> str:
    if table.has_chances:
        return "Policy, with its chances"
    return {"greedy": "Greedy policy", "own": "Policy", "best": "Best actions"}[table.rule]


def unknown_name(table: StateTable) -> str:
    names = {"exact": "an ending", "learned": "never visited"}
    return names.get(table.source, "never acted from in the log")


def symbols(actions: Labels) -> list[str]:
    """A short sign for each action: its number, an arrow, or the first letters of its name."""
    names = [str(action) for action in actions]
    for letters in (1, 2, 3):
        signs = [_symbol(name, letters) for name in names]
        if len(set(signs)) == len(signs):
            return signs
    return [str(place) for place in range(len(names))]


def _symbol(name: str, letters: int) -> str:
    if name.lstrip("+-").isdecimal():
        return name
    return (ARROWS | _COMPASS).get(name) or name[:letters].capitalize()


def _shares(table: StateTable, row: int) -> list[tuple[int, float]]:
    """A chance can round to 1 while another is above 0, and it is then not certain."""
    actions = table.actions_in(row)
    return [(action, min(share, 0.999)) for action, share in actions] if actions[1:] else actions


def choice_sign(table: StateTable, row: int, signs: list[str], between: str = " ") -> str:
    """For a cell: "H", "H 70%" for a chance, and for ties "SH", or "2*" if they are many."""
    actions = _shares(table, row)
    if not actions:
        return ""
    first, chance = actions[0]
    if table.has_chances:
        return f"{signs[first]}{between}{percent(chance)}"
    tied = [signs[action] for action, _ in actions]
    can_join = len(tied) <= 3 and all(len(sign) == 1 and not sign.isdecimal() for sign in tied)
    return "".join(tied) if can_join or not tied[1:] else f"{tied[0]}*"


def choice_in_words(table: StateTable, row: int, most: int = _MOST_NAMED) -> str:
    actions, names = _shares(table, row), table.names.actions
    if table.has_chances:
        words = ", ".join(f"{names[action]} {percent(chance)}" for action, chance in actions[:most])
    else:
        words = " or ".join(str(names[action]) for action, _ in actions[:most])
    return words + (" …" if actions[most:] else "")


def choices_in_words(table: StateTable, rows: Ints) -> list[str]:
    """For a CSV, so with every action. Rows that choose alike are put into words once."""
    if table.policy is None:
        return [""] * len(rows)
    shares = np.ascontiguousarray(table.policy[rows])
    as_bytes = shares.view(f"V{shares.strides[0]}").ravel()
    _, first, kind = np.unique(as_bytes, return_index=True, return_inverse=True)
    said = [guard(choice_in_words(table, row, shares.shape[1])) for row in rows[first].tolist()]
    return [said[each] for each in kind.tolist()]


def state_columns(table: StateTable, rows: Ints, digits: int = 6) -> list[Column]:
    """Names, actions and values."""
    listed = rows.tolist()
    columns = [["state", *map(table.name_of, listed)]]
    if table.policy is not None:
        columns.append(["action", *(choice_in_words(table, row) for row in listed)])
    return [*columns, [_heading(table), *(number(table.values[row], digits) for row in listed)]]


def _heading(table: StateTable) -> str:
    if table.source == "learned" and table.rule == "own":  # It may hold preferences.
        return "largest entry"
    if table.source == "cloned":
        return "share of log"
    return "bias" if table.quantity == "Bias" else "value"


def q_columns(table: StateTable, rows: Ints) -> list[Column]:
    """One for each action that is legal in any of the rows."""
    if table.q is None:
        return []
    q = table.q[rows]
    legal = ~np.isneginf(q) if table.legal is None else table.legal[rows]
    return [
        [
            f"Q {table.names.actions[action]}",
            *(number(q[n, action], 4) if legal[n, action] else "" for n in range(len(rows))),
        ]
        for action in np.flatnonzero(legal.any(axis=0)).tolist()
    ]


def percent(chance: float) -> str:
    """Only what is certain is 100%, and only what never happens is 0%."""
    if 0 < chance < 0.005 or 0.995 <= chance < 1:
        return "<1%" if chance < 0.5 else ">99%"
    return f"{chance:.0%}"


def in_cell(value: float, largest: float) -> str:
    """Values that share a map get the same decimals: three digits of the largest."""
    if not np.isfinite(value):
        return ""
    if not 0.01 <= largest < 1e5:
        return number(value, 2)
    decimals = 0 if largest >= 100 else 1 if largest >= 10 else 2 if largest >= 0.1 else 3
    return f"{round(value, decimals) + 0:.{decimals}f}"  # Adding 0 turns -0 into 0.


def held(layout: Layout) -> list[str]:
    return [f"{name} is {brief(value)}" for name, value in layout.fixed.items()]


def slice_in_words(table: StateTable, layout: Layout) -> str:
    """Which of the states are drawn, if not all."""
    drawn, known = np.count_nonzero(table.known[layout.rows]), np.count_nonzero(table.known)
    if drawn == known:
        return ""
    limits = [
        *held(layout),
        *(
            f"{axis.name} is {axis.labels[0]} to {axis.labels[-1]}"
            for axis in (layout.up, layout.across)
            if axis and axis.is_cropped
        ),
    ]
    which = "states" if table.source == "exact" else "visited states"
    where = f": those where {' and '.join(limits)}" if limits else ""
    return f"This shows {drawn:,} of the {known:,} {which}{where}."
