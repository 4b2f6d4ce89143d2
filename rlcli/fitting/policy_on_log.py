"""Laying a policy onto a log, though each may have states and actions that the other lacks."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rlcli.envs.problem import Problem
from rlcli.errors import InputError, some_of
from rlcli.fitting.values import refuse_aliases
from rlcli.given.policy_sources import PolicySource
from rlcli.given.tables import ANY, read_rows
from rlcli.mdp.model import Flags, Floats, Ints
from rlcli.mdp.names import Label, Labels, Names
from rlcli.mdp.policy import UNSAID, Policy
from rlcli.offline.dataset import Dataset

_MOST_NUMBERED = 10**8  # cells of a table


class PolicyOnLog(NamedTuple):
    chances: Floats  # [state, action] of the log. A row lacks what goes to actions never logged.
    silent_in: list[Label]  # states that the log acts in, and the policy does not
    unlogged_actions: list[Label]  # that it takes in the log's states


def policy_on_log(source: PolicySource, dataset: Dataset, problem: Problem | None) -> PolicyOnLog:
    """With a problem, its names and legal actions are the policy's."""
    names = problem.names if problem else _own_names(source, dataset)
    allowed = problem.allowed if problem else _everything(names)
    policy = _one_policy(source, names, allowed)

    # Only an environment's actions have numbers as well as names.
    is_numbered = bool(problem or (source.run and (source.run.kind != "fit" or names.grid)))
    rows = _places(dataset.names.states, names.rows)
    actions = _places(dataset.names.actions, names.actions)
    for action in np.flatnonzero(is_numbered & (actions == UNSAID)).tolist():
        with suppress(InputError):
            actions[action] = names.action(dataset.names.actions[action])
    refuse_aliases(dataset, "action", dataset.names.actions, actions)
    own = np.where((rows != UNSAID)[:, None] & dataset.acted[:, None], policy.chances[0][rows], 0.0)
    if not own.any():
        said = [names.rows[row] for row in np.flatnonzero(~policy.is_silent[0])[:3].tolist()]
        raise _unrelated(source, dataset, "state", said, dataset.names.states)

    taken, is_logged = own.any(axis=0), np.isin(np.arange(len(names.actions)), actions)
    unlogged = [names.actions[action] for action in np.flatnonzero(taken & ~is_logged).tolist()]
    if not (taken & is_logged).any():
        raise _unrelated(source, dataset, "action", unlogged, dataset.names.actions)
    silent = np.flatnonzero(dataset.acted & ~own.any(axis=1)).tolist()
    chances = np.where(actions != UNSAID, own[:, actions], 0.0)
    return PolicyOnLog(chances, [dataset.names.states[state] for state in silent], unlogged)


def _own_names(source: PolicySource, dataset: Dataset) -> Names:
    if source.run:
        return source.run.names
    if source.origin in ("random", "optimal"):
        return dataset.names
    path, cause = Path(source.origin), ""
    if source.origin != "array" and path.suffix.lower() != ".npy":
        try:
            table = read_rows(path if source.frame is None else source.frame, dataset.names)
        except InputError as error:
            if source.frame is None and not path.is_file():
                raise
            cause = f"{error} "
        else:
            states, actions = (table.labels(column)[0] for column in ("state", "action"))
            return Names(_with(dataset.names.states, states), _with(dataset.names.actions, actions))
    counts = _count(dataset.names.states), _count(dataset.names.actions)
    if not 0 < counts[0] * counts[1] <= _MOST_NUMBERED:
        raise InputError(
            f"{cause}Write the policy with the columns state and action, and states as the log "
            f"has them, such as '{dataset.names.states[0]}'. An array or a grid of values needs "
            f"--env, since {dataset.path} does not number its states and actions from 0."
        )
    return Names(Labels.of(range(counts[0])), Labels.of(range(counts[1])))


def _with(labels: Labels, more: Sequence[str]) -> Labels:
    new = [label for label in more if label != ANY and labels.get(label) is None]
    return Labels(((*labels, *new),), labels.variable_names) if new else labels


def _count(labels: Labels) -> int:
    """Of the numbers up to the largest of these labels, or 0 if they are not all numbers."""
    texts = list(map(str, labels))
    return max(map(int, texts)) + 1 if all(map(str.isdecimal, texts)) else 0


def _everything(names: Names) -> Flags:
    return np.ones((len(names.rows), len(names.actions)), bool)


def _one_policy(source: PolicySource, names: Names, allowed: Flags) -> Policy:
    """Of a run, the seed that `show-path` draws."""
    policies = source.policies(names, allowed)
    if source.run:
        return next(islice(policies, source.run.position_of(None), None))
    policy = next(policies)
    if next(policies, None) is not None:
        raise InputError(f"{source.origin} holds several seeds. Export one of them with --seed.")
    return policy.or_random(allowed) if source.may_be_silent else policy


def _places(labels: Labels, among: Labels) -> Ints:
    if labels is among:
        return np.arange(len(labels))
    return np.array([UNSAID if place is None else place for place in map(among.get, labels)])


def _unrelated(
    source: PolicySource, dataset: Dataset, kind: str, own: Sequence[Label], logged: Labels
) -> InputError:
    return InputError(
        f"{source.origin} shares no {kind} with {dataset.path}. It has "
        f"{some_of(own, 3) or 'none'}, and the log has {some_of(logged, 3)}. Name them alike, or "
        "if they are an environment's names and numbers, add --env."
    )
