"""Playing finished policies, to score them where there is no model."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.streams import EVALUATION, Stream
from rlcli.engine.tiles import TileValues
from rlcli.jit import compiled, index, kernel, stop_requested
from rlcli.mdp.paths import END, FAILURE, GOAL, LIMIT
from rlcli.mdp.policy import UNSAID


@compiled
class ByChances(NamedTuple):
    """Along an axis of length 1, the same holds for every seed or in every state."""

    chances: NDArray[np.float64]  # [seed, state, action]
    legal: NDArray[np.bool_]  # [state, action]

    def begin(self, slot: int) -> None:
        pass

    def act(self, slot: int, state: int, rng: Stream) -> int:
        seeds, states, actions = self.chances.shape
        chances = self.chances[min(slot, seeds - 1), min(state, states - 1)]
        legal = self.legal[min(state, len(self.legal) - 1)]
        total = 0.0
        for action in range(actions):
            total += chances[action] * legal[action]
        if total == 0:
            return self.first_legal(chances, legal)
        draw, choice = rng.uniform() * total, 0
        for action in range(actions - 1):
            draw -= chances[action] * legal[action]
            choice += draw >= 0
        return choice

    def first_legal(self, chances: NDArray[np.float64], legal: NDArray[np.bool_]) -> int:
        """A mask may rule out the choice in a state that training never saw, where all tie."""
        first, is_said = 0, False
        for action in range(len(legal) - 1, -1, -1):
            first, is_said = action if legal[action] else first, is_said or chances[action] > 0
        return first if is_said else UNSAID


@compiled
class ByTiles(NamedTuple):
    weights: NDArray[np.float64]  # [seed, tile, action]
    q: TileValues

    def begin(self, slot: int) -> None:
        for tile in range(self.weights.shape[1]):
            for action in range(self.weights.shape[2]):
                self.q.cells[tile, action] = self.weights[slot, tile, action]

    def act(self, slot: int, state: int, rng: Stream) -> int:
        return self.q.first_best(state)


@kernel
def play(
    world: Any,
    actor: ByChances | ByTiles,
    seeds: NDArray[np.uint64],
    max_steps: int,
    enough_steps: int,
    episodes: NDArray[np.void],
    paths: NDArray[np.int32],
    stop: NDArray[np.uint8],
) -> int:
    """Fill in `episodes[seed, episode]`, and `paths[seed, step]` with each first one's states and
    actions. If the actor has no action in a state, give up and return that state; else -1.

    A seed stops once it has played `enough_steps`, in two episodes or in one that was cut.
    """
    for slot in range(len(seeds)):
        world.rng.seed(seeds[slot], EVALUATION)
        actor.begin(slot)
        played, steps = 0, 0
        for number in range(episodes.shape[1]):
            if played >= enough_steps and (number >= 2 or steps == max_steps):
                break
            outcome, kept = world.reset(), 0 if number else paths.shape[1]
            reward, signal, steps = 0.0, 0.0, 0
            while steps < max_steps and not (outcome.terminated | outcome.truncated):
                if stop_requested(stop):
                    return -1
                action = np.int64(actor.act(slot, outcome.seen, world.rng))
                if action == UNSAID:
                    return int(outcome.seen)
                if steps < kept:
                    paths[slot, steps, 0], paths[slot, steps, 1] = outcome.state, action
                outcome = world.step(outcome.state, index(action))
                reward, signal, steps = reward + outcome.reward, signal + outcome.signal, steps + 1
            if steps < kept:
                paths[slot, steps, 0] = outcome.state
            episode, played = episodes[slot, number], played + steps
            episode.reward, episode.signal, episode.steps = reward, signal, steps
            ending = FAILURE if outcome.failure else END
            episode.end = GOAL if outcome.success else ending if outcome.terminated else LIMIT
    return -1
