"""A binary heap of numbered items, in which an item that is already waiting can move up."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from rlcli.jit import Record, compiled, record, record_type

_ENTRY = record_type(priority=float, number=int)


@compiled
class PriorityQueue(NamedTuple):
    heap: NDArray[np.void]  # from place 1, so that a parent's place is half of its child's
    place_of: NDArray[np.int64]  # 0 for an item that is not waiting
    waiting: Record

    @classmethod
    def new(cls, items: int) -> Self:
        waiting = record(record_type(count=int))
        return cls(np.zeros(items + 1, _ENTRY), np.zeros(items, np.int64), waiting)

    def push(self, item: int, priority: float) -> None:
        """Add an item, or raise its priority."""
        place = self.place_of[item]
        if place == 0:
            self.waiting.count += 1
            place = self.waiting.count
        elif self.heap[place].priority >= priority:
            return
        while place > 1 and self.heap[place >> 1].priority < priority:
            self.put(place, self.heap[place >> 1].number, self.heap[place >> 1].priority)
            place >>= 1
        self.put(place, item, priority)

    def pop(self) -> int:
        """Take out the item with the highest priority."""
        if not self.waiting.count:
            raise IndexError("a PriorityQueue is empty")
        heap, first = self.heap, int(self.heap[1].number)
        item, priority = heap[self.waiting.count].number, heap[self.waiting.count].priority
        self.waiting.count -= 1
        place = 1
        while 2 * place <= self.waiting.count:
            child = 2 * place
            child += int(heap[child + 1].priority > heap[child].priority)
            if heap[child].priority <= priority:
                break
            self.put(place, heap[child].number, heap[child].priority)
            place = child
        self.put(place, item, priority)
        self.place_of[first] = 0
        return first

    def put(self, place: int, item: int, priority: float) -> None:
        self.heap[place].number, self.heap[place].priority = item, priority
        self.place_of[item] = place
