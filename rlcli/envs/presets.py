"""The settings that learn an environment well. A built-in carries its own, under `@preset`."""

from collections.abc import Callable
from typing import Any, TypeVar

Builder = TypeVar("Builder", bound=Callable[..., Any])


def preset(**settings: Any) -> Callable[[Builder], Builder]:
    """The config keys that learn a built-in well.

    Beside those, `options` go to any algorithm that has them, and `policy_alpha` is the α of
    algorithms with a policy of their own, whose steps are on another scale.
    """

    def attach(build: Builder) -> Builder:
        vars(build)["preset"] = settings
        return build

    return attach


def fading(start: float, end: float, fraction: float = 0.5) -> dict[str, Any]:
    return {"schedule": "linear", "start": start, "end": end, "fraction": fraction}


# For some of Gymnasium's environments.
PRESETS: dict[str, dict[str, Any]] = {
    "CartPole-v1": {
        "bins": [1, 5, 12, 7],
        "bounds": [None, [-1.5, 1.5], [-0.21, 0.21], [-0.9, 0.9]],
        "alpha": fading(0.2, 0.01, 0.6),
        # An agent that stops exploring stops seeing the pole fall, and forgets how to catch it.
        "epsilon": fading(1, 0.4, 0.25),
        "episodes": 2000,
    },
    "MountainCar-v0": {
        "bins": [20, 20],
        "alpha": fading(0.3, 0.001, 0.95),
        "epsilon": fading(0.3, 0.1),
        "episodes": 4000,
    },
    "Acrobot-v1": {
        "bins": [1, 1, 1, 1, 12, 2],  # The spins are enough to pump it up.
        "alpha": fading(0.1, 0.0005, 0.8),
        "epsilon": fading(0.1, 0, 0.8),
        "episodes": 1500,
    },
    "Blackjack-v1": {
        "alpha": {"schedule": "visits", "start": 1, "power": 0.9},
        "gamma": 1,
        "epsilon": 0.5,
        "episodes": 50_000,
        "eval_episodes": 5000,
    },
}
# In their place, once `tilings` is set. Where every step costs, values that start at 0 explore.
TILED: dict[str, dict[str, Any]] = {
    "CartPole-v1": {
        "bins": [2, 3, 4, 4],
        "bounds": [None, [-2, 2], [-0.21, 0.21], [-2, 2]],
        "alpha": fading(0.3, 0.02, 0.9),
        "epsilon": fading(1, 0.4),
        "episodes": 1000,
    },
    "MountainCar-v0": {
        "bins": [16, 16],
        "alpha": fading(0.8, 0.05, 1),
        "gamma": 1,
        "epsilon": 0,
        "episodes": 2000,
    },
    "Acrobot-v1": {
        "bins": [2, 2, 2, 2, 6, 6],
        "alpha": fading(0.5, 0.01, 1),
        "epsilon": 0,
        "episodes": 1500,
    },
}
