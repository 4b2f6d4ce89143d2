"""An agent on a problem, be that a model or a live environment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Clock
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.live import Bridge
from rlcli.engine.records import Records, TrueValues
from rlcli.engine.session import Session
from rlcli.engine.streams import WORLD
from rlcli.engine.worlds import Regrets, model_world
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.problem import Problem
from rlcli.errors import SeedFailed
from rlcli.mdp.policy import Policy


class Training:
    """A model takes any number of seeds. A live environment is made anew for each one."""

    def __init__(
        self,
        problem: Problem,
        agent: Agent,
        setup: Setup,
        seeds: Sequence[int],
        stop: NDArray[np.uint8] | None = None,
        regrets: Regrets | None = None,
    ) -> None:
        self._live, self._seeds = problem.live, seeds
        if stop is None or problem.live:  # A live seed that fails must stop only itself.
            stop = np.zeros(1, np.uint8)
        self._bridge = Bridge(stop)
        world = model_world(problem.mdp, regrets) if problem.mdp else self._bridge.world
        self.session = Session(agent, setup, world, stop)

    def __enter__(self) -> Self:
        if self._live:
            from rlcli.envs.gym.simulators import GymSimulator, reset_seed, simulate

            with self.blaming_environment():
                self._gym = GymSimulator(self._live)
            simulator = simulate(self._live, self._gym, reset_seed(self._seeds[0], WORLD))
            self._bridge.connect(simulator, self.session.restrict)
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            with self.blaming_environment():
                self._gym.env.close()

    def run(
        self, clock: Clock | None = None, truth: TrueValues | None = None
    ) -> tuple[Records, int]:
        with borrowed_globals() if self._live else nullcontext():
            result = self.session.run(self._seeds, clock, truth)
        if self._bridge.error:
            with self.blaming_environment():
                raise self._bridge.error
        return result

    def sample(
        self, policy: Policy, max_steps: int, episodes: int
    ) -> tuple[dict[str, float], Any, Any]:
        """A live seed's scores, its path, and its share of the baselines."""
        from rlcli.scoring.sampled import Sampler, policy_actor

        assert self._live is not None
        sampler, seed = Sampler(self._live, max_steps, self._gym), self._seeds[0]
        actor = policy_actor(policy, self._live.names, seed)
        scores, path = sampler.score(actor, seed, episodes), sampler.path
        return scores, path, sampler.baselines(seed, episodes)

    @contextmanager
    def blaming_environment(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            assert self._live is not None
            cause = self._live.source.explain(error)
            raise SeedFailed(f"the environment failed in seed {self._seeds[0]}. {cause}") from None
