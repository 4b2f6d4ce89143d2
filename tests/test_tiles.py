"""Tile coding under the agents' own update rules, against linear methods written out in full."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rlcli.agents.registry import find_algorithm
from rlcli.budget import Budget
from rlcli.engine.agent import Setup, Step
from rlcli.engine.cells import Cut
from rlcli.engine.exploration import EpsilonGreedy
from rlcli.engine.rates import Timed
from rlcli.engine.streams import Stream
from rlcli.engine.tiles import REMEMBERED, TileCoder, TileValues, Tilings
from rlcli.errors import RunFailed

ALPHA, GAMMA, LAMBDA, TILINGS = 0.4, 0.9, 0.8, 8
CUTS = (Cut(0, 1, 3), Cut(0, 1, 1), Cut(0, 1, 2))


def features(point):
    """Tiling i is shifted by i/8 of a cell along the first axis, and 3i/8 along the last."""
    tiles = np.zeros((TILINGS, 4, 3))
    for i in range(TILINGS):
        tiles[i, int(3 * point[0] + i / 8), int(2 * point[2] + 3 * i % 8 / 8)] = 1
    return tiles.ravel()


def linear_method(name, trace, points, actions, rewards):
    """Sutton and Barto, sections 10.1, 12.7 and 12.10."""
    weights, traces = np.zeros((2, len(features(points[0])), 2))
    for time, reward in enumerate(rewards):
        here, action = features(points[time]), actions[time]
        values, later = here @ weights, features(points[time + 1]) @ weights
        future = later[actions[time + 1]] if "sarsa" in name else later.max()
        error = reward + GAMMA * future * (time < len(rewards) - 1) - values[action]
        is_cut = trace is None or (name == "q-lambda" and values[action] < values.max())
        traces *= 0 if is_cut else GAMMA * LAMBDA
        add = np.maximum if trace == "replacing" else np.add
        traces[:, action] = add(traces[:, action], here)
        weights += ALPHA / TILINGS * error * traces
    return weights


@pytest.mark.parametrize(
    ("name", "trace"),
    [
        ("qlearning", None),
        ("sarsa", None),
        ("sarsa-lambda", "replacing"),
        ("sarsa-lambda", "accumulating"),
        ("q-lambda", "replacing"),
    ],
)
@settings(max_examples=5)
@given(seed=st.integers(0, 10**6))
def test_an_agent_on_tiles_is_the_linear_method(name, trace, seed):
    rng, steps = np.random.default_rng(seed), 25
    points, actions = rng.random((steps + 1, 3)), rng.integers(2, size=steps + 1)
    rewards = rng.normal(size=steps)
    q = TileValues.new(0, Tilings(CUTS, TILINGS), 2, Timed.new(ALPHA, ALPHA))
    setup = Setup(q, EpsilonGreedy(q, Timed.new(0, 0), Stream.new()), GAMMA, Budget(100, 1, 100))
    agent = find_algorithm(name).build(setup, {"lambda": LAMBDA, "traces": trace} if trace else {})
    states = [q.coder.see(point, 0) for point in points]
    for now, reward in enumerate(rewards):
        ends, then = now == steps - 1, now + 1
        agent.learn(
            Step(states[now], actions[now], reward, states[then], actions[then], ends, ends)
        )
    assert q.cells == pytest.approx(linear_method(name, trace, points, actions, rewards))


def test_the_first_states_are_the_centres_of_the_cells():
    coder = TileCoder.new(Tilings(CUTS, TILINGS))
    for cell, (x, y) in enumerate(np.ndindex(3, 2)):
        centre = (x + 0.5) / 3, 0, (y + 0.5) / 2
        assert coder.tiles[cell].tolist() == np.flatnonzero(features(centre)).tolist()


def test_a_state_that_is_no_longer_kept_is_an_error():
    coder = TileCoder.new(Tilings(CUTS, TILINGS))
    state = coder.see(np.zeros(3), 0)
    coder.clock.latest += REMEMBERED
    with pytest.raises(RunFailed, match="does not keep them"):
        coder.place(state)
