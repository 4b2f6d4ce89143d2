from typing import Any

import rlcli
from rlcli.cli import options
from rlcli.cli.outcome import present, working


@options.with_settings("algorithm", *options.TRAINING)
def sweep(
    config: options.Config = None,
    *,
    settings: dict[str, Any],
    out: options.Out = None,
    workers: options.Workers = None,
    cluster: options.Cluster = None,
    resume: options.Resume = None,
    curve: options.Curve = None,
    as_json: options.AsJson = False,
) -> None:
    """Try the grid under a config's `sweep:` key, and rerun the winner."""
    options.refuse_curve_in_json(curve, as_json)
    with working() as progress:
        if resume:
            group = options.resumed(resume, (config, settings, out), workers, cluster, progress)
        else:
            group = rlcli.sweep(
                config, out=out, workers=workers, cluster=cluster, progress=progress, **settings
            )
    present(group, as_json, then="report", curve=curve)
