"""Scoring policies by playing them, where there is no model."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import UNLIMITED
from rlcli.engine.play import ByChances, ByTiles, play
from rlcli.engine.rates import Timed
from rlcli.engine.tiles import TiledWorld, TileValues
from rlcli.envs.gym.simulations import Simulation
from rlcli.errors import InputError
from rlcli.jit import frozen
from rlcli.mdp.model import Floats
from rlcli.mdp.paths import LIMIT, NOWHERE, new_paths
from rlcli.mdp.policy import Policy
from rlcli.scoring.episodes import AT_RANDOM, PLAYED, scores_of

Actor = ByChances | ByTiles

_LONGEST_PATH = 1000
_MOST_FIXED_RULES = 16
_LONGEST_BASELINE = 10_000  # steps of an episode. A rule that goes on past it is given up on.
_BASELINE_STEPS = 500  # an episode, on average. Of longer episodes, training plays fewer.


class Sampler:
    """Plays several seeds at once only in a compiled simulation."""

    def __init__(
        self, simulation: Simulation, max_steps: int, reset_seeds: Sequence[int] = ()
    ) -> None:
        """With `reset_seeds`, a policy gets one episode from each `reset(seed=...)`."""
        self._simulation, self._live = simulation, simulation.live
        self._max_steps, self._reset_seeds = max_steps, reset_seeds
        self._actions = len(self._live.names.actions)
        rows = len(self._live.names.rows) if self._live.action_mask else 1
        self._legal = np.ones((rows, self._actions), bool)

    def by_policy(self, policy: Policy) -> Actor:
        return ByChances(frozen(policy.chances, float), self._legal)

    def by_weights(self, weights: Floats) -> Actor:
        """The greedy policies of tile weights [seed, tile, action]."""
        assert self._live.tilings is not None
        q = TileValues.new(0, self._live.tilings, self._actions, Timed.new(0, 0))
        return ByTiles(frozen(weights), q)

    def score(
        self, actor: Actor, seeds: Sequence[int], episodes: int
    ) -> tuple[dict[str, Floats], NDArray[Any]]:
        """For each seed its scores, and the path of its first episode."""
        longest = min(self._max_steps, _LONGEST_PATH)
        steps = np.full((len(seeds), longest + 1, 2), (NOWHERE, 0), np.int32)
        played = self._played(actor, seeds, episodes, (self._max_steps, UNLIMITED), steps)
        scores = scores_of(played, self._simulation.marks_success, self._live.shaping is not None)
        if self._reset_seeds:
            scores["episode_std"] = played["reward"].std(axis=1)
        paths, first = new_paths(len(seeds), longest), played[:, 0]
        paths["states"], paths["actions"] = steps[..., 0], steps[:, :-1, 1]
        paths["steps"] = np.minimum(first["steps"], longest)
        paths["end"] = np.where(first["steps"] > longest, LIMIT, first["end"])
        return scores, paths

    def baselines(self, seeds: Sequence[int], episodes: int) -> NDArray[Any]:
        """[seed, episode]: each seed's share for the random policy, then for each fixed rule."""
        has_rules = self._actions <= _MOST_FIXED_RULES and not self._live.action_mask
        shares = {AT_RANDOM: 5} | dict.fromkeys(range(self._actions * has_rules), 20)
        counts = {rule: -(-episodes // share) for rule, share in shares.items()}
        return np.hstack(
            [self.rule(rule, seeds, n, n * _BASELINE_STEPS) for rule, n in counts.items()]
        )

    def rule(
        self, rule: int, seeds: Sequence[int], episodes: int, enough_steps: int = UNLIMITED
    ) -> NDArray[Any]:
        """An episode that was not played has no steps."""
        chances = (np.arange(self._actions) == rule) | (rule == AT_RANDOM)
        actor = self.by_policy(Policy.of_chances(chances[None] / chances.sum()))
        limit = min(self._max_steps, _LONGEST_BASELINE)
        no_paths = np.empty((len(seeds), 0, 2), np.int32)
        played = self._played(actor, seeds, episodes, (limit, enough_steps), no_paths)
        played["rule"] = rule
        if limit < self._max_steps:
            played["reward"][(played["steps"] == limit) & (played["end"] == LIMIT)] = np.nan
        return played

    def _played(
        self,
        actor: Actor,
        seeds: Sequence[int],
        episodes: int,
        limits: tuple[int, int],
        paths: NDArray[Any],
    ) -> NDArray[Any]:
        simulation, world = self._simulation, self._simulation.world
        if isinstance(actor, ByTiles):
            world = TiledWorld.new(world, actor.q.coder)
        played = np.zeros((len(seeds), len(self._reset_seeds) or episodes), PLAYED)
        records = played.view((np.record, PLAYED))  # for `episode.reward` in uncompiled code
        arguments = world, actor, frozen(seeds, np.uint64), *limits, records, paths, simulation.stop
        with simulation.scoring(seeds, self._legal.__setitem__, self._reset_seeds):
            # A world in Python must stay on this thread.
            code = play if self._live.is_compiled else play.prepared(*arguments)
            silent = code(*arguments)
        if silent >= 0:
            state = self._live.names.rows[silent]
            raise InputError(f"the policy reaches state '{state}', and gives no action there.")
        return played
