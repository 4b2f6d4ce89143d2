"""What the rollout loop writes down about a batch of seeds."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import CHECKPOINTS, UNLIMITED, Budget, Clock
from rlcli.engine.agent import Setup
from rlcli.engine.table import QTable
from rlcli.jit import Record, frozen, record, record_type, unchecked

EPISODE = record_type(reward=float, length=np.uint32, td_error=np.float32)
# The sums are from the start of training, and the means are over the stretch since the last point.
POINT = record_type(total_reward=float, regret=float, best_action=np.float32, td_error=np.float32)
CHECKPOINT = record_type(
    episodes=int,
    steps=int,
    alpha=np.float32,
    exploration=np.float32,
    q_error=float,
    rms_error=float,
)
TOTALS = record_type(
    episodes=int,
    steps=int,
    total_reward=float,
    regret=float,
    best_action=float,  # in the last tenth of the steps
    failures=int,
    cut=int,  # episodes that did not terminate
    rewarded=int,  # episodes whose return was not 0
    mistakes=int,  # steps with any regret
    points=int,  # written so far
    checkpoints=int,
    due=int,  # when the next of either falls
)
_STRETCH = record_type(began=int, error=float, updates=int)
_CURSOR = record_type(slot=int, episode=int)
_FIRST_ROOM = 2**20  # episodes
_REMEMBERED_STEPS = 2**23


class TrueValues(NamedTuple):
    """What some cells of the table should come to hold."""

    states: NDArray[np.uint32]
    actions: NDArray[np.uint32]
    values: NDArray[np.float64]
    first: NDArray[np.int64]  # where each instance's cells begin, and the last one's end

    @classmethod
    def of(cls, tables: NDArray[np.float64]) -> "TrueValues":
        """`tables[instance, state, action]` holds NaN where there is nothing to learn."""
        instances, states, actions = known = np.nonzero(~np.isnan(tables))
        first = np.searchsorted(instances, np.arange(len(tables) + 1))
        cells = frozen(states, np.uint32), frozen(actions, np.uint32)
        return cls(*cells, frozen(tables[known]), frozen(first, np.int64))


@unchecked
class Records(NamedTuple):
    totals: NDArray[np.void]  # [seed]
    q_tables: NDArray[np.float64]  # [seed, state, action]
    weights: NDArray[np.float64]  # [seed, tile, action], under tile coding
    visits: NDArray[np.int64]  # [seed, state]
    episodes: NDArray[np.void]  # one seed's after another's
    points: NDArray[np.void]  # [seed, point]
    metered: NDArray[np.float64]  # [seed, point, the agent's own metric]
    checkpoints: NDArray[np.void]  # [seed, checkpoint]
    snapshots: NDArray[Any]  # [seed, checkpoint]: the policy, as choices or as chances
    # The count of mistakes after each of the latest steps. Which steps are the last tenth is not
    # known until training is over.
    mistakes: NDArray[np.uint32]
    cursor: Record
    stretch: Record
    by_step: bool
    point_times: NDArray[np.int64]
    checkpoint_times: NDArray[np.int64]
    truth: TrueValues
    instances: NDArray[np.int64]  # [seed]: which of its tables the seed is held to

    @classmethod
    def new(
        cls,
        numbers: NDArray[np.uint64],
        setup: Setup,
        clock: Clock,
        truth: TrueValues,
        own_policy: bool,
    ) -> "Records":
        budget, (states, actions), points = setup.budget, setup.q.shape, len(clock.points)
        seeds = len(numbers)
        remembered = min(2 ** budget.most_steps.bit_length(), _REMEMBERED_STEPS)
        policy: Any = (setup.q.shape, np.float64) if own_policy else ((states,), np.uint32)
        return cls(
            np.zeros(seeds, TOTALS),
            np.empty((seeds, *setup.q.shape)),
            np.empty((seeds, len(setup.q.cells) * setup.is_tiled, actions)),
            np.zeros((seeds, states), np.int64),
            np.empty(_room(seeds, budget), EPISODE),
            np.empty((seeds, points), POINT),
            np.empty((seeds, points, len(setup.own_metrics))),
            np.empty((seeds, CHECKPOINTS), CHECKPOINT),
            np.zeros((seeds, CHECKPOINTS, *policy[0]), policy[1]),
            np.empty(remembered, np.uint32),
            record(_CURSOR),
            record(_STRETCH),
            clock.unit == "step",
            frozen(np.append(clock.points, UNLIMITED)),
            frozen(np.append(clock.checkpoints, UNLIMITED)),
            truth,
            frozen(numbers % (len(truth.first) - 1), np.int64),
        )

    def begin(self, slot: int) -> None:
        self.cursor.slot, self.mistakes[0] = slot, 0
        self.stretch.began, self.stretch.error, self.stretch.updates = 0, 0.0, 0
        self.totals[slot].due = min(self.point_times[0], self.checkpoint_times[0])

    def add_episode(self, totals: Record, earned: float, length: int, tally: Record) -> None:
        episode = self.episodes[self.cursor.episode]
        episode.reward, episode.length = earned, length
        episode.td_error = tally.error / max(tally.updates, 1)
        self.stretch.error += tally.error
        self.stretch.updates += tally.updates
        tally.error, tally.updates = 0.0, 0
        self.cursor.episode += 1
        totals.episodes += 1
        totals.rewarded += earned != 0

    def add_point(self, slot: int, tally: Record, readings: NDArray[np.void]) -> None:
        totals, stretch = self.totals[slot], self.stretch
        point = self.points[slot, totals.points]
        point.total_reward, point.regret = totals.total_reward, totals.regret
        point.best_action = self.best_share(totals, totals.steps - stretch.began)
        # The tally is of the episode under way. What it holds now belongs to this stretch alone.
        point.td_error = (stretch.error + tally.error) / max(stretch.updates + tally.updates, 1)
        stretch.began, stretch.error, stretch.updates = totals.steps, -tally.error, -tally.updates
        for place in range(self.metered.shape[2]):
            reading = readings[place]
            mean = reading.total / reading.number if reading.number else np.nan
            self.metered[slot, totals.points, place] = mean
            reading.total, reading.number = 0.0, 0
        totals.points += 1

    def best_share(self, totals: Record, steps: int) -> float:
        """Of the actions in that many latest steps."""
        last = len(self.mistakes) - 1
        steps = min(steps, last)
        before = np.int64(self.mistakes[(totals.steps - steps) & last])
        return 1 - float((totals.mistakes - before) & 0xFFFF_FFFF) / steps

    def add_checkpoint(self, slot: int, q: QTable, exploration: float) -> None:
        totals, truth = self.totals[slot], self.truth
        checkpoint = self.checkpoints[slot, totals.checkpoints]
        checkpoint.episodes, checkpoint.steps = totals.episodes, totals.steps
        checkpoint.alpha, checkpoint.exploration = q.tally.alpha, exploration
        largest, squares = 0.0, 0.0
        begin, end = truth.first[self.instances[slot]], truth.first[self.instances[slot] + 1]
        for n in range(begin, end):
            error = abs(q.get(truth.states[n], truth.actions[n]) - truth.values[n])
            largest, squares = error if error > largest else largest, squares + error * error
        if math.isnan(squares):  # The values have overflowed.
            largest = squares = np.inf
        checkpoint.q_error = largest
        checkpoint.rms_error = math.sqrt(squares / max(end - begin, 1))
        totals.checkpoints += 1

    def end(self, slot: int, q: QTable) -> None:
        totals = self.totals[slot]
        totals.best_action = self.best_share(totals, (totals.steps + 9) // 10)
        for state in range(self.q_tables.shape[1]):
            for action in range(self.q_tables.shape[2]):
                self.q_tables[slot, state, action] = q.get(state, action)
        for tile in range(self.weights.shape[1]):
            for action in range(self.weights.shape[2]):
                self.weights[slot, tile, action] = q.cells[tile, action]


def _room(seeds: int, budget: Budget) -> int:
    """A step budget does not say how many episodes it holds, so the array grows as it fills."""
    return min(seeds * budget.steps, _FIRST_ROOM) if budget.in_steps else seeds * budget.episodes
