# A comparison that a paper could use. Each algorithm is tuned on each environment, its best
# settings are trained again on fresh seeds, and only those runs are set against each other.
#   rlcli sweep configs/contest.yaml
#   rlcli report
steps: 20000   # the same experience for all
seeds: 30      # On Garnets and DeepSea, each seed draws its own instance.
select: regret
epsilon: 0     # The first two explore through high first values.

sweep:
  env:
    - {name: garnet, states: 20}
    - riverswim
    - {name: deep-sea, size: 10}
  algorithm: [qlearning, q-lambda, ucbvi, psrl]   # Add your own as ./mine.py:MyAgent.
  # Each key goes to the algorithms that use it, so that each has nine cells to choose from.
  alpha: [0.1, 0.3, 1]
  initial_q: [1, 3, 10]
  algorithm.bonus: [0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 3]
  algorithm.reward_std: [0.003, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 3]
