"""From a run's settings to the parts that its agent is built from."""

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from rlcli.budget import Budget
from rlcli.config.schema import Config
from rlcli.engine.agent import Setup
from rlcli.engine.exploration import EpsilonGreedy, Explorer, Softmax, UpperConfidence
from rlcli.engine.rates import Rate, Timed, rate_of
from rlcli.engine.streams import Stream
from rlcli.engine.table import QTable
from rlcli.engine.tiles import TileValues
from rlcli.envs.problem import Problem
from rlcli.mdp.model import Flags, Floats


def setup_for(config: Config, problem: Problem, budget: Budget, first_values: Floats) -> Setup:
    allowed = problem.allowed
    alpha = rate_of(config.alpha, budget, (len(allowed), allowed.shape[1]))
    q = _action_values(problem, first_values, allowed, alpha)
    explorer, starts_anywhere = _explorer(config, q, budget), bool(config.exploring_starts)
    return Setup(q, explorer, config.gamma, budget, config.horizon, starts_anywhere)


def fixed_setup(
    values: ArrayLike, allowed: Flags, alpha: float, epsilon: float, gamma: float, budget: Budget
) -> Setup:
    """An ε-greedy learner's parts, with a constant α and ε."""
    q = QTable.new(values, allowed, Timed.new(alpha, alpha))
    return Setup(q, EpsilonGreedy(q, Timed.new(epsilon, epsilon), Stream.new()), gamma, budget)


def tiled_setup(problem: Problem, weights: Floats, epsilon: float, budget: Budget) -> Setup:
    """To play some tile weights, with a random action ε of the time."""
    q = _action_values(problem, np.zeros(1), problem.allowed, Timed.new(0, 0))
    q.cells[:] = weights
    return Setup(q, EpsilonGreedy(q, Timed.new(epsilon, epsilon), Stream.new()), 1.0, budget)


def _action_values(problem: Problem, first_values: Floats, allowed: Flags, alpha: Rate) -> QTable:
    if tilings := problem.live and problem.live.tilings:
        return cast(QTable, TileValues.new(first_values.item(), tilings, allowed.shape[1], alpha))
    return QTable.new(first_values, allowed, alpha)


def _explorer(config: Config, q: QTable, budget: Budget) -> Explorer:
    rule, (states, actions) = config.exploration, q.cells.shape
    if rule is None or rule.name == "epsilon-greedy":
        return EpsilonGreedy(q, rate_of(config.epsilon, budget, (states, 1)), Stream.new())
    if rule.name == "softmax":
        return Softmax(q, rate_of(rule.level, budget, (states, 1)), Stream.new(), np.zeros(actions))
    bounds = QTable.new(0, np.ones((1, actions), bool), Timed.new(0, 0))
    tries = np.zeros((states, actions), np.int64)
    return UpperConfidence(q, rate_of(rule.level, budget, (states, 1)), Stream.new(), tries, bounds)
