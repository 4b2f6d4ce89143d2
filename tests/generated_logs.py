"""Logs drawn from small random tasks, in which every policy's value is known exactly."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Task:
    moves: np.ndarray  # [state, action, next state], where one past the states is an ending
    pay: np.ndarray  # [state, action]: the chance of a reward of 1
    behaviour: np.ndarray
    gamma: float

    @classmethod
    def random(cls, rng, states, actions=3, ending=0.25, gamma=0.95):
        """At γ 1 only an ending pays, as survival does."""
        ends = ending * rng.uniform(0.5, 1.5, (states, actions, 1))
        onward = rng.dirichlet(np.full(states, 0.5), (states, actions)) * (1 - ends)
        pay, behaviour = rng.random((states, actions)), rng.dirichlet([2] * actions, states)
        return cls(np.append(onward, ends, axis=2), pay, behaviour, gamma)

    def with_equal_actions(self):
        moves, pay = (np.broadcast_to(a[:, :1], a.shape) for a in (self.moves, self.pay))
        return replace(self, moves=moves, pay=pay)

    def value(self, chances):
        """Every episode starts in state 0."""
        chain = np.einsum("sa,san->sn", chances, self.moves[..., :-1])
        pay = (chances * self.pay * (self.moves[..., -1] if self.gamma == 1 else 1)).sum(axis=1)
        return np.linalg.solve(np.eye(len(chain)) - self.gamma * chain, pay)[0]

    def log(self, rng, episodes, most_steps=1000):
        """As a dictionary of columns, in which the episodes take turns."""
        episode, state, rows = np.arange(episodes), np.zeros(episodes, int), []
        for step in range(most_steps):
            action = drawn(rng, self.behaviour[state])
            after = drawn(rng, self.moves[state, action])
            ends, chance = after == len(self.pay), self.behaviour[state, action]
            reward = (rng.random(len(state)) < self.pay[state, action]) & (ends | (self.gamma < 1))
            rows.append(
                (episode, episode * 0 + step, state, action, reward * 1.0, after, ends, chance)
            )
            episode, state = episode[~ends], after[~ends]
            if not len(episode):
                break
        names = ["episode", "step", "s", "a", "r", "sp", "terminated", "propensity"]
        return dict(zip(names, map(np.concatenate, zip(*rows, strict=True)), strict=True))


def drawn(rng, chances):
    return (rng.random((len(chances), 1)) > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)
