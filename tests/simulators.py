"""Environments for test_unfolding.py: random models in many styles, and traps."""

import itertools
import random
import time
from collections import Counter
from random import choice, gauss

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.spaces import Box, Dict, Discrete

TICKETS = 4  # Each outcome has a whole number of these, so that any kind of draw can pick one.


def random_model(number):
    """The starts, and for each [state][action] the (next state, reward, ended) of each ticket."""
    rng = random.Random(number)
    states, actions = rng.randint(1, 5), rng.randint(1, 3)

    def tickets():
        outcomes = [(rng.randrange(states), rng.randint(-2, 2), rng.random() < 0.2) for _ in "abc"]
        return rng.choices(outcomes, k=TICKETS)

    table = [[tickets() for _ in range(actions)] for _ in range(states)]
    return rng.choices(range(states), k=TICKETS), table


def _by_adding_up(env):
    draw, total = random.random(), 0
    for ticket in range(TICKETS):
        total += 1 / TICKETS
        if draw < total:
            return ticket
    return TICKETS - 1


def _by_trying_again(env):
    while (ticket := env.np_random.integers(7)) >= TICKETS:
        pass
    return ticket


def _by_shuffling(env):
    cards = list(range(TICKETS))
    env.np_random.shuffle(cards)
    return cards[-1]


DRAWS = {
    "integers": lambda env: env.np_random.integers(TICKETS),
    "weights": lambda env: env.np_random.choice([0, 1, 2, 3, 1], p=np.array([2, 1, 2, 2, 1]) / 8),
    "space": lambda env: env.die.sample(),
    "randint": lambda env: random.randint(1, TICKETS) - 1,
    "imported": lambda env: choice(range(TICKETS)),
    "choices": lambda env: random.choices(range(TICKETS), [2] * TICKETS)[0],
    "scaled": lambda env: int(np.random.uniform(3, 3 + TICKETS)) - 3,
    "searchsorted": lambda env: np.searchsorted([0.25, 0.5, 0.75], np.random.rand()),
    "coins": lambda env: 2 * np.random.binomial(1, 0.5) + (env.own.random() > 0.5),
    "multinomial": lambda env: env.own.multinomial(1, [0.25] * TICKETS).argmax(),
    "sample": lambda env: random.sample(range(TICKETS), 2)[1],
    "added up": _by_adding_up,
    "again": _by_trying_again,
    "shuffle": _by_shuffling,
}


class Piece:
    def __init__(self):
        self.at, self.moves = 0, 0


class Generated(gymnasium.Env):
    def __init__(self, number=0, draw="integers", place="number", keeps_books=False):
        self.starts, self.table = random_model(number)
        self.observation_space = Discrete(len(self.table))
        self.action_space = Discrete(len(self.table[0]))
        self.draw, self.place, self.keeps_books = DRAWS[draw], place, keeps_books
        self.die, self.own = Discrete(TICKETS), np.random.default_rng(5)
        self.piece, self.cells, self.episodes = Piece(), np.zeros(9), 0
        self.visits = Counter()

    def put(self, state):
        if self.place == "number":
            self.state = state
        elif self.place == "object":
            self.piece.at = state
        elif self.place == "array":
            self.cells[:] = np.arange(9) == state
        else:
            self.nested["agent"][0] = state
        return state

    def get(self):
        if self.place == "number":
            return self.state
        if self.place == "object":
            return self.piece.at
        return self.cells.argmax() if self.place == "array" else self.nested["agent"][0]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.nested = {"agent": [None]}
        if self.keeps_books:
            self.episodes += 1
            self.steps, self.total, self.path, self.last_action = 0, 0.0, [], None
        return self.put(self.starts[self.draw(self)]), {}

    def step(self, action):
        state, reward, ended = self.table[self.get()][action][self.draw(self)]
        if not self.keeps_books:
            return self.put(state), reward, ended, False, {}
        self.steps += 1
        self.total += reward
        self.piece.moves += 1
        self.visits[state] += 1
        self.path.append(state)
        self.last_action = action
        return self.put(state), reward, ended, self.steps >= 30, {"total": self.total}


