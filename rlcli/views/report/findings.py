"""What the page says in words and tables, before any of it is HTML."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rlcli.analysis.seed_view import SeedView
from rlcli.analysis.state_table import StateTable
from rlcli.store.groups import Group, featured_runs
from rlcli.store.log_summaries import LogEvaluation
from rlcli.store.run import Run
from rlcli.store.summaries import Note
from rlcli.views import (
    comparisons,
    contests,
    fit_sheets,
    log_verdicts,
    sentences,
    sheets,
    solutions,
    sweeps,
    work,
)
from rlcli.views.routes import caption, in_one_line, path_name
from rlcli.views.sheets import Sheet
from rlcli.views.table_words import state_columns
from rlcli.views.words import settings_parts

if TYPE_CHECKING:
    from rlcli.api.evaluate import Evaluation
    from rlcli.api.solution import Solution
    from rlcli.api.trace import Trace

Unsaved: TypeAlias = "Solution | Evaluation | LogEvaluation | Trace"
Result: TypeAlias = "Run | Group | Unsaved"

_MOST_STATES = 50
_MOST_STEPS = 30


@dataclass
class Findings:
    title: str
    settings: list[str]
    own_settings: list[str] = field(default_factory=list)  # a line for each run that has any
    verdicts: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    tables: list[tuple[str, Sheet]] = field(default_factory=list)  # with their titles
    # Too long to stand before the figures.
    appendix: list[tuple[str, Sheet]] = field(default_factory=list)
    notes: list[tuple[str, Note]] = field(default_factory=list)  # with their run's label


def findings_of(result: Result) -> Findings:
    if isinstance(result, Run | Group):
        return _of_saved(result)
    return _of_unsaved(result)


def _of_unsaved(result: Unsaved) -> Findings:
    from rlcli.api.evaluate import Evaluation  # A saved result need not wait for these imports.
    from rlcli.api.solution import Solution

    if isinstance(result, Solution):
        return _of_solution(result)
    if isinstance(result, LogEvaluation):
        return _of_log_evaluation(result)
    if isinstance(result, Evaluation):
        summary = result.summary
        found = Findings(result.title, sentences.evaluation_settings(summary))
        found.tables.append(("", sheets.metrics_sheet(summary, "Policy", everything=True)))
        found.remarks += sentences.remarks_on_evaluation(summary)
        return found
    found = Findings(result.title, settings_parts(result.summary["settings"]))
    part = _first(_MOST_STATES, len(result.updates), "updates")
    found.tables.append((part.capitalize(), sheets.updates_sheet(result.updates[:_MOST_STATES])))
    found.remarks.append("Each update: new = old + α × (target − old).")
    return found


def _of_log_evaluation(evaluation: LogEvaluation) -> Findings:
    summary = evaluation.summary
    return Findings(
        evaluation.title,
        log_verdicts.evaluation_settings(summary),
        verdicts=[log_verdicts.verdict(summary)],
        remarks=log_verdicts.evaluation_remarks(summary),
        tables=[("Value from the start", fit_sheets.estimates_sheet(evaluation))],
        notes=[("", note) for note in summary["notes"]],
    )


def _of_solution(solution: "Solution") -> Findings:
    found = Findings(solutions.title(solution), settings_parts(solution.settings))
    found.verdicts += solutions.headlines(solution)
    found.tables.append(solutions.rounds_sheet(solution))
    found.remarks += [solution.checked, *solutions.first_step_only(solution)]
    acting = np.flatnonzero(solution.mdp.acting)
    sheet = solutions.states_sheet(solution, acting[:_MOST_STATES])
    found.appendix.append((f"Values of {_which_states(len(acting))}", sheet))
    return found


def _first(most: int, count: int, noun: str) -> str:
    return f"the first {most} of {count:,} {noun}" if count > most else ""


def _which_states(count: int) -> str:
    return _first(_MOST_STATES, count, "states") or "each state"


def _of_saved(result: Run | Group) -> Findings:
    settings = sentences.settings_in_force(result)
    found = Findings(result.title, settings, notes=sentences.notes_on(result))
    if result.kind == "fit":
        _add_fits(found, [run.summary for run in featured_runs(result)])
    elif isinstance(result, Run):
        _add_run(found, result)
    elif result.kind == "compare":
        _add_comparison(found, result)
    else:
        _add_sweep(found, result)
    if isinstance(result, Group) and (tables := work.tables(result)):
        found.tables += tables
        found.remarks.append(work.legend_of(result))
    return found


def _metrics(run: Run) -> Sheet:
    return sheets.metrics_sheet(run.summary, sheets.policy_name(run), everything=True)


def _add_run(found: Findings, run: Run) -> None:
    found.tables.append(("", _metrics(run)))
    if run.solves:
        found.verdicts += solutions.saved_headlines(run.summary["solution"])
        table = StateTable.of_seed(SeedView.of(run, None))
        acting = np.flatnonzero(table.known)
        sheet = sheets.of_columns(state_columns(table, acting[:_MOST_STATES]))
        found.appendix.append((f"Values of {_which_states(len(acting))}", sheet))
    found.remarks += sentences.remarks_on(run)
    if 1 < len(run.scores) <= sheets.MOST_SEED_ROWS:
        found.appendix.append(("Each seed", sheets.seeds_sheet(run.scores, run.metrics)))
    _add_what_was_learned(found, [run])


def _add_comparison(found: Findings, group: Group) -> None:
    found.verdicts += group.summary["verdict"].values()
    found.tables += comparisons.tables(group)
    found.own_settings += comparisons.own_settings(group)
    found.remarks += comparisons.remarks(group.runs)
    _add_what_was_learned(found, group.runs)
    found.appendix += [(run.label, _metrics(run)) for run in group.runs]


def _add_sweep(found: Findings, group: Group) -> None:
    summary, reruns, metric = group.summary, group.featured, group.selected
    is_contest = "by_algorithm" in summary
    for environment, (winner, rerun) in enumerate(zip(summary["winners"], reruns, strict=True)):
        name, cells = work.environments(group)[environment]
        which = f" on {name}" if reruns[1:] else ""
        about = sweeps.on_winner(winner, cells, metric, len(rerun.seeds))
        if not is_contest:
            found.verdicts.append(" ".join([f"Best {metric.name}{which}: {rerun.label}.", *about]))
        title = f"Every cell{which}, by {metric.name} ({sweeps.marks_legend(cells)})"
        found.appendix.append((title, sweeps.ranking_sheet(cells, metric)))
    if is_contest:
        found.verdicts += contests.verdicts(group)
        found.tables += contests.tables(group)
        found.remarks += contests.remarks(group)
        return
    if reruns[1:]:
        found.remarks.append(sweeps.APART)
    else:
        title = "The winner" if group.only_solves else "The winner, on fresh seeds"
        found.tables.append((title, _metrics(reruns[0])))
    found.remarks += sentences.cautions_on(reruns)


def _add_fits(found: Findings, fits: list[Any]) -> None:
    found.tables.append(("Value from the start", fit_sheets.fit_sheet(fits)))
    found.tables.append(("Coverage", fit_sheets.coverage_sheet(fits)))
    found.verdicts += log_verdicts.fit_verdicts(fits)
    found.remarks += log_verdicts.fit_remarks(fits)
    states = len(fits[0]["policy"])
    part = f" in the first {_MOST_STATES} of {states:,} states" if states > _MOST_STATES else ""
    found.appendix.append((f"Policy{part}", fit_sheets.policies_sheet(fits, _MOST_STATES)))


def _route(view: SeedView) -> str:
    """A grid's cells are on the map, so only other states are named."""
    if view.run.names.grid:
        return in_one_line(view, _MOST_STEPS)
    path = view.summary
    steps = zip(view.states[:_MOST_STEPS], path["actions"], strict=False)
    named = [f"{view.run.names.describe(state)}: {action}" for state, action in steps]
    return " → ".join(named) + (" → …" if path["steps"] > len(named) else "")


def _add_what_was_learned(found: Findings, runs: list[Run]) -> None:
    if not all(run.solves for run in runs) and (values := sheets.values_sheet(runs)):
        found.appendix.append(("Mean learned value of each state", values))
    if not (runs[0].predicts or runs[0].is_drawn):
        views = [SeedView.of(run, None) for run in runs]
        rows = [
            [
                view.run.label,
                "" if view.run.solves else f"{view.share:.0%}",
                caption(view),
                _route(view),
            ]
            for view in views
        ]
        seeds = "seeds" if any(row[1] for row in rows) else ""
        sheet = Sheet(["", seeds, "outcome", "route"], rows, left=(0, 2, 3))
        found.appendix.append((f"Commonest {path_name(*runs)}", sheet))
