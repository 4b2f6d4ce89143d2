# Which step size and how much exploring suit SARSA? Run it with: rlcli sweep configs/cliff-sweep.yaml
env: cliff
algorithm: sarsa
sweep:
  alpha: [0.1, 0.2, 0.3, 0.5, 0.8]
  epsilon: [0.01, 0.05, 0.1, 0.2]
select: final_return
