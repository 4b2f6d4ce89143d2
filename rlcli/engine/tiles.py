"""Tile coding: action values as sums over several offset grids. Sutton and Barto, section 9.5.4.

Agents know a state only as a number. Here each new observation gets the next number, which stands
for its tiles. The first numbers are kept for the centres of the cells, so what a run saves as its
table is the values there.
"""

import math
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.engine.cells import Axes, Cut
from rlcli.engine.rates import Rate, Timed
from rlcli.engine.streams import Stream
from rlcli.engine.table import TALLY, QTable
from rlcli.engine.worlds import OUTCOME
from rlcli.errors import RunFailed
from rlcli.jit import Record, compiled, frozen, index, inline, record, record_type, unchecked

REMEMBERED = 2**14  # observations, which is enough for the longest n-step return
_NUMBERS = 2**22  # They count up to here, and begin again.
_FORGOTTEN = (
    f"the algorithm went back to a state from over {REMEMBERED:,} steps ago, and tile coding does "
    "not keep them for so long. Lower max_steps, or leave out tilings."
)


class Tilings(NamedTuple):
    cuts: tuple[Cut, ...]
    number: int

    @property
    def tiles(self) -> int:
        """A shifted grid needs one more tile along each axis."""
        return self.number * math.prod(cut.bins + _is_shifted(cut) for cut in self.cuts)

    def offsets(self) -> list[NDArray[np.uint32]]:
        """For each axis, [slice, tiling]: what it adds to the number of the tile.

        A tiling is shifted by whole slices, `number` to a bin. Each axis has a shift of its own
        (1, 3, 5, ... for eight tilings), or values would spread along the diagonal.
        """
        shifts = (shift for shift in count(1) if math.gcd(shift, self.number) == 1)
        tilings, stride, offsets = np.arange(self.number), self.tiles // self.number, []
        for cut in (cut for cut in self.cuts if cut.bins > 1):
            stride //= cut.bins + _is_shifted(cut)
            shifted = tilings * (next(shifts) if _is_shifted(cut) else 0) % self.number
            slices = np.arange(cut.bins * self.number)[:, None]
            offsets.append(((slices + shifted) // self.number * stride).astype(np.uint32))
        return offsets


def _is_shifted(cut: Cut) -> bool:
    return cut.bins > 1 and not cut.is_whole


@unchecked
class TileCoder(NamedTuple):
    slices: Axes
    places: NDArray[np.uint32]  # [axis]: which of the observed numbers it is
    offsets: NDArray[np.uint32]  # [axis, slice, tiling]
    first_tiles: NDArray[np.uint32]  # of each tiling
    centres: int
    tiles: NDArray[np.uint32]  # [place, tiling]: the centres', then the latest observations'
    cells: NDArray[np.uint32]  # [place]
    clock: Record

    @classmethod
    def new(cls, tilings: Tilings) -> "TileCoder":
        number, each_axis = tilings.number, tilings.offsets()
        first_tiles = np.arange(number, dtype=np.uint32) * (tilings.tiles // number)
        observed = [place for place, cut in enumerate(tilings.cuts) if cut.bins > 1]
        offsets = np.zeros((len(each_axis), max(map(len, each_axis), default=0), number), np.uint32)
        centres = first_tiles[None]
        for padded, axis in zip(offsets, each_axis, strict=True):
            padded[: len(axis)] = axis
            centres = (centres[:, None] + axis[number // 2 :: number]).reshape(-1, number)
        sliced = [cut._replace(bins=cut.bins * number ** (cut.bins > 1)) for cut in tilings.cuts]
        return cls(
            Axes.of(sliced),
            frozen(observed, np.uint32),
            frozen(offsets),
            frozen(first_tiles),
            len(centres),
            np.pad(centres, ((0, REMEMBERED), (0, 0))),
            np.arange(len(centres) + REMEMBERED, dtype=np.uint32),
            record(record_type(latest=int)),
        )

    def see(self, observed: NDArray[np.float64], cell: int) -> int:
        """The number of a new observation."""
        self.clock.latest = (self.clock.latest + 1) & (_NUMBERS - 1)
        state = index(self.centres + self.clock.latest)
        place = self.place(state)
        tiles = self.tiles[place]
        for tiling in range(len(tiles)):
            tiles[tiling] = self.first_tiles[tiling]
        for axis in range(len(self.offsets)):
            number = self.places[axis]
            offsets = self.offsets[axis, self.slices.bin(number, observed[number])]
            for tiling in range(len(tiles)):
                tiles[tiling] += offsets[tiling]
        self.cells[place] = cell
        return state

    def place(self, state: int) -> int:
        time = np.int64(state) - self.centres
        if time < 0:
            return index(state)
        if (self.clock.latest - time) & (_NUMBERS - 1) >= REMEMBERED:
            raise RunFailed(_FORGOTTEN)
        return index(self.centres + (time & (REMEMBERED - 1)))


@compiled
class TiledWorld(NamedTuple):
    """Shows the agent the tiles of what another world `observed`."""

    world: Any
    coder: TileCoder
    outcome: Record
    rng: Stream

    @classmethod
    def new(cls, world: Any, coder: TileCoder) -> "TiledWorld":
        return cls(world, coder, record(OUTCOME), world.rng)

    def reset(self) -> Record:
        return self.tiled(self.world.reset())

    def step(self, state: int, action: int) -> Record:
        return self.tiled(self.world.step(state, action))

    def tiled(self, plain: Record) -> Record:
        tiled = self.outcome
        tiled.state, tiled.seen = plain.state, self.coder.see(self.world.observed, plain.seen)
        tiled.reward, tiled.signal = plain.reward, plain.signal
        tiled.terminated, tiled.truncated = plain.terminated, plain.truncated
        tiled.success, tiled.failure = plain.success, plain.failure
        return tiled


@compiled
class TileValues(NamedTuple):
    """Answers the calls of a QTable. A change of value is shared equally among the tilings."""

    cells: NDArray[np.float64]  # the weights: [tile, action]
    coder: TileCoder
    rows_a_state: int  # see Setup.new_table
    ranking: QTable  # one row, so that ties are broken as they are everywhere else
    legal: NDArray[np.bool_]
    alpha: Rate
    tally: Record

    @classmethod
    def new(cls, value: float, tilings: Tilings, actions: int, alpha: Rate) -> "TileValues":
        weights = np.full((tilings.tiles, actions), value / tilings.number)
        ranking = QTable.new(0, np.ones((1, actions), bool), Timed.new(0, 0))
        legal = np.broadcast_to(True, (2**32, actions))  # This takes no memory.
        return cls._make((weights, TileCoder.new(tilings), 1, ranking, legal, alpha, record(TALLY)))

    @property
    def shape(self) -> tuple[int, int]:
        """Of the table that is saved."""
        return self.coder.centres, self.cells.shape[1]

    def repeated(self, rows_a_state: int) -> "TileValues":
        return self._replace(cells=self.cells.repeat(rows_a_state, 0), rows_a_state=rows_a_state)

    # These need only `get`, `set` and the fields that both kinds have.
    actions = QTable.actions  # type: ignore[misc]
    random = QTable.random  # type: ignore[misc]
    update = QTable.update  # type: ignore[misc]

    def row(self, state: int) -> int:
        return index(self.coder.cells[self.coder.place(state)])

    def tiles_of(self, state: int) -> tuple[NDArray[np.uint32], int]:
        """Also which of a tile's rows this is, where a state has several."""
        rows = self.rows_a_state
        seen, copy = (index(state), 0) if rows == 1 else (index(state // rows), state % rows)
        return self.coder.tiles[self.coder.place(seen)], index(copy)

    def get(self, state: int, action: int) -> float:
        tiles, copy = self.tiles_of(state)
        return _total(self.cells[copy:, action], tiles, self.rows_a_state)

    def set(self, state: int, action: int, value: float) -> None:
        tiles, copy = self.tiles_of(state)
        share = (value - self.get(state, action)) / len(tiles)
        _raise(self.cells[copy:, action], tiles, self.rows_a_state, share)

    def rank(self, state: int) -> None:
        for action in range(self.cells.shape[1]):
            self.ranking.cells[0, action] = self.get(state, action)
        self.ranking.rank(0, 0)

    def best(self, state: int) -> float:
        self.rank(state)
        return self.ranking.best(0)

    def first_best(self, state: int) -> int:
        self.rank(state)
        return self.ranking.first_best(0)

    def mean(self, state: int) -> float:
        self.rank(state)
        return self.ranking.mean(0)

    def greedy(self, state: int, rng: Stream) -> int:
        self.rank(state)
        return self.ranking.greedy(0, rng)


# Tiles are always in range, so these two loops go without the checks that methods have.
@inline
def _total(weights: NDArray[np.float64], tiles: NDArray[np.uint32], stride: int) -> float:
    total = 0.0
    for tiling in range(len(tiles)):
        total += weights[index(tiles[tiling] * stride)]
    return total


@inline
def _raise(weights: NDArray[np.float64], tiles: NDArray[np.uint32], stride: int, by: float) -> None:
    for tiling in range(len(tiles)):
        weights[index(tiles[tiling] * stride)] += by
