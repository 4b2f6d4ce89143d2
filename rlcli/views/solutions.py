"""A solution in words and tables, for the terminal and a notebook alike."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rlcli.analysis.state_table import StateTable
from rlcli.mdp.model import Floats, Ints
from rlcli.store.summaries import SolutionFacts
from rlcli.views.sheets import Sheet, of_columns
from rlcli.views.table_words import choice_in_words, q_columns
from rlcli.wording import counted, number

if TYPE_CHECKING:
    from rlcli.api.solution import Solution

METHODS = {
    "value": "value iteration",
    "policy": "policy iteration",
    "modified": "modified policy iteration",
    "backward": "synchronous sweeps",
}
_MOST_ROUNDS, _ROUNDS_OF_MANY = 12, 7
_FEW_ACTIONS = 4
_NOISE = 1e-9


def title(solution: "Solution") -> str:
    is_optimal = not solution.follows_policy and "sweeps" not in solution.settings
    return f"{'Optimal values' if is_optimal else 'Values'} of {solution.title}"


def headlines(solution: "Solution") -> list[str]:
    start = _without_noise(solution, solution.start_value)
    if solution.gain is None:
        return [_of_the_start(start, int(np.count_nonzero(solution.mdp.start)))]
    place = " from the start" if solution.gain_varies else ""
    gain = _without_noise(solution, solution.gain)
    return [f"Gain{place}: {gain} a step", f"Bias of the start: {start}"]


def first_step_only(solution: "Solution") -> list[str]:
    if (horizon := solution.settings.get("horizon") or 1) == 1:
        return []
    return [
        f"These values and actions hold at the first step, with {horizon:,} left, and can change "
        "as time runs out. A solution saved with --out has every step."
    ]


def saved_headlines(facts: SolutionFacts) -> list[str]:
    start = number(facts["start_value"], 7)
    if facts["gain"] is None:
        return [_of_the_start(start, facts["starts"])]
    return [f"Gain from the start: {number(facts['gain'], 7)} a step", f"Its bias: {start}"]


def _of_the_start(value: str, starts: int) -> str:
    return f"Value of the start: {value}" + f" (the mean over {starts:,} starts)" * (starts > 1)


def _without_noise(solution: "Solution", value: float) -> str:
    noise = _NOISE if solution.error_bound is None else min(solution.error_bound, _NOISE)
    return number(value if abs(value) > noise * solution.mdp.reward_scale else 0, 7)


def table_of(solution: "Solution") -> StateTable:
    mdp, best = solution.mdp, None if solution.follows_policy else solution.optimum.best
    table = StateTable.exact(
        mdp.names, solution.title, solution.values, solution.q, best, mdp.acting
    )
    if sweeps := solution.settings.get("sweeps"):
        return replace(table, quantity=f"Value after {counted(sweeps, 'sweep')}")
    return table if solution.gains is None else replace(table, quantity="Bias", legal=mdp.legal)


def by_state(solution: "Solution") -> dict[str, Floats]:
    """What there is to show of each state, by its heading."""
    if solution.gains is None:
        return {"value": solution.values}
    return ({"gain": solution.gains} if solution.gain_varies else {}) | {"bias": solution.values}


def states_sheet(solution: "Solution", states: Ints, with_q: bool = False) -> Sheet:
    """Names, numbers and best actions, and Q if it is asked for or the actions are few."""
    table, listed = table_of(solution), states.tolist()
    columns = [["state", *map(table.name_of, listed)]]
    for name, values in by_state(solution).items():
        columns.append([name, *(number(values[state], 6) for state in listed)])
    if not solution.follows_policy:
        columns.append(["best action", *(choice_in_words(table, state) for state in listed)])
    if with_q or solution.mdp.n_actions <= _FEW_ACTIONS:
        columns += q_columns(table, states)
    return of_columns(columns)


def rounds_sheet(solution: "Solution") -> tuple[str, Sheet]:
    """A few of the rounds, and a title that counts them all."""
    rounds = solution.optimum.rounds
    methods = solution.optimum.method.split(" then ")
    exact = sum(each.changed is not None for each in rounds)  # Only policy iteration counts those.
    counts = [len(rounds) - exact, exact] if len(methods) > 1 else [len(rounds)]
    stages = ", then ".join(
        f"{counted(count, 'round')} of {METHODS[name]}"
        for count, name in zip(counts, methods, strict=True)
    )
    took = f"{solution.seconds:.3f} s" if solution.seconds >= 0.001 else "under 0.001 s"
    picked = list(range(len(rounds)))
    if len(rounds) > _MOST_ROUNDS:
        picked = np.linspace(0, len(rounds) - 1, _ROUNDS_OF_MANY).round().astype(int).tolist()
        took += f" ({_ROUNDS_OF_MANY} are shown)"
    rows = [["residual", *(number(rounds[n].residual, 2) for n in picked)]]
    if rounds[-1].changed is not None:
        changes = [rounds[n].changed for n in picked]
        rows.append(["changed", *("" if count is None else f"{count:,}" for count in changes)])
    return f"{stages}, in {took}", Sheet(["round", *(f"{n + 1:,}" for n in picked)], rows)
