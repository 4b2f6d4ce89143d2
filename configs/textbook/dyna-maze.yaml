# Figure 8.2: the more Dyna-Q plans, the fewer real steps it needs.
#   rlcli sweep configs/textbook/dyna-maze.yaml
env: dyna-maze
algorithm: dyna-q
episodes: 50
seeds: 30
sweep:
  algorithm.planning_steps: [0, 5, 50]
select: steps
