from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.training import start_or_resume


@options.with_settings(*options.TRAINING)
def compare(
    items: Annotated[
        list[str] | None,
        typer.Argument(help="Algorithms, configs or saved runs.", show_default=False),
    ] = None,
    *,
    settings: dict[str, Any],
    out: options.Out = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    resume: options.Resume = None,
    curve: options.Curve = None,
    as_json: options.AsJson = False,
) -> None:
    """Set algorithms, configs or saved runs side by side."""
    start_or_resume(
        rlcli.compare, items or [], settings, out, workers, cluster, resume, curve, as_json
    )
