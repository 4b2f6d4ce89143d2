"""Putting an environment in any state that it has been in, and listing what can happen next."""

import math
from collections.abc import Callable, Hashable
from contextlib import ExitStack
from functools import partial
from itertools import product
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from gymnasium.wrappers import PassiveEnvChecker

from rlcli import limits
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.gym.wrappers import innermost, layers
from rlcli.envs.unfold.attributes import Attribute, Findings, Role, notice_reads
from rlcli.envs.unfold.branches import Branches
from rlcli.envs.unfold.constants import Constants
from rlcli.envs.unfold.diversion import Diversion
from rlcli.envs.unfold.effort import Effort, Meter
from rlcli.envs.unfold.nodes import CUT_SHORT, ENDED, NO_ROW, Chances, Ending, Node, are_alike
from rlcli.envs.unfold.snapshots import Snapshots
from rlcli.envs.unfold.stand_ins import Clock, Kind, Moment, Tally, kind_of
from rlcli.envs.unfold.stops import MakeAgain, NoTable, StartAgain, Stop
from rlcli.envs.unfold.values import MISSING, Code, Freezer, Opaque, PutBack, saved

_GLANCED_ACTIONS = 8
_RESETS_SHARE = 1 / 4  # The most of the allowance that listing the starts may use.
_COSTLY_STEPS = 20  # Give up on a step if the allowance would not cover this many like it.


class _Fresh(NamedTuple):
    """What an attribute held when the environment had just been made."""

    value: Any
    put_backs: list[PutBack]
    opaque: str | None  # what it is, if its contents cannot be saved


