from typing import Annotated

import typer

from rlcli.cli import options, slicing
from rlcli.cli.outcome import print_json


def report(
    run: options.SavedRun = None,
    out: options.Out = None,
    curve: options.Curve = None,
    figure: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Also draw this figure, such as q.", show_default=False),
    ] = None,
    axes: slicing.Axes = None,
    fix: slicing.Fix = None,
    as_json: options.AsJson = False,
) -> None:
    """Summarise a run again, and write figures and an HTML page."""
    options.refuse_curve_in_json(curve, as_json)
    from rlcli.store.groups import load_run

    result = load_run(run)

    from rlcli.views.report.folder import folder_for, write_report  # slow to import
    from rlcli.views.terminal.console import labelled
    from rlcli.views.terminal.results import show_result

    files = write_report(result, folder_for(result, out), figure or (), slicing.parsed(axes, fix))
    if as_json:
        print_json(result.summary | {"page": str(files[0]), "files": list(map(str, files))})
    else:
        show_result(result, curve=curve)
        labelled("Report", str(files[0]))
