# Q-learning on the cliff. Run it with: rlcli train configs/cliff.yaml
env: cliff
algorithm: qlearning
alpha: 0.5       # step size
gamma: 0.95      # discount
epsilon: 0.1     # chance of a random action while learning
episodes: 500
max_steps: 200   # cuts an episode short
seeds: 100       # 0 to 99
