"""Problems whose states lie in a line."""

from typing import Annotated

from pydantic import Field

from rlcli.envs.problem import fading, preset
from rlcli.model.mdp import MDP, Transition, from_transitions
from rlcli.options import Count, Number, Probability


@preset(algorithm="td", alpha=0.05, gamma=1, episodes=100, max_steps=10_000, initial_q=0.5)
def random_walk(states: Annotated[Count, Field(le=100_000)] = 5, left_reward: Number = 0) -> MDP:
    """Walk a line until you leave it; the right end pays 1."""
    transitions = []
    for state in range(1, states + 1):
        left, right = Transition(state, "left", state - 1), Transition(state, "right", state + 1)
        if state == 1:
            left = Transition(state, "left", reward=left_reward, terminated=True)
        if state == states:
            right = Transition(state, "right", reward=1, terminated=True, success=True)
        transitions += [left, right]
    return from_transitions(transitions, (states + 1) // 2)


@preset(algorithm="n-step-td", alpha=0.4, gamma=1, episodes=10, max_steps=10_000)
def random_walk_19() -> MDP:
    """The same with 19 states; the left end costs 1."""
    return random_walk(19, left_reward=-1)


# With up to 50 stakes and no discount, large steps let Q-learning's maximum feed on its own noise.
@preset(
    alpha={"schedule": "visits", "start": 0.2, "power": 0.6},
    gamma=1,
    epsilon=fading(1, 0.2, 0.8),
    episodes=200_000,
    max_steps=1000,
    seeds=30,
)
def gambler(heads: Probability = 0.4) -> MDP:
    """Stake coins on flips until you have 100, or none."""
    transitions = []
    for capital in range(1, 100):
        for stake in range(1, min(capital, 100 - capital) + 1):
            win = Transition(capital, stake, capital + stake, probability=heads)
            loss = Transition(capital, stake, capital - stake, probability=1 - heads)
            if win.next_state == 100:
                win = win._replace(reward=1, terminated=True, success=True)
            if loss.next_state == 0:
                loss = loss._replace(terminated=True, failure=True)
            transitions += [win, loss]
    return from_transitions(transitions, dict.fromkeys(range(1, 100), 1 / 99), states=range(101))


@preset(
    alpha=fading(0.3, 0.01, 0.8), gamma=0.9, epsilon=fading(1, 0.1), episodes=200, max_steps=100
)
def forest(fire: Probability = 0.1) -> MDP:
    """Let a forest grow and risk a fire, or cut it now."""
    transitions = []
    for age in range(3):
        reward = 4 if age == 2 else 0
        transitions += [
            Transition(age, "wait", min(age + 1, 2), reward, 1 - fire),
            Transition(age, "wait", 0, reward, fire),
            Transition(age, "cut", 0, age),
        ]
    return from_transitions(transitions, 0)


@preset(
    alpha=fading(0.2, 0.01, 0.9), gamma=1, epsilon=0.1, episodes=20_000, horizon=20, initial_q=5
)
def riverswim() -> MDP:
    """Drift for a pittance, or swim upstream for more."""
    upstream = [{0: 0.4, 1: 0.6}, *[{-1: 0.05, 0: 0.6, 1: 0.35}] * 4, {-1: 0.4, 0: 0.6}]
    transitions = []
    for state, chances in enumerate(upstream):
        transitions.append(Transition(state, "left", max(state - 1, 0), 0.005 if state == 0 else 0))
        reward = 1 if state == 5 else 0
        for move, chance in chances.items():
            transitions.append(Transition(state, "right", state + move, reward, chance))
    return from_transitions(transitions, 0)
