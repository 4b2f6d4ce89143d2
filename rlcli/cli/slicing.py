"""The options that choose which states to draw."""

from typing import TYPE_CHECKING, Annotated

import typer

from rlcli.errors import InputError

if TYPE_CHECKING:
    from rlcli.analysis.layout import Slicing

Axes = Annotated[
    str | None,
    typer.Option(metavar="UP,ACROSS,PANELS", help="The variables of the state to draw along."),
]
Fix = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="Hold a variable at a value, or in a range as 2..5."),
]


def parsed(axes: str | None, fix: list[str] | None, instead_json: bool = False) -> "Slicing":
    from rlcli.analysis.layout import Slicing

    if instead_json and (axes or fix):
        raise InputError("--axes and --fix choose what to draw, and --json has every state.")
    fixed: dict[str, str] = {}
    for written in fix or ():
        name, equals, value = (part.strip() for part in written.partition("="))
        if not equals:
            raise InputError(f"--fix {written}: write it as NAME=VALUE, such as --fix dealer=10.")
        if name in fixed:
            raise InputError(f"--fix: {name} is given twice. For a range, write {name}=2..5.")
        fixed[name] = value
    return Slicing.of(axes, fixed)
