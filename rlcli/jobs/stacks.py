"""Seeds that each draw their own instance of a problem, a stack of instances at a time.

Consecutive seeds share a stack, which is always drawn and solved whole, whichever of them are asked
for. A solver's rounding depends on everything in the stack, and must not depend on the batch.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rlcli.config.layers import Resolved
from rlcli.envs.problem import Problem
from rlcli.errors import logger
from rlcli.jobs.plan import Plan
from rlcli.mdp.instances import unstacked
from rlcli.mdp.model import MDP, Ints
from rlcli.mdp.policy import Policy
from rlcli.scoring.baselines import on_average
from rlcli.scoring.exact import Scores
from rlcli.scoring.facts import Baselines, Range, References
from rlcli.scoring.solved import Solved
from rlcli.store.writer import Batch, as_records

_OUTCOMES_A_STACK = 2**15


class Stack(NamedTuple):
    mdp: MDP
    positions: slice  # of its seeds, among those that were asked for
    instances: Ints  # theirs, in `mdp`


def stacks(problem: Problem, seeds: Sequence[int] | Ints) -> Iterator[Stack]:
    assert problem.mdp is not None
    size = 2 ** max((_OUTCOMES_A_STACK // len(problem.mdp.reward)).bit_length() - 1, 0)
    numbers, instances = np.divmod(np.asarray(seeds, np.int64), size)
    firsts = np.flatnonzero(np.diff(numbers, prepend=-1)).tolist()
    for first, end in zip(firsts, [*firsts[1:], len(seeds)], strict=True):
        mdp = _drawn(problem, int(numbers[first]) * size, size)
        yield Stack(mdp, slice(first, end), instances[first:end])


@lru_cache(maxsize=4)
def _drawn(problem: Problem, first: int, count: int) -> MDP:
    assert problem.draw is not None
    return problem.draw(first + np.arange(count))


@lru_cache(maxsize=4)
def solved_like(example: Solved, stack: MDP) -> Solved:
    """Cached, since the cells of a sweep solve the same stacks."""
    return example.for_stack(stack)


def one_instance(resolved: Resolved, problem: Problem) -> tuple[Resolved, Problem]:
    """For a command that has no seeds: if each would draw its own instance, that of seed 0."""
    if not problem.draw:
        return resolved, problem
    logger.info("This is instance 0, which seed 0 trains on. For another: --set env.instance=1")
    return resolved.with_settings(env=resolved.config.env | {"instance": 0}), problem.for_seed(0)


def joined(batches: Sequence[Batch]) -> Batch:
    if len(batches) == 1:
        return batches[0]
    return {name: np.concatenate([each[name] for each in batches]) for name in batches[0]}


def kept_of(stack: MDP, solved: Solved | None, instances: Ints, plan: Plan) -> Batch:
    """What a run saves of each seed's instance: its outcomes, and what can be scored in it."""
    kept = {"instances": as_records(unstacked(stack, instances))}
    if solved:
        best = solved.best_in_training(plan.budget.max_steps, bool(plan.config.exploring_starts))
        training = {"training": {"greedy_return": best}}
        kept["references"] = _by_seed(solved.references | training, instances)
    return kept


def _by_seed(references: References, instances: Ints) -> NDArray[Any]:
    """A record for each seed, as a run saves them."""
    known = {policy: as_records(scores) for policy, scores in references.items()}
    return as_records(known)[instances]


def references_in(records: NDArray[Any]) -> References:
    return {policy: _columns(records[policy]) for policy in _columns(records)}


def _columns(records: NDArray[Any]) -> dict[str, Any]:
    return {name: records[name] for name in records.dtype.names or ()}


class Scored(NamedTuple):
    scores: Scores
    baselines: Baselines
    ranges: dict[str, Range]


def scored(parts: Iterable[tuple[Solved, Policy]]) -> Scored:
    """Policies on the model that they all act in, or each part on a stack of its instances."""
    scores, records = [], []
    for solved, policy in parts:
        scores.append(solved.scores(policy))
        records.append(_by_seed(solved.references, policy.blocks))
    if policy.instances is None:
        return Scored(joined(scores), solved.baselines, solved.ranges)
    return Scored(joined(scores), on_average(references_in(np.concatenate(records))), {})
