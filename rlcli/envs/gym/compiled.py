"""An environment that is compiled into the loop: a user's world, or a twin of Gymnasium's."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import lru_cache
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.continuous import ContinuousWorld, Physics, first_step
from rlcli.engine.live import Restrict
from rlcli.envs.gym.calls import closed_after
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.physics.twins import twin_of
from rlcli.errors import EnvironmentFailed, InputError, RunFailed
from rlcli.plugins.compiling import make_compilable
from rlcli.plugins.errors import blaming

_HOW_TO_DRAW = "Call rng.uniform(), rng.below(n) or rng.normal()."
_DEBUGGING = "To run it as plain Python, with its line and breakpoint(), set `live: true`."

_one_at_a_time = Lock()  # Making an environment borrows the global generators.


class Compiled:
    """A `Simulation` that runs as machine code, and so can take many seeds at once."""

    def __init__(self, live: LiveEnv, stop: NDArray[np.uint8]) -> None:
        self.live, self.stop, self.marks_success = live, stop, live.has_goal
        with _one_at_a_time:
            physics, state_size = physics_of(live)
        self.world: Any = ContinuousWorld.new(physics, live.cuts, state_size)

    def training(self, seeds: Sequence[int], restrict: Restrict) -> AbstractContextManager[None]:
        return self._blamed()

    def scoring(
        self, seeds: Sequence[int], restrict: Restrict, reset_seeds: Sequence[int]
    ) -> AbstractContextManager[None]:
        assert not reset_seeds  # A run with those steps Gymnasium itself.
        return self._blamed()

    def close(self) -> None:
        pass

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (InputError, RunFailed):
            raise
        except Exception as error:
            if not self.world.is_busy[0]:
                raise
            cause = self.live.source.explain(error).rstrip(".")
            raise EnvironmentFailed(f"{cause}. {_DEBUGGING}") from None


@lru_cache(maxsize=16)
@borrowed_globals()
def physics_of(live: LiveEnv) -> tuple[Physics, int]:
    """Its equations, ready to compile, and how many numbers its state has."""
    source = live.source
    env, _ = source.make()
    with closed_after(env):
        env.reset(seed=0)
        if source.code is None:
            return twin_of(source.spec, dict(source.options)), len(env.unwrapped.state)
        _make_compilable(source.code, type(env.world), _HOW_TO_DRAW)
        with blaming(source.code):
            first_step.prepared(ContinuousWorld.new(env.world, live.cuts, len(env.state)))
        return env.world, len(env.state)


_make_compilable: Callable[..., Any] = lru_cache(maxsize=16)(make_compilable)
