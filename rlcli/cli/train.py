from typing import Any

import rlcli
from rlcli.cli import options
from rlcli.cli.training import start_or_resume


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
    start_or_resume(rlcli.train, [config], settings, out, workers, cluster, resume, curve, as_json)
