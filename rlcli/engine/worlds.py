"""Worlds that a model drives. `reset()` and `step(state, action)` each give an OUTCOME."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.streams import Stream
from rlcli.jit import (
    Record,
    compiled,
    either,
    frozen,
    index,
    kernel,
    record,
    record_type,
    unchecked,
)
from rlcli.mdp.model import MDP

OUTCOME = record_type(
    reward=float,  # the task's own
    signal=float,  # what the learner is told: the reward with any shaping
    regret=float,  # V*(s) − Q*(s, a) of the action that led here, where that is known
    state=np.uint32,
    seen=np.uint32,  # the state's row in the Q-table
    terminated=bool,
    truncated=bool,
    success=bool,
    failure=bool,
    noise=np.float32,
)
# A slot that is drawn gives its own outcome `keep` times in 2**32, and otherwise that of `alias`.
_SLOT = record_type(keep=np.uint32, alias=np.uint32)
_CLOCK = record_type(steps=int)


@unchecked
class TableWorld(NamedTuple):
    """Each pair has at least one slot in `outcomes`, and the starts follow as one more pair.

    A stack has such a pair for each instance. Their number is a power of two, and the last bits of
    the seed choose among them.
    """

    outcomes: NDArray[np.void]
    slots: NDArray[np.void]
    first: NDArray[np.uint32]
    n_actions: int
    certain: bool
    instances: int
    rng: Stream

    def reset(self) -> Record:
        instance = self.rng.state.seed & (self.instances - 1)
        return self.draw(index(len(self.first) - 1 - self.instances + instance))

    def step(self, state: int, action: int) -> Record:
        pair = index(state * self.n_actions + action)
        return self.outcomes[pair] if self.certain else self.draw(pair)

    def draw(self, pair: int) -> Record:
        """Walker's alias method: one draw and no search, however many outcomes there are."""
        first = self.first[pair]
        place, rest = self.rng.below_and_rest(self.first[index(pair + 1)] - first)
        slot = index(first + place)
        drawn = self.slots[slot]
        return self.outcomes[either(rest < drawn.keep, slot, drawn.alias)]


@compiled
class NoisyWorld(NamedTuple):
    """Adds normal noise to the rewards of another world."""

    world: Any
    rng: Stream
    noisy: Record

    def reset(self) -> Record:
        return self.world.reset()

    def step(self, state: int, action: int) -> Record:
        quiet, noisy = self.world.step(state, action), self.noisy
        noise = float(quiet.noise) * self.rng.normal() if quiet.noise else 0.0
        noisy.reward, noisy.signal = quiet.reward + noise, quiet.signal + noise
        noisy.state, noisy.seen, noisy.terminated = quiet.state, quiet.seen, quiet.terminated
        noisy.success, noisy.failure, noisy.regret = quiet.success, quiet.failure, quiet.regret
        return noisy


@compiled
class ChangingWorld(NamedTuple):
    """One world for a number of steps, and another from then on."""

    before: Any
    after: Any
    steps_before: int
    clock: Record
    rng: Stream

    def reset(self) -> Record:
        return self.before.reset()

    def step(self, state: int, action: int) -> Record:
        self.clock.steps += 1
        if self.clock.steps <= self.steps_before:
            return self.before.step(state, action)
        return self.after.step(state, action)


@dataclass(frozen=True, eq=False)
class Regrets:
    """What each action gives away: V*(s) − Q*(s, a), and 0 for the best ones."""

    table: NDArray[np.float64]  # [state, action]
    earlier: "Regrets | None" = None  # in the model's earlier form, if it changes


def model_world(mdp: MDP, regrets: Regrets | None = None) -> Any:
    rng = Stream.new()
    world: Any = _table_world(mdp, regrets)._replace(rng=rng)
    if mdp.earlier:
        steps, before = mdp.earlier
        first = _table_world(before, regrets and regrets.earlier)._replace(rng=rng)
        world = ChangingWorld(first, world, steps, record(_CLOCK), rng)
    return world if mdp.noise is None else NoisyWorld(world, rng, record(OUTCOME))


@lru_cache(maxsize=4)
def _table_world(mdp: MDP, regrets: Regrets | None) -> TableWorld:
    start = mdp.training_start
    starts = np.flatnonzero(start)
    each_pair = np.maximum(np.diff(mdp.first), 1)
    sizes = np.append(each_pair, np.full(mdp.instances, len(starts) // mdp.instances))
    first = frozen(np.append(0, np.cumsum(sizes)), np.uint32)
    outcomes = np.zeros(first[-1], OUTCOME)
    steps = outcomes[: -len(starts)]
    real = np.repeat(mdp.legal.ravel(), each_pair)
    for field in ("reward", "terminated", "success", "failure", "noise"):
        if getattr(mdp, field) is not None:
            steps[field][real] = getattr(mdp, field)
    steps["signal"][real] = mdp.reward if mdp.bonus is None else mdp.reward + mdp.bonus
    if regrets:
        steps["regret"][real] = mdp.each_outcome(regrets.table)
    steps["state"][real] = mdp.next_state
    outcomes["state"][len(steps) :] = starts
    outcomes["seen"] = mdp.row_of[outcomes["state"]]
    slots = np.zeros(len(outcomes), _SLOT)
    slots["alias"] = np.arange(len(slots), dtype=np.uint32)
    if len(slots) > len(sizes):
        chance = np.ones(len(outcomes))
        chance[: len(steps)][real] = mdp.probability
        chance[len(steps) :] = start[starts]
        _pair_off(slots, first.astype(np.int64), chance)
    certain = bool(len(steps) == len(each_pair))
    actions = index(mdp.n_actions)
    tables = frozen(outcomes), frozen(slots), first
    return TableWorld(*tables, actions, certain, mdp.instances, Stream.new())


@kernel
def _pair_off(
    slots: NDArray[np.void], first: NDArray[np.int64], share: NDArray[np.float64]
) -> None:
    """Make every slot equally likely, by topping up each rare outcome from a common one."""
    for pair in range(len(first) - 1):
        begin, end = first[pair], first[pair + 1]
        for slot in range(begin, end):
            share[slot] *= end - begin
        donor = begin
        for slot in range(begin, end):
            rare = slot
            while share[rare] < 1.0 and rare <= slot:
                while donor < end and share[donor] <= 1.0:
                    donor += 1
                if donor == end:
                    break
                slots[rare].keep = min(np.ceil(np.float32(share[rare]) * 2.0**32), 2**32 - 1)
                slots[rare].alias = donor
                share[donor] -= 1.0 - share[rare]
                rare = donor
