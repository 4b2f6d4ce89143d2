# Figure 5.3: ordinary against weighted importance sampling, on one state of blackjack.
# A player who hits or sticks at random is used to value one who sticks only on 20 or 21.
# Weighting the returns has a bias at first, but far less variance.
#   rlcli sweep configs/textbook/importance-sampling.yaml
#   rlcli report     (the figure is sensitivity-episodes)
env: blackjack
algorithm: off-policy-mc-prediction
policy: stick-on-20.csv
behaviour: random
starts: {train: "(13, 2, 1)", eval: "(13, 2, 1)"}   # a usable ace and 13, against a 2: worth -0.2772
seeds: 300   # the book has 100, where one rare return can bend the ordinary curve
sweep:
  algorithm.weighting: [ordinary, weighted]
  episodes: [1, 3, 10, 30, 100, 300, 1000, 3000, 10000]
select: start_error
