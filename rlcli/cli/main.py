"""The `rlcli` command."""

import gc
import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from rlcli import __version__
from rlcli.cli import (
    compare,
    evaluate,
    export,
    fit,
    init,
    listing,
    parsing,
    report,
    show_path,
    solve,
    sweep,
    trace,
    train,
)
from rlcli.cli.outcome import guarded

app = typer.Typer(
    name="rlcli",
    cls=parsing.Group,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="Start with: rlcli compare qlearning sarsa --env cliff",
)
COMMANDS: dict[str, Callable[..., None]] = {
    "train": train.train,
    "compare": compare.compare,
    "show-path": show_path.show_path,
    "solve": solve.solve,
    "evaluate": evaluate.evaluate,
    "sweep": sweep.sweep,
    "trace": trace.trace,
    "fit": fit.fit,
    "report": report.report,
    "export": export.export,
    "list": listing.listing,
    "init": init.init,
}
for name, command in COMMANDS.items():
    app.command(name, cls=parsing.Command)(guarded(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"rlcli {__version__}")
        raise typer.Exit


@app.callback()
def _top(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Tabular reinforcement learning over many seeds, beside the exact optimum."""


def main() -> None:
    # Start-up is most of a small run. Collecting garbage during imports adds a fifth to it, and
    # idle BLAS threads would spin on the cores that the seeds need.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # It would scan every package for them.
    sys.setswitchinterval(0.0005)  # A worker back from compiled code should not wait long.
    try:
        app(prog_name="rlcli")
    finally:
        gc.freeze()
