"""Problems that users bring as code: a class to unfold, and a model as functions."""

import random
from collections import deque
from pathlib import Path
from typing import NamedTuple

import gymnasium
from measuring import call, python, rlcli, show

SIDE, SLIP = 10, 0.2
MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]
DEPTH, ORDERS, DEMANDS = 100, 10, 10  # DEPTH² states, and a million outcomes


class Slippery(gymnasium.Env):
    """From one corner to the other, as the same map with `slip` has it."""

    observation_space = gymnasium.spaces.Discrete(SIDE**2)
    action_space = gymnasium.spaces.Discrete(4)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row = self.column = 0
        return 0, {}

    def step(self, action):
        down, right = MOVES[(action + self.turn()) % 4]
        self.row = min(max(self.row + down, 0), SIDE - 1)
        self.column = min(max(self.column + right, 0), SIDE - 1)
        done = self.row == self.column == SIDE - 1
        return self.row * SIDE + self.column, done - 1, done, False, {"is_success": done}

    def turn(self):
        return self.np_random.choice([-1, 0, 1], p=[SLIP / 2, 1 - SLIP, SLIP / 2])


class Lean(Slippery):
    """The same problem with about the quickest `step` that Python allows."""

    def turn(self):
        return random.choice((-1, 1)) if self.np_random.random() < SLIP else 0


def unfolding():
    """A 10×10 slippery class against itself live and against a map: whole commands, one core."""
    Path("slippery.txt").write_text(
        "\n".join(["S" + "." * (SIDE - 1), *["." * SIDE] * (SIDE - 2), "." * (SIDE - 1) + "G"])
    )
    for name in ("Lean", "Slippery"):
        train = f"train --env {__file__}:{name} --max-steps 200 --json"
        unfolded = rlcli(f"{train} --seeds 1000", one_core=True).seconds
        # Start-up is paid once, so it is kept out of the time for a seed.
        few, more = (rlcli(f"{train} --seeds {n} --set live=true", one_core=True) for n in (2, 12))
        live = few.seconds + (more.seconds - few.seconds) / 10 * 998
        show(f"1,000 seeds of {name}", f"{unfolded:.2f} s", f"{live / unfolded:.0f}× live")
    as_class = rlcli(train, one_core=True)
    as_map = rlcli(
        f"train --env slippery.txt --set env.slip={SLIP} --max-steps 200 --json", one_core=True
    )
    best = [each.json["baselines"]["optimal"]["greedy_return"] for each in (as_class, as_map)]
    assert abs(best[0] - best[1]) < 1e-6
    show("100 seeds", f"{as_class.seconds:.2f} s", f"{as_map.seconds:.2f} s as a map")


class Stocks(NamedTuple):
    front: int
    back: int


def transitions(stocks, order):
    """An odd order brings goods from the back of the shop, and an even one buys more."""
    for demand in range(DEMANDS):
        sold = min(stocks.front, demand)
        moved, bought = (min(stocks.back, order), 0) if order % 2 else (0, order)
        front, back = stocks.front - sold + moved, stocks.back - moved + bought
        yield 1 / DEMANDS, Stocks(min(front, DEPTH - 1), min(back, DEPTH - 1)), 3.0 * sold - bought


def build():
    from rlcli import model

    return model(start=Stocks(0, 0), actions=range(ORDERS), transitions=transitions)


def only_call():
    for front in range(DEPTH):
        for back in range(DEPTH):
            for order in range(ORDERS):
                deque(transitions(Stocks(front, back), order), maxlen=0)


def functions():
    """`rlcli.model` against only calling the functions."""
    (built, mdp), (called, _) = call(build), call(only_call)
    assert len(mdp.reward) == DEPTH**2 * ORDERS * DEMANDS
    memory = python(__file__, repeats=1).megabytes
    show("a million outcomes", f"{built:.2f} s", f"{built / called:.1f}×", f"{memory:.0f} MB")


if __name__ == "__main__":
    build()
