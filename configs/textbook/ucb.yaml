# Figure 2.4: exploring the arms that are least certain beats exploring at random.
# Add --episodes 100 to see each pull, and the spike at the eleventh.
#   rlcli sweep configs/textbook/ucb.yaml
#   rlcli report
env: bandit
alpha: {schedule: visits, start: 1, power: 1}   # 1/n
epsilon: 0.1
episodes: 1000
seeds: 2000
sweep:
  exploration: [{name: ucb, c: 2}, epsilon-greedy]
select: train_return
