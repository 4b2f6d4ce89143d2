"""Which of Gymnasium's environments have a compiled twin, and when it may stand in."""

from typing import Any

from rlcli.engine.continuous import Physics
from rlcli.envs.physics.acrobot import Acrobot
from rlcli.envs.physics.cart_pole import CartPole
from rlcli.envs.physics.mountain_car import MountainCar

# By entry point, so that no subclass has one. Tests hold each to Gymnasium's `step`.
_TWINS: dict[str, Any] = {
    "gymnasium.envs.classic_control.acrobot:AcrobotEnv": Acrobot,
    "gymnasium.envs.classic_control.cartpole:CartPoleEnv": CartPole,
    "gymnasium.envs.classic_control.mountain_car:MountainCarEnv": MountainCar,
}


def has_twin(spec: Any) -> bool:
    return spec is not None and isinstance(spec.entry_point, str) and spec.entry_point in _TWINS


def lacking(spec: Any, options: dict[str, Any]) -> str | None:
    """The first wrapper or option that the twin does not have."""
    fields = _TWINS[spec.entry_point]._fields
    given = [name for name, value in (spec.kwargs | options).items() if value is not None]
    lacks = [wrapper.name for wrapper in spec.additional_wrappers]
    return next(iter(lacks + [name for name in given if name not in fields]), None)


def twin_of(spec: Any, options: dict[str, Any]) -> Physics:
    twin, given = _TWINS[spec.entry_point], spec.kwargs | options
    # In the types of the defaults, so that 0 and 0.0 share their machine code.
    fields = [type(usual)(given.get(name) or usual) for name, usual in twin._field_defaults.items()]
    physics: Physics = twin(*fields)
    return physics
