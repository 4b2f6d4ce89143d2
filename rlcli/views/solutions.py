"""What `solve` prints."""

import numpy as np

from rlcli.experiments.solve import Solution
from rlcli.views import grids
from rlcli.views.paths import MOST_LISTED, listing
from rlcli.views.sheets import Sheet
from rlcli.views.terminal import heading, say, show, table
from rlcli.views.words import counted, number, settings_parts

_METHODS = {
    "value": "value iteration",
    "policy": "policy iteration",
    "modified": "modified policy iteration",
    "backward": "synchronous sweeps",
}
_MOST_ROUNDS = 8
_MOST_Q_COLUMNS = 4


def show_solution(solution: Solution, with_q: bool) -> None:
    mdp, best = solution.mdp, solution.optimum
    names, follows = mdp.names, "policy" in solution.settings and mdp.n_actions == 1
    what = "Values" if follows or "sweeps" in solution.settings else "Optimal values"
    heading(f"{what} of {solution.title}", settings_parts(solution.settings))
    say(f"\nValue of the start: {number(round(solution.start_value, 9), 7)}", "bold")

    def choices(state: int) -> list[str]:
        """The policy's own action first, then those tied with it."""
        tied = [
            action
            for action in np.flatnonzero(best.best[state]).tolist()
            if action != best.policy[state]
        ]
        return [str(names.actions[action]) for action in (best.policy[state], *tied)]

    if grid := names.grid:
        start = int(mdp.start.argmax())
        say("\nValues", "bold")
        show(*grids.draw(grid, grids.value_cells(grid, solution.values.tolist()), start))
        if not follows:
            say("\nBest actions (several where they tie)", "bold")
            show(*grids.draw(grid, grids.policy_cells(grid, choices), start))
    if with_q or not grid:
        states = np.flatnonzero(mdp.acting)
        shown = range(
            mdp.n_actions if not follows and (with_q or mdp.n_actions <= _MOST_Q_COLUMNS) else 0
        )
        rows = [
            [
                names.describe(state),
                number(solution.values[state], 6),
                *(
                    []
                    if follows
                    else [" or ".join(choices(state)[:4]) + (" …" if choices(state)[4:] else "")]
                ),
                *(number(solution.q[state, a], 4) if mdp.legal[state, a] else "" for a in shown),
            ]
            for state in states[:MOST_LISTED].tolist()
        ]
        columns = [
            "state",
            "value",
            *([] if follows else ["best action"]),
            *(f"Q {names.actions[a]}" for a in shown),
        ]
        say()
        listing(Sheet(columns, rows, left=(0, 2)), len(states), "states")
    _show_rounds(solution)


def _show_rounds(solution: Solution) -> None:
    rounds = solution.optimum.rounds
    method = ", then ".join(_METHODS[name] for name in solution.optimum.method.split(" then "))
    say(
        f"\n{counted(len(rounds), 'round')} of {method}, in {number(solution.seconds, 2)} s", "bold"
    )
    picked = np.unique(np.linspace(0, len(rounds) - 1, _MOST_ROUNDS).round().astype(int)).tolist()
    rows = [["residual", *(number(rounds[n].residual, 2) for n in picked)]]
    if rounds[-1].changed is not None:
        rows.append(
            [
                "changed",
                *("" if rounds[n].changed is None else f"{rounds[n].changed:,}" for n in picked),
            ]
        )
    table(Sheet(["round", *(f"{n + 1:,}" for n in picked)], rows))
    say(solution.checked)
