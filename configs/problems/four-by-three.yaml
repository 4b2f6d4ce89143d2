# The 4×3 grid of the AI courses, written inline. A number is an exit that pays that reward.
env:
  map: |
    .  .  .  +1
    .  #  .  -1
    S  .  .  .
  step_reward: -0.04
  slip: 0.2
gamma: 1
episodes: 5000
