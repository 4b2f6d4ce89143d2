# Figure 8.4: the short way closes after 1,000 steps. Each episode pays 1, so a
# seed's number of episodes, run.scores["episodes"], is its cumulative reward.
#   rlcli train configs/textbook/blocking-maze.yaml
#   rlcli train configs/textbook/blocking-maze.yaml --algorithm dyna-q
env: blocking-maze
algorithm: {name: dyna-q-plus, planning_steps: 50, kappa: 0.001}
alpha: 1
steps: 3000
seeds: 30
