"""What the rollout loop writes down about a batch of seeds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.exploration import Explorer
from rlcli.engine.table import QTable
from rlcli.jit import Record, compiled, frozen, record, record_type

CHECKPOINTS = 16

EPISODE = record_type(reward=float, length=np.uint32, td_error=np.float32)
TOTALS = record_type(
    episodes=int, steps=int, failures=int, successes=int, cut=int, rewarded=int, checkpoints=int
)
CHECKPOINT = record_type(episodes=int, steps=int, alpha=np.float32, exploration=np.float32)
_CURSOR = record_type(episode=int)


@compiled
class Records(NamedTuple):
    totals: NDArray[np.void]  # [seed]
    q_tables: NDArray[np.float64]  # [seed, state, action]
    visits: NDArray[np.int64]  # [seed, state]
    checkpoints: NDArray[np.void]  # [seed, checkpoint]
    # [checkpoint, seed, state]: the greedy action, or where there is only one, its value.
    snapshots: NDArray[np.float32]
    episodes: NDArray[np.void]  # one seed's after another's
    cursor: Record
    due: NDArray[np.int64]  # when each checkpoint falls, in episodes or in steps
    due_in_steps: bool

    @classmethod
    def new(
        cls, seeds: int, shape: tuple[int, int], room: int, budget: int, in_steps: bool
    ) -> "Records":
        """`room` is for the episodes of all the seeds together."""
        # Checkpoints lie closer together early on, when the policy changes fastest.
        due = np.ceil(budget * np.linspace(0, 1, CHECKPOINTS + 1)[1:] ** 2)
        return cls(
            np.zeros(seeds, TOTALS),
            np.empty((seeds, *shape)),
            np.zeros((seeds, shape[0]), np.int64),
            np.zeros((seeds, CHECKPOINTS), CHECKPOINT),
            np.zeros((CHECKPOINTS, seeds, shape[0]), np.float32),
            np.empty(room, EPISODE),
            record(_CURSOR),
            frozen(np.append(due, 2**62), np.int64),
            in_steps,
        )

    def add_episode(
        self, slot: int, earned: float, length: int, end: Record, tally: Record
    ) -> bool:
        """False if there is no room for it."""
        if self.cursor.episode == len(self.episodes):
            return False
        episode, totals = self.episodes[self.cursor.episode], self.totals[slot]
        episode.reward, episode.length = earned, length
        episode.td_error = tally.error / max(tally.updates, 1)
        tally.error, tally.updates = 0.0, 0
        self.cursor.episode += 1
        totals.episodes += 1
        totals.successes += end.success
        totals.cut += not end.terminated
        totals.rewarded += earned != 0
        return True

    def add_checkpoints(self, slot: int, explorer: Explorer, state: int) -> None:
        totals, top = self.totals[slot], explorer.q.top
        now = totals.steps if self.due_in_steps else totals.episodes
        while now >= self.due[totals.checkpoints]:
            checkpoint = self.checkpoints[slot, totals.checkpoints]
            checkpoint.episodes, checkpoint.steps = totals.episodes, totals.steps
            checkpoint.alpha = explorer.q.tally.alpha
            checkpoint.exploration = explorer.rate.peek(state, 0, 0)
            snapshot = self.snapshots[totals.checkpoints, slot]
            for row in range(len(top)):
                snapshot[row] = top[row].action if explorer.q.actions() > 1 else top[row].value
            totals.checkpoints += 1

    def add_table(self, slot: int, q: QTable) -> None:
        for state in range(len(q.cells)):
            for action in range(q.actions()):
                self.q_tables[slot, state, action] = q.cells[state, action]
