"""The parts that plug-ins are built from refuse what would give a plausible wrong result."""

import numpy as np
import pytest

from rlcli.agents import Memory, PriorityQueue, Step, Stream, Window
from rlcli.budget import Budget
from rlcli.jobs.learners import fixed_setup


def step_from(state):
    return Step(state, 0, -1.0, state + 1, 0, False, False)


def test_a_window_holds_its_latest_visits_and_no_others():
    window = Window.new(3)
    for state in range(3):
        window.add(step_from(state))
    with pytest.raises(IndexError, match="full"):
        window.add(step_from(3))
    assert window.pop().state == 0
    assert [window.visit(ahead).state for ahead in range(window.length())] == [1, 2]
    for ahead in (-1, 2):
        with pytest.raises(IndexError, match="does not hold"):
            window.visit(ahead)


def test_nothing_can_be_taken_from_an_empty_part():
    setup = fixed_setup(0, np.ones((2, 2), bool), 0.1, 0.1, 1, Budget(10, episodes=1))
    memory, rng = Memory.new(setup), Stream.new()
    for take in (Window.new(3).pop, PriorityQueue.new(3).pop, lambda: memory.sample(rng)):
        with pytest.raises(IndexError):
            take()
    with pytest.raises(ValueError, match="1 or more"):
        rng.below(0)
