# Figure 2.3: first values that are far too high make a greedy agent try every arm.
# The braces are the book's other line. Add --episodes 100 to see each pull, and the early spikes.
#   rlcli compare configs/textbook/optimism.yaml '{initial_q: 0, epsilon: 0.1}'
#   rlcli report
env: bandit
initial_q: 5
epsilon: 0
alpha: 0.1
episodes: 1000
seeds: 2000
