from pathlib import Path
from typing import Annotated, Any

import typer

import rlcli
from rlcli.cli import options
from rlcli.cli.columns import Column, chosen_columns
from rlcli.cli.outcome import print_json, working
from rlcli.errors import InputError


@options.with_settings("env", "gamma", "objective", "horizon", "max_steps")
def evaluate(
    policy: Annotated[
        str | None,
        typer.Argument(
            help="A run (by default the latest), a policy or Q-table file, random or optimal.",
            show_default=False,
        ),
    ] = None,
    *,
    settings: dict[str, Any],
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the environment from this config.")
    ] = None,
    start: Annotated[
        list[str] | None, typer.Option(metavar="STATE", help="Score from here. May be repeated.")
    ] = None,
    reset_seeds: Annotated[
        str | None, typer.Option(metavar="SEEDS", help="Play one Gymnasium episode from each.")
    ] = None,
    episodes: Annotated[
        str | None, typer.Option(metavar="N", help="Episodes to sample, where there is no model.")
    ] = None,
    log: Annotated[
        Path | None, typer.Option(help="Estimate its value from logged transitions instead.")
    ] = None,
    column: Column = None,
    as_json: options.AsJson = False,
) -> None:
    """Score a policy: on its own environment, a changed one, or a log."""
    from rlcli.views.terminal.console import say
    from rlcli.views.terminal.fits import show_log_evaluation
    from rlcli.views.terminal.results import show_evaluation

    more = {} if episodes is None else options.parsed([("eval_episodes", episodes)])
    more |= {"starts": {"eval": start}} if start else {}
    if twice := more.keys() & settings.keys():
        raise InputError(f"{min(twice)} is given twice: by an option, and by --set.")
    settings |= more
    with working():
        result = rlcli.evaluate(
            policy or rlcli.load_run(),
            config=config,
            reset_seeds=reset_seeds,
            log=log,
            columns=chosen_columns(column),
            **settings,
        )
    evaluations = result if isinstance(result, list) else [result]
    if as_json:
        print_json(
            {"runs": [each.summary for each in result]} if evaluations is result else result.summary
        )
        return
    for number, each in enumerate(evaluations):
        if number:
            say()
        if log:
            show_log_evaluation(each)
        else:
            show_evaluation(each.title, each.summary, each.scores)
