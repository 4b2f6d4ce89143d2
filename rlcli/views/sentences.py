"""What the terminal and the page both say about a result."""

from typing import Any

from rlcli.scoring.metrics.returns import FINAL_EPISODES
from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.store.summaries import EvaluationSummary, Note
from rlcli.views.readings import cautions, readings, step_limit
from rlcli.views.words import settings_parts
from rlcli.wording import brief, name_of

TILED = "Its tables and maps are taken at the centres of the cells. Its scores use the tiles."
DRAWN = "Each seed drew its own instance of the problem, and is scored on that."


def settings_in_force(result: Run | Group) -> list[str]:
    """Those that all its runs share."""
    runs = featured_runs(result)
    if result.kind == "fit":
        return _fit_settings([run.summary for run in runs])
    if isinstance(result, Group) and result.kind == "sweep":
        return _sweep_settings(result)
    first, *others = map(settings_of, runs)
    return [part for part in first if all(part in parts for parts in others)]


def settings_of(run: Run) -> list[str]:
    """Its settings, and its algorithm if its label leaves that out."""
    unnamed = [] if run.algorithm in run.label else [run.algorithm]
    return [*unnamed, *settings_parts(run.settings)]


def _sweep_settings(sweep: Group) -> list[str]:
    grid = sweep.summary["grid"]
    swept = {key.partition(".")[0] for key in grid}
    swept |= {"max_steps"} if "horizon" in swept else set()
    # The winner's rule of exploration may have no ε, where that of other cells does.
    runs = sweep.runs if "exploration" in swept else sweep.finalists or sweep.featured
    fixed = {key: value for key, value in _on_every_environment(runs).items() if key not in swept}
    fixed |= {key: values[0] for key, values in grid.items() if len(values) == 1}
    algorithm = [] if "algorithm" in grid else [runs[0].algorithm]
    seeds = {} if sweep.only_solves else {"seeds": sweep.seeds_each}
    return [*algorithm, *settings_parts(fixed | seeds)]


def _on_every_environment(runs: list[Run]) -> dict[str, Any]:
    """The settings that have one value wherever they are used, and are used on each environment."""
    environments = {run.fingerprint for run in runs}
    settings = [(run.fingerprint, run.settings) for run in runs]
    candidates = {key: value for _, each in settings for key, value in each.items()}
    return {
        key: value
        for key, value in candidates.items()
        if all(each.get(key, value) == value for _, each in settings)
        and {env for env, each in settings if key in each} == environments
    }


def _fit_settings(fits: list[Any]) -> list[str]:
    settings = {key: value for key, value in fits[0]["settings"].items() if key != "max_steps"}
    for fit in fits:
        settings |= {key: value for key, value in fit["method"].items() if key != "name"}
    # The title names the methods and the log, so these two are named here.
    named = [
        f"{key} {name_of(choice)}"
        for key, choice in settings.items()
        if key in ("env", "algorithm")
    ]
    return [*named, *settings_parts(settings)]


def remarks_on(run: Run) -> list[str]:
    if run.solves:
        return readings(run.summary)
    is_same_task = run.scoring_steps == run.budget.max_steps and run.trains_from_its_start
    episodes = run.scores["episodes"].min()
    # In a short run the last episodes include the first, which are poor for another reason.
    explores = is_same_task and not run.has("policies") and episodes >= 2 * FINAL_EPISODES
    if arrivals := run.metrics.get("steps_to_optimal"):  # A failed run should not blame exploring.
        explores = explores and arrivals["n"] >= len(run.scores) / 2
    drawn = [DRAWN] if run.is_drawn else []
    return [*drawn, *readings(run.summary, explores), *_how_it_ran(run), *cautions(run.summary)]


def _how_it_ran(run: Run) -> list[str]:
    if run.has_model:
        return []
    live = f"It ran live, since {run.live_because}, so greedy scores are sampled."
    compiled = "It ran compiled, from its equations. `live: true` steps it in Python."
    return [live if run.live_because else compiled, *([TILED] if run.has("weights") else [])]


def evaluation_settings(summary: EvaluationSummary) -> list[str]:
    seeds = {"seeds": summary["seeds"]} if summary["seeds"] > 1 else {}
    return settings_parts(summary["settings"] | seeds)


def remarks_on_evaluation(summary: EvaluationSummary) -> list[str]:
    remarks, settings = readings(summary), summary["settings"]
    if summary["metrics"].get("value_gap") and not summary["metrics"].get("greedy_gain"):
        limit = "within the horizon" if "horizon" in settings else "with no such limit"
        remarks.append(
            f"Returns are undiscounted, over at most {step_limit(summary)}. The value gap is at γ "
            f"{brief(settings['gamma'])}, {limit}."
        )
    if silent := summary["states_left_to_chance"]:
        remarks.append(f"It acts at random in {silent:,} states that its log never acted from.")
    return remarks + (cautions(summary) if summary["seeds"] > 1 else [])


def cautions_on(runs: list[Run], with_medians: bool = True) -> list[str]:
    said = _with_owners({run.label: cautions(run.summary, with_medians) for run in runs})
    return [f"{owners}: {caution}" if owners else caution for owners, caution in said]


def notes_on(result: Run | Group) -> list[tuple[str, Note]]:
    """Each note, after the runs that it is about if those are not all."""
    notes = [("", note) for note in result.summary.get("notes", [])]
    if isinstance(result, Group):
        notes += _with_owners({run.label: run.summary["notes"] for run in result.featured})
    return notes


def _with_owners(by_run: dict[str, list[Any]]) -> list[tuple[str, Any]]:
    """Each distinct item once, after the runs that have it. That is blank if all do."""
    once: list[tuple[str, Any]] = []
    for item in (item for items in by_run.values() for item in items):
        owners = [label for label, items in by_run.items() if item in items]
        entry = "" if len(owners) == len(by_run) else ", ".join(owners), item
        once += [entry] if entry not in once else []
    return once
