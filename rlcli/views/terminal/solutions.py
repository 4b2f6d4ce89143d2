"""What `solve` prints."""

import numpy as np

from rlcli.api.solve import Solution
from rlcli.mdp.model import Floats
from rlcli.mdp.names import Grid
from rlcli.views.sheets import Sheet
from rlcli.views.terminal import grids
from rlcli.views.terminal.console import heading, say, show, table, text, width
from rlcli.views.terminal.paths import MOST_LISTED, listing
from rlcli.views.words import counted, settings_parts
from rlcli.wording import number

_METHODS = {
    "value": "value iteration",
    "policy": "policy iteration",
    "modified": "modified policy iteration",
    "backward": "synchronous sweeps",
}
_MOST_ROUNDS = 7
_MOST_TIES = 4
_FEW_ACTIONS = 4  # With no more than these, Q is listed without being asked for.
_GAP = 2
_NOISE = 1e-9


def show_solution(solution: Solution, with_q: bool) -> None:
    is_optimal = not solution.follows_policy and "sweeps" not in solution.settings
    what = "Optimal values" if is_optimal else "Values"
    heading(f"{what} of {solution.title}", settings_parts(solution.settings))
    say()
    if solution.gain is not None:
        place = " from the start" if solution.gain_varies else ""
        say(f"Gain{place}: {_headline(solution, solution.gain)} a step", "bold")
    value = "Value" if solution.gain is None else "Bias"
    say(f"{value} of the start: {_headline(solution, solution.start_value)}", "bold")
    grid = solution.mdp.names.grid
    if grid:
        _draw(solution, grid)
    if with_q or not grid:
        _list_states(solution, with_q or solution.mdp.n_actions <= _FEW_ACTIONS)
    _show_rounds(solution)


def _headline(solution: Solution, value: float) -> str:
    noise = _NOISE if solution.error_bound is None else min(solution.error_bound, _NOISE)
    return number(value if abs(value) > noise * solution.mdp.reward_scale else 0, 7)


def _by_state(solution: Solution) -> dict[str, Floats]:
    """What there is to show of each state, by its heading."""
    if solution.gains is None:
        return {"value": solution.values}
    return ({"gain": solution.gains} if solution.gain_varies else {}) | {"bias": solution.values}


def _draw(solution: Solution, grid: Grid) -> None:
    start = int(solution.mdp.start.argmax())
    for name, values in _by_state(solution).items():
        say("\n" + ("Values" if name == "value" else name.capitalize()), "bold")
        show(*grids.draw(grid, grids.value_cells(grid, values.tolist()), start))
    if not solution.follows_policy:
        arrows = grids.policy_cells(grid, lambda state: _choices(solution, state), [start])
        say("\nBest actions (several where they tie, or are too close to tell apart)", "bold")
        show(*grids.draw(grid, arrows, start))


def _choices(solution: Solution, state: int) -> list[str]:
    return [str(action) for action in solution.best_actions(state)]


def _list_states(solution: Solution, with_q: bool) -> None:
    """Q goes beside the values where it fits, and otherwise in tables of its own."""
    mdp = solution.mdp
    acting = np.flatnonzero(mdp.acting)
    states = acting[:MOST_LISTED].tolist()
    labels = ["state", *(mdp.names.describe(state) for state in states)]
    numbers = [
        [name, *(number(values[state], 6) for state in states)]
        for name, values in _by_state(solution).items()
    ]
    tables = [[labels, *numbers]]
    if not solution.follows_policy:
        tables[0].append(["best action", *(_in_words(solution, state) for state in states)])
    if with_q and not solution.follows_policy:
        q_columns = [
            _q_column(solution, states, action)
            for action in np.flatnonzero(mdp.legal[states].any(axis=0)).tolist()
        ]
        if _fits(tables[0] + q_columns):
            tables[0] += q_columns
        else:
            tables += _side_by_side(labels, q_columns)
    for columns in tables:
        header, *rows = map(list, zip(*columns, strict=True))
        left = (0, 1 + len(numbers)) if columns is tables[0] else (0,)
        say()
        listing(Sheet(header, rows, left), len(acting), "states")


def _in_words(solution: Solution, state: int) -> str:
    choices = _choices(solution, state)
    return " or ".join(choices[:_MOST_TIES]) + (" …" if choices[_MOST_TIES:] else "")


def _q_column(solution: Solution, states: list[int], action: int) -> list[str]:
    legal, q = solution.mdp.legal[:, action], solution.q[:, action]
    cells = [number(q[state], 4) if legal[state] else "" for state in states]
    return [f"Q {solution.mdp.names.actions[action]}", *cells]


def _side_by_side(labels: list[str], columns: list[list[str]]) -> list[list[list[str]]]:
    """Tables that each start with the labels, and hold as many columns as fit."""
    tables = [[labels, columns[0]]]
    for column in columns[1:]:
        if _fits([*tables[-1], column]):
            tables[-1].append(column)
        else:
            tables.append([labels, column])
    return tables


def _fits(columns: list[list[str]]) -> bool:
    return sum(_GAP + max(text(cell).cell_len for cell in column) for column in columns) <= width()


def _show_rounds(solution: Solution) -> None:
    rounds = solution.optimum.rounds
    methods = solution.optimum.method.split(" then ")
    exact = sum(each.changed is not None for each in rounds)  # Only policy iteration counts those.
    counts = [len(rounds) - exact, exact] if len(methods) > 1 else [len(rounds)]
    stages = ", then ".join(
        f"{counted(count, 'round')} of {_METHODS[name]}"
        for count, name in zip(counts, methods, strict=True)
    )
    took = f"{solution.seconds:.3f} s" if solution.seconds >= 0.001 else "under 0.001 s"
    say(f"\n{stages}, in {took}", "bold")
    picked = np.unique(np.linspace(0, len(rounds) - 1, _MOST_ROUNDS).round().astype(int)).tolist()
    rows = [["residual", *(number(rounds[n].residual, 2) for n in picked)]]
    if rounds[-1].changed is not None:
        changes = [rounds[n].changed for n in picked]
        rows.append(["changed", *("" if count is None else f"{count:,}" for count in changes)])
    table(Sheet(["round", *(f"{n + 1:,}" for n in picked)], rows))
    say(solution.checked)
