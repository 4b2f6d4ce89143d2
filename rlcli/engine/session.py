"""Wire an agent to a world, and run batches of seeds through the rollout loop."""

import time
from collections.abc import Iterator, Sequence
from inspect import ismethod
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from rlcli.budget import Clock
from rlcli.engine.actors import (
    CheckedActor,
    ChoosesAfter,
    ChoosesFirst,
    ExploringStart,
    GreedyPolicy,
    OwnPolicy,
    Usual,
)
from rlcli.engine.agent import Agent, Setup
from rlcli.engine.records import Records, TrueValues
from rlcli.engine.rollout import Trial, rollout
from rlcli.engine.table import QTable
from rlcli.engine.tiles import TiledWorld, TileValues
from rlcli.engine.wrappers import Scheduled, has_own_act, has_own_policy, innermost
from rlcli.jit import frozen, pack

_NO_TRUTH = TrueValues.of(np.empty((1, 0, 0)))


class Session:
    """One thread's learner. Each seed starts from a copy of it as it was built."""

    def __init__(self, agent: Agent, setup: Setup, world: Any, stop: NDArray[np.uint8]) -> None:
        trial = _wired(agent, setup, world)
        self._trial, self._memory = pack(trial, leave={id(array) for array in setup.buffers})
        self._as_built = self._memory.copy()
        self._setup, self._stop = setup, stop
        self._records: Records | None = None
        self.seconds = 0.0  # of this thread's time, in the latest `run`

    @property
    def legal(self) -> NDArray[np.bool_]:
        q = self._trial.q
        return q.legal[: q.shape[0]]

    def run(
        self, seeds: Sequence[int], clock: Clock | None = None, truth: TrueValues | None = None
    ) -> tuple[Records, int]:
        """The records and the number of seeds finished in them: all, unless asked to stop."""
        budget, own_policy = self._setup.budget, isinstance(self._trial.policy, OwnPolicy)
        clock = clock or Clock.of(budget)
        numbers = frozen(seeds, np.uint64)
        records = Records.new(numbers, self._setup, clock, truth or _NO_TRUTH, own_policy)
        self._records = records
        arguments = self._trial, budget, records, numbers, self._memory, self._as_built, self._stop
        train = rollout.prepared(*arguments)  # It runs on this thread, as live worlds need.
        began = time.thread_time()
        while (finished := train(*arguments)) < len(seeds) and not self._stop[0]:
            records.episodes.resize(len(records.episodes) * 5 // 4 + 1, refcheck=False)
        self.seconds = time.thread_time() - began
        return records, finished

    def seeds_done(self) -> float:
        """How far `run` has come, for another thread to show."""
        if self._records is None:
            return 0.0
        budget = self._setup.budget
        used = self._records.totals["steps" if budget.in_steps else "episodes"]
        return float(used.sum() / budget.total)

    def restrict(self, state: int, mask: NDArray[np.bool_]) -> None:
        """Make actions illegal in a state that has not been acted in yet."""
        for table in _tables(self._trial):
            each = len(table.cells) // len(self.legal)
            rows = slice(each * state, each * (state + 1))
            table.legal[rows] = mask
            table.drop_illegal(rows)


def _wired(agent: Agent, setup: Setup, world: Any) -> Trial:
    inner, legal = innermost(agent), setup.q.legal
    policy: GreedyPolicy | OwnPolicy = GreedyPolicy(setup.q)
    actor: Any = setup.explorer
    if has_own_policy(agent):
        policy = OwnPolicy(inner, np.zeros(setup.shape[1]), legal, setup.explorer.rng)
        actor = CheckedActor(policy, legal)
    if has_own_act(agent):
        actor = CheckedActor(inner, legal)
    chooser = (ChoosesFirst if getattr(inner, "chooses_first", False) else ChoosesAfter)(actor)
    if setup.is_tiled:
        world = TiledWorld.new(world, cast(TileValues, setup.q).coder)
    if setup.timed:
        agent = Scheduled(agent, tuple(setup.timed))
    opener = ExploringStart(setup.q, setup.explorer.rng) if setup.exploring_starts else Usual()
    scored = inner if ismethod(getattr(inner, "before_scoring", None)) else Usual()
    parts = setup.q, setup.explorer, world, setup.rng, setup.readings
    return Trial(agent, chooser, opener, policy, scored, *parts)


def _tables(tree: Any) -> Iterator[QTable]:
    if isinstance(tree, QTable):
        yield tree
    elif isinstance(tree, tuple):
        for item in tree:
            yield from _tables(item)
