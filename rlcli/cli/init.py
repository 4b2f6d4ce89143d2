from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options
from rlcli.cli.outcome import print_json, working


def init(
    env: Annotated[
        str, typer.Argument(help="The environment whose preset to start from.")
    ] = "cliff",
    out: options.OutFile = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> None:
    """Write a commented starter config, by default to config.yaml."""
    from rlcli.api import catalogue
    from rlcli.views.terminal.console import labelled
    from rlcli.views.words import command

    file = out or Path("config.yaml")
    with working():
        catalogue.init(env, file, force)
    if as_json:
        print_json({"path": str(file)})
    else:
        labelled("Wrote", str(file))
        labelled("Next", command("train", file))
