"""Environments by name."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from rlcli.envs.files.maps import grid_map
from rlcli.envs.presets import PRESETS, TILED
from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located, unknown
from rlcli.mdp.model import MDP
from rlcli.options import as_arguments, checked_options, declared, name_spelling

TOPICS = {
    "To start with": {
        "gridworld": "walks.gridworld",
        "cliff": "walks.cliff",
        "inspect": "choices.inspect",
        "frozenlake": "frozenlake.frozenlake",
        "taxi": "taxi.taxi",
    },
    "Solving exactly": {
        "jump-grid": "jump_grid.jump_grid",
        "corner-grid": "walks.corner_grid",
        "car-rental": "car_rental.car_rental",
        "gambler": "chains.gambler",
        "forest": "chains.forest",
    },
    "Predicting values": {
        "blackjack": "blackjack.blackjack",
        "random-walk": "chains.random_walk",
        "random-walk-19": "chains.random_walk_19",
    },
    "Learning to act": {
        "windy": "walks.windy",
        "max-bias": "choices.max_bias",
        "access-control": "access_control.access_control",
        "short-corridor": "chains.short_corridor",
        "garnet": "testbeds.garnet",
    },
    "Planning": {
        "dyna-maze": "mazes.dyna_maze",
        "blocking-maze": "mazes.blocking_maze",
        "shortcut-maze": "mazes.shortcut_maze",
    },
    "Exploring": {
        "bandit": "testbeds.bandit",
        "riverswim": "chains.riverswim",
        "deep-sea": "testbeds.deep_sea",
    },
}
BUILT_IN = {name: place for topic in TOPICS.values() for name, place in topic.items()}
# Gymnasium ids that are a built-in with these options and this limit. Tests hold them to `step`.
_GYMNASIUM_IDS: dict[str, tuple[str, dict[str, Any], int | None]] = {
    "CliffWalking-v1": ("cliff", {}, None),
    "CliffWalkingSlippery-v1": ("cliff", {"is_slippery": True}, None),
    "FrozenLake-v1": ("frozenlake", {}, 100),
    "FrozenLake8x8-v1": ("frozenlake", {"map_name": "8x8"}, 200),
    "Taxi-v4": ("taxi", {}, 200),
}
# The id under which Gymnasium has each of these built-ins.
_IN_GYMNASIUM = {
    "cliff": "CliffWalking-v1",
    "frozenlake": "FrozenLake-v1",
    "taxi": "Taxi-v4",
    "blackjack": "Blackjack-v1",
}
_MODEL_FILES = {
    ".yaml": "files.yaml_model.yaml_model",
    ".yml": "files.yaml_model.yaml_model",
    ".csv": "files.csv_model.csv_model",
    ".tsv": "files.csv_model.csv_model",
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "files.csv_model.csv_model"),  # It says what to do.
    ".npz": "files.npz_model.npz_model",
    ".mdp": "files.saved_model.saved_model",
}
INLINE_MAP = "grid"


def is_file(name: str) -> bool:
    return Path(name).suffix.lower() in (".txt", *_MODEL_FILES)


def proper_name(name: str) -> str:
    known = {name_spelling(each): each for each in (*BUILT_IN, *_GYMNASIUM_IDS, *PRESETS)}
    return known.get(name_spelling(name), name)


def built_in(name: str) -> Callable[..., MDP | Problem]:
    return _function(f"builtin.{BUILT_IN[name]}")


def preset_for(name: str, tiled: bool = False) -> dict[str, Any]:
    if tiled and name in TILED:
        return dict(TILED[name])
    name = _GYMNASIUM_IDS[name][0] if name in _GYMNASIUM_IDS else name
    return dict(
        vars(built_in(name)).get("preset", {}) if name in BUILT_IN else PRESETS.get(name, {})
    )


def load_problem(
    name: str,
    options: Mapping[str, Any],
    bins: Sequence[int] | None = None,
    bounds: Sequence[Any] | None = None,
    action_mask: bool | None = None,
) -> Problem:
    """A simulator comes back live, for the caller to unfold."""
    settings = {"bins": bins, "bounds": bounds, "action_mask": action_mask}
    asked = {key: value for key, value in settings.items() if value}
    base, implied, limit = _GYMNASIUM_IDS.get(name, (name, {}, None))
    build = _builder(base)
    if build is None:
        return _from_python(name, options, asked)
    if name.lower().endswith(".txt") and "columns" in options:
        raise InputError(f"{name}: a .txt file is read as a map. Name a table .csv or .tsv.")
    with located(name if not is_file(name) else None):
        _refuse_unused([key for key in asked if key not in declared(build)])
        made = build(**as_arguments(build, checked_options(build, {**implied, **options, **asked})))
    problem = made if isinstance(made, Problem) else Problem(made)
    return replace(problem, limit=limit or problem.limit)


def _refuse_unused(settings: Iterable[str]) -> None:
    for key in settings:
        raise InputError(
            f"{key} is for Gymnasium environments that need it, and this has no use for it."
        )


def _builder(name: str) -> Callable[..., MDP | Problem] | None:
    if name in BUILT_IN:
        return built_in(name)
    if name == INLINE_MAP:
        return grid_map
    if not is_file(name):
        return None
    suffix = Path(name).suffix.lower()
    return (
        partial(grid_map, name)
        if suffix == ".txt"
        else partial(_function(_MODEL_FILES[suffix]), Path(name))
    )


def _function(path: str) -> Callable[..., MDP | Problem]:
    """Import on use: most commands need neither Gymnasium nor PyArrow."""
    module, _, name = path.rpartition(".")
    function: Callable[..., MDP | Problem] = getattr(import_module(f"rlcli.envs.{module}"), name)
    return function


def _from_python(name: str, options: Mapping[str, Any], asked: Mapping[str, Any]) -> Problem:
    """From a Gymnasium id, or from a class or function of the user's."""
    import gymnasium

    from rlcli.envs.gym.arguments import as_saved
    from rlcli.envs.gym.calls import closed_after
    from rlcli.envs.gym.live import LiveEnv
    from rlcli.envs.gym.source import Source
    from rlcli.envs.gym.spaces import Numbering

    try:
        with located(name):
            source = Source.named(name, options)
    except LookupError:
        ours = name.rpartition(":")[2]
        raise unknown("environment", ours, (*BUILT_IN, *gymnasium.registry)) from None
    with located(name), source.blamed():
        made, limit = source.make()
    with closed_after(made), located(name):
        if isinstance(made, MDP):
            _refuse_unused(asked)
            return Problem(made, decided=as_saved(options), code=source.code)
        numbering = Numbering(asked.get("bins"), asked.get("bounds"))
        live = LiveEnv.around(source, made, limit, numbering, "action_mask" in asked)
    return Problem(live=live, limit=limit, decided=as_saved(options), code=source.code)


def gymnasium_twin(name: str, options: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """The id and options with which Gymnasium itself makes this environment."""
    base, implied, _ = _GYMNASIUM_IDS.get(name, (name, {}, None))
    if _builder(base) is None:
        if "reset_options" in options:
            raise InputError("this needs an environment that is reset without reset_options.")
        return name, dict(options)
    twin = name if name in _GYMNASIUM_IDS else _IN_GYMNASIUM.get(name)
    given = checked_options(built_in(base), options) if twin else {}
    if twin is None or {"slip", "cliff_reward"} & set(given):
        raise InputError(
            f"this needs a Gymnasium environment, and {name} as set here is rlcli's own."
        )
    of_the_map = {"map", "desc", "size", "frozen"} & set(given)
    if base == "frozenlake" and (of_the_map or given.get("map_name", "") is None):
        grid = load_problem(name, options).names.grid
        assert grid is not None
        given["desc"] = [row.replace(".", "F") for row in grid.rows]
    ours = ("map", "map_seed", "size", "frozen", "action_mask")
    return twin, {key: value for key, value in (implied | given).items() if key not in ours}
