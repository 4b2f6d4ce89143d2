"""`rlcli.model`"""

from typing import Any

from rlcli.envs.functions import Actions, Transitions, from_functions
from rlcli.mdp.model import MDP


def model(*, start: Any, actions: Actions, transitions: Transitions) -> MDP:
    """A model of every state that can be reached from `start`, to give to any verb as `env`.

    `start` is a state or `{state: chance}`. `actions` is a list, or a function of the state; a
    state without actions is an ending. `transitions(state, action)` gives
    `(probability, next_state, reward)` for each outcome, with `terminated` as an optional fourth.
    A state is any hashable value, and the fields of a NamedTuple name its variables.
    """
    return from_functions(start, actions, transitions)
