"""The options that commands share. One option means one thing in all of them."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from rlcli.errors import InputError, located

Command = Callable[..., None]

Config = Annotated[Path | None, typer.Argument(help="A YAML config.", show_default=False)]
SavedRun = Annotated[
    Path | None,
    typer.Argument(help="A run folder. By default, the latest in runs/.", show_default=False),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Out = Annotated[Path | None, typer.Option(metavar="DIR", help="A new folder for the results.")]
OutFile = Annotated[Path | None, typer.Option(metavar="FILE", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
Seed = Annotated[int | None, typer.Option(metavar="N", help="One seed to use.")]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Cores to use. By default, all.")]
Cluster = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler, or 'local'.")
]
Curve = Annotated[
    str | None, typer.Option(metavar="NAME", help="The curve to draw, such as length or regret.")
]
Resume = Annotated[Path | None, typer.Option(metavar="RUN", help="Finish a run that was stopped.")]

_SETTINGS = {
    "env": ("ENV", "A built-in, a Gymnasium id, a map or a model."),
    "algorithm": ("NAME", "A built-in, or ./file.py:Class."),
    "alpha": ("X", "Step size."),
    "gamma": ("X", "Discount."),
    "objective": ("NAME", "discounted, or average for the reward a step."),
    "epsilon": ("X", "Chance of a random action."),
    "episodes": ("N", "Episodes for each seed."),
    "steps": ("N", "Steps for each seed, in place of episodes."),
    "max_steps": ("N", "Cut episodes short after this many steps."),
    "seeds": ("SEEDS", "A count (100), range (0-9) or list (3,7)."),
    "seed": ("N", "Just this one seed."),
    "horizon": ("N", "A time limit that is part of the task."),
    "policy": ("POLICY", "Find the values of 'random' or a policy CSV."),
}
TRAINING = (
    "env",
    "alpha",
    "gamma",
    "objective",
    "epsilon",
    "episodes",
    "steps",
    "max_steps",
    "seeds",
    "seed",
)
_NAMES = ("env", "algorithm", "policy", "behaviour")
_PANEL = "Settings (these win over the config)"
_Set = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Any config key: --set env.map_name=8x8",
        rich_help_panel=_PANEL,
    ),
]


def with_settings(*keys: str) -> Callable[[Command], Command]:
    """Add an option for each of these config keys, and --set. They arrive as `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**options: Any) -> None:
            typed = [(key, options.pop(key)) for key in keys]
            typed += [_split(each) for each in options.pop("assignments") or ()]
            command(settings=parsed([each for each in typed if each[1] is not None]), **options)

        kinds: dict[str, Any] = {
            key: Annotated[
                str | None,
                typer.Option(
                    metavar=_SETTINGS[key][0], help=_SETTINGS[key][1], rich_help_panel=_PANEL
                ),
            ]
            for key in keys
        }
        kinds["assignments"] = _Set
        own = [
            each
            for name, each in inspect.signature(command).parameters.items()
            if name != "settings"
        ]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in kinds.items()
        ]
        vars(run)["__signature__"] = inspect.Signature([*own, *added])
        run.__annotations__ = {each.name: each.annotation for each in (*own, *added)}
        return run

    return decorate


def _split(assignment: str) -> tuple[str, str]:
    key, equals, value = assignment.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {assignment}: write it as KEY=VALUE, such as --set alpha=0.5.")
    return key.strip(), value


def parsed(typed: list[tuple[str, str]]) -> dict[str, Any]:
    from rlcli.config.spelling import as_seeds, proper_key
    from rlcli.formats.yaml_files import parse_yaml

    settings: dict[str, Any] = {}
    seen: dict[str, str] = {}
    for written, value in typed:
        key = proper_key(written)
        if key in seen:
            raise InputError(
                f"{key} is given twice: {seen[key]} and {written}={value}. To use the second, take "
                "the first out of the command."
            )
        seen[key] = f"{written}={value}"
        # A file's name is taken as it is, whatever YAML would make of its characters.
        is_name = key in _NAMES and not value.lstrip().startswith("{")
        with located(f"{written}={value[:40]}"):
            given = value if is_name else parse_yaml(value)
        settings[key] = as_seeds(written, given)
    return settings


def refuse_curve_in_json(curve: str | None, as_json: bool) -> None:
    if curve and as_json:
        raise InputError("--json draws no --curve. For its numbers: rlcli export --as curves")
