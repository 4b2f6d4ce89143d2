from itertools import product
from typing import Annotated

import numpy as np
from pydantic import Field

from rlcli.envs.presets import fading, preset
from rlcli.mdp.model import MDP, Floats, from_arrays
from rlcli.mdp.names import Labels, Names
from rlcli.options import Count

_PAYS = (1, 2, 4, 8)
_FINISHES = 0.06


@preset(
    alpha=fading(0.1, 0.002, 0.8), gamma=0.9, epsilon=fading(1, 0.1), episodes=1000, max_steps=200
)
def access_control(servers: Annotated[Count, Field(le=200)] = 10) -> MDP:
    """Serve this customer, or keep the server for a better payer.

    States: (free servers, the waiting customer's pay), where the pay is 1, 2, 4 or 8 with equal
        chance. All servers are free at the start.
    Actions: reject, or accept if a server is free. Then each busy server, the new one too, becomes
        free with chance 0.06.
    Rewards: the pay of a customer who is accepted.
    Ends: never.
    Source: Sutton and Barto, Example 10.2.
    """
    states = Labels((range(servers + 1), _PAYS), ("free_servers", "pay"))
    freed = _freed(servers)
    pairs, chances, rewards = [], [], []
    for state, (free, pay) in enumerate(product(range(servers + 1), _PAYS)):
        for accepted in (0, 1) if free else (0,):
            pairs.append(2 * state + accepted)
            chances.append(np.repeat(freed[free - accepted], len(_PAYS)) / len(_PAYS))
            rewards.append(accepted * pay)
    return from_arrays(
        Names(states, Labels.of(["reject", "accept"])),
        np.repeat(freed[servers], len(_PAYS)) / len(_PAYS),
        np.repeat(pairs, len(states)),
        probability=np.concatenate(chances),
        next_state=np.tile(np.arange(len(states)), len(pairs)),
        reward=np.repeat(rewards, len(states)),
    )


def _freed(servers: int) -> Floats:
    """[free now, free a step later]: a binomial number of the busy ones finish."""
    chances, finishing = np.zeros((servers + 1, servers + 1)), np.ones(1)
    for free in range(servers, -1, -1):
        chances[free, free:] = finishing
        finishing = np.convolve(finishing, [1 - _FINISHES, _FINISHES])
    return chances
