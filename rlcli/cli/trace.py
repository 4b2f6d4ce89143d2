from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.outcome import print_json, working


@options.with_settings("algorithm", "env", "alpha", "gamma", "epsilon", "episodes")
def trace(
    config: options.Config = None,
    *,
    settings: dict[str, Any],
    seed: options.Seed = None,
    updates: Annotated[int, typer.Option(metavar="K", help="How many updates to show.")] = 10,
    as_json: options.AsJson = False,
) -> None:
    """Show one seed's first updates, with the numbers in the formula."""
    from rlcli.views.terminal.traces import show_trace

    with working():
        result = rlcli.trace(config, seed=seed, updates=updates, **settings)
    if as_json:
        print_json(result.summary)
    else:
        show_trace(result.title, result.summary)