class Hall(gymnasium.Env):
    """Four steps to the right end it. A subclass says what each step pays."""

    observation_space, action_space = Discrete(5), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.x = self.t = 0
        return 0, {}

    def step(self, action):
        self.x = max(0, self.x + (1 if action else -1))
        self.t += 1
        return self.x, self.pay(action), self.x == 4, self.cut(), {}

    def pay(self, action):
        return -1

    def cut(self):
        return False


class FixesItsSeed(Hall):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=42)


class NeverClears(Hall):
    total = 0

    def pay(self, action):
        self.total += 1
        return self.total % 2


class CutEarly(Hall):
    """It pays 1 for each of its six steps, and never reaches the end."""

    def step(self, action):
        self.t += 1
        return 0, 1, False, self.t >= 6, {}


class HiddenKey(Hall):
    """The key is got by walking into the left wall, and the end pays 10 with it."""

    def reset(self, **arguments):
        self.has_key = False
        return super().reset(**arguments)

    def step(self, action):
        self.has_key |= self.x == 0 and action == 0
        return super().step(action)

    def pay(self, action):
        return -1 + 10 * (self.x == 4 and self.has_key)


class PaysByTime(Hall):
    def pay(self, action):
        return 10 - self.t if self.x == 4 else 0

    def cut(self):
        return self.t >= 8


class PaysOnOneStep(Hall):
    def pay(self, action):
        return 100 if self.t == 40 else -1

    def cut(self):
        return self.t == 50


class Wanders(Hall):
    """Only the step limit bounds how far it gets."""

    def step(self, action):
        self.x, self.t = self.x + 2 * action - 1, self.t + 1
        return 0, self.x, False, self.t == 4, {}


class Fuel(Hall):
    def reset(self, **arguments):
        self.fuel = 6
        return super().reset(**arguments)

    def step(self, action):
        self.fuel -= 2
        seen, _, ended, _, info = super().step(action)
        return seen, 1, ended or self.fuel <= 0, False, info


class PaysForNewCells(Hall):
    def reset(self, **arguments):
        self.seen = self.log = []
        return super().reset(**arguments)

    def pay(self, action):
        if self.x in self.seen:
            return 0
        self.log.append(self.x)
        return 1


class PaysForRepeats(Hall):
    def reset(self, **arguments):
        self.last = None
        return super().reset(**arguments)

    def pay(self, action):
        reward, self.last = -5 if self.last is None else -1, action
        return reward


class RareAndDeep(Hall):
    def pay(self, action):
        return -1e9 if self.x == 4 and self.np_random.random() < 1e-9 else 0


class ImportsChoice(Hall):
    def pay(self, action):
        return choice([-1, -1, -4])


class OwnGenerator(Hall):
    def __init__(self):
        self.rng = random.Random(3)

    def pay(self, action):
        return -self.rng.randrange(5)


class Counts(Hall):
    def pay(self, action):
        return -self.np_random.poisson(1.5) - np.random.binomial(4, 0.125)


class GivesUp(Hall):
    """It draws until a coin falls heads, but pays for each try."""

    def pay(self, action):
        tries = 1
        while random.random() < 0.5:
            tries += 1
        return -tries


class LargeMap(Hall):
    """A coin lies at cell 1 of a map that is too large to compare after every step."""

    def reset(self, **arguments):
        self.coins = [0] * 5000 if not hasattr(self, "coins") else self.coins
        self.coins[1] = 7
        return super().reset(**arguments)

    def pay(self, action):
        reward, self.coins[self.x] = self.coins[self.x] - 1, 0
        return reward


def wrapped():
    env = wrappers.RecordEpisodeStatistics(wrappers.PassiveEnvChecker(Hall()))
    env = wrappers.TransformReward(wrappers.OrderEnforcing(env), lambda reward: 3 * reward)
    return wrappers.TimeLimit(env, 50)


def sticky():
    return wrappers.StickyAction(Hall(), 0.5)


