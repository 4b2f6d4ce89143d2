"""An agent joined to the world that it trains in: a model, or a simulation."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Clock
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.behaviour import BehavingWorld
from rlcli.engine.records import Records, TrueValues
from rlcli.engine.session import Session
from rlcli.engine.worlds import Regrets, model_world
from rlcli.envs.problem import Problem
from rlcli.errors import EnvironmentFailed, SeedFailed

if TYPE_CHECKING:
    from rlcli.envs.gym.simulations import Simulation


class Training:
    """An environment that is stepped in Python takes one seed, and any other takes many."""

    def __init__(
        self,
        problem: Problem,
        agent: Agent,
        setup: Setup,
        seeds: Sequence[int],
        stop: NDArray[np.uint8] | None = None,
        regrets: Regrets | None = None,
    ) -> None:
        self._problem, self._seeds = problem, seeds
        behaviour = problem.behaviour
        played = behaviour.task if behaviour else problem
        self.simulation: Simulation | None = None  # to score in
        self._played: Simulation | None = None
        if played.live and problem.live:
            from rlcli.envs.gym.simulations import simulation_of

            live = played.live.stepped() if behaviour else played.live
            self._played = simulation_of(live, stop)
            self.simulation = simulation_of(problem.live) if behaviour else self._played
            world, stop = self._played.world, self._played.stop
            if live.is_compiled:  # The simulation reads this, so it must not be moved.
                setup.buffers.append(world.is_busy)
        else:
            assert played.mdp is not None
            world = model_world(played.mdp, regrets)
        if behaviour:
            policies = behaviour.target, behaviour.chances
            world = BehavingWorld.new(world, *policies, setup.importance, setup.rng)
        self.session = Session(agent, setup, world, np.zeros(1, np.uint8) if stop is None else stop)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            for simulation in filter(None, {self._played, self.simulation}):
                simulation.close()
        except EnvironmentFailed as failure:
            error = error or failure
        if isinstance(error, EnvironmentFailed):
            if self._problem.is_stepped:
                raise SeedFailed(f"the environment failed in seed {self._seeds[0]}. {error.cause}")
            raise error

    def run(
        self, clock: Clock | None = None, truth: TrueValues | None = None
    ) -> tuple[Records, int]:
        seeds, simulation = self._seeds, self._played
        with simulation.training(seeds, self.session.restrict) if simulation else nullcontext():
            return self.session.run(seeds, clock, truth)
