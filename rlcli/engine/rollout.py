"""The one loop in which every agent meets every world."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Agent, Step
from rlcli.engine.exploration import Explorer
from rlcli.engine.records import Records
from rlcli.engine.streams import EXPLORATION, PLANNING, WORLD, Stream
from rlcli.jit import compiled, index, kernel, stop_requested

UNLIMITED = 2**62

# Out of range for any table: an agent that reads an action it did not ask for gets an error.
_NOT_CHOSEN = index(2**32 - 1)


@compiled
class ChoosesFirst(NamedTuple):
    """For SARSA and its kin, whose update needs the next action."""

    actor: Any

    def before_learning(self, state: int) -> int:
        return index(self.actor.act(state))


@compiled
class ChoosesAfter(NamedTuple):
    """For all other agents, which act on what they have just learned."""

    actor: Any

    def before_learning(self, state: int) -> int:
        return _NOT_CHOSEN


class Trial(NamedTuple):
    agent: Agent
    chooser: ChoosesFirst | ChoosesAfter  # its actor is the explorer, or an agent with an `act`
    explorer: Explorer
    world: Any
    planning: Stream


class Budget(NamedTuple):
    """A seed trains until it has used up its episodes or its steps."""

    max_steps: int
    episodes: int = UNLIMITED
    steps: int = UNLIMITED

    @property
    def in_steps(self) -> bool:
        return self.episodes == UNLIMITED

    @property
    def total(self) -> int:
        return self.steps if self.in_steps else self.episodes


@kernel
def rollout(
    trial: Trial,
    budget: Budget,
    records: Records,
    seeds: NDArray[np.uint64],
    memory: NDArray[np.uint64],
    as_built: NDArray[np.uint64],
    stop: NDArray[np.uint8],
) -> int:
    """Train the seeds one after another, and return how many were finished."""
    agent, chooser, explorer, world, planning = trial
    alpha, visits = explorer.q.alpha, records.visits

    for slot in range(len(seeds)):
        for word in range(len(memory)):
            memory[word] = as_built[word]
        world.rng.seed(seeds[slot], WORLD)
        explorer.rng.seed(seeds[slot], EXPLORATION)
        planning.seed(seeds[slot], PLANNING)
        totals = records.totals[slot]

        while totals.episodes < budget.episodes and totals.steps < budget.steps:
            limit = min(budget.max_steps, budget.steps - totals.steps)
            outcome = world.reset()
            action = _NOT_CHOSEN
            earned, length, failures, last = 0.0, 0, 0, False
            while not last:
                state, seen = outcome.state, outcome.seen
                if action == _NOT_CHOSEN:
                    action = chooser.actor.act(seen)
                outcome = world.step(state, action)
                if stop_requested(stop):
                    return slot
                visits[slot, seen] += 1
                earned += outcome.reward
                failures += outcome.failure
                length += 1
                ended = outcome.terminated
                last = ended | outcome.truncated | (length == limit)

                explorer.rate.tick(True)
                next_action = _NOT_CHOSEN if ended else chooser.before_learning(outcome.seen)
                agent.learn(
                    Step(seen, action, outcome.signal, outcome.seen, next_action, ended, last)
                )
                alpha.tick(True)
                action = next_action

            totals.steps += length
            totals.failures += failures
            whole = outcome.terminated or outcome.truncated or length == budget.max_steps
            if whole and not records.add_episode(slot, earned, length, outcome, explorer.q.tally):
                return slot
            records.add_checkpoints(slot, explorer, seen)
            explorer.rate.tick(False)
            alpha.tick(False)

        records.add_table(slot, explorer.q)
    return len(seeds)
