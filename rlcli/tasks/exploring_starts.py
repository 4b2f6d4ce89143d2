"""Exploring starts: each training episode begins in any state, with any action."""

from dataclasses import replace

import numpy as np

from rlcli.agents.registry import Algorithm
from rlcli.config.schema import Starts
from rlcli.envs.problem import Problem
from rlcli.envs.transforms import with_training_start
from rlcli.errors import InputError
from rlcli.given.policies import reached


def refuse_misuse(algorithm: Algorithm, starts: Starts | None) -> None:
    if starts and (starts.train or starts.holdout):
        raise InputError("`starts` also says where training begins. Leave out one of the two.")
    if algorithm.has_policy:
        raise InputError(
            f"{algorithm.name} learns from the choices of its own policy, and a forced first "
            "action would bias that. Use monte-carlo, or leave it out."
        )


def from_anywhere(problem: Problem) -> Problem:
    """Training starts, with equal chance, in each state that some policy can get to."""
    if (mdp := problem.mdp) is None:
        raise InputError(
            "a live environment chooses its own starts, so this needs a model. monte-carlo "
            "explores with `epsilon` instead."
        )
    forms = [mdp, replace(mdp.earlier[1], start=mdp.start)] if mdp.earlier else [mdp]
    states = np.all([reached(form, np.ones(form.allowed.shape)) for form in forms], axis=0)
    if problem.draw:  # What is within reach differs from seed to seed.
        states = mdp.acting
    return with_training_start(problem, states / states.sum())
