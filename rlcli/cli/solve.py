from pathlib import Path
from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options, slicing
from rlcli.cli.outcome import print_json, working


@options.with_settings("env", "gamma", "objective", "horizon", "policy")
def solve(
    config: options.Config = None,
    *,
    settings: dict[str, Any],
    method: Annotated[str, typer.Option(help="auto, value, policy or modified.")] = "auto",
    tolerance: Annotated[
        float | None, typer.Option(help="The largest error to allow in a value. By default, 1e-6.")
    ] = None,
    sweeps: Annotated[
        int | None, typer.Option(metavar="K", help="Stop after K synchronous sweeps.")
    ] = None,
    shaped: Annotated[
        bool, typer.Option("--shaped", help="Count the config's shaping as reward.")
    ] = False,
    with_q: Annotated[bool, typer.Option("--q", help="List Q for every action.")] = False,
    axes: slicing.Axes = None,
    fix: slicing.Fix = None,
    out: Annotated[
        Path | None, typer.Option(help="Save it in this new folder, as a run.", show_default=False)
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the exact optimum by dynamic programming."""
    from rlcli.views.terminal.solutions import show_solution

    part = slicing.parsed(axes, fix, as_json)
    chosen: Any = method.lower()
    with working("Unfolding", "states") as progress:
        solution = rlcli.solve(
            config,
            method=chosen,
            tolerance=tolerance,
            sweeps=sweeps,
            shaped=shaped,
            out=out,
            progress=progress,
            **settings,
        )
    if as_json:
        print_json(solution.summary)
    else:
        show_solution(solution, with_q, part)
