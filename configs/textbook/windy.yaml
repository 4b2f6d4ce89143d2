# Example 6.5: SARSA on the windy grid, for 8,000 steps.
#   rlcli train configs/textbook/windy.yaml
# For the two exercises, add --set env.moves=king, then --set env.stochastic_wind=true.
env: windy
algorithm: sarsa
alpha: 0.5
gamma: 1
epsilon: 0.1
steps: 8000
