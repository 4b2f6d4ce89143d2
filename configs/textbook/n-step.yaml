# Figure 7.2: a middling n learns fastest. The book averages the error over the ten
# episodes; this gives the error after the tenth.
#   rlcli sweep configs/textbook/n-step.yaml
env: random-walk-19
algorithm: n-step-td
episodes: 10
sweep:
  algorithm.n: [1, 4, 16, 64]
  alpha: [0.1, 0.4, 0.8]
select: rms_error
