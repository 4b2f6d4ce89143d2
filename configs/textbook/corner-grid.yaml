# Figure 4.1: iterative policy evaluation. The report has the values and greedy actions by sweep.
#   rlcli solve configs/textbook/corner-grid.yaml --method value --out figure-4.1
#   rlcli report figure-4.1
env: corner-grid
gamma: 1
policy: random
