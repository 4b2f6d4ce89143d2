# TD(λ) with accumulating traces, which diverges at λ 0.9 and α 1.
#   rlcli sweep configs/textbook/td-lambda.yaml
env: random-walk-19
algorithm: {name: td-lambda, traces: accumulating}
episodes: 10
sweep:
  algorithm.lambda: [0, 0.8, 0.9]
  alpha: [0.3, 1]
select: rms_error
