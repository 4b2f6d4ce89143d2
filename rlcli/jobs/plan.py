"""A run whose settings are all checked and decided, before anything slow is done for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

from rlcli import limits
from rlcli.agents.registry import Algorithm
from rlcli.budget import CHECKPOINTS, MOST_POINTS, UNLIMITED, Budget, Clock
from rlcli.config.files import InputFile
from rlcli.config.schema import Config, options_of
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.records import EPISODE, POINT
from rlcli.envs.problem import Problem
from rlcli.envs.registry import preset_for
from rlcli.given.first_values import as_file
from rlcli.jobs.learners import setup_for
from rlcli.jobs.training import Training
from rlcli.jobs.unused import unused_in_training
from rlcli.mdp.model import Floats
from rlcli.wording import env_title

# Steps, where only a guess is needed. Equations move in small steps, so their episodes are long.
_TYPICAL_EPISODE, _TYPICAL_IN_EQUATIONS = 25, 200
_BYTES_AN_OUTCOME = 32


@dataclass(frozen=True, eq=False)
class Plan:
    config: Config  # with every default filled in, as the run saves it
    algorithm: Algorithm
    bare: Problem  # the environment, with its starts
    task: Problem  # that, with `history`, `horizon` and `shaping`
    problem: Problem  # that, as it is trained on: with exploring starts, or a policy in charge
    fingerprint: str  # equal for runs that can be compared
    first_values: Floats  # [table, row, action], or [1, 1, 1] for one number

    def with_settings(self, **settings: object) -> Self:
        return replace(self, config=self.config.model_copy(update=settings))

    @cached_property
    def unused(self) -> dict[str, str]:
        """The settings that play no part in it, each with the reason."""
        return unused_in_training(self.config, self.algorithm, self.problem)

    @property
    def settings(self) -> dict[str, Any]:
        """The settings that play a part, as they are shown and saved."""
        config = self.config
        settings = {key: value for key, value in config.plain().items() if key not in self.unused}
        if "horizon" in preset_for(config.env["name"]) and config.discount is not None:
            settings.setdefault("horizon", None)  # Left unsaid, the preset's would come back.
        return settings

    @property
    def inputs_as_read(self) -> dict[str, InputFile]:
        """The settings that a run keeps as they were read, since they may be no single file."""
        given = self.config.initial_q
        if isinstance(given, str | list) and "initial_q" not in self.unused:
            return {"initial_q": as_file(given, self.first_values)}
        return {}

    @property
    def env_title(self) -> str:
        return env_title({"env": self.config.env})

    @cached_property
    def budget(self) -> Budget:
        config = self.config
        assert config.max_steps is not None
        return Budget(config.max_steps, config.episodes or UNLIMITED, config.steps or UNLIMITED)

    @cached_property
    def seeds(self) -> Sequence[int]:
        return self.config.seed_list

    @property
    def scoring_steps(self) -> int:
        return self.config.eval_max_steps or self.budget.max_steps

    @cached_property
    def is_continuing(self) -> bool:
        """Whether it is known that no episode can end."""
        return self.problem.mdp is not None and not self.problem.mdp.terminated.any()

    @cached_property
    def clock(self) -> Clock:
        return Clock.of(self.budget, self.is_continuing)

    def learner(self, seed: int = 0) -> tuple[Agent, Setup]:
        """The seed matters only if `initial_q` has several tables, of which it picks one."""
        first = self.first_values[seed % len(self.first_values)]
        setup = setup_for(self.config, self.problem, self.budget, first)
        return self.algorithm.build(setup, options_of(self.config.algorithm)), setup

    def compile(self) -> None:
        """Compile its rollout loop, by running it on no seeds."""
        with self.algorithm.blamed():
            Training(self.problem, *self.learner(), []).session.run([])

    @property
    def steps_a_seed(self) -> int:
        """A guess, to size batches by."""
        return min(self.budget.steps, self.budget.episodes * self._episode_length)

    @property
    def bytes_a_seed(self) -> int:
        names, episodes = self.problem.names, self.steps_a_seed // self._episode_length
        bytes_a_row = 8 * (len(names.actions) + 1) + CHECKPOINTS
        curves = EPISODE.itemsize * episodes + POINT.itemsize * MOST_POINTS
        mdp = self.problem.mdp
        instance = _BYTES_AN_OUTCOME * len(mdp.reward) if mdp and self.problem.draw else 0
        return len(names.rows) * bytes_a_row + self._bytes_of_weights + curves + instance + 1000

    @property
    def memory_a_seed(self) -> int:
        """Its results, their snapshots, and about three working copies of its table."""
        names = self.problem.names
        bytes_a_row = 4 * CHECKPOINTS + 72 + 32 * len(names.actions)
        return self.bytes_a_seed + len(names.rows) * bytes_a_row + 8 * self._bytes_of_weights

    def check_memory(self) -> None:
        limits.check_memory(self.memory_a_seed, "one seed")

    @property
    def _bytes_of_weights(self) -> int:
        tilings = self.problem.live and self.problem.live.tilings
        return 8 * tilings.tiles * len(self.problem.names.actions) if tilings else 0

    @property
    def _episode_length(self) -> int:
        longest, live = self.budget.max_steps, self.problem.live
        if live and live.is_compiled and not self.budget.in_steps:
            return min(longest, _TYPICAL_IN_EQUATIONS)
        return longest if self.is_continuing else min(longest, _TYPICAL_EPISODE)
