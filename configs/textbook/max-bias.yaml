# Example 6.7: the maximum of noisy estimates lures Q-learning into going left.
# Going left takes one more step, so `steps` minus 300 counts the times that it did.
#   rlcli sweep configs/textbook/max-bias.yaml
env: max-bias
alpha: 0.1
epsilon: 0.1
episodes: 300
seeds: 1000
sweep:
  algorithm: [qlearning, double-q]
select: steps
