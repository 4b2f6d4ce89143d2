# Figure 4.3: value iteration. A state's value is the chance of reaching 100 from it.
#   rlcli solve configs/textbook/gambler.yaml --method value
env: {name: gambler, heads: 0.4}
gamma: 1
