# Figures 3.2 and 3.5: the values of a random policy, and the optimal ones.
#   rlcli solve configs/textbook/jump-grid.yaml --policy random
#   rlcli solve configs/textbook/jump-grid.yaml
env: jump-grid
gamma: 0.9
