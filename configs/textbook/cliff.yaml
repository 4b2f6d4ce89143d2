# Example 6.6: Q-learning finds the shortest path, and earns least while it explores.
#   rlcli sweep configs/textbook/cliff.yaml
env: cliff
alpha: 0.5
gamma: 1
epsilon: 0.1
episodes: 500
max_steps: 10000   # in effect no cap, as in the book
sweep:
  algorithm: [qlearning, sarsa, expected-sarsa]
select: final_return
