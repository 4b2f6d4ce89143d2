"""What the page says in words and tables, before any of it is HTML."""

from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from rlcli.analysis.contrast import headline
from rlcli.analysis.drawings import SeedView
from rlcli.analysis.summary import cautions, readings
from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views import paths, sheets
from rlcli.views.fits import coverage_in_words
from rlcli.views.sheets import Sheet
from rlcli.views.words import counted, settings_parts

_MOST_SEEDS = 10
_MOST_STATES = 50
_MOST_STEPS = 30
_STAGES = {
    "learning": "Return while learning (last 100 episodes, exploring)",
    "greedy": "Return of the greedy policy afterwards ({})",
    "prediction": "RMS error of the learned values",
}


@dataclass
class Findings:
    settings: list[str]
    verdicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    tables: list[tuple[str, Sheet]] = field(default_factory=list)  # with their titles
    # Too long to stand before the figures.
    appendix: list[tuple[str, Sheet]] = field(default_factory=list)
    notes: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # with their run's label


def findings_of(result: Run | Group) -> Findings:
    runs, kind = featured_runs(result), result.manifest["kind"]
    each = [settings_parts(run.settings) for run in runs]
    found = Findings([part for part in each[0] if all(part in parts for parts in each)])
    found.notes += [("", note) for note in result.summary.get("notes", [])]
    if kind == "fit":
        _add_fits(found, [run.summary for run in runs])
    elif isinstance(result, Run):
        _add_run(found, result)
    elif kind == "compare":
        _add_comparison(found, result)
    else:
        _add_sweep(found, result)
    if isinstance(result, Group):
        # Fits of one log have the same notes.
        noted = runs[:1] if kind == "fit" else runs
        found.notes += [(run.label, note) for run in noted for note in run.summary["notes"]]
    return found


def _add_run(found: Findings, run: Run) -> None:
    found.tables.append(("", sheets.metrics_sheet(run.summary)))
    found.remarks += readings(run.summary)
    if why := run.manifest["live_because"]:
        found.remarks.append(f"It ran live, since {why}, so greedy scores are sampled.")
    found.remarks += cautions(run.summary)
    if 1 < len(run.scores) <= _MOST_SEEDS:
        found.appendix.append(("Each seed", sheets.seeds_sheet(run.scores, run.metrics)))
    _add_what_was_learned(found, [run])


def _add_comparison(found: Findings, group: Group) -> None:
    summary, runs = group.summary, group.runs
    found.verdicts += summary["verdict"].values()
    for stage in ("prediction",) if runs[0].manifest["predicts"] else ("learning", "greedy"):
        if all(run.metrics.get(headline(stage)) for run in runs):
            title = _STAGES[stage].format(sheets.how_scored(runs[0].summary))
            found.tables.append((title, sheets.stage_sheet(summary["runs"], stage)))
        if stage in summary["verdict"]:
            gaps = sheets.differences_sheet(summary["differences"], headline(stage))
            found.tables.append(("", gaps))
    for run in runs:
        if own := [part for part in settings_parts(run.settings) if part not in found.settings]:
            found.remarks.append(f"{run.label}: {' · '.join(own)}")
    _add_cautions(found, runs)
    _add_what_was_learned(found, runs)
    found.appendix += [(run.label, sheets.metrics_sheet(run.summary)) for run in runs]


def _add_sweep(found: Findings, group: Group) -> None:
    summary, reruns = group.summary, group.featured
    metric, swept = summary["select"], {key.partition(".")[0] for key in summary["grid"]}
    fixed = {key: value for key, value in reruns[0].settings.items() if key not in swept}
    found.settings = settings_parts(fixed | {"seeds": group.manifest["seeds"]})
    if "algorithm" not in summary["grid"]:
        found.settings.insert(0, reruns[0].manifest["title"].partition(" on ")[0])
    for environment, (winner, rerun) in enumerate(zip(summary["winners"], reruns, strict=True)):
        cells = [cell for cell in summary["cells"] if cell["environment"] == environment]
        which = f" on environment {environment + 1}" if reruns[1:] else ""
        mean, _, interval = sheets.statistics(metric, winner["metrics"][metric])
        verdict = (
            f"Best{which}: {rerun.label}. On {counted(len(rerun.scores), 'fresh seed')}, its "
            f"{metric} is {mean} ({interval})."
        )
        if tied := sum(cell["tied_with_best"] for cell in cells):
            verdict += f" {counted(tied, 'other cell')} cannot be told from it."
        if edges := " and ".join(winner["on_edge"]):
            verdict += f" It lies on the grid's edge in {edges}: a better value may lie beyond."
        found.verdicts.append(verdict)
        title = f"Every cell{which}, by {metric} (* best, = cannot be told from the best)"
        found.appendix.append((title, sheets.ranking_sheet(cells, metric)))
    if reruns[1:]:
        found.remarks.append("Cells on different environments are not ranked against each other.")
    else:
        found.tables.append(("The winner, on fresh seeds", sheets.metrics_sheet(reruns[0].summary)))
    _add_cautions(found, reruns)


def _add_fits(found: Findings, fits: list[dict[str, Any]]) -> None:
    settings = {"gamma": fits[0]["settings"]["gamma"]}
    for fit in fits:
        settings |= {key: value for key, value in fit["method"].items() if key != "name"}
    found.settings = settings_parts(settings)
    found.tables.append(("Value from the start", sheets.fit_sheet(fits)))
    found.remarks.append(f"The log holds {coverage_in_words(fits[0]['coverage'])}.")
    if "optimal" not in fits[0]["values"]:
        found.remarks.append("Estimates come from the log that chose the policy, and may flatter.")
    policy = fits[0]["policy"]
    rows = [
        [state, *(str(fit["policy"][state]) for fit in fits)]
        for state in islice(policy, _MOST_STATES)
    ]
    columns = ["state", *(fit["label"] for fit in fits)]
    part = f" in the first {len(rows)} of {len(policy):,} states" if len(rows) < len(policy) else ""
    found.appendix.append((f"Policy{part}", Sheet(columns, rows, left=tuple(range(len(columns))))))


def _add_cautions(found: Findings, runs: list[Run]) -> None:
    labels: dict[str, list[str]] = {}
    for run in runs:
        for caution in cautions(run.summary):
            labels.setdefault(caution, []).append(run.label)
    for caution, whose in labels.items():
        is_shared = len(whose) == len(runs)
        found.remarks.append(caution if is_shared else f"{', '.join(whose)}: {caution}")


def _route(view: SeedView) -> str:
    """A grid's cells are on the map, so only other states are named."""
    if view.run.names.grid:
        return paths.in_one_line(view, _MOST_STEPS)
    path = view.summary
    steps = zip(view.states[:_MOST_STEPS], path["actions"], strict=False)
    named = [f"{view.run.names.describe(state)}: {action}" for state, action in steps]
    return " → ".join(named) + (" → …" if path["steps"] > len(named) else "")


def _add_what_was_learned(found: Findings, runs: list[Run]) -> None:
    if values := sheets.values_sheet(runs):
        found.appendix.append(("Mean learned value of each state", values))
    if not runs[0].manifest["predicts"]:
        views = [SeedView.of(run, None) for run in runs]
        rows = [
            [view.run.label, f"{view.share:.0%}", paths.outcome(view), _route(view)]
            for view in views
        ]
        sheet = Sheet(["", "seeds", "outcome", "route"], rows, left=(0, 2, 3))
        found.appendix.append(("Commonest greedy path", sheet))
