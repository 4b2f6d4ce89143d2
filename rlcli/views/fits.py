"""What `fit` prints."""

from itertools import islice

from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views import sheets
from rlcli.views.paths import listing
from rlcli.views.sheets import Sheet
from rlcli.views.terminal import heading, say, table
from rlcli.views.words import counted, settings_parts

_MOST_STATES = 12


def show_fits(result: Run | Group) -> None:
    fits = [run.summary for run in featured_runs(result)]
    coverage, settings = fits[0]["coverage"], {"gamma": fits[0]["settings"]["gamma"]}
    for fit in fits:
        settings |= {key: value for key, value in fit["method"].items() if key != "name"}
    heading(result.manifest["title"], settings_parts(settings))
    say(f"\nThe log holds {coverage_in_words(coverage)}.")
    say("\nValue from the start", "bold")
    table(sheets.fit_sheet(fits), indent=2)
    if "optimal" not in fits[0]["values"]:
        say("  Estimates come from the log that chose the policy, so they tend to flatter.", "dim")
    say("\nPolicy", "bold")
    states = islice(fits[0]["policy"], _MOST_STATES)
    rows = [[state, *(str(fit["policy"][state]) for fit in fits)] for state in states]
    columns = ["state", *(fit["label"] for fit in fits)]
    listing(Sheet(columns, rows, left=tuple(range(len(columns)))), len(fits[0]["policy"]), "states")


def coverage_in_words(coverage: dict[str, int]) -> str:
    possible = coverage["states_acted_from"] * coverage["actions"]
    return (
        f"{counted(coverage['transitions'], 'transition')} in "
        f"{counted(coverage['episodes'], 'episode')}, over "
        f"{counted(coverage['states'], 'state')}, and tries {coverage['pairs']:,} of {possible:,} "
        "state-action pairs"
    )
