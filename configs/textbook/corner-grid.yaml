# Figure 4.1: iterative policy evaluation. Leave out --sweeps for the final values.
#   rlcli solve configs/textbook/corner-grid.yaml --sweeps 3
env: corner-grid
gamma: 1
policy: random
