# RiverSwim: the best action depends on the steps left, and learning it needs optimism.
#   rlcli solve configs/textbook/riverswim.yaml
#   rlcli train configs/textbook/riverswim.yaml     (then try --set initial_q=0)
env: riverswim
horizon: 20
initial_q: 5
seeds: 30
