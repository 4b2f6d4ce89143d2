"""The optimum of a model."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from rlcli.errors import NoFiniteValue
from rlcli.exact.bellman import Dynamics, Sweeper, action_values
from rlcli.exact.iteration import Iteration, Round, if_kept
from rlcli.mdp.model import MDP, Flags, Floats, Ints

Method = Literal["auto", "value", "policy", "modified"]
TOLERANCE = 1e-6  # times the model's `reward_scale`, unless another is given

# A small model is solved about as far as floats allow. That takes no time, and far from the rewards
# it tells apart actions that the usual tolerance would show as ties.
_FEW_OUTCOMES = 50_000
_FINEST = 1e-15
# Where sweeps are still far off after this many rounds, policy iteration finishes the job.
_PATIENCE = 1000
_PATIENCE_IF_CHOSEN = 100_000
_LARGEST_REWARD = 1e120  # so that even the squares of values stay finite


@dataclass(frozen=True)
class Optimum:
    values: Floats
    q: Floats
    policy: Ints
    best: Flags  # [state, action]: the actions that cannot be told from the best
    method: str
    rounds: list[Round]
    error_bound: float | None
    ends: Flags | None = None  # at γ 1, the states from which the policy is sure to end
    gain: Floats | None = None  # under the average objective, where `values` holds the bias
    series_added: float = 0.0  # to every value after the last round, in place of further rounds

    @property
    def backups(self) -> int:
        """How many times the value of one (state, action) was worked out from its outcomes."""
        return sum(each.backups for each in self.rounds)

    @property
    def regret(self) -> Floats:
        """[state, action]: what taking the action once gives away.

        It is inf where the action is illegal, or the loss goes on for ever.
        """
        top = np.nan_to_num(self.q.max(axis=1, keepdims=True), neginf=0.0)
        return np.where(self.best, 0.0, top - self.q)


def optimum(
    mdp: MDP,
    gamma: float,
    method: Method = "auto",
    tolerance: float | None = None,
    dynamics: Dynamics | None = None,
) -> Optimum:
    """The best discounted values and actions. Raises NoFiniteValue if γ 1 leaves none."""
    dynamics = dynamics or Dynamics.of(mdp)
    is_cheap = method == "auto" and gamma < 1 and len(mdp.probability) <= _FEW_OUTCOMES
    tolerance = tolerance or (_FINEST if is_cheap else TOLERANCE) * mdp.reward_scale
    refuse_overflow(dynamics)
    if gamma == 1:
        return _undiscounted(mdp, dynamics, method, tolerance)
    # Value iteration is the textbook's, synchronous and from 0, so that a student's own agrees.
    in_place = method != "value" and bool(mdp.terminated.any())
    # Rising from below, in-place sweeps carry good news across many states at once.
    lowest = min(0.0, float(dynamics.reward.max(axis=1).min())) / (1 - gamma) if in_place else 0.0
    run = Iteration(dynamics, gamma, tolerance, np.where(mdp.acting, lowest, 0.0))
    if method == "policy":  # Begin with the action that is legal most widely: "do nothing", often.
        run.policy = np.where(mdp.legal, mdp.legal.sum(axis=0), 0).argmax(axis=1)
    used = _sweep(run, method, in_place)
    if "policy" in used:
        run.improve_until_stable(lambda old, new: new)
    values = np.where(mdp.acting, run.values, 0.0)
    if run.q is None:
        q, top, policy = action_values(dynamics, values, gamma)
    else:
        q, top, policy = run.q, values, run.policy.astype(np.int64)
        q[~mdp.acting] = 0
    best = _near_best(q, top, 2 * run.bound)
    methods = " then ".join(used)
    return Optimum(
        values, q, policy, best, methods, run.rounds, run.bound, series_added=run.series_added
    )


def within(dynamics: Dynamics, gamma: float, steps: int) -> Optimum:
    """The optimum with `steps` steps left, which is also what that many synchronous sweeps give."""
    sweeper, pairs = Sweeper(dynamics, gamma, np.zeros(len(dynamics.reward))), dynamics.n_pairs
    rounds: list[Round] = []
    for number in range(1, steps + 1):
        later = sweeper.values
        low, high = sweeper.improve()
        rounds.append(Round(max(-low, high), pairs, values=if_kept(sweeper.values, number)))
        if rounds[-1].residual <= 1e-14 * rounds[0].residual:
            break  # The values have settled, so more steps would change nothing.
    q, values, policy = action_values(dynamics, later, gamma)
    return Optimum(values, q, policy, _near_best(q, values, 0), "backward", rounds, 0.0)


def greedy_actions(dynamics: Dynamics, values: Floats, gamma: float) -> Flags:
    """[state, action]: those that are best, one step ahead of `values`."""
    q, top, _ = action_values(dynamics, values, gamma)
    return _near_best(q, top, 0)


def refuse_overflow(dynamics: Dynamics) -> None:
    if dynamics.largest_reward > _LARGEST_REWARD:
        raise NoFiniteValue(f"rewards above {_LARGEST_REWARD:g} would overflow. Scale them down.")


def _sweep(run: Iteration, method: Method, in_place: bool) -> list[str]:
    """Sweep as `method` asks. Returns the methods used, and "policy" if that must follow."""
    if method == "policy":
        return ["policy"]
    patience = _PATIENCE if method == "auto" or run.gamma == 1 else _PATIENCE_IF_CHOSEN
    method = "modified" if method == "auto" else method
    finished = run.sweep_until_close(method == "modified", in_place, patience)
    return [method] if finished else [method, "policy"]


def _near_best(q: Floats, top: Floats, margin: float) -> Flags:
    """[state, action]: within `margin`, or rounding, of the state's best."""
    return q >= (top - margin - 1e-12 * np.abs(top))[:, None]


