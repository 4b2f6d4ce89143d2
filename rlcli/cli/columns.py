"""`--column`, for the commands that read a log."""

from typing import Annotated

import typer

from rlcli.errors import InputError

Column = Annotated[
    list[str] | None,
    typer.Option(
        metavar="NAME=HEADING",
        help="Which of the log's headings holds what: state=severity,age. May be repeated.",
    ),
]


def chosen_columns(typed: list[str] | None) -> dict[str, str]:
    from rlcli.options import key_spelling

    columns: dict[str, str] = {}
    for each in typed or ():
        name, equals, headings = each.partition("=")
        if not equals:
            raise InputError(f"--column {each}: write NAME=HEADING, such as action=treatment.")
        if key_spelling(name) in columns:
            raise InputError(f"--column {name} is given twice. For several, write {name}=a,b.")
        columns[key_spelling(name)] = headings
    return columns
