"""The solvers, as algorithms. They read the model and take no steps.

Source: Sutton and Barto, chapter 4, and for the modified method Puterman, section 6.5.
"""

from typing import Annotated

from pydantic import Field

from rlcli import limits
from rlcli.errors import InputError
from rlcli.exact.methods import Solver
from rlcli.exact.solver import Method
from rlcli.options import Count, Positive

Sweeps = Annotated[Count, Field(le=limits.SWEEPS)]


class ValueIteration:
    """Sweeps the best action's value until it settles."""

    @staticmethod
    def build(*, tolerance: Positive | None = None, sweeps: Sweeps | None = None) -> Solver:
        return Solver("value", tolerance, sweeps)


class PolicyIteration:
    """Values a policy exactly, improves it, and repeats."""

    @staticmethod
    def build() -> Solver:
        return Solver("policy")


class ModifiedPolicyIteration:
    """Values each policy by a few sweeps; fast."""

    @staticmethod
    def build(*, tolerance: Positive | None = None) -> Solver:
        return Solver("auto", tolerance)


class PolicyEvaluation:
    """Sweeps a given policy's values until they settle."""

    predicts = True

    @staticmethod
    def build(
        *, method: Method = "value", tolerance: Positive | None = None, sweeps: Sweeps | None = None
    ) -> Solver:
        if sweeps and method != "value":
            raise InputError(f"sweeps goes with the method value, not with {method}.")
        return Solver(method, tolerance, sweeps)
