"""One episode of a saved policy, to be watched: its steps, or the environment's own pictures."""

from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from gymnasium.error import DependencyNotInstalled
from PIL import Image

from rlcli.budget import Budget
from rlcli.config.layers import resolve
from rlcli.engine.live import Result
from rlcli.engine.wrappers import FixedPolicy
from rlcli.envs.gym.live import LiveEnv
from rlcli.envs.gym.simulations import Stepped
from rlcli.envs.gym.simulators import GymSimulator
from rlcli.envs.problem import Problem
from rlcli.errors import InputError
from rlcli.exports.played_log import ABOVE_TRAINING_SEEDS, playing, problem_of
from rlcli.given import policies
from rlcli.jobs.transitions import record_steps
from rlcli.mdp.names import Names
from rlcli.mdp.policy import Policy
from rlcli.running.saved import saved_settings
from rlcli.scoring.sampled import Sampler
from rlcli.store.run import Run
from rlcli.tasks import problems

MOST_STEPS = 500
_LONGEST_SIDE = 800  # pixels
_USUAL_SPEED = 4  # frames a second


class Step(NamedTuple):
    row: int  # in the run's table, or UNSAID
    action: str
    reward: float
    next_row: int


class Episode(NamedTuple):
    steps: list[Step]
    has_ended: bool  # and was not cut off


class Film(NamedTuple):
    frames: list[Image.Image]  # the start, then one for each step
    per_second: float
    reward: float
    has_ended: bool


class NoPictures(Exception):
    """The environment cannot draw itself. The message says why."""


def played(run: Run, position: int) -> Episode:
    problem, seed = problem_of(run, position), int(run.seeds[position])
    problem, names = problem.for_seed(seed), problem.names
    budget = Budget(_limit(run), 1, _limit(run))
    setup = playing(run, position, problem, 0.0, budget)
    taken = record_steps(problem, FixedPolicy(1.0), setup, ABOVE_TRAINING_SEEDS + seed)
    rows = policies.Translation.between(names, run.names, run.path).rows
    moves = taken[["state", "action", "reward", "next_state"]].tolist()
    steps = [
        Step(int(rows[state]), str(names.actions[action]), reward, int(rows[after]))
        for state, action, reward, after in moves
    ]
    return Episode(steps, bool(taken["terminated"][-1]))


def filmed(run: Run, position: int) -> Film:
    live = _environment(run)
    with closing(_Filming(live)) as simulation:
        camera, sampler = simulation.camera, Sampler(simulation, _limit(run))
        camera.try_out()
        if run.has("weights"):
            actor = sampler.by_weights(run.array("weights")[[position]])
        else:
            allowed = Problem(live=live).allowed
            actor = sampler.by_policy(_policy(run, position, live.names).or_random(allowed))
        sampler.score(actor, [int(run.seeds[position])], 1)
    return Film(camera.frames, camera.per_second, camera.reward, camera.has_ended)


def _policy(run: Run, position: int, names: Names) -> Policy:
    return policies.Translation.between(run.names, names, run.path).laid_on(run.policy_of(position))


def _limit(run: Run) -> int:
    return min(run.scoring_steps, MOST_STEPS)


def _environment(run: Run) -> LiveEnv:
    if "env" not in run.settings:
        raise NoPictures("it has no environment")
    saved = saved_settings(run)
    resolved = resolve(setting for setting in saved if setting.key != "shaping")
    problem = problems.bare_problem(resolved)
    try:
        problem = problems.in_gymnasium(problem, resolved.config)
    except InputError:
        raise NoPictures("as set here, it is no Gymnasium environment") from None
    live = problems.as_seen(problem, resolved).live
    assert live is not None
    return live


class _Filming(Stepped):
    def __init__(self, live: LiveEnv) -> None:
        super().__init__(live)
        self.camera = self._gym = _Camera(live)


class _Camera(GymSimulator):
    """Keeps a picture of each step since the last reset."""

    def __init__(self, live: LiveEnv) -> None:
        super().__init__(live)
        self._source = live.source
        self._about = getattr(self.env, "metadata", {})
        self.per_second = self._about.get("render_fps") or _USUAL_SPEED
        self.frames: list[Image.Image] = []
        self.reward, self.has_ended = 0.0, False

    def try_out(self) -> None:
        if "rgb_array" not in self._about.get("render_modes", ()):
            raise NoPictures('its metadata["render_modes"] has no "rgb_array"')
        try:
            getattr(self.env, "unwrapped", self.env).render_mode = "rgb_array"
            self.begin(0)
        except DependencyNotInstalled as error:
            raise NoPictures(str(error).rstrip(".")) from None
        except Exception as error:
            raise InputError(f"render() failed. {self._source.explain(error)}") from None

    def begin(self, seed: int | None) -> int:
        state = super().begin(seed)
        self.frames, self.reward = [_picture(self.env.render())], 0.0
        return state

    def step(self, action: int) -> Result:
        result = _, reward, _, self.has_ended, *_ = super().step(action)
        self.frames.append(_picture(self.env.render()))
        self.reward += reward
        return result


def _picture(pixels: Any) -> Image.Image:
    if np.ndim(pixels) != 3 or np.shape(pixels)[2] not in (3, 4):
        raise ValueError("render() should give an array [height, width, 3] of 0 to 255")
    picture = Image.fromarray(np.asarray(pixels)[..., :3].astype(np.uint8))
    picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    return picture.quantize(method=Image.Quantize.FASTOCTREE)
