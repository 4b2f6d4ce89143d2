from pathlib import Path
from typing import Annotated

import typer

from rlcli.cli import options, slicing
from rlcli.cli.outcome import print_json, working
from rlcli.errors import InputError


def show_path(
    run: options.SavedRun = None,
    seed: options.Seed = None,
    policy: Annotated[
        bool, typer.Option("--policy", help="Also show the action in every state.")
    ] = False,
    values: Annotated[
        bool, typer.Option("--values", help="Also show the value of every state.")
    ] = False,
    q: Annotated[bool, typer.Option("--q", help="Also list Q for every action.")] = False,
    axes: slicing.Axes = None,
    fix: slicing.Fix = None,
    gif: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write an episode as an animation.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace the --gif file.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Draw the greedy path: the commonest, or one seed's."""
    from rlcli.analysis.seed_view import SeedView
    from rlcli.store.folders import strict_json
    from rlcli.store.groups import featured_runs, load_run
    from rlcli.views.terminal.console import labelled, say
    from rlcli.views.terminal.paths import Parts, show_seed

    if force and not gif:
        raise InputError("--force replaces the file of --gif, and none is given.")
    parts = Parts(policy, values, q, slicing.parsed(axes, fix, as_json))
    views = [SeedView.of(each, seed) for each in featured_runs(load_run(run))]
    gifs = {}
    if gif:
        from rlcli.views.animation import write_gifs

        with working():
            gifs = write_gifs(views, gif, force)
    if as_json:
        paths = [
            strict_json({"label": view.run.label} | view.summary | view.table(policy, values, q))
            for view in views
        ]
        for path, file in zip(paths, gifs, strict=False):
            path["gif"] = str(file)
        print_json({"runs": paths} if paths[1:] else paths[0])
        return
    for number, view in enumerate(views):
        if number:
            say()
        show_seed(view, seed is not None, parts)
    for file, sentence in gifs.items():
        say()
        labelled("Saved", str(file))
        say(sentence)
    if gifs and any(view.run.is_stochastic for view in views):
        say("An animation is a random episode, so it can differ from the path above.")
