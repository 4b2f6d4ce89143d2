"""A Markov decision process as arrays. Maps, files, Gymnasium tables and logs all become this."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rlcli import limits
from rlcli.errors import InputError
from rlcli.mdp.names import Label, Labels, Names

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]

# Three outcomes of 0.3333 are thirds. A sum further from 1 than this is a mistake.
_SUM_TOLERANCE = 1.5e-4
PER_OUTCOME: dict[str, type] = {
    "probability": float,
    "next_state": np.int32,
    "reward": float,
    "terminated": bool,
    "success": bool,
    "failure": bool,
    "noise": float,
}


class Transition(NamedTuple):
    """One outcome of taking an action in a state. An ending needs no next state."""

    state: Label
    action: Label
    next_state: Label | None = None
    reward: float = 0.0
    probability: float = 1.0
    terminated: bool = False
    success: bool = False
    failure: bool = False
    noise: float = 0.0


class Earlier(NamedTuple):
    """The first form of a problem that changes."""

    steps: int  # of training, for which it is in force
    mdp: "MDP"

    def changed(self, change: Callable[["MDP"], "MDP"]) -> "Earlier":
        return Earlier(self.steps, change(self.mdp))


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """The pair `state * n_actions + action` owns the outcomes `first[pair]:first[pair + 1]`.

    A pair without outcomes is illegal, and a state without legal actions is an ending, worth 0.
    """

    names: Names
    first: Ints
    probability: Floats
    next_state: Ints
    reward: Floats
    terminated: Flags
    success: Flags
    failure: Flags
    start: Floats
    noise: Floats | None = None  # the standard deviation of each outcome's reward
    bonus: Floats | None = None  # extra reward for each outcome, which only the learner sees
    train_start: Floats | None = None  # where training starts, if scoring starts elsewhere
    observed: Ints | None = None  # each state's row in the Q-table, if that is not its own number
    origin: Ints | None = None  # each state's entry in `names.states`, likewise
    earlier: Earlier | None = None
    instances: int = 1  # more in a stack: see instances.py. The starts of each sum to 1.

    def __repr__(self) -> str:
        sizes = f"{self.n_states:,} states, {self.n_actions:,} actions"
        return f"<MDP: {sizes}, {len(self.probability):,} outcomes>"

    @property
    def n_states(self) -> int:
        return len(self.start)

    @property
    def n_actions(self) -> int:
        return len(self.names.actions)

    @property
    def block(self) -> int:
        """The states of one instance."""
        return self.n_states // self.instances

    @property
    def training_start(self) -> Floats:
        return self.start if self.train_start is None else self.train_start

    @cached_property
    def legal(self) -> Flags:
        return (self.first[1:] > self.first[:-1]).reshape(self.n_states, self.n_actions)

    @cached_property
    def acting(self) -> Flags:
        """The states that have actions."""
        return np.asarray(self.legal.any(axis=1))

    @cached_property
    def has_goal(self) -> bool:
        """A goal cell or a paying exit counts even if no move leads to it."""
        if self.success.any():
            return True
        grid = self.names.grid
        if grid is None:
            return False
        return any("G" in row for row in grid.rows) or max(grid.exits.values(), default=0) > 0

    @property
    def is_stochastic(self) -> bool:
        return bool(len(self.probability) > np.count_nonzero(self.legal))

    @cached_property
    def reward_scale(self) -> float:
        """What tolerances are multiplied by: the largest reward, if that is under 1 in size."""
        return min(1.0, float(max(self.reward.max(), -self.reward.min())) or 1.0)

    @cached_property
    def row_of(self) -> Ints:
        return np.arange(self.n_states, dtype=np.int32) if self.observed is None else self.observed

    @property
    def name_of(self) -> Ints:
        return np.arange(self.n_states, dtype=np.int32) if self.origin is None else self.origin

    @cached_property
    def allowed(self) -> Flags:
        """The actions that a Q-table has values for. A row that is never acted in has all."""
        allowed = np.ones((len(self.names.rows), self.n_actions), bool)
        allowed[self.row_of[self.acting]] = self.legal[self.acting]
        return allowed

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two models of the same task, however it is shaped, observed or named."""
        digest = hashlib.sha256(
            repr(self.earlier and (self.earlier.steps, self.earlier.mdp.fingerprint)).encode()
        )
        for name in ("first", "start", *PER_OUTCOME):
            if getattr(self, name) is not None:
                digest.update(np.ascontiguousarray(getattr(self, name)).data)
        return digest.hexdigest()

    def named(self, state: int) -> int:
        return state if self.origin is None else int(self.origin[state])

    def describe(self, state: int) -> str:
        return self.names.describe(self.named(state))

    def each_outcome(self, per_pair: NDArray[Any]) -> NDArray[Any]:
        """A value for each (state, action), repeated for each of its outcomes."""
        full = np.broadcast_to(per_pair, (self.n_states, self.n_actions))
        return np.repeat(full.ravel(), np.diff(self.first))

    def sources(self) -> Ints:
        """The state that each outcome comes from."""
        return self.each_outcome(np.arange(self.n_states, dtype=np.int32)[:, None])

    def total(self, per_outcome: NDArray[Any]) -> Floats:
        """The sum over the outcomes of each (state, action)."""
        sums = np.zeros(self.legal.shape)
        sums[self.legal] = np.add.reduceat(per_outcome, self.first[:-1][self.legal.ravel()])
        return sums

    def expected(self, per_outcome: NDArray[Any]) -> Floats:
        return self.total(self.probability * per_outcome)

    def under(self, policy: Floats) -> "MDP":
        """The chain that a policy [state, action] makes, as a model with one action."""
        probability = self.probability * self.each_outcome(policy)
        kept = np.flatnonzero(probability)
        chain = replace(
            self,
            probability=probability,
            names=replace(self.names, actions=Labels.of(["policy"])),
            earlier=self.earlier and self.earlier.changed(lambda mdp: mdp.under(policy)),
        )
        first = np.searchsorted(kept, self.first[:: self.n_actions]).astype(np.int32)
        return replace(chain, first=first, **chain.outcomes(kept))

    def outcomes(self, which: Ints | slice = slice(None)) -> dict[str, Any]:
        """Each column that it has for its outcomes, by name."""
        columns = {name: getattr(self, name) for name in (*PER_OUTCOME, "bonus")}
        return {name: column[which] for name, column in columns.items() if column is not None}

    def arrays(self) -> dict[str, NDArray[Any]]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


