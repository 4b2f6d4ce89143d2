# Figure 8.5: a shortcut opens after 3,000 steps. Dyna-Q+ finds it, and Dyna-Q seldom does.
#   rlcli train configs/textbook/shortcut-maze.yaml
#   rlcli train configs/textbook/shortcut-maze.yaml --algorithm dyna-q
env: shortcut-maze
algorithm: {name: dyna-q-plus, planning_steps: 50, kappa: 0.001}
alpha: 1
steps: 6000
seeds: 30
