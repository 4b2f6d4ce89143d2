"""An environment with no model as a world of the engine, ready to train or to score in.

It is `Compiled` or `Stepped`. Use the `world` of either only inside `training` or `scoring`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.live import Bridge, Restrict, Simulator
from rlcli.engine.streams import EVALUATION, WORLD
from rlcli.envs.gym.compiled import Compiled
from rlcli.envs.gym.generators import seed_environment
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator, Reshaped
from rlcli.errors import EnvironmentFailed


def reset_seed(seed: int, purpose: int) -> int:
    """Gymnasium's seed for one of a trial's streams. Some environments take only 32 bits."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1)[0] >> 1)


class Stepped:
    """The environment itself, in Python, for one seed at a time."""

    def __init__(self, live: LiveEnv) -> None:
        self.live, self.stop = live, np.zeros(1, np.uint8)
        self._bridge = Bridge(self.stop, len(live.cuts) if live.tilings else 0)
        self.world: Any = self._bridge.world
        self._gym: GymSimulator | None = None

    @property
    def marks_success(self) -> bool:
        return bool(self._gym and self._gym.marks_success)

    @contextmanager
    def training(self, seeds: Sequence[int], restrict: Restrict) -> Iterator[None]:
        with borrowed_globals():
            with self._blamed():
                seed = reset_seed(seeds[0], WORLD)
                self._made().seed(seed)
            yield from self._connected(seed, restrict)

    @contextmanager
    def scoring(
        self, seeds: Sequence[int], restrict: Restrict, reset_seeds: Sequence[int]
    ) -> Iterator[None]:
        """On the problem that the seed trained on, with randomness that training never used.

        `reset(seed=...)` may draw a new problem, so it gets training's seed, and only then are the
        generators seeded anew.
        """
        fresh = reset_seed(seeds[0], EVALUATION)
        with borrowed_globals():
            with self._blamed():
                gym = self._made()
                if reset_seeds:
                    gym.seed(*reset_seeds)
                else:
                    gym.seed(reset_seed(seeds[0], WORLD))
                    gym.reset()
                    seed_environment(gym.env, fresh, own_too=True)
            yield from self._connected(fresh, restrict)

    def close(self) -> None:
        if self._gym:
            with self._blamed():
                self._gym.close()

    def _made(self) -> GymSimulator:
        self._gym = self._gym or GymSimulator(self.live)
        return self._gym

    def _connected(self, seed: int, restrict: Restrict) -> Iterator[None]:
        """Let the loop step the environment, and afterwards raise any error that it met."""
        gym = self._made()
        task: Simulator = Reshaped(gym, self.live, seed + 1) if self.live.task_change else gym
        self._bridge.connect(task, restrict)
        yield
        if self._bridge.error:
            with self._blamed():
                raise self._bridge.error

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise EnvironmentFailed(self.live.source.explain(error)) from None


Simulation = Compiled | Stepped


def simulation_of(live: LiveEnv, stop: NDArray[np.uint8] | None = None) -> Simulation:
    """Only a compiled one shares `stop`. A stepped one sets its own flag when its seed fails."""
    if live.is_compiled:
        return Compiled(live, np.zeros(1, np.uint8) if stop is None else stop)
    return Stepped(live)