def from_arrays(names: Names, start: ArrayLike, pair: Ints, **columns: ArrayLike) -> MDP:
    """Check a list of outcomes, in any order, and make the model. Columns are as in `MDP`."""
    n_states, n_actions = len(names.states), len(names.actions)
    limits.check_model(n_states, n_actions, len(pair))
    if not len(pair):
        raise InputError("there are no transitions.")
    unmarked = {"terminated": False, "success": False, "failure": False}
    arrays: dict[str, Any] = {
        name: np.broadcast_to(np.asarray(column, PER_OUTCOME[name]), len(pair))
        for name, column in (unmarked | columns).items()
    }

    def refuse(wrong: Flags, pairs: Ints, values: NDArray[Any], cause: str) -> None:
        if wrong.any():
            state, action = divmod(int(pairs[wrong.argmax()]), n_actions)
            place = f"state '{names.describe(state)}', action '{names.actions[action]}'"
            raise InputError(f"{place}: {cause.format(values[wrong.argmax()])}")

    chance, reward, target = arrays["probability"], arrays["reward"], arrays["next_state"]
    refuse(~(chance >= 0), pair, chance, "a probability is {:g}. It must be from 0 to 1.")
    refuse(~np.isfinite(reward), pair, reward, "a reward is {:g}. It must be a finite number.")
    refuse((target < 0) | (target >= n_states), pair, target, "there is no next state {}.")
    sums = np.bincount(pair, chance, n_states * n_actions)[pair]
    wrong_sum = "the probabilities sum to {:.6g}, not 1. Correct them, or add a missing outcome."
    refuse(abs(sums - 1) > _SUM_TOLERANCE, pair, sums, wrong_sum)
    arrays["probability"] = np.divide(chance, sums, out=sums)

    if (chance == 0).any() or (pair[1:] < pair[:-1]).any():
        order = np.flatnonzero(chance)
        order = order[np.argsort(pair[order], kind="stable")]
        pair, arrays = pair[order], {name: column[order] for name, column in arrays.items()}
    first = np.zeros(n_states * n_actions + 1, np.int32)
    np.cumsum(np.bincount(pair, minlength=n_states * n_actions), out=first[1:])
    arrays = {name: np.ascontiguousarray(column) for name, column in arrays.items()}
    mdp = MDP(names, first, start=_start_distribution(start), **arrays)

    stranded = ~mdp.terminated & ~mdp.acting[mdp.next_state]
    if stranded.any():
        name = names.describe(int(mdp.next_state[stranded.argmax()]))
        cause = "it leads to '{}', which has no actions. Check the spelling; if it is an ending, "
        refuse(stranded, pair, np.broadcast_to(name, len(pair)), cause + "list it in env.terminal.")
    if (idle := np.flatnonzero((mdp.start > 0) & ~mdp.acting)).size:
        raise InputError(f"the start state '{names.describe(int(idle[0]))}' has no actions.")
    return mdp


