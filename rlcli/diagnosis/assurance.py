"""What stands behind a solution's values, in words."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context

import numpy as np

from rlcli.exact.solver import Optimum
from rlcli.mdp.model import MDP
from rlcli.wording import counted


def assurance(
    mdp: MDP,
    optimum: Optimum,
    *,
    sweeps: int | None = None,
    horizon: int | None = None,
    is_given: bool = False,
    has_hidden_states: bool = False,
) -> str:
    """`is_given` says that these are the values of a given policy, not of the best one."""
    sentences = [*_accuracy(optimum, sweeps, horizon), *_scope(mdp, optimum, is_given)]
    if sweeps and not is_given:
        sentences.append("Q and the actions are the last sweep's, from the values before it.")
    if has_hidden_states and not is_given:
        sentences.append("This is for an agent that sees the state, not only its observation.")
    return " ".join(sentences)


def _accuracy(optimum: Optimum, sweeps: int | None, horizon: int | None) -> Iterator[str]:
    bound = optimum.error_bound
    if sweeps:
        yield f"These are the values after {counted(sweeps, 'sweep')} from 0."
    elif horizon:
        yield f"Exact, by backward induction, with {counted(horizon, 'step')} left."
    elif bound is None:
        residual = _rounded_up(optimum.rounds[-1].residual)
        yield "At γ 1 there is no error bound for this model."
        yield f"One more backup would move no value by over {residual}."
    elif optimum.gain is None:
        yield f"Every value is within {_rounded_up(bound)} of the truth."
        if abs(optimum.series_added) > bound:
            yield (
                "The last round changed all values almost alike, so the rest was added as a "
                "geometric series."
            )
    else:
        yield f"Every gain is within {_rounded_up(bound)} of the truth."
        yield "The bias is the sum over all steps of the reward less the gain."
    if len(optimum.rounds) < (sweeps or horizon or 0):
        yield "The values had settled, so the other sweeps were left out."


def _scope(mdp: MDP, optimum: Optimum, is_given: bool) -> Iterator[str]:
    if (ends := optimum.ends) is not None:
        if ends[mdp.acting].all():
            yield "The policy is sure to end."
        elif ends[mdp.start > 0].all():
            yield "From the start, the policy is sure to end."
        elif is_given:
            yield "The policy may never end."
        else:
            yield "No optimal policy is sure to end."
    if optimum.gain is not None:
        if mdp.terminated.any():
            yield "An ending counts as earning 0 for ever."
        if np.isneginf(optimum.q[mdp.legal]).any():
            yield "An action that lowers the gain has a Q of -inf."
    if mdp.earlier:
        yield f"This is for the model as it is after step {mdp.earlier[0]:,}."


def _rounded_up(bound: float) -> str:
    """Two digits. Rounding a bound down would make it untrue."""
    rounded = Context(2, ROUND_CEILING).create_decimal(str(bound))
    return f"{float(rounded):.2g}"
