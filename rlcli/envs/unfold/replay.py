"""Putting an environment in any state that it has been in, and listing what can happen next."""

import math
from collections.abc import Callable, Hashable
from contextlib import ExitStack, suppress
from enum import IntEnum
from functools import partial
from itertools import product
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import PassiveEnvChecker

from rlcli import limits
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.gym.spaces import label
from rlcli.envs.gym.wrappers import innermost, layers
from rlcli.envs.unfold.attributes import Attribute, Findings, Role, notice_reads
from rlcli.envs.unfold.branches import Branches
from rlcli.envs.unfold.constants import Constants
from rlcli.envs.unfold.diversion import Diversion
from rlcli.envs.unfold.effort import Effort, Meter
from rlcli.envs.unfold.stand_ins import Clock, Kind, Moment, Tally, kind_of
from rlcli.envs.unfold.stops import MakeAgain, NoTable, StartAgain, Stop
from rlcli.envs.unfold.values import MISSING, Code, Freezer, Opaque, PutBack, saved

ENDED, CUT_SHORT = -1, -2  # in place of a snapshot's number
NO_ROW = -1  # An episode may end on an observation outside the space.

_GLANCED_ACTIONS = 8
_RESETS_SHARE = 1 / 4  # of the allowance. It is played at least twice, and the steps are to come.
_COSTLY_STEPS = 20  # Where there are many states, the allowance must cover this many of any step.
_LONGEST_VALUE = 24  # characters, in the name of a state


class Ending(IntEnum):
    NONE = 0
    PLAIN = 1
    SUCCESS = 2
    FAILURE = 3


class Node(NamedTuple):
    """What the agent sees, and the state behind it."""

    row: int
    mask: bytes | None
    snapshot: int


Chances = dict[tuple[Node, float, Ending], float]  # by the next node, the reward and the ending


class _Snapshot(NamedTuple):
    keys: tuple[Hashable, ...]  # one for each attribute
    values: list[Any]
    put_back: list[PutBack]  # the contents of those values


class _Fresh(NamedTuple):
    value: Any
    put_back: list[PutBack]
    opaque: str | None  # what it is, if its contents cannot be saved


