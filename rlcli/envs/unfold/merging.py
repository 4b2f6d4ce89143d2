"""Finding the states that look the same and act the same, however their attributes differ."""

from collections import Counter, defaultdict
from collections.abc import Hashable

import numpy as np

from rlcli.envs.search import Found
from rlcli.envs.unfold.effort import Effort
from rlcli.mdp.model import Ints

_DIGITS = 12  # to which two chances must agree
_LINES_AN_OUTCOME = 8


def representatives(found: Found, looks: list[Hashable], effort: Effort) -> Ints:
    """For each state, the first that no play could tell it from (the coarsest bisimulation).

    States start in one block if they look alike. A block splits when its members' chances of
    reaching other blocks differ, and then the states that lead into it are looked at again.
    """
    numbers: dict[Hashable, int] = {}
    block = [numbers.setdefault(look, len(numbers)) for look in looks]
    sizes = Counter(block)
    outcomes: dict[int, list[tuple[int, float, int, int, float]]] = defaultdict(list)
    sources: dict[int, set[int]] = defaultdict(set)
    shared = np.flatnonzero((np.bincount(block) > 1)[block][found.state])
    columns = found.action, found.reward, found.ending, found.next_state, found.probability
    rows = zip(*(column[shared].tolist() for column in columns), strict=True)
    for state, row in zip(found.state[shared].tolist(), rows, strict=True):
        outcomes[state].append(row)
        sources[row[3]].add(state)

    def behaviour(state: int) -> Hashable:
        effort.spend(_LINES_AN_OUTCOME * len(outcomes[state]))
        chances: dict[Hashable, float] = defaultdict(float)
        for action, reward, ending, after, chance in outcomes[state]:
            chances[action, reward, ending, block[after]] += chance
        return frozenset((key, round(chance, _DIGITS)) for key, chance in chances.items())

    doubtful = set(outcomes)
    while doubtful:
        groups: dict[int, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        for state in sorted(doubtful):
            if sizes[block[state]] > 1:
                groups[block[state]][behaviour(state)].append(state)
        doubtful = set()
        for old, by_behaviour in groups.items():
            # Each leads into a new block, so it differs from any member that was not in doubt.
            parts = sorted(by_behaviour.values(), key=len)
            if sum(map(len, parts)) == sizes[old]:
                parts.pop()
            for part in parts:
                sizes[old] -= len(part)
                sizes[new := len(sizes)] = len(part)
                for state in part:
                    block[state] = new
                    doubtful |= sources[state]
    firsts: dict[int, int] = {}
    return np.array([firsts.setdefault(each, state) for state, each in enumerate(block)])
