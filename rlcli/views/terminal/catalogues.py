"""What `list` prints."""

from itertools import groupby
from typing import Any

from rlcli.views.sheets import Sheet
from rlcli.views.terminal.console import say
from rlcli.views.terminal.tables import table


def show_environments(entries: list[dict[str, Any]]) -> None:
    _show_groups(entries, "topic", 14)
    say(
        "\nAlso any Gymnasium id, ./file.py:Class, a map (.txt) or a model (.yaml, .csv, .npz). "
        "--json lists each one's options.",
        "dim",
    )


def show_algorithms(entries: list[dict[str, Any]]) -> None:
    _show_groups(entries, "family", 20)
    say("\nOr your own, as ./mine.py:MyAgent. --json lists each one's options.", "dim")


def _show_groups(entries: list[dict[str, Any]], by: str, least: int) -> None:
    for group, members in groupby(entries, lambda each: each[by]):
        say(group, "bold")
        listed = list(members)
        width = max(least, *(len(each["name"]) for each in listed))
        for each in listed:
            say(f"  {each['name']:<{width}}  {each['description']}", indent=" " * (width + 4))


def show_runs(entries: list[dict[str, Any]]) -> None:
    if not entries:
        say("There are no runs in runs/ yet. Make one with `rlcli train --env cliff`.")
        return
    rows = [
        [
            run["path"],
            f"{run['seeds'] or 0:,}",
            run["kind"] if run["status"] == "finished" else run["status"],
        ]
        for run in entries
    ]
    table(Sheet(["folder, oldest first", "seeds", ""], rows, left=(0, 2)))