def _start_distribution(start: ArrayLike) -> Floats:
    chances = np.asarray(start, float)
    if not (chances >= 0).all():
        raise InputError("start: each probability must be from 0 to 1.")
    if abs(chances.sum() - 1) > _SUM_TOLERANCE:
        raise InputError(f"start: the probabilities sum to {chances.sum():.6g}, not 1.")
    return np.asarray(chances / chances.sum())


def from_transitions(
    transitions: Iterable[Transition],
    start: Label | dict[Any, float],
    states: Iterable[Label] = (),
) -> MDP:
    """A model from named transitions. `states` come first, then others as they are met."""
    rows = list(transitions)
    targets = [row.state if row.next_state is None else row.next_state for row in rows]
    met = [*states, *(row.state for row in rows), *targets]
    state_of = {state: number for number, state in enumerate(dict.fromkeys(met))}
    action_of = {action: n for n, action in enumerate(dict.fromkeys(row.action for row in rows))}
    names = Names(Labels.of(list(state_of)), Labels.of(list(action_of)))
    pair = np.array([state_of[row.state] * len(action_of) + action_of[row.action] for row in rows])
    columns: dict[str, Any] = {name: [getattr(row, name) for row in rows] for name in PER_OUTCOME}
    columns["next_state"] = [state_of[target] for target in targets]
    if not any(columns["noise"]):
        del columns["noise"]
    return from_arrays(names, start_from(names, start), pair, **columns)


def start_from(names: Names, start: Any) -> Floats:
    """From a state, a list of equally likely states, or states with their probabilities."""
    if not isinstance(start, dict):
        listed = start if isinstance(start, list) else [start]
        start = {str(state): 1 / len(set(map(str, listed))) for state in listed}
    chances = np.zeros(len(names.states))
    for state, chance in start.items():
        chances[names.state(state)] += chance
    return chances


def observing(mdp: MDP, labels: list[Label]) -> MDP:
    """Let the agent see only a label for each state."""
    row_of = {label: row for row, label in enumerate(dict.fromkeys(labels))}
    names = replace(mdp.names, observations=Labels.of(list(row_of)))
    hidden = replace(mdp, names=names, observed=np.array([row_of[x] for x in labels], np.int32))
    unlike = mdp.acting & (hidden.allowed[hidden.row_of] != mdp.legal).any(axis=1)
    if unlike.any():
        state = int(unlike.argmax())
        raise InputError(
            f"'{mdp.describe(state)}' has other actions than another state that is seen as "
            f"'{labels[state]}'. States that look alike need the same actions."
        )
    return hidden
