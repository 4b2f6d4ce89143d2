# Figure 2.2: the 10-armed testbed. Greedy play settles on a poor arm, and a little exploring pays.
# Each seed draws its own ten arms. Both panels are in the report: the return, and optimal actions.
#   rlcli sweep configs/textbook/bandit.yaml
#   rlcli report
env: bandit
alpha: {schedule: visits, start: 1, power: 1}   # 1/n, which makes each value a plain average
episodes: 1000   # An episode is one pull.
seeds: 2000
sweep:
  epsilon: [0, 0.01, 0.1]
select: best_action
