"""What `fit` and `evaluate --log` print."""

from typing import Any

from rlcli.store.groups import Group, featured_runs
from rlcli.store.log_summaries import LogEvaluation
from rlcli.store.run import Run
from rlcli.views import fit_sheets, log_verdicts
from rlcli.views.terminal.console import heading, say
from rlcli.views.terminal.tables import listing, table

_MOST_STATES = 12


def show_fits(result: Run | Group) -> None:
    fits: list[Any] = [run.summary for run in featured_runs(result)]
    say("\nCoverage", "bold")
    table(fit_sheets.coverage_sheet(fits), indent=2)

    say("\nValue from the start", "bold")
    table(fit_sheets.fit_sheet(fits), indent=2)
    _conclude(log_verdicts.fit_verdicts(fits), log_verdicts.fit_remarks(fits))

    say("\nPolicy", "bold")
    listing(fit_sheets.policies_sheet(fits, _MOST_STATES), len(fits[0]["policy"]), "states")


def show_log_evaluation(evaluation: LogEvaluation) -> None:
    summary = evaluation.summary
    heading(evaluation.title, log_verdicts.evaluation_settings(summary))
    say("\nValue from the start", "bold")
    table(fit_sheets.estimates_sheet(evaluation), indent=2)
    _conclude([log_verdicts.verdict(summary)], log_verdicts.evaluation_remarks(summary))
    for note in summary["notes"]:
        say(f"\nNote: {note['message']}", "yellow", stderr=True)


def _conclude(verdicts: list[str], remarks: list[str]) -> None:
    say()
    for verdict in verdicts:
        say(verdict)
    for remark in remarks:
        say(remark, "dim")
