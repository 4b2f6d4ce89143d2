"""Wire an agent to a world, and run batches of seeds through the rollout loop."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.agent import Agent, Setup
from rlcli.engine.live import LiveWorld
from rlcli.engine.records import Records
from rlcli.engine.rollout import Budget, ChoosesAfter, ChoosesFirst, Trial, rollout
from rlcli.engine.table import QTable
from rlcli.engine.wrappers import CheckedActor, Recorder
from rlcli.jit import frozen, pack

_FIRST_ROOM = 2**24  # episodes; untouched memory costs nothing


class Session:
    """One thread's learner. Each seed starts from a copy of it as it was built."""

    def __init__(
        self, agent: Agent, setup: Setup, world: Any, budget: Budget, stop: NDArray[np.uint8]
    ) -> None:
        inner = agent.agent if isinstance(agent, Recorder) else agent
        actor = CheckedActor(inner, setup.q.legal) if hasattr(inner, "act") else setup.explorer
        chooser = (ChoosesFirst if getattr(inner, "chooses_first", False) else ChoosesAfter)(actor)
        trial = Trial(agent, chooser, setup.explorer, world, setup.rng)
        self._trial, self._memory = pack(trial, leave={id(array) for array in setup.buffers})
        self._as_built = self._memory.copy()
        self._shape, self._budget, self._stop = setup.shape, budget, stop
        self._records: Records | None = None

    @property
    def legal(self) -> NDArray[np.bool_]:
        return self._trial.explorer.q.legal

    def run(self, seeds: Sequence[int]) -> tuple[Records, int]:
        """The logbook and the number of seeds finished in it: all, unless asked to stop."""
        budget = self._budget
        most = len(seeds) * min(budget.episodes, budget.steps)
        # A step budget does not say how many episodes it holds, so guess. A model's seed can be run
        # again if the guess is short, but a live environment cannot be wound back.
        can_guess = budget.in_steps and not isinstance(self._trial.world, LiveWorld)
        room = min(most, _FIRST_ROOM) if can_guess else most
        while True:
            records = self._records = self._new_records(len(seeds), room)
            arguments = self._arguments(records, seeds)
            finished = rollout.prepared(*arguments)(*arguments)  # on this thread, for live worlds
            if finished == len(seeds) or self._stop[0]:
                return records, finished
            room = min(most, 4 * room)

    def compile(self) -> None:
        rollout.prepared(*self._arguments(self._new_records(0, 0), []))

    def seeds_done(self) -> float:
        """How far `run` has come, for another thread to show."""
        if self._records is None:
            return 0.0
        used = self._records.totals["steps" if self._budget.in_steps else "episodes"]
        return float(used.sum() / self._budget.total)

    def restrict(self, state: int, mask: NDArray[np.bool_]) -> None:
        """Make actions illegal in a state that has not been acted in yet."""
        for table in _tables(self._trial):
            each = len(table.cells) // len(self.legal)
            rows = slice(each * state, each * (state + 1))
            table.legal[rows] = mask
            table.drop_illegal(rows)

    def _new_records(self, seeds: int, room: int) -> Records:
        return Records.new(seeds, self._shape, room, self._budget.total, self._budget.in_steps)

    def _arguments(self, records: Records, seeds: Sequence[int]) -> tuple[Any, ...]:
        numbers = frozen(seeds, np.uint64)
        return self._trial, self._budget, records, numbers, self._memory, self._as_built, self._stop


def _tables(tree: Any) -> Iterator[QTable]:
    if isinstance(tree, QTable):
        yield tree
    elif isinstance(tree, tuple):
        for item in tree:
            yield from _tables(item)
