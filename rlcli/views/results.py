"""What `train`, `compare`, `evaluate` and `report` print."""

from typing import Any

from rlcli.analysis.contrast import headline, stages
from rlcli.analysis.curves import main_curve
from rlcli.analysis.drawings import SeedView
from rlcli.analysis.summary import cautions, readings
from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views import paths, sheets
from rlcli.views.chart import chart
from rlcli.views.fits import show_fits
from rlcli.views.grids import side_by_side
from rlcli.views.sweeps import show_sweep
from rlcli.views.terminal import heading, labelled, say, show, table, text, width
from rlcli.views.words import as_options, command, settings_parts

_FEW_SEEDS = 10


def show_result(result: Run | Group, then: str | None = None) -> None:
    """`then` is the command to suggest next."""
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
    heading(run.manifest["title"], settings_parts(run.settings))
    show_scores(run.summary, run.scores)
    if values := sheets.values_sheet([run]):
        say()
        table(values)
    what, curve = main_curve(run, points=width() - 17)
    optimal = (
        (run.summary["baselines"].get("optimal") or {}).get("greedy_return")
        if what == "return"
        else None
    )
    if lines := chart(
        curve, run.settings.get("steps") or run.settings["episodes"], optimal, width()
    ):
        say(f"\n{what[0].upper()}{what[1:]} while learning", "bold")
        show(*lines)
    live = [
        f"It ran live, since {why}, so greedy scores are sampled."
        for why in [run.manifest["live_because"]]
        if why
    ]
    _paragraph([*readings(run.summary), *live, *cautions(run.summary)])


def show_scores(summary: dict[str, Any], scores: Any, policy: str = "Greedy policy") -> None:
    say()
    table(sheets.metrics_sheet(summary, policy))
    if 1 < len(scores) <= _FEW_SEEDS:
        say()
        table(sheets.seeds_sheet(scores, summary["metrics"]), indent=2)


def show_evaluation(title: str, summary: dict[str, Any], scores: Any) -> None:
    seeds = {"seeds": summary["seeds"]} if summary["seeds"] > 1 else {}
    heading(title, settings_parts(summary["settings"] | seeds))
    show_scores(summary, scores, "Policy")
    silent = summary["states_left_to_chance"]
    at_random = (
        [f"It acts at random in {silent:,} states that its log never acted from."] if silent else []
    )
    _paragraph([*readings(summary), *at_random, *(cautions(summary) if seeds else [])])


def _paragraph(sentences: list[str]) -> None:
    for sentence in ["", *sentences] if sentences else []:
        say(sentence)


def _show_comparison(group: Group) -> None:
    summary, runs = group.summary, group.runs
    each = [settings_parts(run.settings) for run in runs]
    shared = [part for part in each[0] if all(part in parts for parts in each)]
    heading(group.manifest["title"], shared)
    for run, parts in zip(runs, each, strict=True):
        if own := [part for part in parts if part not in shared]:
            say(f"{run.label}: {' · '.join(own)}", "dim", indent="  ")

    titles = {
        "learning": "Return while learning (last 100 episodes, exploring)",
        "greedy": f"Return of the greedy policy afterwards ({sheets.how_scored(runs[0].summary)})",
        "prediction": "RMS error of the learned values",
    }
    for stage in stages(runs[0]):
        if all(run.metrics.get(headline(stage)) for run in runs):
            say(f"\n{titles[stage]}", "bold")
            table(sheets.stage_sheet(summary["runs"], stage), indent=2)
        if stage in summary["verdict"]:
            say()
            table(sheets.differences_sheet(summary["differences"], headline(stage)), indent=2)
    if values := sheets.values_sheet(runs):
        say("\nMean learned value of each state", "bold")
        table(values, indent=2)
    if not runs[0].manifest["predicts"]:
        _show_usual_paths(runs)
    say()
    for verdict in summary["verdict"].values():
        say(verdict, "bold")
    by_caution: dict[str, list[str]] = {}
    for run in runs:
        for caution in cautions(run.summary):
            by_caution.setdefault(caution, []).append(run.label)
    for caution, labels in by_caution.items():
        say(caution if len(labels) == len(runs) else f"{', '.join(labels)}: {caution}")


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
    notes = [("", note) for note in result.summary.get("notes", [])]
    if isinstance(result, Group):
        runs = featured_runs(result)[: 1 if result.kind == "fit" else None]
        notes += [(f" on {run.label}", note) for run in runs for note in run.summary["notes"]]
    for about, note in notes:
        say(f"\nNote{about}: {note['message']}", "yellow", stderr=True)
        for place, (key, value) in enumerate(note.get("try", {}).items()):
            labelled("" if place else "Try", as_options({key: value}), stderr=True)