class Replay:
    """Plays `reset` and `step` from a chosen state, and learns which attributes that state is.

    Between calls, every attribute that changes is taken off the object that holds it. A call gets
    back only those that are known to matter. If it reads another, `_on_read` hears of it.
    """

    def __init__(
        self, simulator: GymSimulator, findings: Findings, effort: Effort, undo: ExitStack
    ) -> None:
        self._simulator, self._findings, self._effort = simulator, findings, effort
        self.n_actions = int(simulator.env.action_space.n)
        self._branches = Branches(effort)
        self._reset_meter, self.step_meter = Meter(), Meter()
        self._diversion = Diversion(self._branches, undo)
        env = simulator.env
        # Gymnasium's checker acts otherwise on each method's first call. Mark those as done.
        for checker in (each for each in layers(env) if type(each) is PassiveEnvChecker):
            vars(checker).update({name: True for name in vars(checker) if "checked_" in name})
        self._code = Code(map(type, (*layers(env), innermost(env))))
        self._constants = Constants(env, findings.roles, self._code, self._diversion, effort)
        # What cannot be watched is taken to change. That does no harm unless a step reads it.
        self._note_changing(list(self._constants.unwatchable))
        self._changing: list[Attribute] = []
        for path in findings.roles:
            owner, _, name = path.rpartition(".")
            if (holder := self._constants.holders.get(owner)) is not None:
                self._changing.append(Attribute(path, name, vars(holder)))
                notice_reads(holder, name, partial(self._on_read, path), undo)
        self._take_fresh_values()
        self._constants.watch()

    def glance(self) -> None:
        """Play a few steps along one branch each, which finds most roles at little cost."""
        self._branches.first_only = True
        try:
            nodes = list(self.starts())
            for node, action in product(nodes, range(min(self.n_actions, _GLANCED_ACTIONS))):
                if node.mask is None or node.mask[action]:
                    self.outcomes(node.snapshot, action, 0)
        finally:
            self._branches.first_only = False

    def starts(self) -> dict[Node, float]:
        """The chance of each start after a first, seeded `reset`. It discards all snapshots."""
        roles, kept = self._findings.roles, self._findings.kept
        matter = [each for each in self._changing if roles[each.path] is not Role.UNREAD]
        self._clocks = [each for each in matter if roles[each.path] is Role.CLOCK]
        self.states = Snapshots([each for each in matter if each not in self._clocks])
        # What one episode can leave behind for the next `reset` to find.
        self._leftovers = Snapshots([each for each in matter if each.path in kept])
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
        while self._resets_checked < len(self._leftovers):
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
        """The outcomes of an action taken `time` steps into an episode.

        With them comes the first later time at which a clock could make them differ.
        """
        moment = Moment()
        play = partial(self._play, partial(self._step, snapshot, action, time, moment))
        share = 1 / min(len(self.states) + 1, _COSTLY_STEPS)
        chances = self._branches.chances(play, self.step_meter, share)
        return chances, time + moment.holds_for if moment.holds_for < limits.MAX_STEPS else math.inf

    @property
    def clocks(self) -> list[str]:
        return [each.path for each in self._clocks]

    @property
    def most_ways(self) -> int:
        return self._branches.most_ways

    def put_back(self) -> None:
        """Give the environment its attributes again, so that it can be closed."""
        for path, name, entries in self._changing:
            if (value := self._fresh[path].value) is not MISSING:
                entries[name] = value

    def _play(self, call: Callable[[], Hashable]) -> Hashable:
        """Make one call, then check that it changed no constant and swallowed no `Stop`."""
        Stop.made.clear()
        try:
            result = call()
        except (Exception, Stop):
            if not Stop.made:
                self._take_off()
                self._note_changing(self._constants.changed())  # That may be why it failed.
                raise
        self._take_off()
        stops = Stop.made[:1]
        self._effort.spend(self._constants.lines_a_check)
        if self._constants.seem_changed():
            self._note_changing(self._constants.changed())
        if stops:
            raise stops[0]
        return result

    def _take_off(self) -> None:
        for _, name, entries in self._changing:
            entries.pop(name, None)

    def _note_changing(self, paths: list[str]) -> None:
        """These were taken for constants, so the environment may be spoilt. Ask for a new one."""
        if paths:
            self._findings.roles |= dict.fromkeys(paths, Role.UNREAD)
            raise MakeAgain

    def _on_read(self, path: str) -> None:
        """The environment has asked for an attribute that it was not given."""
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
        for path, name, entries in (*self.states.attributes, *self._clocks):
            if name not in entries and path not in self._findings.kept:
                self._findings.keep(path)
        for path, name, entries in self._clocks:
            first = entries[name]
            is_whole = type(first) in (int, np.int64, np.int32)
            if not is_whole or self._first_times.setdefault(path, int(first)) != first:
                self._findings.promote(path, Role.STATE)
        self._take(self._leftovers)
        return self._node(row, self._take(self.states))

    def _step(self, snapshot: int, action: int, time: int, moment: Moment) -> Hashable:
        self.states.restore(snapshot)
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
        return self._node(row, self._take(self.states)), reward, Ending.NONE

    def _node(self, row: int, snapshot: int) -> Node:
        mask = self._simulator.mask
        return Node(row, None if mask is None else mask.tobytes(), snapshot)

    def _check_tick(self, attribute: Attribute, time: int, moment: Moment) -> None:
        """A clock must move by its rate in every step. If it does not, it is ordinary state."""
        path, name, entries = attribute
        rates, clock = self._findings.rates, entries.get(name)
        if type(clock) is Clock and clock.moment is moment and clock.rate == rates.get(path, 1):
            change = clock.value - self._first_times[path]
            if change == clock.rate * time:
                return
            if change and time == 1 and path not in rates:  # The first step shows its rate.
                rates[path] = change
                raise StartAgain
        self._findings.promote(path, Role.STATE)

    def _take(self, snapshots: Snapshots) -> int:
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
        # A list with a second name cannot be a tally, since it could be read through that name.
        for path, value in replaced:
            is_shared = id(value) in freezer.met or id(value) in self._constants.objects
            if is_shared and kind_of(value) is not Kind.NUMBER:
                self._findings.promote(path, Role.STATE)
        self._effort.spend(freezer.size)
        return snapshots.number(tuple(keys), values, freezer.changeable)

    def _take_fresh_values(self) -> None:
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
