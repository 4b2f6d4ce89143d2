"""What `list` prints."""

from itertools import groupby
from typing import Any

from rlcli.views.sheets import Sheet
from rlcli.views.terminal.console import say, table


def show_environments(entries: list[dict[str, Any]]) -> None:
    table(
        Sheet(
            ["environment", ""],
            [[each["name"], each["description"]] for each in entries],
            left=(0, 1),
        )
    )
    say(
        "\nAlso any Gymnasium id, ./file.py:Class, a map (.txt) or a model (.yaml, .csv, .npz). "
        "--json lists each one's options.",
        "dim",
    )


def show_algorithms(entries: list[dict[str, Any]]) -> None:
    for family, members in groupby(entries, lambda each: each["family"]):
        say(family, "bold")
        for each in members:
            say(f"  {each['name']:<20}  {each['description']}", indent=" " * 24)
    say("\nOr your own, as ./mine.py:MyAgent. --json lists each one's options.", "dim")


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
