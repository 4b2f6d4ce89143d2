"""A racetrack after Sutton and Barto's exercise 5.12, as a plain class that rlcli unfolds."""

import random
from itertools import product

from gymnasium.spaces import Discrete, MultiDiscrete

TRACK = """
###......F
##.......F
#........F
#.....####
.....#####
....######
....######
#...######
#SSS######
"""
PUSHES = list(product((-1, 0, 1), repeat=2))  # the changes of speed, up and to the right


class Racetrack:
    """Drive from S over F in few steps. A car that leaves the track starts again."""

    def __init__(self, top_speed=3, skid=0.1):
        self.rows = TRACK.split()
        self.top_speed, self.skid = top_speed, skid
        speeds = top_speed + 1
        self.observation_space = MultiDiscrete([len(self.rows), len(self.rows[0]), speeds, speeds])
        self.action_space = Discrete(len(PUSHES))

    def reset(self):
        self.row = len(self.rows) - 1
        self.column = random.choice([n for n, cell in enumerate(self.rows[-1]) if cell == "S"])
        self.up = self.right = 0
        return self.observation(), {}

    def step(self, action):
        up, right = (0, 0) if random.random() < self.skid else PUSHES[action]
        self.up = min(max(self.up + up, 0), self.top_speed)
        self.right = min(max(self.right + right, 0), self.top_speed)
        if self.up == self.right == 0:  # It may not stand still.
            self.up = 1
        for move in range(max(self.up, self.right)):
            self.row -= move < self.up
            self.column += move < self.right
            cell = self.rows[self.row][self.column] if self.row >= 0 else "#"
            if cell == "F":
                return self.observation(), -1, True, False, {"is_success": True}
            if cell == "#":
                self.reset()
                break
        return self.observation(), -1, False, False, {}

    def observation(self):
        return self.row, self.column, self.up, self.right
