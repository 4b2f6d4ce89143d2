"""The compiled twins of Gymnasium's classic control problems, held against Gymnasium."""

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from rlcli.engine.cells import Cells, Cut
from rlcli.engine.streams import Stream
from rlcli.envs.physics.twins import twin_of

# Each number of the state is drawn from plus or minus this, which takes in every wall and ending.
REACH = {
    "CartPole-v1": [2.6, 4, 0.25, 4],
    "MountainCar-v0": [1.2, 0.07],
    "Acrobot-v1": [np.pi, np.pi, 4 * np.pi, 9 * np.pi],
}
CASES = [(name, {}) for name in REACH] + [
    ("CartPole-v1", {"sutton_barto_reward": True}),
    ("MountainCar-v0", {"goal_velocity": 0.03}),
]


@pytest.mark.parametrize(("name", "options"), CASES)
def test_a_twin_steps_as_gymnasium_does(name, options):
    env, twin = gymnasium.make(name, **options).unwrapped, twin_of(gymnasium.spec(name), options)
    rng, endings = np.random.default_rng(0), set()
    for _ in range(1500):
        state = rng.uniform(-1, 1, len(REACH[name])) * REACH[name]
        action = int(rng.integers(env.action_space.n))
        env.reset()
        env.state = state.copy()
        seen, reward, terminated, _, _ = env.step(action)
        ours, *outcome = twin.step(tuple(state), action, None)
        assert outcome == [reward, terminated]
        assert getattr(twin, "observe", tuple)(ours) == pytest.approx(seen, rel=1e-6, abs=1e-7)
        endings.add(terminated)
    assert endings == {False, True}


@pytest.mark.parametrize("name", REACH)
@np.errstate(over="ignore")
def test_a_twin_starts_as_gymnasium_does(name):
    env, twin = gymnasium.make(name).unwrapped, twin_of(gymnasium.spec(name), {})
    rng = Stream.new()
    rng.seed(0, 0)
    ours = np.array([twin.reset(rng) for _ in range(1000)])
    theirs = np.array([env.reset(seed=seed) and env.state for seed in range(1000)])
    assert ks_2samp(ours, theirs).pvalue.min() > 0.001
    assert np.ptp(ours, axis=0) == pytest.approx(np.ptp(theirs, axis=0), rel=0.02)


@given(st.floats(-9, 9), st.floats(0.01, 9), st.integers(1, 40), st.data())
@np.errstate(invalid="ignore")
def test_a_value_falls_in_numpys_bin_even_on_an_edge(low, width, bins, data):
    edges = np.linspace(low, low + width, bins + 1)
    near = np.concatenate([edges, np.nextafter(edges, -np.inf), [-np.inf, np.inf]])
    cells = Cells.of([Cut(low, low + width, bins)])
    for value in (*near, data.draw(st.floats(-20, 20))):
        assert cells.number(np.array([value])) == np.digitize(value, edges[1:-1])
