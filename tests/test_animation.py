"""`show-path --gif`"""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import rlcli

PAINTER = """
import gymnasium as gym
import numpy as np

class Walk(gym.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 5}
    observation_space, action_space = gym.spaces.Discrete(4), gym.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += action
        return self.place, -1.0, self.place == 3, False, {}

    def render(self):
        picture = np.zeros((10, 40, 3), np.uint8)
        picture[:, 10 * self.place : 10 * self.place + 10] = 255
        return picture

class Measured(Walk):
    observation_space = gym.spaces.Box(0, 3, (1,))

    def reset(self, seed=None, options=None):
        return np.float32([super().reset(seed)[0]]), {}

    def step(self, action):
        place, *rest = super().step(action)
        return np.float32([place]), *rest

class Broken(Walk):
    def render(self):
        return 1 / 0
"""


def frames(file):
    with Image.open(file) as gif:
        return [np.array(frame.convert("RGB"), int) for frame in ImageSequence.Iterator(gif)]


def ring(frame):
    """The middle of the orange pixels, as (down, across)."""
    return np.argwhere(np.abs(frame - (255, 90, 31)).max(axis=2) < 20).mean(axis=0)


def test_a_ring_walks_along_the_cliff(cli):
    rlcli.train(env="cliff", seeds=1)
    said = cli("show-path", "--gif", "walk.gif").said
    assert "one episode of 13 steps, with a return of -13" in said
    moves = np.diff([ring(frame) for frame in frames("walk.gif")], axis=0)
    assert (moves / np.abs(moves).max()).round().tolist() == [[-1, 0], *[[0, 1]] * 11, [1, 0]]


def test_each_run_of_a_comparison_gets_a_file_and_a_loop_is_cut_off(cli):
    rlcli.compare("qlearning", "sarsa", env="gridworld", seeds=1, episodes=1, max_steps=2)
    runs = cli("show-path", "--gif", "a.gif", "--json").json["runs"]
    assert [run["gif"] for run in runs] == ["a-1-qlearning.gif", "a-2-sarsa.gif"]
    assert len(frames("a-2-sarsa.gif")) == 3
    assert "cut off after 2 steps" in cli("show-path", "--gif", "a.gif", "--force").said


@pytest.mark.parametrize("live", [False, True])
def test_an_environment_that_renders_draws_itself(live, cli, write):
    write("walk.py", PAINTER)
    rlcli.train(env="walk.py:Walk", live=live, seeds=1, episodes=100, eval_episodes=2)
    assert "3 steps, with a return of -3" in cli("show-path", "--gif", "walk.gif").said
    assert [frame[0, :, 0].argmax() for frame in frames("walk.gif")] == [0, 10, 20, 30]


def test_a_tiled_run_plays_by_its_weights(cli, write, uncompiled):
    write("walk.py", PAINTER)
    rlcli.train(env="walk.py:Measured", bins=4, tilings=2, seeds=1, episodes=50, eval_episodes=2)
    assert "3 steps, with a return of -3" in cli("show-path", "--gif", "walk.gif").said
    assert [frame[0, :, 0].argmax() for frame in frames("walk.gif")] == [0, 10, 20, 30]


def test_what_cannot_be_drawn_is_refused_and_no_file_is_replaced(refused, write):
    rlcli.train(env="inspect", seeds=1, episodes=5)
    assert "no grid to draw, and it cannot draw itself" in refused("show-path", "--gif", "a.gif")
    assert "ends in .gif" in refused("show-path", "--gif", "a.mp4")
    write("mine.gif", "mine")
    assert "--force" in refused("show-path", "--gif", "mine.gif")
    assert Path("mine.gif").read_text() == "mine"
    write("walk.py", PAINTER)
    run = rlcli.train(env="walk.py:Broken", seeds=1, episodes=5)
    said = refused("show-path", run.path, "--gif", "a.gif")
    assert "render() failed" in said
    assert "ZeroDivisionError" in said
