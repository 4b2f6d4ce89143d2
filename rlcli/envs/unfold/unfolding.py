"""An environment's exact model, or the reason why it has to run live."""

import warnings
from contextlib import ExitStack, suppress
from dataclasses import replace
from threading import RLock

from rlcli.envs.gym.facts import facts_about
from rlcli.envs.gym.global_random import borrowed_globals
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.gym.wrappers import innermost
from rlcli.envs.problem import Problem
from rlcli.envs.unfold.attributes import Findings
from rlcli.envs.unfold.branches import TooManyWays
from rlcli.envs.unfold.checking import check_against_play
from rlcli.envs.unfold.diversion import printing_nothing
from rlcli.envs.unfold.effort import BRIEF, THOROUGH, Effort, Spent
from rlcli.envs.unfold.exploring import Explorer, Progress
from rlcli.envs.unfold.merging import representatives
from rlcli.envs.unfold.naming import as_problem
from rlcli.envs.unfold.nodes import CUT_SHORT
from rlcli.envs.unfold.replay import Replay
from rlcli.envs.unfold.stops import MakeAgain, NoTable, StartAgain, Stop

_CHECKED_STEPS, _CHECKED_LINES = 3000, BRIEF // 8  # The last check stops at whichever comes first.
_FIRST_STEPS = 4
_MANY_WAYS = 20  # for one step's draws to fall, before they are named as a cause

_one_at_a_time = RLock()  # It changes classes and modules while it works.


def unfold(live: LiveEnv, thorough: bool = False, progress: Progress | None = None) -> Problem:
    """`progress` is given the states that are done, and those met so far."""
    with _one_at_a_time, warnings.catch_warnings(action="ignore"), borrowed_globals():
        try:
            _play_a_little(live)
            effort = Effort(THOROUGH if thorough else BRIEF)
            problem, lines_a_step = _unfolded(live, effort, progress)
            assert problem.mdp and problem.unfolded
            steps = min(_CHECKED_STEPS, int(_CHECKED_LINES / lines_a_step))
            with printing_nothing():
                check_against_play(problem.mdp, problem.unfolded, problem.own_limit, steps)
            return problem
        except NoTable as why:
            reason = str(why)
        except (Exception, SystemExit) as error:
            reason = f"following its steps failed ({live.source.explain(error).rstrip('.')})"
        finally:
            Stop.made.clear()
    return Problem(live=live.because(reason), limit=live.limit)


def _play_a_little(live: LiveEnv) -> None:
    """Let it import what it needs now. A module imported later would keep our stand-ins."""
    with GymSimulator(live) as simulator:
        if getattr(innermost(simulator.env), "render_mode", None) == "human":
            raise NoTable("it shows each step as it is played")
        if reason := facts_about(simulator.env).why_live:
            raise NoTable(reason)
        simulator.seed(0)
        for action in range(min(_FIRST_STEPS, len(live.names.actions))):
            simulator.reset()
            if simulator.mask is None or simulator.mask[action]:
                simulator.step(action)


def _unfolded(live: LiveEnv, effort: Effort, progress: Progress | None) -> tuple[Problem, float]:
    """The problem, and the lines of Python that one of its steps takes.

    At first no attribute is thought to be state. Each finding to the contrary starts it again.
    """
    findings = Findings()
    while True:
        with suppress(MakeAgain), GymSimulator(live) as simulator, ExitStack() as undo:
            try:
                replay = Replay(simulator, findings, effort, undo)
            except Spent:
                raise NoTable("it holds too many objects to keep watch on") from None
            undo.callback(replay.put_back)
            while True:
                explorer = Explorer(replay, effort, progress)
                try:
                    problem = _problem(explorer, replay, simulator, live, effort)
                    return problem, replay.step_meter.lines
                except StartAgain:
                    continue
                except Spent as stop:
                    replay.check_constants()
                    raise NoTable(_too_large(_cause(stop, explorer, replay), effort)) from None


def _problem(
    explorer: Explorer, replay: Replay, simulator: GymSimulator, live: LiveEnv, effort: Effort
) -> Problem:
    found, own_limit = explorer.explore()
    looks = [(node.row, node.mask, min(node.snapshot, 0), time) for node, time in found.states]
    same_as = representatives(found, list(looks), effort)
    problem = as_problem(found, same_as, live, list(simulator.met), replay.states.describe)
    limit = min(filter(None, (live.limit, own_limit)), default=None)
    models_limit = limit == own_limit and any(n.snapshot == CUT_SHORT for n, _ in found.states)
    return replace(problem, limit=limit, own_limit=own_limit, models_limit=models_limit)


def _cause(stop: Spent, explorer: Explorer, replay: Replay) -> str:
    """Why the allowance ran out, as a clause."""
    if isinstance(stop, TooManyWays):
        return f"the draws at {stop.args[0].strip(' ()')} can fall in too many ways"
    if explorer.counts_steps:
        return f"what it does depends on the count in {' and '.join(replay.clocks)}"
    variety, causes = replay.states.variety(), []
    if max(variety.values(), default=0) > 1:
        widest = max(variety, key=variety.__getitem__)
        causes.append(f"{widest} takes {variety[widest]:,} values or more")
    if replay.most_ways >= _MANY_WAYS or not causes:
        causes.append("its draws can fall in many ways")
    return ", and ".join(causes)


def _too_large(cause: str, effort: Effort) -> str:
    if effort.allowance == BRIEF:
        return f"it is too large to unfold quickly ({cause}; `live: false` tries for longer)"
    return f"it is too large to unfold ({cause})"
