"""Prediction: learning V for a given policy.

Once the policy is part of the world, one action is left: "follow the policy". Q(state, that action)
is V(state), and each on-policy control method is its own prediction method.
"""

from typing import Self

from rlcli.agents import Flag, Setup, algorithm
from rlcli.agents.monte_carlo import MonteCarlo
from rlcli.agents.n_step_sarsa import NStepSarsa
from rlcli.agents.sarsa import Sarsa
from rlcli.agents.sarsa_lambda import SarsaLambda


@algorithm(predicts=True)
class TD(Sarsa):
    """Moves each state towards reward plus the next value.

    V(s) ← V(s) + α (r + γ V(s′) − V(s))
    Sutton and Barto, section 6.1.
    """


@algorithm(predicts=True)
class NStepTD(NStepSarsa):
    """TD that waits for n rewards before it bootstraps.

    V(s) ← V(s) + α (r₁ + γ r₂ + … + γⁿ V(sₙ) − V(s))
    Sutton and Barto, section 7.1.
    """


@algorithm(predicts=True)
class TDLambda(SarsaLambda):
    """TD that passes errors back along a fading trace.

    V ← V + α δ z for every state, where δ = r + γ V(s′) − V(s) and z fades by γλ
    Sutton and Barto, section 12.2.
    """


@algorithm(predicts=True)
class MCPrediction(MonteCarlo):
    """Moves each visited state towards its whole return.

    V(s) ← V(s) + α (G − V(s)), where G is the return that followed
    Sutton and Barto, section 5.1 and equation 6.1.
    """

    @classmethod
    def build(cls, setup: Setup, first_visit: Flag = False, sample_average: Flag = False) -> Self:
        return super().build(setup, first_visit, sample_average)
