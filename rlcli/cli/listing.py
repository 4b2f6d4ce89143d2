from typing import Annotated

import typer

from rlcli.cli import options
from rlcli.cli.outcome import print_json
from rlcli.errors import unknown

_KINDS = ("envs", "algorithms", "runs")


def listing(
    what: Annotated[
        str,
        typer.Argument(
            help="envs, algorithms or runs.", show_default=False, autocompletion=lambda: _KINDS
        ),
    ],
    as_json: options.AsJson = False,
) -> None:
    """List the environments, the algorithms or your runs."""
    from rlcli.views.terminal import catalogues

    if what not in _KINDS:
        raise unknown("list", what, _KINDS)
    if what == "runs":
        from rlcli.store.groups import list_runs

        rows, show = list_runs(), catalogues.show_runs
    else:
        from rlcli.api import catalogue

        rows = catalogue.environments() if what == "envs" else catalogue.algorithms()
        show = catalogues.show_environments if what == "envs" else catalogues.show_algorithms
    if as_json:
        print_json({what: rows})
    else:
        show(rows)