class _Snapshots:
    """The different values that some attributes have had together."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes
        self.numbers: dict[Hashable, int] = {}
        self.taken: list[_Snapshot] = []

    def restore(self, number: int) -> None:
        _, values, put_backs = self.taken[number]
        for put_back in put_backs:
            put_back()
        for (_, name, entries), value in zip(self.attributes, values, strict=True):
            if value is not MISSING:
                entries[name] = value


class Replay:
    """Between calls, the attributes that change are off their holders."""

    def __init__(
        self, simulator: GymSimulator, findings: Findings, effort: Effort, undo: ExitStack
    ) -> None:
        self._simulator, self._findings, self._effort = simulator, findings, effort
        self.n_actions = int(simulator.env.action_space.n)
        self._branches = Branches(effort)
        self._reset_meter, self.step_meter = Meter(), Meter()
        self._diversion = Diversion(self._branches, undo)
        env = simulator.env
        for checker in (each for each in layers(env) if type(each) is PassiveEnvChecker):
            vars(checker).update({name: True for name in vars(checker) if "checked_" in name})
        self._code = Code(map(type, (*layers(env), innermost(env))))
        self._constants = Constants(env, findings.roles, self._code, self._diversion, effort)
        self._note_changing(list(self._constants.sealed))  # They are harmless while unread.
        self._changing: list[Attribute] = []
        for path in findings.roles:
            owner, _, name = path.rpartition(".")
            if (holder := self._constants.holders.get(owner)) is not None:
                self._changing.append(Attribute(path, name, vars(holder)))
                notice_reads(holder, name, partial(self._on_read, path), undo)
        self._take_fresh_values()
        self._constants.watch()

    def glance(self) -> None:
        """Play a few steps in one way each. Most findings come at once, and are cheap this way."""
        self._branches.first_only = True
        try:
            nodes = list(self.starts())
            for node, action in product(nodes, range(min(self.n_actions, _GLANCED_ACTIONS))):
                if node.mask is None or node.mask[action]:
                    self.outcomes(node.snapshot, action, 0)
        finally:
            self._branches.first_only = False

    def starts(self) -> dict[Node, float]:
        """The chances after the first, seeded `reset`. All that was found before is forgotten."""
        roles, kept = self._findings.roles, self._findings.kept
        matter = [each for each in self._changing if roles[each.path] is not Role.UNREAD]
        self._clocks = [each for each in matter if roles[each.path] is Role.CLOCK]
        self._states = _Snapshots([each for each in matter if each not in self._clocks])
        self._leftovers = _Snapshots([each for each in matter if each.path in kept])
        self._first_times: dict[str, int] = {}
        self._tallies = {
            each.path: {
                kind: Tally(kind, partial(self._findings.on_use, each.path)) for kind in Kind
            }
            for each in matter
            if roles[each.path] is Role.TALLY
        }
        reset = partial(self._reset, self._restore_fresh, self._diversion.any_seed)
        play = partial(self._play, reset)
        self._starts = self._branches.chances(play, self._reset_meter, _RESETS_SHARE)
        self._resets_checked = 0
        return self._starts

    def check_resets(self) -> None:
        """Every later episode must start as the first does, whatever the last one left behind."""
        while self._resets_checked < len(self._leftovers.taken):
            restore = partial(self._leftovers.restore, self._resets_checked)
            play = partial(self._play, partial(self._reset, restore, None))
            if not are_alike(self._branches.chances(play, self._reset_meter), self._starts):
                self._note_changing(self._constants.changed())
                if kept := " and ".join(each.path for each in self._leftovers.attributes[:3]):
                    raise NoTable(f"it carries {kept} over from one episode to the next")
                raise NoTable("reset() starts otherwise when it is given a seed")
            self._resets_checked += 1

    def check_constants(self) -> None:
        self._note_changing(self._constants.changed())
        self._diversion.check_none_got_past()

    def outcomes(self, snapshot: int, action: int, time: int) -> tuple[Chances, float]:
        """Of the step after `time` others, and the first later time at which they may differ."""
        moment = Moment()
        play = partial(self._play, partial(self._step, snapshot, action, time, moment))
        share = 1 / min(self.n_snapshots + 1, _COSTLY_STEPS)
        chances = self._branches.chances(play, self.step_meter, share)
        return chances, time + moment.holds_for if moment.holds_for < limits.MAX_STEPS else math.inf

    @property
    def clocks(self) -> list[str]:
        return [each.path for each in self._clocks]

    @property
    def n_snapshots(self) -> int:
        return len(self._states.taken)

    @property
    def most_ways(self) -> int:
        return self._branches.most_ways

    def variety(self) -> dict[str, int]:
        """How many values each attribute of the state has had."""
        columns = zip(*(each.keys for each in self._states.taken), strict=True)
        return {a.path: len(set(k)) for a, k in zip(self._states.attributes, columns, strict=False)}

    def described(self, snapshot: int) -> dict[str, tuple[Hashable, str | None]]:
        """Each attribute's key, and its value as text if that is short."""
        keys, values, put_backs = self._states.taken[snapshot]
        for put_back in put_backs:
            put_back()
        paths = (each.path for each in self._states.attributes)
        return dict(zip(paths, zip(keys, map(_as_text, values), strict=True), strict=True))

    def put_back(self) -> None:
        """So that the environment can be closed."""
        for path, name, entries in self._changing:
            if (value := self._fresh[path].value) is not MISSING:
                entries[name] = value

    def _play(self, call: Callable[[], Hashable]) -> Hashable:
        Stop.made.clear()
        try:
            result = call()
        except (Exception, Stop):
            if not Stop.made:
                self._lift()
                self._note_changing(self._constants.changed())  # which may be why it failed
                raise
        self._lift()
        stops = Stop.made[:1]
        self._effort.spend(self._constants.lines_a_check)
        if self._constants.seem_changed():
            self._note_changing(self._constants.changed())
        if stops:
            raise stops[0]
        return result

    def _lift(self) -> None:
        for _, name, entries in self._changing:
            entries.pop(name, None)

    def _note_changing(self, paths: list[str]) -> None:
        if paths:
            self._findings.roles |= dict.fromkeys(paths, Role.UNREAD)
            raise MakeAgain

    def _on_read(self, path: str) -> None:
        if self._diversion.playing != get_ident():
            return
        if self._is_resetting and path not in self._findings.kept:
            self._findings.keep(path)
        if self._findings.roles[path] is Role.UNREAD:
            self._findings.promote(path, Role.TALLY)

    def _reset(self, restore: Callable[[], None], seed: Any) -> Node:
        restore()
        self._is_resetting, self._diversion.may_seed = True, seed is not None
        row = self._diversion.run(self._simulator.begin, seed)
        for path, name, entries in (*self._states.attributes, *self._clocks):
            if name not in entries and path not in self._findings.kept:
                self._findings.keep(path)
        for path, name, entries in self._clocks:
            first = entries[name]
            is_whole = type(first) in (int, np.int64, np.int32)
            if not is_whole or self._first_times.setdefault(path, int(first)) != first:
                self._findings.promote(path, Role.STATE)
        self._take(self._leftovers)
        return self._node(row, self._take(self._states))

    def _step(self, snapshot: int, action: int, time: int, moment: Moment) -> Hashable:
        self._states.restore(snapshot)
        for path, name, entries in self._clocks:
            rate = self._findings.rates.get(path, 1)
            entries[name] = Clock(self._first_times[path] + rate * time, rate, moment)
        self._is_resetting = self._diversion.may_seed = False
        self._simulator.state = NO_ROW
        row, reward, _, terminated, truncated, success, failure = self._diversion.run(
            self._simulator.step, action
        )
        if self._leftovers.attributes:
            self._take(self._leftovers)
        if terminated:
            ending = Ending.SUCCESS if success else Ending.FAILURE if failure else Ending.PLAIN
            return Node(row, None, ENDED), reward, ending
        if success:
            raise NoTable("it reports a success that does not end the episode")
        if truncated:
            return self._node(row, CUT_SHORT), reward, Ending.NONE
        for clock in self._clocks:
            self._check_tick(clock, time + 1, moment)
        return self._node(row, self._take(self._states)), reward, Ending.NONE

    def _node(self, row: int, snapshot: int) -> Node:
        mask = self._simulator.mask
        return Node(row, None if mask is None else mask.tobytes(), snapshot)

    def _check_tick(self, attribute: Attribute, time: int, moment: Moment) -> None:
        path, name, entries = attribute
        rates, clock = self._findings.rates, entries.get(name)
        if type(clock) is Clock and clock.moment is moment and clock.rate == rates.get(path, 1):
            change = clock.value - self._first_times[path]
            if change == clock.rate * time:
                return
            if change and time == 1 and path not in rates:
                rates[path] = change
                raise StartAgain
        self._findings.promote(path, Role.STATE)

    def _take(self, snapshots: _Snapshots) -> int:
        """The number of the snapshot that the attributes match just now, which may be new."""
        freezer = Freezer(self._code, self._constants.objects)
        keys: list[Hashable] = []
        values, replaced = [], []
        for path, name, entries in snapshots.attributes:
            value = entries.get(name, MISSING)
            if path in self._tallies and (kind := kind_of(value)):
                replaced.append((path, value))
                keys.append(kind)
                values.append(self._tallies[path][kind])
                continue
            try:
                keys.append(freezer.key(value))
            except Opaque as what:
                raise NoTable(f"it keeps {what} in {path}") from None
            values.append(value)
        for path, value in replaced:  # What is added to a list would show under its other name.
            is_shared = id(value) in freezer.met or id(value) in self._constants.objects
            if is_shared and kind_of(value) is not Kind.NUMBER:
                self._findings.promote(path, Role.STATE)
        self._effort.spend(freezer.size)
        number = snapshots.numbers.setdefault(key := tuple(keys), len(snapshots.taken))
        if number == len(snapshots.taken):
            snapshots.taken.append(_Snapshot(key, values, list(map(saved, freezer.changeable))))
        return number

    def _take_fresh_values(self) -> None:
        """What the changing attributes hold when the environment has just been made."""
        self._fresh: dict[str, _Fresh] = {}
        for path, name, entries in self._changing:
            value, opaque = entries.pop(name, MISSING), None
            freezer = Freezer(self._code, self._constants.objects)
            try:
                freezer.key(value)
            except Opaque as what:
                opaque, freezer.changeable = str(what), []
            self._fresh[path] = _Fresh(value, list(map(saved, freezer.changeable)), opaque)

    def _restore_fresh(self) -> None:
        for path, name, entries in self._leftovers.attributes:
            value, put_backs, opaque = self._fresh[path]
            if opaque:
                raise NoTable(f"it keeps {opaque} in {path}")
            for put_back in put_backs:
                put_back()
            if value is not MISSING:
                entries[name] = value


def are_alike(one: dict[Any, float], other: dict[Any, float]) -> bool:
    return one.keys() == other.keys() and all(math.isclose(one[k], other[k]) for k in one)


def _as_text(value: Any) -> str | None:
    with suppress(ValueError, Stop):
        text = str(value if type(value) in (bool, np.bool_) else label(value))
        return text if len(text) <= _LONGEST_VALUE else None
    return None
