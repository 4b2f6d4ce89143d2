from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.outcome import present, working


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
    options.refuse_curve_in_json(curve, as_json)
    with working() as progress:
        if resume:
            group = options.resumed(resume, (items, settings, out), workers, cluster, progress)
        else:
            group = rlcli.compare(
                *items or (),
                out=out,
                workers=workers,
                cluster=cluster,
                progress=progress,
                **settings,
            )
    present(group, as_json, then="report", curve=curve)
