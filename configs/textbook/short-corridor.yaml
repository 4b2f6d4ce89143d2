# Figure 13.1: REINFORCE with no baseline, at three step sizes. The best policy goes right with
# chance 0.586 and earns -11.66. The optimum that rlcli shows, -3, is of an agent that sees its cell.
#   rlcli sweep configs/textbook/short-corridor.yaml
#   rlcli report     (the figure is cells-learning)
env: short-corridor
algorithm: {name: reinforce, baseline: false}
initial_q: [[1.47, -1.47], [0, 0]]   # preferences: as in the figure, it begins going right 5% of the time
episodes: 1000
seeds: 1000   # the book has 100, but the larger steps ruin a rare seed, which sways the mean
sweep:
  alpha: [0.000244140625, 0.0001220703125, 0.00006103515625]   # 2^-12, 2^-13 and 2^-14
select: final_return
