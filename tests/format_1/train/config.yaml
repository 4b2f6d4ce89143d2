env: inputs/env/maze.txt
algorithm: qlearning
alpha: 0.5
gamma: 0.9
epsilon: {schedule: linear, start: 1.0, end: 0.05, fraction: 0.5}
episodes: 40
max_steps: 200
seeds: 2
initial_q: 0.0