def _undiscounted(mdp: MDP, dynamics: Dynamics, method: Method, tolerance: float) -> Optimum:
    """Solve a model in which circling for free is an ending, and traps cannot be entered."""
    from rlcli.exact import undiscounted  # SciPy is slow to import, and only γ 1 needs it.

    def iterate(resting: Dynamics) -> tuple[Iteration, list[str]]:
        # A free cycle would keep any value that starts too high, so values start below the optimum.
        # Value iteration starts from 0, as the textbook's does, where that is known to be safe.
        lowest = min(0.0, float(resting.reward[resting.reward > -np.inf].min())) * 10 * mdp.n_states
        if method == "value" and lowest:
            from_zero = resting.reward.max() <= 0 or undiscounted.going_on_costs(resting)
            lowest = 0.0 if from_zero else lowest
        values = np.where(resting.reward[:, -1] == 0, 0.0, lowest)
        run = Iteration(resting, 1.0, tolerance, values, resting.reward.argmax(axis=1))
        used = _sweep(run, method, in_place=method != "value")
        if "policy" in used:
            run.policy = undiscounted.made_to_end(resting, run.policy)
            run.improve_until_stable(undiscounted.cycle_guard(resting, mdp))
        return run, used

    may_rest = undiscounted.free_forever(dynamics)
    resting, trapped = undiscounted.without_traps(undiscounted.with_resting(dynamics, may_rest))
    if trapped.any():
        iterate(undiscounted.with_resting(dynamics, may_rest | trapped))  # Raises if a trap pays.
    if (lost := trapped & (mdp.start > 0)).any():
        ending = "no policy is sure to end" if mdp.n_actions > 1 else "the policy may never end"
        cause = f"from state '{mdp.describe(int(lost.argmax()))}' {ending}"
        raise undiscounted.no_value(mdp, f"{cause}, and going on is not free")
    run, used = iterate(resting)
    residual = run.rounds[-1].residual
    q, top, _ = action_values(resting, run.values, 1.0)
    best = _near_best(q, top, 2 * residual) & (q > -np.inf)
    policy, ends = undiscounted.best_that_ends(dynamics, resting, best)
    bound = undiscounted.error_bound(resting, run.values, residual)
    values = np.where(trapped, -np.inf, run.values)
    return Optimum(
        values, q[:, :-1], policy, best[:, :-1], " then ".join(used), run.rounds, bound, ends
    )
