from pathlib import Path
from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.columns import Column, chosen_columns
from rlcli.cli.outcome import present, working


@options.with_settings("gamma", "env", "alpha", "algorithm")
def fit(
    log: Annotated[
        Path, typer.Argument(help="A CSV, a Parquet file or a Minari data set.", show_default=False)
    ],
    *,
    settings: dict[str, Any],
    method: Annotated[
        list[str] | None,
        typer.Option(help="model (default), pessimistic, replay, clone or all. May be repeated."),
    ] = None,
    column: Column = None,
    sweeps: Annotated[
        int | None, typer.Option(metavar="K", help="Passes over the log, for replay (default 20).")
    ] = None,
    penalty: Annotated[
        float | None, typer.Option(help="How much pessimistic doubts a thin count (default 2).")
    ] = None,
    out: options.Out = None,
    as_json: options.AsJson = False,
) -> None:
    """Learn a policy from logged transitions alone."""
    with working():
        result = rlcli.fit(
            log,
            method=method or "model",
            columns=chosen_columns(column),
            sweeps=sweeps,
            penalty=penalty,
            out=out,
            **settings,
        )
    present(result, as_json)
