"""What `fit` prints."""

from itertools import islice
from typing import Any

from rlcli.store.groups import Group, featured_runs
from rlcli.store.run import Run
from rlcli.views import sheets
from rlcli.views.paths import listing
from rlcli.views.sheets import Sheet
from rlcli.views.terminal import heading, say, table
from rlcli.views.words import counted, settings_parts

_MOST_STATES = 12

Summaries = list[dict[str, Any]]


def show_fits(result: Run | Group) -> None:
    fits = [run.summary for run in featured_runs(result)]
    heading(result.manifest["title"], _settings(fits))
    say("\nCoverage", "bold")
    table(coverage_sheet(fits), indent=2)

    say("\nValue from the start", "bold")
    table(sheets.fit_sheet(fits), indent=2)
    if "optimal" not in fits[0]["values"]:
        say("  Estimates come from the log that chose the policy, so they tend to flatter.", "dim")

    say("\nPolicy", "bold")
    states = islice(fits[0]["policy"], _MOST_STATES)
    rows = [[state, *(fit["policy"][state] for fit in fits)] for state in states]
    columns = ["state", *(fit["label"] for fit in fits)]
    listing(Sheet(columns, rows, left=tuple(range(len(columns)))), len(fits[0]["policy"]), "states")


def _settings(fits: Summaries) -> list[str]:
    settings = {key: value for key, value in fits[0]["settings"].items() if key != "max_steps"}
    for fit in fits:
        settings |= {key: value for key, value in fit["method"].items() if key != "name"}
    # The title names the methods and the log, so these two are named here.
    named = [
        f"{key} {choice['name'] if isinstance(choice, dict) else choice}"
        for key, choice in settings.items()
        if key in ("env", "algorithm")
    ]
    return [*named, *settings_parts(settings)]


def coverage_sheet(fits: Summaries) -> Sheet:
    seen = fits[0]["coverage"]
    acted = seen["states_acted_from"]
    rows = [
        ["transitions", f"{seen['transitions']:,}", ""],
        ["episodes", f"{seen['episodes']:,}", ""],
        ["states", f"{seen['states']:,}", f"{acted:,} acted from"],
        ["state-action pairs", f"{seen['pairs']:,}", f"of {acted * seen['actions']:,}"],
        ["states with one logged action", f"{seen['single_action']['count']:,}", ""],
    ]
    thin = f"choices made on under {seen['few_means_under']} samples"
    for fit in fits:
        count = fit["coverage"]["few_samples"]["count"]
        rows.append([thin if fit is fits[0] else "", f"{count:,}", f"by {fit['label']}"])
    return Sheet(["in the log", "count", ""], rows, left=(0, 2))


def coverage_in_words(coverage: dict[str, int]) -> str:
    possible = coverage["states_acted_from"] * coverage["actions"]
    return (
        f"{counted(coverage['transitions'], 'transition')} in "
        f"{counted(coverage['episodes'], 'episode')}, over "
        f"{counted(coverage['states'], 'state')}, and tries {coverage['pairs']:,} of {possible:,} "
        "state-action pairs"
    )
