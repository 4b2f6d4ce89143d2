"""Prediction: learning V for a given policy.

Once the policy is part of the world, one action is left: "follow the policy". Q(state, that action)
is V(state), and each on-policy control method is its own prediction method.
"""

from typing import Self

from rlcli.agents import Setup, algorithm
from rlcli.agents.monte_carlo import MonteCarlo
from rlcli.agents.n_step_sarsa import NStepSarsa
from rlcli.agents.sarsa import Sarsa
from rlcli.agents.sarsa_lambda import SarsaLambda
from rlcli.options import Flag


@algorithm(predicts=True)
class TD(Sarsa):
    """Moves each state towards reward plus the next value."""


@algorithm(predicts=True)
class NStepTD(NStepSarsa):
    """TD that waits for n rewards before it bootstraps."""


@algorithm(predicts=True)
class TDLambda(SarsaLambda):
    """TD that passes errors back along a fading trace."""


@algorithm(predicts=True)
class MCPrediction(MonteCarlo):
    """Moves each visited state towards its whole return."""

    @classmethod
    def build(cls, setup: Setup, first_visit: Flag = False, sample_average: Flag = False) -> Self:
        return super().build(setup, first_visit, sample_average)
