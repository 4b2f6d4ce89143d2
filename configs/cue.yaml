# A model: a light shows which way to turn, but is gone by the time of the choice.
# Train it as it is and it succeeds half the time. With --set history=2 it always does.
start: {light left: 0.5, light right: 0.5}
transitions:
  light left:
    walk: {to: prize left}
  light right:
    walk: {to: prize right}
  prize left:
    left: {reward: 1, end: true, success: true}
    right: {reward: 0, end: true, failure: true}
  prize right:
    left: {reward: 0, end: true, failure: true}
    right: {reward: 1, end: true, success: true}
observations:
  prize left: fork
  prize right: fork
