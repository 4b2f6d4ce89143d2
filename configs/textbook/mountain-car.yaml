# Figure 10.2: semi-gradient SARSA on the mountain car learns fastest at the largest of three step
# sizes. In the report, cells-length.png has the steps an episode, and surface.png the values
# of Figure 10.1.
#   rlcli sweep configs/textbook/mountain-car.yaml
#   rlcli report --figure cells-length
env: MountainCar-v0
algorithm: sarsa
bins: [8, 8]
tilings: 8
gamma: 1
epsilon: 0 # Values start at 0, above the true ones, and that makes it explore.
episodes: 500
max_steps: 100000 # The book has no cap, and no episode comes near this one.
eval_max_steps: 1000
sweep:
  alpha: [0.1, 0.2, 0.5] # Shared among the tilings: the book's 0.1/8, 0.2/8 and 0.5/8.
select: steps
