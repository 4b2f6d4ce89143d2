"""The one loop in which every agent meets every world."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Budget
from rlcli.engine.actors import (
    NOT_CHOSEN,
    ChoosesAfter,
    ChoosesFirst,
    ExploringStart,
    GreedyPolicy,
    OwnPolicy,
    Usual,
)
from rlcli.engine.agent import Agent, Step
from rlcli.engine.exploration import Explorer
from rlcli.engine.records import Records
from rlcli.engine.streams import EXPLORATION, PLANNING, WORLD, Stream
from rlcli.engine.table import QTable
from rlcli.jit import index, kernel, rarely, stop_requested


class Trial(NamedTuple):
    """All that changes while a seed trains."""

    agent: Agent
    chooser: ChoosesFirst | ChoosesAfter
    opener: ExploringStart | Usual
    policy: GreedyPolicy | OwnPolicy
    scored: Any  # the agent, if it has `before_scoring`
    q: QTable
    explorer: Explorer
    world: Any
    planning: Stream
    readings: NDArray[np.void]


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
    """Train the seeds one after another, and return how many are finished.

    It returns early if asked to stop, or for more room for episodes. Called again, it goes on.
    """
    agent, chooser, opener, policy, scored, q, explorer, world, planning, readings = trial
    visits, recent = records.visits, records.mistakes
    for slot in range(records.cursor.slot, len(seeds)):
        totals = records.totals[slot]
        if totals.steps == 0:
            for word in range(len(memory)):
                memory[word] = as_built[word]
            world.rng.seed(seeds[slot], WORLD)
            explorer.rng.seed(seeds[slot], EXPLORATION)
            planning.seed(seeds[slot], PLANNING)
            records.begin(slot)

        while totals.episodes < budget.episodes and totals.steps < budget.steps:
            if records.cursor.episode == len(records.episodes):
                return slot
            began, reward_before = totals.steps, totals.total_reward
            steps, cut_at = began, min(began + budget.max_steps, budget.steps)
            outcome = world.reset()
            action, earned, last = opener.first_action(outcome.seen), 0.0, False
            while not last:
                # Step until the episode is over, or until something is due to be written down.
                pause_at = min(cut_at, totals.due) if records.by_step else cut_at
                regret, mistakes, failures = totals.regret, totals.mistakes, totals.failures
                while True:
                    state, seen = outcome.state, outcome.seen
                    if action == NOT_CHOSEN:
                        action = index(chooser.actor.act(seen))
                    outcome = world.step(state, action)
                    if rarely(stop_requested(stop)):
                        return slot
                    steps += 1
                    visits[slot, q.row(seen)] += 1
                    earned += outcome.reward
                    failures += outcome.failure
                    regret += outcome.regret
                    mistakes += outcome.regret > 0
                    recent[np.uint32(steps & (len(recent) - 1))] = mistakes & 0xFFFF_FFFF
                    ended = outcome.terminated
                    last = ended | outcome.truncated | (steps == cut_at)
                    explorer.rate.tick(True)
                    next_action = NOT_CHOSEN if ended else chooser.before_learning(outcome.seen)
                    agent.learn(
                        Step(seen, action, outcome.signal, outcome.seen, next_action, ended, last)
                    )
                    q.alpha.tick(True)
                    action = next_action
                    if last | (steps == pause_at):
                        break

                totals.steps, totals.total_reward = steps, reward_before + earned
                totals.regret, totals.mistakes, totals.failures = regret, mistakes, failures
                # An episode that only the budget cuts off is not finished.
                if ended or outcome.truncated or steps - began == budget.max_steps:
                    totals.cut += not ended
                    records.add_episode(totals, earned, steps - began, q.tally)
                now = steps if records.by_step else totals.episodes
                while rarely(now == totals.due):
                    if now == records.point_times[totals.points]:
                        records.add_point(slot, q.tally, readings)
                    else:
                        scored.before_scoring()
                        policy.write(records.snapshots[slot, totals.checkpoints])
                        records.add_checkpoint(slot, q, explorer.rate.peek(seen, 0, 0))
                    totals.due = min(
                        records.point_times[totals.points],
                        records.checkpoint_times[totals.checkpoints],
                    )
            explorer.rate.tick(False)
            q.alpha.tick(False)
        records.end(slot, q)
    return len(seeds)
