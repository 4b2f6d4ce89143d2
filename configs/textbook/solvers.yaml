# Value iteration against policy iteration against Q-learning, on a small and a large problem, at
# several discounts:
#   rlcli sweep configs/textbook/solvers.yaml
#   rlcli report
# The solvers read the model, and Q-learning only samples it.
seeds: 30
initial_q: 1  # From 0, Q-learning never finds the large lake's goal.
sweep:
  env: [frozenlake, {name: frozenlake, size: 20, frozen: 0.9}]
  algorithm: [value-iteration, policy-iteration, qlearning]
  gamma: [0.8, 0.9, 0.99, 0.999]
