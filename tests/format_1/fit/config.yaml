gamma: 0.9
max_steps: 200
