# A map in a file. The other keys under env are the rules of the grid.
env: {name: maze.txt, slip: 0.1, hole_reward: -50}
algorithm: qlearning
episodes: 2000
