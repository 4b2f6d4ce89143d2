# Forest management: at these odds of fire, waiting is best at every age.
#   rlcli solve configs/textbook/forest.yaml
env: {name: forest, fire: 0.1}
gamma: 0.9
