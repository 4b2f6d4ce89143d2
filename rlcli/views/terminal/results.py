"""What `train`, `compare`, `evaluate` and `report` print."""

from typing import Any

from numpy.typing import NDArray

from rlcli.analysis.curves import curve_to_show, fewest_seeds, main_curve
from rlcli.analysis.seed_view import SeedView
from rlcli.scoring.history import Curve
from rlcli.store.groups import Group
from rlcli.store.run import Run
from rlcli.store.summaries import EvaluationSummary, Scored
from rlcli.views import comparisons, routes, sentences, sheets, solutions, work
from rlcli.views.terminal.chart import chart
from rlcli.views.terminal.console import heading, labelled, say, show, text, width
from rlcli.views.terminal.fits import show_fits
from rlcli.views.terminal.grids import draw_path, side_by_side
from rlcli.views.terminal.sweeps import show_sweep
from rlcli.views.terminal.tables import table
from rlcli.views.words import as_options, command


def show_result(result: Run | Group, then: str | None = None, curve: str | None = None) -> None:
    """`then` is the command to suggest next, and `curve` the one to draw, if the user chose."""
    heading(result.title, sentences.settings_in_force(result))
    if result.kind == "fit":
        show_fits(result)
    elif isinstance(result, Run):
        _show_run(result, curve)
    elif result.kind == "compare":
        _show_comparison(result, curve)
    else:
        show_sweep(result)
    if isinstance(result, Group):
        _show_work(result)
    if curve and isinstance(result, Group):
        _show_curves(result.featured, curve, named=True)
    _show_notes(result)
    say()
    labelled("Saved", str(result.path))
    if then:
        labelled("Next", command(then, result.path))


def _show_work(group: Group) -> None:
    tables = work.tables(group)
    for title, sheet in tables:
        say(f"\n{title}", "bold")
        table(sheet, indent=2)
    if tables:
        say(work.legend_of(group), "dim")


def _show_run(run: Run, curve: str | None) -> None:
    if run.solves:
        say()
        for line in solutions.saved_headlines(run.summary["solution"]):
            say(line, "bold")
    _show_scores(run.summary, run.scores, sheets.policy_name(run))
    if not run.solves and (values := sheets.values_sheet([run])):
        say()
        table(values)
    if curve or not run.solves:
        _show_curves([run], curve or main_curve(run)[0])
    _paragraph(sentences.remarks_on(run))


def _show_curves(runs: list[Run], name: str, named: bool = False) -> None:
    """Those on one environment share a scale, so that they can be compared by eye."""
    curves = [(run, curve_to_show(run, name)) for run in runs]
    for run, curve in curves:
        whose = f"{run.label}: " if named else ""
        if curve is None:
            others = [each for each, kind in run.curve_kinds.items() if kind.of(run.history(1))]
            say(f"\n{whose}There is no {name} curve. There are: {', '.join(others)}.", "yellow")
            continue
        among = [each for other, each in curves if each and other.fingerprint == run.fingerprint]
        end = run.clock.total if curve.unit == run.clock.unit else int(curve.time[-1])
        if lines := chart(curve, end, width(), among):
            say(f"\n{whose}{_curve_title(run, name, curve)}", "bold")
            show(*lines)


def _curve_title(run: Run, name: str, curve: Curve) -> str:
    title = curve.axis if curve.axis == "Reward per step" else run.curve_kinds[name].title
    if len(curve.values) < len(run.scores):
        title += f", first {len(curve.values):,} seeds"
    if fewest := fewest_seeds(curve):
        title += f" (at some points only {fewest:,} of {len(curve.values):,} seeds have one)"
    return title


def _show_scores(summary: Scored, scores: NDArray[Any], policy: str) -> None:
    say()
    table(sheets.metrics_sheet(summary, policy))
    if 1 < len(scores) <= sheets.MOST_SEED_ROWS:
        say()
        table(sheets.seeds_sheet(scores, summary["metrics"]), indent=2)


def show_evaluation(title: str, summary: EvaluationSummary, scores: NDArray[Any]) -> None:
    heading(title, sentences.evaluation_settings(summary))
    _show_scores(summary, scores, "Policy")
    _paragraph(sentences.remarks_on_evaluation(summary))


def _paragraph(lines: list[str]) -> None:
    if lines:
        say()
    for line in lines:
        say(line)


def _show_comparison(group: Group, curve: str | None) -> None:
    runs = group.runs
    for line in comparisons.own_settings(group):
        say(line, "dim", indent="  ")
    for title, sheet in comparisons.tables(group, also=curve):
        say(f"\n{title}" if title else "", "bold")
        table(sheet, indent=2)
    if values := sheets.values_sheet(runs):
        say("\nMean learned value of each state", "bold")
        table(values, indent=2)
    if not (runs[0].predicts or runs[0].is_drawn):
        _show_usual_paths(runs)
    say()
    for verdict in group.summary["verdict"].values():
        say(verdict, "bold")
    for remark in comparisons.remarks(runs):
        say(remark)


def _show_usual_paths(runs: list[Run]) -> None:
    say(f"\nCommonest {routes.path_name(*runs)}", "bold")
    views = [SeedView.of(run, None) for run in runs]
    if not all(run.names.grid for run in runs):
        for view in views:
            say(
                f"  {_whose(view)} {_caption(view)}. Actions: {routes.in_one_line(view)}",
                indent="    ",
            )
        return
    blocks = [
        [
            text(f"  {_whose(view)}"),
            *draw_path(view),
            *(text(f"  {part}", "dim") for part in _caption(view).split("; ")),
        ]
        for view in views
    ]
    show(*side_by_side(blocks, width()))


def _caption(view: SeedView) -> str:
    return routes.caption(view, names_seed=True)  # The heading speaks of many seeds.


def _whose(view: SeedView) -> str:
    return view.run.label + ("" if view.run.solves else f" ({view.share:.0%} of seeds)")


def _show_notes(result: Run | Group) -> None:
    for about, note in sentences.notes_on(result):
        opening = f"Note on {about}" if about else "Note"
        say(f"\n{opening}: {note['message']}", "yellow", stderr=True)
        for place, (key, value) in enumerate(note.get("try", {}).items()):
            labelled("" if place else "Try", as_options({key: value}), stderr=True)
