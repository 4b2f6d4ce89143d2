# Monte Carlo prediction for a player who sticks only on 20 or 21.
#   rlcli train configs/textbook/blackjack.yaml
#   rlcli solve configs/textbook/blackjack.yaml     (the exact values)
env: blackjack
algorithm: {name: mc-prediction, first_visit: true}
alpha: {schedule: visits, start: 1, power: 1}   # 1/n, which makes each value a plain average
policy: stick-on-20.csv
episodes: 500000
seeds: 5
