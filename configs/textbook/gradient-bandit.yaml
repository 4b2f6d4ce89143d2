# Figure 2.5: with every reward near 4, the gradient bandit needs its baseline.
# It is REINFORCE on one state, and the baseline is the mean of the rewards so far.
#   rlcli sweep configs/textbook/gradient-bandit.yaml
#   rlcli report
env: {name: bandit, centre: 4}
algorithm: reinforce
episodes: 1000
seeds: 2000
sweep:
  alpha: [0.1, 0.4]
  algorithm.baseline: [true, false]
select: best_action
