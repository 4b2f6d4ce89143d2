"""Tiny problems that each make one point."""

from rlcli.envs.presets import fading, preset
from rlcli.mdp.model import MDP, Transition, from_transitions
from rlcli.options import Number


@preset(alpha=0.5, gamma=0.9, epsilon=fading(1, 0.1), episodes=200)
def inspect(inspect_reward: Number = 0) -> MDP:
    """Quit for 1 now, or inspect and finish for 3.

    States: start, ready.
    Actions: quit or inspect at the start; finish when ready.
    Rewards: 1 for quitting, `inspect_reward` for inspecting, 3 for finishing.
    Ends: on quitting or finishing.
    Source: rlcli's own.
    """
    transitions = [
        Transition("start", "quit", reward=1, terminated=True),
        Transition("start", "inspect", "ready", inspect_reward),
        Transition("ready", "finish", reward=3, terminated=True, success=True),
    ]
    return from_transitions(transitions, "start")


@preset(alpha=0.1, gamma=1, epsilon=0.1, episodes=300)
def max_bias() -> MDP:
    """Ten noisy bad bets, whose best looks good by luck.

    States: A, the start, and B.
    Actions: in A, left to B, or right; in B, ten bets.
    Rewards: a bet pays a normal amount with mean -0.1 and standard deviation 1.
    Ends: on going right, or after a bet.
    Source: Sutton and Barto, Example 6.7.
    """
    bets = [
        Transition("B", f"bet {n}", reward=-0.1, terminated=True, noise=1) for n in range(1, 11)
    ]
    choice = [Transition("A", "left", "B"), Transition("A", "right", terminated=True)]
    return from_transitions(choice + bets, "A")
