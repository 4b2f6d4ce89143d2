"""What `fit` prints."""

from typing import Any

from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views import fit_sheets
from rlcli.views.sentences import FLATTERY
from rlcli.views.terminal.console import say, table
from rlcli.views.terminal.paths import listing

_MOST_STATES = 12


def show_fits(result: Run | Group) -> None:
    fits: list[Any] = [run.summary for run in featured_runs(result)]
    say("\nCoverage", "bold")
    table(fit_sheets.coverage_sheet(fits), indent=2)

    say("\nValue from the start", "bold")
    table(fit_sheets.fit_sheet(fits), indent=2)
    if "optimal" not in fits[0]["values"]:
        say(f"  {FLATTERY}", "dim")

    say("\nPolicy", "bold")
    listing(fit_sheets.policies_sheet(fits, _MOST_STATES), len(fits[0]["policy"]), "states")
