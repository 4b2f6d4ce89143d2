"""From an experiment's settings to the parts that its agent is built from."""

import numpy as np
from numpy.typing import ArrayLike

from rlcli.config.schedules import to_rate
from rlcli.config.schema import Config
from rlcli.engine.agent import Setup
from rlcli.engine.exploration import EpsilonGreedy, Explorer, Softmax, UpperConfidence
from rlcli.engine.rates import Timed
from rlcli.engine.rollout import UNLIMITED, Budget
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.envs.problem import Problem
from rlcli.model.mdp import Flags


def budget_of(config: Config) -> Budget:
    assert config.max_steps is not None
    return Budget(config.max_steps, config.episodes or UNLIMITED, config.steps or UNLIMITED)


def allowed_actions(problem: Problem) -> Flags:
    names = problem.names
    return (
        problem.mdp.allowed if problem.mdp else np.ones((len(names.rows), len(names.actions)), bool)
    )


def setup_for(config: Config, problem: Problem) -> Setup:
    allowed, budget = allowed_actions(problem), budget_of(config)
    q = QTable.new(
        config.initial_q, allowed, to_rate(config.alpha, budget, (len(allowed), allowed.shape[1]))
    )
    return Setup(q, _explorer(config, q, budget), config.gamma, min(budget.max_steps, budget.steps))


def fixed_setup(
    values: ArrayLike, allowed: Flags, alpha: float, epsilon: float, gamma: float
) -> Setup:
    """With no schedules, for work that has no budget."""
    q = QTable.new(values, allowed, Timed.new(alpha, alpha))
    return Setup(q, EpsilonGreedy(q, Timed.new(epsilon, epsilon), Stream.new()), gamma, max_steps=1)


def _explorer(config: Config, q: QTable, budget: Budget) -> Explorer:
    rule, (states, actions) = config.exploration, q.cells.shape
    if rule is None or rule.name == "epsilon-greedy":
        return EpsilonGreedy(q, to_rate(config.epsilon, budget, (states, 1)), Stream.new())
    if rule.name == "softmax":
        return Softmax(q, to_rate(rule.level, budget, (states, 1)), Stream.new(), np.zeros(actions))
    bounds = QTable.new(0, np.ones((1, actions), bool), Timed.new(0, 0))
    tries = np.zeros((states, actions), np.int64)
    return UpperConfidence(q, to_rate(rule.level, budget, (states, 1)), Stream.new(), tries, bounds)
