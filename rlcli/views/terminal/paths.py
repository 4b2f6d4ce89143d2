"""What `show-path` prints."""

from rich.text import Text

from rlcli.analysis.seed_view import SeedView
from rlcli.mdp.names import Grid
from rlcli.views.sheets import Sheet
from rlcli.views.terminal import grids
from rlcli.views.terminal.console import heading, say, show, table, text
from rlcli.views.words import counted, settings_parts, share
from rlcli.wording import number

MOST_LISTED = 40
_ENDINGS = {
    "goal": "reaches the goal in {}",
    "end": "ends after {}",
    "failure": "fails after {}",
    "limit": "is still going after {}",
    "loop": "loops after {}",
}


def show_seed(view: SeedView, chosen: bool, policy: bool, values: bool) -> None:
    run = view.run
    for name in ("paths", "q_tables", "visits"):
        run.array(name)  # A damaged file is reported before anything is printed.
    heading(run.title, settings_parts(run.settings))
    if run.predicts:
        policy, values = False, True
    else:
        _show_path(view, chosen)
    if (policy or values) and not run.names.drawable:
        say()
        _list_table(view)
    elif grid := run.names.grid:
        _draw_table(view, grid, policy, values)


def _show_path(view: SeedView, chosen: bool) -> None:
    say()
    say(f"{_whose(view, chosen)} {outcome(view)}.")
    say()
    if view.run.names.grid:
        show(*path_grid(view))
    else:
        _list_steps(view)
    if remarks := _remarks(view):
        say()
        say(" ".join(remarks))


def _draw_table(view: SeedView, grid: Grid, policy: bool, values: bool) -> None:
    names, q, start = view.run.names, view.q, view.states[0]
    when = " at the first step" if names.observations else ""
    which = f"each cell{when}, seed {view.summary['seed']}"

    def greedy(state: int) -> list[str]:
        return [str(names.actions[view.choices[state]])]

    if policy:
        say(f"\nGreedy action in {which}", "bold")
        show(*grids.draw(grid, grids.policy_cells(grid, greedy, view.states), start))
    if values:
        say(f"\nLearned value of {which}", "bold")
        show(*grids.draw(grid, grids.value_cells(grid, q.max(axis=1).tolist()), start))


def outcome(view: SeedView) -> str:
    return _ENDINGS[view.summary["end"]].format(counted(view.summary["steps"], "step"))


def _whose(view: SeedView, chosen: bool) -> str:
    seed, seeds = view.summary["seed"], len(view.run.seeds)
    if view.run.kind == "fit":
        return "In the model fitted to the log, the policy"
    if seeds == 1:
        return f"The greedy path of seed {seed}"
    if chosen:
        return f"The greedy path of seed {seed} ({view.share:.0%} of seeds have it)"
    return f"The commonest greedy path ({view.share:.0%} of seeds, as in seed {seed})"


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
        remarks.append(
            "These are the intended moves along the likeliest way; chance can lead elsewhere."
        )
    else:
        remarks.append("This is one sampled episode.")
    if (chance := summary["success"]) is not None:
        limit = f"{run.scoring_steps:,} steps"
        remarks.append(f"This policy's chance of success within {limit} is {share(chance)}.")
    return remarks


def path_grid(view: SeedView) -> list[Text]:
    grid, summary = view.run.names.grid, view.summary
    assert grid is not None
    cells = grids.path_cells(view.states, summary["actions"], summary["end"] == "loop")
    return grids.draw(grid, cells, view.states[0])


def _list_steps(view: SeedView) -> None:
    names, actions = view.run.names, view.summary["actions"]
    steps = zip(view.states, [*actions, ""], strict=False)
    rows = [
        [str(n) if action != "" else "", names.describe(state), str(action)]
        for n, (state, action) in enumerate(steps, 1)
    ]
    listing(Sheet(["step", "state", "action"], rows[:MOST_LISTED], left=(1, 2)), len(rows), "steps")


def _list_table(view: SeedView) -> None:
    names, q = view.run.names, view.q
    label = names.rows.__getitem__ if names.observations else names.describe
    visited = view.run.visits[view.position].nonzero()[0]
    rows = [
        [str(label(s)), str(names.actions[view.choices[s]]), number(q[s].max())]
        for s in visited[:MOST_LISTED].tolist()
    ]
    value = "share of log" if view.run.label == "clone" else "value"
    listing(Sheet(["state", "action", value], rows, left=(0, 1)), len(visited), "visited states")


def listing(sheet: Sheet, total: int, noun: str) -> None:
    table(sheet, indent=2)
    if total > len(sheet.rows):
        show(text(f"  The first {len(sheet.rows)} of {total:,} {noun}; --json has all.", "dim"))


def in_one_line(view: SeedView, most: int = 12) -> str:
    actions = [str(action) for action in view.summary["actions"]]
    return ", ".join(actions[:most]) + (", …" if actions[most:] else "")
