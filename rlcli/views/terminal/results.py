"""What `train`, `compare`, `evaluate` and `report` print."""

from typing import Any

from numpy.typing import NDArray

from rlcli.analysis.curves import attainable, main_curve
from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.summary import cautions, readings
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.views import sentences, sheets
from rlcli.views.terminal import paths
from rlcli.views.terminal.chart import chart, columns_in
from rlcli.views.terminal.console import heading, labelled, say, show, table, text, width
from rlcli.views.terminal.fits import show_fits
from rlcli.views.terminal.grids import side_by_side
from rlcli.views.terminal.sweeps import show_sweep
from rlcli.views.words import as_options, command, settings_parts


def show_result(result: Run | Group, then: str | None = None) -> None:
    """`then` is the command to suggest next."""
    heading(result.manifest["title"], sentences.settings_in_force(result))
    kind = result.manifest["kind"]
    if kind == "fit":
        show_fits(result)
    elif isinstance(result, Run):
        _show_run(result)
    elif kind == "compare":
        _show_comparison(result)
    else:
        show_sweep(result)
    _show_notes(result)
    say()
    labelled("Saved", str(result.path))
    if then:
        labelled("Next", command(then, result.path))


def _show_run(run: Run) -> None:
    _show_scores(run.summary, run.scores)
    if values := sheets.values_sheet([run]):
        say()
        table(values)
    what, curve = main_curve(run, points=columns_in(width()))
    budget = run.settings.get("steps") or run.settings["episodes"]
    if lines := chart(curve, budget, attainable(run) if what == "return" else None, width()):
        say(f"\n{what[0].upper()}{what[1:]} while learning", "bold")
        show(*lines)
    _paragraph(sentences.remarks_on(run))


def _show_scores(
    summary: dict[str, Any], scores: NDArray[Any], policy: str = "Greedy policy"
) -> None:
    say()
    table(sheets.metrics_sheet(summary, policy))
    if 1 < len(scores) <= sheets.MOST_SEED_ROWS:
        say()
        table(sheets.seeds_sheet(scores, summary["metrics"]), indent=2)


def show_evaluation(title: str, summary: dict[str, Any], scores: NDArray[Any]) -> None:
    seeds = {"seeds": summary["seeds"]} if summary["seeds"] > 1 else {}
    heading(title, settings_parts(summary["settings"] | seeds))
    _show_scores(summary, scores, "Policy")
    remarks = readings(summary)
    if silent := summary["states_left_to_chance"]:
        remarks.append(f"It acts at random in {silent:,} states that its log never acted from.")
    if seeds:
        remarks += cautions(summary)
    _paragraph(remarks)


def _paragraph(lines: list[str]) -> None:
    if lines:
        say()
    for line in lines:
        say(line)


def _show_comparison(group: Group) -> None:
    runs = group.runs
    for line in sentences.own_settings(group):
        say(line, "dim", indent="  ")
    for title, sheet in sheets.comparison_sheets(group):
        say(f"\n{title}" if title else "", "bold")
        table(sheet, indent=2)
    if values := sheets.values_sheet(runs):
        say("\nMean learned value of each state", "bold")
        table(values, indent=2)
    if not runs[0].manifest["predicts"]:
        _show_usual_paths(runs)
    say()
    for verdict in group.summary["verdict"].values():
        say(verdict, "bold")
    for caution in sentences.cautions_on(runs):
        say(caution)


def _show_usual_paths(runs: list[Run]) -> None:
    say("\nCommonest greedy path", "bold")
    views = [SeedView.of(run, None) for run in runs]
    if not all(run.names.grid for run in runs):
        for view in views:
            say(
                f"  {view.run.label} ({view.share:.0%} of seeds) {paths.outcome(view)}: "
                f"{paths.in_one_line(view)}",
                indent="    ",
            )
        return
    blocks = [
        [
            text(f"  {view.run.label} ({view.share:.0%} of seeds)"),
            *paths.path_grid(view),
            text(f"  {paths.outcome(view)}", "dim"),
        ]
        for view in views
    ]
    show(*side_by_side(blocks, width()))


def _show_notes(result: Run | Group) -> None:
    for about, note in sentences.notes_on(result):
        opening = f"Note on {about}" if about else "Note"
        say(f"\n{opening}: {note['message']}", "yellow", stderr=True)
        for place, (key, value) in enumerate(note.get("try", {}).items()):
            labelled("" if place else "Try", as_options({key: value}), stderr=True)
