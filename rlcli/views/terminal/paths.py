"""What `show-path` prints."""

from typing import NamedTuple

import numpy as np

from rlcli.analysis.layout import Slicing
from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.mdp.model import Ints
from rlcli.mdp.names import Grid
from rlcli.store.run import Run
from rlcli.views.routes import outcome, path_name
from rlcli.views.sentences import TILED
from rlcli.views.sheets import Sheet, of_columns
from rlcli.views.table_words import q_columns, state_columns, value_name
from rlcli.views.terminal import cards, grids
from rlcli.views.terminal.console import heading, say, show
from rlcli.views.terminal.tables import MOST_LISTED, listing
from rlcli.views.words import settings_parts, share

_ACTIONS = {"greedy": "Greedy action", "own": "Action", "best": "Best actions"}


class Parts(NamedTuple):
    """What to show besides the path."""

    policy: bool
    values: bool
    q: bool
    slicing: Slicing


def show_seed(view: SeedView, chosen: bool, parts: Parts) -> None:
    run, (policy, values, q, slicing) = view.run, parts
    for name in ("paths", "q_tables", "visits"):
        run.array(name)  # A damaged file is reported before anything is printed.
    if run.predicts:
        policy, values, q = False, True, False
    elif slicing and not (policy or values or q):
        policy = values = True
    table = StateTable.of_seed(view) if policy or values or q else None
    grid = table.grid if table and not slicing else None
    layout = cards.layout_for(table, slicing) if table else None

    heading(run.title, settings_parts(run.settings))
    if not run.predicts:
        _show_path(view, chosen)
    if table and grid:
        _draw_table(view, table, grid, policy, values)
    elif table and layout and (policy or values):
        cards.show_cards(table, layout, policy, values)
    if table and (q or not (grid or (layout and layout.up))):
        rows = np.sort(layout.rows) if layout and slicing else np.arange(len(table.known))
        _list_table(table, rows[table.known[rows]], q)
    if not (table or run.names.grid):
        say("\nAdd --policy or --values to see every state.", "dim")
    if table and run.has("weights"):
        say(f"\n{TILED}")


def _show_path(view: SeedView, chosen: bool) -> None:
    say()
    is_likeliest = view.run.is_stochastic and view.run.has_model
    proviso = is_likeliest * (
        ", if each move has its likeliest outcome other than staying put, and ties fall luckily"
    )
    say(f"{_whose(view, chosen)} {outcome(view)}{proviso}.")
    say()
    if view.run.names.grid:
        show(*grids.draw_path(view))
    else:
        _list_steps(view)
    if remarks := _remarks(view):
        say()
        say(" ".join(remarks))


def _draw_table(view: SeedView, table: StateTable, grid: Grid, policy: bool, values: bool) -> None:
    names, start = view.run.names, view.states[0]
    when = " at the first step" if names.observations else ""
    whose = f", seed {view.summary['seed']}" if table.source == "learned" else ""

    def choices(state: int) -> list[str]:
        tied = [action for action, _ in table.actions_in(state)] if table.rule == "best" else []
        return [str(names.actions[action]) for action in tied or [view.choices[state]]]

    if policy:
        kind = "Likeliest action" if table.has_chances else _ACTIONS[table.rule]
        say(f"\n{kind} in each cell{when}{whose}", "bold")
        show(*grids.draw(grid, grids.policy_cells(grid, choices, view.states), start))
    if values:
        say(f"\n{value_name(table)} of each cell{when}{whose}", "bold")
        show(*grids.draw(grid, grids.value_cells(grid, table.values.tolist()), start))


def _whose(view: SeedView, chosen: bool) -> str:
    seed, seeds = view.summary["seed"], len(view.run.seeds)
    path = path_name(view.run)
    if view.run.kind == "fit":
        return "In the model fitted to the log, the policy's path"
    if view.run.solves:
        return "The policy"
    if seeds == 1:
        return f"The {path} of seed {seed}"
    if chosen:
        return f"The {path} of seed {seed} ({view.share:.0%} of seeds have it)"
    return f"The commonest {path} ({view.share:.0%} of seeds, as in seed {seed})"


def _remarks(view: SeedView) -> list[str]:
    run, summary = view.run, view.summary
    stochastic = run.is_stochastic
    remarks = []
    if summary["end"] == "loop":
        where = "↺" if run.names.grid else f"'{run.names.describe(view.states[-1])}'"
        for_ever = "" if stochastic else " and goes round for ever"
        remarks.append(f"It comes back to {where}{for_ever}.")
    if not stochastic:
        return remarks
    if run.has_model:
        remarks.append("Chance can lead elsewhere, so a real episode can be quite different.")
        if (starts := _starts(run)) > 1:
            remarks.append(f"The path is from one of {starts:,} starts, and scores are over all.")
    else:
        remarks.append("This is one sampled episode.")
    if (chance := summary["success"]) is not None:
        limit = f"{run.scoring_steps:,} steps"
        remarks.append(
            f"This policy's chance of success within {limit} is {share(chance)}."
            if run.has_model
            else f"This policy succeeded in {share(chance)} of its sampled episodes."
        )
    return remarks


def _starts(run: Run) -> int:
    model = run.model()
    return 0 if model is None else int(np.count_nonzero(model.start))


def _list_steps(view: SeedView) -> None:
    names, actions = view.run.names, view.summary["actions"]
    steps = zip(view.states, [*actions, ""], strict=False)
    rows = [
        [str(n) if action != "" else "", names.describe(state), str(action)]
        for n, (state, action) in enumerate(steps, 1)
    ]
    listing(Sheet(["step", "state", "action"], rows[:MOST_LISTED], left=(1, 2)), len(rows), "steps")


def _list_table(table: StateTable, rows: Ints, with_q: bool) -> None:
    columns = state_columns(table, rows[:MOST_LISTED], digits=3)
    q = q_columns(table, rows[:MOST_LISTED]) if with_q else []
    noun = "states" if table.source == "exact" else "visited states"
    say()
    listing(of_columns(columns + q), len(rows), noun)
