"""What `solve` prints."""

import numpy as np

from rlcli.analysis.layout import Slicing
from rlcli.api.solution import Solution
from rlcli.mdp.names import Grid
from rlcli.views import solutions
from rlcli.views.terminal import cards, grids
from rlcli.views.terminal.console import heading, labelled, say, show
from rlcli.views.terminal.tables import MOST_LISTED, listing, table
from rlcli.views.words import command, settings_parts


def show_solution(solution: Solution, with_q: bool, slicing: Slicing) -> None:
    mdp, states = solution.mdp, solutions.table_of(solution)
    grid = None if slicing else mdp.names.grid
    layout = cards.layout_for(states, slicing)
    heading(solutions.title(solution), settings_parts(solution.settings))
    say()
    for line in solutions.headlines(solution):
        say(line, "bold")
    for line in solutions.first_step_only(solution):
        say(line)
    if grid:
        _draw(solution, grid)
    elif layout:
        cards.show_cards(states, layout, policy=not solution.follows_policy, values=True)
    is_mapped = layout and layout.up and not solution.gain_varies
    if with_q or not (grid or is_mapped):
        chosen = np.sort(layout.rows) if layout and slicing else np.arange(mdp.n_states)
        acting = chosen[mdp.acting[chosen]]
        say()
        sheet = solutions.states_sheet(solution, acting[:MOST_LISTED], with_q)
        listing(sheet, len(acting), "states")
        if layout and len(acting) > MOST_LISTED:
            say(f"  List others with --fix {layout.across.name}=LOW..HIGH.", "dim")
    title, sheet = solutions.rounds_sheet(solution)
    say(f"\n{title}", "bold")
    table(sheet)
    say(solution.checked)
    if solution.path:
        say()
        labelled("Saved", str(solution.path))
        labelled("Next", command("report", solution.path))


def _draw(solution: Solution, grid: Grid) -> None:
    def choices(state: int) -> list[str]:
        return list(map(str, solution.best_actions(state)))

    start = int(solution.mdp.start.argmax())
    for name, values in solutions.by_state(solution).items():
        say("\n" + ("Values" if name == "value" else name.capitalize()), "bold")
        show(*grids.draw(grid, grids.value_cells(grid, values.tolist()), start))
    if not solution.follows_policy:
        say("\nBest actions (several where they tie, or are too close to tell apart)", "bold")
        show(*grids.draw(grid, grids.policy_cells(grid, choices, [start]), start))
