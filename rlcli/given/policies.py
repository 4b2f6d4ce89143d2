"""Laying a policy onto a problem: by its names, and checked against the legal actions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located
from rlcli.exact.bellman import Dynamics
from rlcli.exact.reach import steps_from
from rlcli.exact.solver import optimum
from rlcli.given.tables import as_policy, read_given
from rlcli.mdp.model import MDP, Flags, Floats, Ints
from rlcli.mdp.names import Labels, Names
from rlcli.mdp.policy import UNSAID, Policy


def target_policy(problem: Problem, name: str, gamma: float) -> Floats:
    """[row, action] for `random`, `optimal` or a policy file."""
    allowed = problem.allowed
    if name == "random":
        policy = Policy.uniform(allowed)
    elif name == "optimal":
        policy = optimal_policy(problem, gamma)
    else:
        policy = as_policy(read_given(Path(name), problem.names, allowed), allowed)
        if len(policy) > 1:
            raise InputError(f"{name} holds {len(policy):,} seeds. Export one of them with --seed.")
        if problem.mdp:
            policy = completed(policy, problem.mdp, name)
    return np.asarray(policy.chances[0])


def optimal_policy(problem: Problem, gamma: float | None) -> Policy:
    """A `gamma` of None is the average objective."""
    if (mdp := problem.mdp) is None:
        raise InputError("the optimal policy needs a model, and this environment runs live.")
    problem.require_one_instance("the optimal policy")
    if gamma is None:
        from rlcli.exact.average import average_optimum  # SciPy is slow to import.
    best = average_optimum(mdp) if gamma is None else optimum(mdp, gamma)
    actions = mdp.allowed.argmax(axis=1)
    actions[mdp.row_of[mdp.acting]] = best.policy[mdp.acting]
    if not best.best[np.arange(mdp.n_states), actions[mdp.row_of]][mdp.acting].all():
        raise InputError(
            "the optimal policy needs to see states that this agent cannot tell apart."
        )
    return Policy.of_choices(actions, mdp.n_actions)


def reached(mdp: MDP, chances: Floats) -> Flags:
    """The states that a policy can get to, from the starts for scoring or for training."""
    starts = mdp.start > 0
    if mdp.train_start is not None:
        starts |= mdp.train_start > 0
    return np.isfinite(steps_from(Dynamics.of(mdp), starts, (chances[mdp.row_of] > 0) & mdp.legal))


def completed(policy: Policy, mdp: MDP, source: object) -> Policy:
    """The policy with a legal action in every state. One that lacks it in a state that it reaches
    is refused."""
    chances, silent = policy.chances[0], policy.is_silent[0]
    illegal = (chances > 0) & ~mdp.allowed
    if not (wrong := silent | illegal.any(axis=1)).any():
        return policy
    if (stuck := reached(mdp, chances * ~wrong[:, None]) & wrong[mdp.row_of]).any():
        row = int(mdp.row_of[stuck.argmax()])
        action = mdp.names.actions[int(illegal[row].argmax())]
        cause = "gives no action" if silent[row] else f"takes the illegal action '{action}'"
        raise InputError(
            f"{source}: the policy reaches state '{mdp.names.rows[row]}', and {cause} there."
        )
    return policy.replaced(wrong, Policy.of_choices(mdp.allowed.argmax(axis=1), mdp.n_actions))


def legal_chances(chances: Floats, mdp: MDP, source: object) -> Floats:
    if (illegal := (chances > 0) & ~mdp.allowed).any():
        row, action = np.argwhere(illegal)[0]
        raise InputError(
            f"{source}: '{mdp.names.actions[action]}' is not a legal action in state "
            f"'{mdp.names.rows[row]}'."
        )
    return chances


@dataclass(frozen=True)
class Translation:
    """Where each row and action of a saved run lies in another problem; UNSAID for nowhere."""

    rows: Ints
    actions: Ints
    shape: tuple[int, int]

    @classmethod
    def between(cls, ours: Names, theirs: Names, source: object) -> "Translation":
        if ours.grid and theirs.grid and ours.grid.width != theirs.grid.width:
            widths = f"{ours.grid.width} cells wide, and this one is {theirs.grid.width}"
            raise InputError(f"{source} was trained on a grid {widths}.")
        with located(source):
            actions = np.array([theirs.action(action) for action in ours.actions])
        rows = _matching(ours.rows, theirs.rows)
        if (rows == UNSAID).all():
            examples = f"'{ours.rows[0]}' there, and '{theirs.rows[0]}' here"
            raise InputError(
                f"{source} shares no state with this environment. They are named like {examples}."
            )
        return cls(rows, actions, (len(theirs.rows), len(theirs.actions)))

    def policy(self, actions: Ints) -> Ints:
        known = (self.rows != UNSAID) & (actions != UNSAID)
        policy = np.full(self.shape[0], UNSAID)
        policy[self.rows[known]] = self.actions[actions[known]]
        return policy

    def laid_on(self, policy: Policy) -> Policy:
        """One policy, in the other problem's numbering."""
        if policy.is_plain:
            return Policy.of_choices(self.policy(policy.table[0].astype(int)), self.shape[1])
        return Policy.of_chances(self.table(policy.table[0], 0.0))

    def table(self, values: Floats, missing: float) -> Floats:
        known = self.rows != UNSAID
        table = np.full(self.shape, missing)
        table[np.ix_(self.rows[known], self.actions)] = values[known]
        return table


def _matching(ours: Labels, theirs: Labels) -> Ints:
    if ours == theirs:
        return np.arange(len(ours))
    return np.array([UNSAID if (row := theirs.get(label)) is None else row for label in ours])
