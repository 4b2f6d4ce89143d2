"""A machine's first run is mostly compiling, and Numba compiles one function at a time.

So while this process compiles the rollout loops, another compiles the solvers into the cache.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence

from rlcli.compute.pools import Compute
from rlcli.compute.processes import start_child
from rlcli.exact.routes import routes
from rlcli.jit import cache, compiling_is_off, in_background
from rlcli.jobs.plan import Plan
from rlcli.jobs.preparation import JobBuilder
from rlcli.mdp.policy import Policy

_MOST_OUTCOMES = 100_000  # A larger model is not worth solving twice.


def compile_ahead(plans: Sequence[Plan], compute: Compute) -> None:
    """If the child fails, that costs only time: what the cache lacks is compiled when needed."""
    loops = list({plan.algorithm.name: plan for plan in plans if _is_simple(plan)}.values())
    has_spare_core = compute.cores > 1 and not compute.cluster
    if not (loops and has_spare_core and cache.is_new()) or compiling_is_off():
        return
    import cloudpickle

    request = cloudpickle.dumps(loops[0])
    child = start_child(__name__, stderr=subprocess.DEVNULL)
    try:
        done = in_background(lambda: child.communicate(request))
        for plan in loops:
            plan.compile()
        done.result()
    finally:
        child.kill()


def _is_simple(plan: Plan) -> bool:
    """Whether it has a loop, which can be built at once and with none of the user's code."""
    problem, algorithm = plan.problem, plan.algorithm
    is_small = problem.mdp is not None and len(problem.mdp.reward) <= _MOST_OUTCOMES
    return is_small and not (algorithm.solves or algorithm.code or problem.code or problem.unfolded)


def _solve_and_score(plan: Plan) -> None:
    mdp = JobBuilder().complete(plan).problem.mdp
    assert mdp is not None
    routes(mdp, Policy.of_choices(mdp.allowed.argmax(axis=1), mdp.n_actions), 1)


if __name__ == "__main__":
    _solve_and_score(pickle.load(sys.stdin.buffer))
    os._exit(0)  # The parent is waiting, and there is nothing to tidy.
