# Figure 10.5: differential SARSA learns which customers to turn away when servers are scarce.
#   rlcli train configs/textbook/access-control.yaml
#   rlcli report     (the figures are policy and value-lines)
#   rlcli solve configs/textbook/access-control.yaml     (the exact gain and bias)
env: access-control
objective: average
algorithm: {name: differential-sarsa, beta: 0.01}
alpha: 0.01
epsilon: 0.1
steps: 2000000   # in one unbroken run
seeds: 30