CALLS = 0
TURNS = itertools.cycle([0, 1])


class InGlobal(Hall):
    def pay(self, action):
        global CALLS
        CALLS += 1
        return CALLS > 10**6


class InClass(Hall):
    ended = 0

    def pay(self, action):
        type(self).ended += self.x == 4
        return self.ended > 10**6


class InIterator(Hall):
    def pay(self, action):
        return next(TURNS)


def in_closure():
    total = 0

    def changed(reward):
        nonlocal total
        total += 1
        return reward + (total > 10**6)

    return wrappers.TransformReward(Hall(), changed)


class KeptOverReset(Hall):
    def __init__(self):
        self.has_won = False

    def pay(self, action):
        reward = 5 if self.has_won else 0
        self.has_won |= self.x == 4
        return reward


class Curriculum(Hall):
    def __init__(self):
        self.episodes = 0

    def reset(self, **arguments):
        super().reset(**arguments)
        self.episodes += 1
        self.x = 0 if self.episodes > 10**6 else 2
        return self.x, {}


class Reseeds(ImportsChoice):
    def reset(self, **arguments):
        random.seed(1)
        return super().reset(**arguments)


class UsesSeed(Hall):
    def reset(self, *, seed=None, options=None):
        self.prize = (seed or 0) % 2 == 1
        return super().reset(seed=seed)

    def pay(self, action):
        return self.prize


class ListedGenerator(Hall):
    def __init__(self):
        self.rngs = (np.random.default_rng(0),)

    def pay(self, action):
        return self.rngs[0].random() < 1e-9


class DefaultArgument(Hall):
    def pay(self, action, draw=random.random):
        return draw() < 1e-9


class FreshGenerator(Hall):
    def pay(self, action):
        return np.random.Generator(np.random.PCG64()).random() < 1e-9


class Noisy(Hall):
    def pay(self, action):
        return gauss(0, 1) if self.x == 4 else 0


class UniformReward(Hall):
    def pay(self, action):
        return self.np_random.random()


class ReadsClock(Hall):
    def pay(self, action):
        return time.time() < 0


class CutAtAPlace(Hall):
    def cut(self):
        return self.x == 3


class Unbounded(Hall):
    def pay(self, action):
        return -self.t


class Dealer(Hall):
    def pay(self, action):
        total = 5
        while 0 < total < 17:
            total += random.randint(-4, 9)
        return total


class SwallowsErrors(Hall):
    def pay(self, action):
        try:
            return self.np_random.normal()
        except BaseException:
            return 0


class InAFile(Hall):
    def pay(self, action):
        with open("steps", "a") as file:  # noqa: PTH123
            file.write(".")
            return file.tell() // 500


class Tutorial(gymnasium.Env):
    """Walk to a target, which is drawn again until it differs from the start."""

    def __init__(self, size=3):
        self.size, self.action_space = size, Discrete(4)
        cell = Box(0, size - 1, (2,), int)
        self.observation_space = Dict(agent=cell, target=cell)
        self.moves = dict(enumerate(np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])))

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.target = self.agent = self.np_random.integers(0, self.size, size=2, dtype=int)
        while np.array_equal(self.target, self.agent):
            self.target = self.np_random.integers(0, self.size, size=2, dtype=int)
        return {"agent": self.agent, "target": self.target}, {}

    def step(self, action):
        self.agent = np.clip(self.agent + self.moves[action], 0, self.size - 1)
        ended = np.array_equal(self.agent, self.target)
        return {"agent": self.agent, "target": self.target}, -1, ended, False, {}


class OldGrid:
    observation_space, action_space = Discrete(9), Discrete(2)

    def reset(self):
        self.row = self.column = self.cell = 0
        return self.cell

    def step(self, action):
        if random.random() < 0.8:
            self.row, self.column = min(self.row + action, 2), min(self.column + 1 - action, 2)
            print("moved")
        self.cell += 3 * self.row + self.column - self.cell
        return self.cell, -1, self.cell == 8, {}


def made(id="FrozenLake-v1", **options):
    return gymnasium.make(id, **options)
