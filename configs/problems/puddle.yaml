# A world of your own with continuous states, learned with tile coding.
#   rlcli train configs/problems/puddle.yaml
env: ./puddle.py:Puddle
algorithm: sarsa-lambda
bins: 6
tilings: 8
alpha: 0.2
epsilon: 0
gamma: 1
episodes: 300
max_steps: 1000
