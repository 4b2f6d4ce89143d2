"""From what the search found to a model whose rows are the environment's own observations."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import replace

import numpy as np

from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.problem import Problem
from rlcli.envs.search import Found
from rlcli.envs.unfold.exploring import State
from rlcli.envs.unfold.nodes import CUT_SHORT, ENDED, NO_ROW, Ending
from rlcli.envs.unfold.snapshots import Described
from rlcli.envs.unfold.stops import NoTable
from rlcli.mdp.model import MDP, Ints, from_arrays
from rlcli.mdp.names import Label, Labels, Names
from rlcli.wording import NONE

Describe = Callable[[int], dict[str, Described]]  # from a snapshot's number

_SPARSEST = 50  # Name no variables if less than one observation in this many can be reached.


def as_problem(
    found: Found, same_as: Ints, live: LiveEnv, met: list[Label], describe: Describe
) -> Problem:
    """`same_as` gives the state that each is merged into.

    `met` lists the observations that came up, if their space has too many points to number.
    """
    nodes = [node for node, _ in found.states]
    rows = np.array([node.row for node in nodes])
    names = live.names
    if met:
        labels, rows = _renumbered(met, rows)
        names = replace(names, states=labels)
        live = live.numbered_by(replace(live.numbering, met=tuple(labels), spare=1))
    masks = {(node.row, node.mask) for node in nodes if node.mask}
    if len(masks) > len(dict(masks)):
        raise NoTable("its action mask depends on more than the observation")
    if not names.states.variable_names:
        behind = {(row, node.snapshot) for row, node in zip(rows.tolist(), nodes, strict=True)}
        names = replace(names, states=_with_variables(names.states, behind, describe))
    kept = np.flatnonzero((same_as == np.arange(len(rows))) & (rows != NO_ROW))
    acting = [state for state in kept.tolist() if nodes[state].snapshot != ENDED]
    if len(set(rows[acting].tolist())) == len(acting):  # Each observation is one state.
        return Problem(_model(found, same_as, rows, names), unfolded=live)

    # Some states look alike, so they get numbers and names of their own.
    kept = kept[np.argsort(rows[kept], kind="stable")]
    number = np.full(len(rows), NO_ROW)
    number[kept] = np.arange(len(kept))
    seen = rows[kept].astype(np.int32)
    hidden = _hidden_labels([found.states[s] for s in kept], seen, names.states, describe)
    mdp = _model(found, same_as, number[same_as], Names(hidden, names.actions))
    mdp = replace(mdp, names=replace(names, observations=names.states), observed=seen, origin=seen)
    return Problem(mdp, unfolded=live, hidden=hidden)


def _with_variables(seen: Labels, behind: set[tuple[int, int]], describe: Describe) -> Labels:
    """If the observation stands for some attributes, such as a row and a column, those name its
    variables. `behind` pairs each row with the snapshots that show it."""
    columns: dict[str, dict[int, str | None]] = defaultdict(dict)
    for row, snapshot in sorted(pair for pair in behind if pair[1] >= 0):
        for path, (_, text) in describe(snapshot).items():
            if columns[path].setdefault(row, text) != text:
                columns[path][row] = None
    shown = {path: column for path, column in columns.items() if None not in column.values()}
    rows = {row for row, snapshot in behind if snapshot >= 0}

    def tell_apart(paths: Collection[str]) -> bool:
        return len({tuple(shown[path][row] for path in paths) for row in rows}) == len(rows)

    # Drop each attribute that the others make needless, those with the most values first.
    for path in sorted(shown, key=lambda path: -len(set(shown[path].values()))):
        if tell_apart(shown.keys() - {path}):
            del shown[path]
    has_parts = len(shown) > 1 or any("," in str(c[min(rows)]) for c in shown.values())
    if not (has_parts and tell_apart(shown)) or len(seen) > _SPARSEST * len(rows):
        return seen
    values = ([column.get(row) or NONE for column in shown.values()] for row in range(len(seen)))
    return seen.made_of(Labels.of_tuples(values, list(map(_short, shown))))


def _short(path: str) -> str:
    return path.removeprefix("self.").lstrip("_")


def _renumbered(met: list[Label], rows: Ints) -> tuple[Labels, Ints]:
    """Without the observations that came up only while the state was still being worked out."""
    used = [row for row in dict.fromkeys(rows.tolist()) if row != NO_ROW]
    if all(isinstance(met[row], int) for row in used):
        used.sort(key=met.__getitem__)
    number = np.full(len(met) + 1, NO_ROW)
    number[used] = np.arange(len(used))
    return Labels.of([met[row] for row in used]), number[rows]


def _model(found: Found, same_as: Ints, number: Ints, names: Names) -> MDP:
    """Equal outcomes are added up, and all are sorted, so that the order of play leaves no mark."""
    own = same_as[found.state] == found.state
    source, target = number[found.state[own]], number[found.next_state[own]]
    pair = source * len(names.actions) + found.action[own]
    target = np.where(target == NO_ROW, source, target)
    table = np.stack([found.ending[own], found.reward[own], target, pair])
    order = np.lexsort(table)
    table = table[:, order]
    firsts = np.flatnonzero(np.append(True, (table[:, 1:] != table[:, :-1]).any(axis=0)))
    ending, reward, target, pair = table[:, firsts]
    starts = np.flatnonzero(found.start)
    return from_arrays(
        names,
        np.bincount(number[starts], found.start[starts], len(names.states)),
        pair.astype(np.int64),
        probability=np.add.reduceat(found.probability[own][order], firsts),
        next_state=target,
        reward=reward,
        terminated=ending != Ending.NONE,
        success=ending == Ending.SUCCESS,
        failure=ending == Ending.FAILURE,
    )


def _hidden_labels(states: list[State], rows: Ints, seen: Labels, describe: Describe) -> Labels:
    """The observation, then whatever tells apart the states that share one: "3, has_key=True"."""
    described = {n: describe(n) for n in {node.snapshot for node, _ in states} if n >= 0}
    keys: dict[tuple[str, int], set[Hashable]] = defaultdict(set)
    for row, snapshot in dict.fromkeys((node.row, node.snapshot) for node, _ in states):
        for path, (key, _) in described.get(snapshot, {}).items():
            keys[path, row].add(key)
    telling = dict.fromkeys(path for (path, _), values in keys.items() if len(values) > 1)
    unwritten: dict[Hashable, int] = {}
    texts = {ENDED: ["ended"], CUT_SHORT: ["out of time"]}
    for snapshot, attributes in sorted(described.items()):
        texts[snapshot] = []
        for path in telling:
            key, text = attributes[path]
            text = text or f"#{unwritten.setdefault(key, len(unwritten) + 1)}"
            texts[snapshot].append(f"{_short(path)}={text}")
    is_timed = any(time for _, time in states)
    labels, times_used = [], Counter[str]()
    for (node, time), row in zip(states, rows.tolist(), strict=True):
        when = [f"step={time}"] if is_timed and node.goes_on else []
        times_used[label := ", ".join([str(seen[row]), *texts[node.snapshot], *when])] += 1
        labels.append(label + "'" * (times_used[label] - 1))
    return Labels.of(labels)
