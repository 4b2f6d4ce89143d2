"""What `evaluate` can be given: runs, files, arrays, and the words random and optimal."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rlcli.envs.problem import Problem
from rlcli.errors import InputError, located
from rlcli.given.policies import Translation, optimal_policy
from rlcli.given.tables import as_policy, from_array, from_frame, has_rows, read_given
from rlcli.mdp.model import Flags
from rlcli.mdp.names import Names
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.store import groups
from rlcli.store.groups import Group
from rlcli.store.run import Run

# Given a problem's names and legal actions: a policy for each seed, in that numbering.
Policies = Callable[[Names, Flags], Iterator[Policy]]


@dataclass(frozen=True)
class PolicySource:
    origin: str  # a path, or a word
    label: str
    policies: Policies
    may_be_silent: bool = False  # Where it names no action, any legal one is taken.
    run: Run | None = None
    frame: Any = None  # if it was given as a DataFrame


def is_word(given: Any, word: str) -> bool:
    return isinstance(given, str | os.PathLike) and str(given).lower() == word


def optimal_source(problem: Problem, gamma: float | None) -> PolicySource:
    best = optimal_policy(problem, gamma)
    policies = _translated(problem.names, [0], lambda _: best, "optimal")
    return PolicySource("optimal", "optimal", policies)


def sources_in(given: Any) -> list[PolicySource]:
    """One, or one for each run of a comparison."""
    if isinstance(given, Run | Group):
        return [_of_run(run) for run in groups.featured_runs(given)]
    if has_rows(given) or hasattr(given, "iloc"):
        source = _as_given("DataFrame", lambda names, allowed: from_frame(given, names, allowed))
        return [replace(source, frame=given)]
    if isinstance(given, Mapping) or callable(given):
        raise InputError("give the policy as columns: {'state': [...], 'action': [...]}.")
    if not isinstance(given, str | os.PathLike):
        return [_as_given("array", lambda _, allowed: from_array(given, allowed))]
    if is_word(given, "random"):
        return [PolicySource("random", "random", _silent, may_be_silent=True)]
    if is_word(given, "optimal"):  # Whoever has a problem asks `optimal_source`.
        raise InputError("the optimal policy needs a model. Give one with --env.")
    if (path := Path(given)).is_file() or (path.suffix and not path.exists()):
        return [_as_given(str(path), lambda names, allowed: read_given(path, names, allowed))]
    return sources_in(groups.load_run(path))


def at_any_time(source: PolicySource, untimed: Callable[[], Problem]) -> PolicySource:
    """Under a horizon, a policy for the `untimed` problem acts alike whatever the steps left."""

    def policies(names: Names, allowed: Flags) -> Iterator[Policy]:
        try:
            return source.policies(names, allowed)
        except InputError as error:
            problem, with_time = untimed(), error
        with located(f"{str(with_time).rstrip('.')}. Read without the steps left"):
            found = source.policies(problem.names, problem.allowed)
        steps = len(allowed) // len(problem.allowed)
        return (Policy(np.concatenate([each.table] * steps, 1), each.n_actions) for each in found)

    return replace(source, policies=policies)


def _of_run(run: Run) -> PolicySource:
    if run.predicts:
        raise InputError(
            f"{run.path} predicted the values of a given policy, so it has none of its own to "
            "score."
        )
    if run.has("weights"):
        return PolicySource(str(run.path), run.label, _not_in_cells, run=run)
    policies = _translated(run.names, range(len(run.seeds)), run.policy_of, run.path)
    return PolicySource(str(run.path), run.label, policies, run.kind == "fit", run)


def _translated(
    own: Names, positions: Sequence[int], policy_of: Callable[[int], Policy], origin: object
) -> Policies:
    def policies(names: Names, _: Flags) -> Iterator[Policy]:
        translation = Translation.between(own, names, origin)
        return (translation.laid_on(policy_of(position)) for position in positions)

    return policies


def _as_given(origin: str, read: Callable[[Names, Flags], Any]) -> PolicySource:
    def policies(names: Names, allowed: Flags) -> Iterator[Policy]:
        policy = as_policy(read(names, allowed), allowed)
        return (policy[position] for position in range(len(policy)))

    return PolicySource(origin, Path(origin).name, policies)


def _silent(_: Names, allowed: Flags) -> Iterator[Policy]:
    yield Policy.of_choices(np.full(len(allowed), UNSAID), allowed.shape[1])


def _not_in_cells(_names: Names, _allowed: Flags) -> Iterator[Policy]:
    raise InputError("a run with tilings acts on numbers, so it needs an environment to play in.")
