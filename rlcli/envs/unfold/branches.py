"""Playing a call once for each way that its random choices can fall."""

import math
import sys
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import cycle, islice, product
from types import FrameType
from typing import Any, NamedTuple

from rlcli.envs.unfold.effort import Effort, Meter, Spent
from rlcli.envs.unfold.stops import UNEXPLAINED, NoTable, Stop, at_line

NEGLIGIBLE = 1e-13  # A run of choices with less chance than this is not followed.
_MOST_LOST = 1e-9  # the most that all such runs of one call may add up to
_MOST_OPTIONS = 100_000
_LINES_A_CHOICE = 100
_UNEVENNESS = 3  # The first path may overstate the cost of a call by this factor.

Play = Callable[[], Hashable]
Site = tuple[Any, ...]  # where a draw is made: its place in each function on the call stack


class _Choice(NamedTuple):
    taken: int
    options: int
    chance: float


Path = tuple[_Choice, ...]


class _Cut(Stop):
    """This path goes no further. If it came back to a draw, it holds that depth and site."""


class TooManyWays(Spent):
    """One call alone costs too much. The argument is the line of the draw that is to blame."""


class Branches:
    """Lists the paths of a call. A path is the option that it takes at each draw.

    The call is replayed from its beginning for each path. A script says which options to take, and
    the scripts count upwards like an odometer.

    A loop that draws until it succeeds has endless paths. So a path that comes back to a draw is
    cut, and its chance is shared among the ways out of the loop. That is right only if a failed
    round leaves no trace, which `_is_loop` tests. If it leaves one, its paths are followed in full.
    """

    def __init__(self, effort: Effort) -> None:
        self._effort = effort
        self._not_loops: set[Site] = set()
        self._places: dict[tuple[int, int], Hashable] = {}
        self.most_ways = 1  # in which the draws of one call can fall, roughly
        self._deepest, self._deepest_draw = -1, ""
        self.first_only = False  # For a quick look, `chances` can stop at one way through.
        self._begin((), cuts=True)

    def chances(self, play: Play, meter: Meter, share: float = 1) -> dict[Any, float]:
        """The chance of each thing that `play` can return, using up to a share of the allowance."""
        self._meter, self._stop_at = meter, self._effort.spent + share * self._effort.allowance
        if self.first_only:
            results = (result for _, result in self._paths(play))
            return dict.fromkeys(islice((r for r in results if not isinstance(r, _Cut)), 1), 1.0)
        while True:
            ends, failures, sites = self._every_path(play)
            others = (head for head in failures if not self._is_loop(play, head, ends, failures))
            if (head := next(others, None)) is None:
                break
            self._not_loops.add(sites[head])
        rounds = _expected_rounds(failures)
        found: dict[Any, float] = defaultdict(float)
        for path, result in ends:
            found[result] += _chance(path, 0, rounds)
        if abs((total := sum(found.values())) - 1) > _MOST_LOST:
            raise NoTable("one step draws too many times to follow each way that they can fall")
        return {result: chance / total for result, chance in found.items()}

    def below(self, count: int) -> int:
        """One of 0 to count - 1, with equal chances."""
        if count > _MOST_OPTIONS:
            raise NoTable(f"it draws one of {count:,} numbers{at_line()}")
        return self._choose(count, lambda _: 1 / count) if count > 1 else 0

    def pick(self, chances: Sequence[float]) -> int:
        """One of 0 to len(chances) - 1, with these chances."""
        possible = [option for option, chance in enumerate(chances) if chance > 0]
        if len(possible) == 1:
            return possible[0]
        return possible[self._choose(len(possible), lambda taken: chances[possible[taken]])]

    def _begin(self, script: Path, cuts: bool) -> None:
        self._script, self._cuts = script, cuts
        self._path: list[_Choice] = []
        self._chance = 1.0
        self._depth_of: dict[Site, int] = {}
        self._root = sys._getframe(1)
        self._last_draw: FrameType | None = None

    def _run(self, play: Play, script: Path, cuts: bool) -> Hashable:
        """Follow the script. Past its end, take each first option if `cuts`, and else stop."""
        result = self._run_once(play, script, cuts)
        if self._meter.is_due():  # Count a second run: the first may have had caches to fill.
            with self._meter.counting():
                again = self._run_once(play, script, cuts)
            if again != result and not isinstance(result, _Cut):
                raise NoTable(UNEXPLAINED)
        self._effort.spend(max(self._meter.lines, _LINES_A_CHOICE * len(self._path)))
        if self._effort.spent > self._stop_at:
            raise TooManyWays(self._deepest_draw)
        return result

    def _run_once(self, play: Play, script: Path, cuts: bool) -> Hashable:
        self._begin(script, cuts)
        try:
            return play()
        except _Cut as cut:
            return cut.with_traceback(None)

    def _choose(self, options: int, chance_of: Callable[[int], float]) -> int:
        depth = len(self._path)
        is_scripted = depth < len(self._script)
        if self._cuts:
            site = self._site()
            if (
                site
                and site not in self._not_loops
                and self._depth_of.setdefault(site, depth) < depth
            ):
                raise _Cut(self._depth_of[site], site)
            if is_scripted and self._script[depth].options != options:
                raise NoTable(UNEXPLAINED)
        elif not is_scripted or self._script[depth].options != options:
            raise _Cut
        if depth > self._deepest:
            self._deepest, self._deepest_draw = depth, at_line()
        taken = self._script[depth].taken if is_scripted else 0
        self._path.append(_Choice(taken, options, chance := chance_of(taken)))
        self._chance *= chance
        if self._cuts and self._chance < NEGLIGIBLE:
            raise _Cut
        return taken

    def _site(self) -> Site:
        """Where the present draw is made. A shuffle is many choices, and only its first has one."""
        frame: Any = sys._getframe(1)
        while frame.f_back.f_globals.get("__package__") == __package__:
            frame = frame.f_back
        if frame is self._last_draw:
            return ()
        self._last_draw = frame
        places = []
        while (frame := frame.f_back) and frame is not self._root:
            if (key := (id(frame.f_code), frame.f_lasti)) not in self._places:
                # Python rewrites hot bytecode, so only the place in the source stays the same.
                position = next(islice(frame.f_code.co_positions(), frame.f_lasti // 2, None))
                self._places[key] = id(frame.f_code), position
            places.append(self._places[key])
        return tuple(places)

    def _paths(self, play: Play) -> Iterator[tuple[Path, Hashable]]:
        script: Path = ()
        while True:
            result, path = self._run(play, script, cuts=True), self._path
            if len(path) < len(script):
                raise NoTable(UNEXPLAINED)
            ways = math.prod(choice.options for choice in path)
            self.most_ways = max(self.most_ways, ways)
            if not script and not self._not_loops:  # With no loop, other paths are much like it.
                self._effort.expect(min(ways, 1e30) * self._meter.lines / _UNEVENNESS)
            yield tuple(path), result
            while path and path[-1].taken + 1 == path[-1].options:
                path.pop()
            if not path:
                return
            script = (*path[:-1], _Choice(path[-1].taken + 1, path[-1].options, 0))

    def _every_path(
        self, play: Play
    ) -> tuple[list[tuple[Path, Hashable]], dict[Path, list[Path]], dict[Path, Site]]:
        """The paths that end, with their results; the paths that come back to a draw; its site.

        The last two are by the loop's head, which is the path that first reached that draw.
        """
        ends, failures, sites = [], defaultdict(list), {}
        for path, result in self._paths(play):
            if not isinstance(result, _Cut):
                ends.append((path, result))
            elif result.args:
                depth, site = result.args
                failures[path[:depth]].append(path)
                sites[path[:depth]] = site
        return ends, failures, sites

    def _is_loop(
        self,
        play: Play,
        head: Path,
        ends: list[tuple[Path, Hashable]],
        failures: dict[Path, list[Path]],
    ) -> bool:
        """Whether failed rounds, few or many, change nothing about the ways out."""
        depth = len(head)
        self._effort.spend(len(ends))
        exits = [(path[depth:], result) for path, result in ends if path[:depth] == head]
        rounds = [path[depth:] for path in failures[head]]
        again = sum(_chance(path, 0, {}) for path in rounds)
        if not exits or again > 1 - _MOST_LOST:
            return False
        # Try one failed round before each way out, and then longer and longer chains of them.
        pairs = list(product(rounds, exits)) if len(rounds) * len(exits) <= 100 else []
        pairs = pairs or list(
            islice(zip(cycle(rounds), cycle(exits)), max(len(rounds), len(exits)))
        )
        longest = math.ceil(math.log(NEGLIGIBLE) / math.log(again))
        counts = sorted({min(count, longest) for count in (*range(2, 33), 64, 256, 1024, longest)})
        chains = (sum(islice(cycle(rounds), count), ()) for count in counts)
        for failed, (way_out, result) in (*pairs, *zip(chains, cycle(exits))):
            script = head + failed + way_out
            if self._run(play, script, cuts=False) != result or tuple(self._path) != script:
                return False
        return True


def _expected_rounds(failures: dict[Path, list[Path]]) -> dict[Path, float]:
    """How often each loop goes round. The inner ones come first, since the outer depend on them."""
    rounds: dict[Path, float] = {}
    for head in sorted(failures, key=len, reverse=True):
        rounds[head] = 1 / (1 - sum(_chance(path, len(head), rounds) for path in failures[head]))
    return rounds


def _chance(path: Path, since: int, rounds: dict[Path, float]) -> float:
    """Of the choices from `since` on, times the expected rounds of each loop on the way."""
    chance = math.prod([choice.chance for choice in path[since:]])
    if rounds:
        chance *= math.prod(rounds.get(path[:depth], 1) for depth in range(since, len(path)))
    return chance
