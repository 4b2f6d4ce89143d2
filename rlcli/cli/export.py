from typing import Annotated

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.outcome import print_json, working


def export(
    run: options.SavedRun = None,
    *,
    format: Annotated[
        str,
        typer.Option("--as", metavar="FORMAT", help="csv, policy, episodes, curves, log or hf."),
    ],
    out: options.OutFile = None,
    seed: options.Seed = None,
    epsilon: Annotated[
        float | None, typer.Option(help="Chance of a random action, for a log.", show_default="0.1")
    ] = None,
    episodes: Annotated[
        int | None, typer.Option(help="Episodes to play, for a log.", show_default="1000")
    ] = None,
    reset_seeds: Annotated[
        str | None, typer.Option(metavar="SEEDS", help="The seeds to be graded on, for hf.")
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a run's tables, policy or episodes to a file."""
    from rlcli.views.terminal.console import labelled

    with working():
        files = rlcli.export(
            run,
            format,
            out=out,
            seed=seed,
            epsilon=epsilon,
            episodes=episodes,
            reset_seeds=reset_seeds,
            force=force,
        )
    if as_json:
        print_json({"path": str(files[0]), "files": list(map(str, files))})
        return
    for file in files:
        labelled("Wrote", str(file))
