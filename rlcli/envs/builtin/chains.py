"""Problems whose states lie in a line."""

from dataclasses import replace
from typing import Annotated

from pydantic import Field

from rlcli.envs.presets import fading, preset
from rlcli.mdp.model import MDP, Transition, from_transitions, observing
from rlcli.options import Count, Number, Probability

Size = Annotated[Count, Field(ge=2, le=100_000)]


@preset(algorithm="td", alpha=0.05, gamma=1, episodes=100, max_steps=10_000, initial_q=0.5)
def random_walk(states: Annotated[Count, Field(le=100_000)] = 5, left_reward: Number = 0) -> MDP:
    """Walk a line until you leave it; the right end pays 1.

    States: 1 to `states`, from the middle one.
    Actions: left, right.
    Rewards: 1 for leaving at the right, and `left_reward` for leaving at the left.
    Ends: on leaving the line.
    Source: Sutton and Barto, Example 6.2.
    """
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
    """The same with 19 states; the left end costs 1.

    States: 1 to 19, from 10.
    Actions: left, right.
    Rewards: 1 for leaving at the right, and -1 for leaving at the left.
    Ends: on leaving the line.
    Source: Sutton and Barto, Example 7.1.
    """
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
    """Stake coins on flips until you have 100, or none.

    States: the capital, 0 to 100. Any from 1 to 99 may be the start.
    Actions: a stake, from 1 up to the capital or what is missing to 100. It is won with chance
        `heads`.
    Rewards: 1 for reaching 100.
    Ends: at 0 or 100.
    Source: Sutton and Barto, Example 4.3.
    """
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
    mdp = from_transitions(transitions, dict.fromkeys(range(1, 100), 1 / 99), states=range(101))
    return _calling_the_state("capital", mdp)


@preset(
    alpha=fading(0.3, 0.01, 0.8), gamma=0.9, epsilon=fading(1, 0.1), episodes=200, max_steps=100
)
def forest(
    fire: Probability = 0.1, size: Size = 3, wait_reward: Number = 4, cut_reward: Number = 2
) -> MDP:
    """Let a forest grow and risk a fire, or cut it now.

    States: the age, from 0 (the start) to `size` - 1.
    Actions: wait, which adds a year unless a fire sets the age to 0, or cut, which sets it to 0.
    Rewards: at the oldest age, `wait_reward` or `cut_reward`. At other ages but 0, cutting pays 1.
    Ends: never.
    Source: the forest example of the MDP Toolbox.
    """
    transitions = []
    for age in range(size):
        waiting, cutting = (wait_reward, cut_reward) if age == size - 1 else (0, min(age, 1))
        transitions += [
            Transition(age, "wait", min(age + 1, size - 1), waiting, 1 - fire),
            Transition(age, "wait", 0, waiting, fire),
            Transition(age, "cut", 0, cutting),
        ]
    return _calling_the_state("age", from_transitions(transitions, 0))


@preset(
    alpha=fading(0.2, 0.01, 0.9), gamma=1, epsilon=0.1, episodes=20_000, horizon=20, initial_q=5
)
def riverswim(size: Size = 6, current: Annotated[Probability, Field(le=0.4)] = 0.05) -> MDP:
    """Drift for a pittance, or swim upstream for more.

    States: 0 (the start) to `size` - 1.
    Actions: left always moves downstream. In midstream, right stays with chance 0.6, is swept back
        with chance `current`, and otherwise advances. From 0 it advances with chance 0.6, and at
        the top it is swept back with chance 0.4.
    Rewards: 0.005 for left in state 0, and 1 for right at the top.
    Ends: never, but the preset has a horizon of 20 steps.
    Source: Strehl and Littman's RiverSwim, with the numbers of Osband, Russo and Van Roy (2013).
    """
    midstream = {-1: current, 0: 0.6, 1: round(0.4 - current, 15)}
    upstream = [{0: 0.4, 1: 0.6}, *[midstream] * (size - 2), {-1: 0.4, 0: 0.6}]
    transitions = []
    for state, chances in enumerate(upstream):
        transitions.append(Transition(state, "left", max(state - 1, 0), 0.005 if state == 0 else 0))
        reward = 1 if state == size - 1 else 0
        for move, chance in chances.items():
            transitions.append(Transition(state, "right", state + move, reward, chance))
    return from_transitions(transitions, 0)


@preset(
    algorithm="reinforce", policy_alpha=2**-12, gamma=1, epsilon=0.1, episodes=1000, max_steps=1000
)
def short_corridor() -> MDP:
    """Three cells look alike, so the best policy acts by chance.

    States: cells 0 (the start), 1 and 2, which the agent cannot tell apart, and the goal, 3.
    Actions: left, right. In cell 1 they are swapped, and left in cell 0 stays there.
    Rewards: -1 a step.
    Ends: at the goal.
    Source: Sutton and Barto, Example 13.1.
    """
    transitions = [
        Transition(cell, action, target, -1, terminated=target == 3, success=target == 3)
        for cell, targets in enumerate([(0, 1), (2, 0), (1, 3)])
        for action, target in zip(("left", "right"), targets, strict=True)
    ]
    return observing(from_transitions(transitions, 0), ["corridor", "corridor", "corridor", "goal"])


def _calling_the_state(name: str, mdp: MDP) -> MDP:
    states = replace(mdp.names.states, variable_names=(name,))
    return replace(mdp, names=replace(mdp.names, states=states))
