from typing import Any

import rlcli
from rlcli.cli import options
from rlcli.cli.outcome import present, working


@options.with_settings("algorithm", *options.TRAINING)
def train(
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
    """Run every seed of one experiment, save it and summarise it."""
    options.refuse_curve_in_json(curve, as_json)
    with working() as progress:
        if resume:
            run = options.resumed(resume, (config, settings, out), workers, cluster, progress)
        else:
            run = rlcli.train(
                config, out=out, workers=workers, cluster=cluster, progress=progress, **settings
            )
    present(
        run,
        as_json,
        then="report" if getattr(run, "predicts", True) else "show-path",
        curve=curve,
    )
