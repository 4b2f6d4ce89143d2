env: inputs/env/maze.txt
algorithm: {name: 'inputs/algorithm/mine.py:MyAgent', caution: 0.05}
alpha: 0.5
gamma: 0.9
epsilon: 0.3
episodes: 40
max_steps: 200
seeds: 2
initial_q: 0.0
