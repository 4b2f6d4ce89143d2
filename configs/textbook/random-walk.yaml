# Example 6.2: TD(0) against constant-α Monte Carlo, at several step sizes.
#   rlcli sweep configs/textbook/random-walk.yaml
#   rlcli report --figure cells-rms-error
env: random-walk
initial_q: 0.5
episodes: 100
sweep:
  algorithm: [td, mc-prediction]
  alpha: [0.01, 0.03, 0.05, 0.1]
select: rms_error
