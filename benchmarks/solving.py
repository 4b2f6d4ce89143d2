"""The default solver against QuantEcon, the fastest peer. Building the models is left out."""

import os

import numpy as np
import scipy.sparse
from gymnasium.envs.toy_text.frozen_lake import generate_random_map
from measuring import call, show
from quantecon.markov import DiscreteDP

from rlcli.envs.builtin.frozenlake import frozenlake
from rlcli.exact.bellman import Dynamics
from rlcli.exact.solver import optimum
from rlcli.mdp.model import from_arrays
from rlcli.mdp.names import Labels, Names

GAMMA = 0.99


def lake(size):
    return frozenlake(map=generate_random_map(size, p=0.9, seed=0)).mdp


def random_model(states, actions, outcomes):
    rng, pairs = np.random.default_rng(0), states * actions
    return from_arrays(
        Names(Labels.of(range(states)), Labels.of(range(actions))),
        np.full(states, 1 / states),
        np.repeat(np.arange(pairs), outcomes),
        probability=rng.dirichlet(np.ones(outcomes), pairs).ravel(),
        next_state=rng.integers(states, size=pairs * outcomes),
        reward=np.repeat(rng.random(pairs), outcomes),
    )


def for_quantecon(mdp):
    """An ending becomes a state that every action stays in for nothing."""
    shape = mdp.legal.size, mdp.n_states
    moves = scipy.sparse.csr_matrix((mdp.probability, mdp.next_state, mdp.first), shape, copy=True)
    resting = np.flatnonzero(~mdp.legal)
    moves += scipy.sparse.csr_matrix(
        (np.ones(len(resting)), (resting, resting // mdp.n_actions)), shape
    )
    states, actions = np.divmod(np.arange(shape[0]), mdp.n_actions)
    return DiscreteDP(mdp.expected(mdp.reward).ravel(), moves, GAMMA, states, actions)


def against_quantecon():
    """Every value to within 1e-6, on one core. QuantEcon uses its quicker iterative method."""
    models = {f"{size}×{size} slippery lake": lake(size) for size in (100, 300)}
    for shape in ((20_000, 8, 8), (100_000, 4, 3), (50_000, 10, 5)):
        models["random, {:,} states × {} actions × {}".format(*shape)] = random_model(*shape)
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    for name, mdp in models.items():
        race(name, mdp)
    os.sched_setaffinity(0, cores)


def race(name, mdp):
    dynamics, peer = Dynamics.of(mdp), for_quantecon(mdp)
    truth = peer.solve("mpi", epsilon=1e-11, max_iter=10**5).v
    ours, solved = call(lambda: optimum(mdp, GAMMA, dynamics=dynamics))
    # Its values are within half of `epsilon`. Plain value iteration is hopeless without endings.
    methods = ("vi", "mpi") if mdp.terminated.any() else ("mpi",)
    runs = [call(lambda m=m: peer.solve(m, epsilon=2e-6, max_iter=10**5)) for m in methods]
    theirs, result = min(runs, key=lambda run: run[0])
    errors = f"errors {abs(solved.values - truth).max():.0e} and {abs(result.v - truth).max():.0e}"
    show(name, f"{ours:.3f} s", f"against {theirs:.3f} s", f"{theirs / ours:.1f}×", errors)
