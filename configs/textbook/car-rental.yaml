# Figure 4.2: policy iteration, starting from the policy that moves no cars.
#   rlcli solve configs/textbook/car-rental.yaml --method policy
env: car-rental
gamma: 0.9
