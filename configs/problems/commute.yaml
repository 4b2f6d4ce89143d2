# A model: get to work in the fewest minutes. Use it with `--env commute.yaml`.
start: home
transitions:
  home:
    walk: {cost: 10, to: station}
    drive:
      - {p: 0.7, cost: 20, end: true, success: true}
      - {p: 0.3, cost: 15, to: jam}
  station:
    train:
      - {p: 0.9, cost: 15, end: true, success: true}
      - {p: 0.1, cost: 5, to: station}
    taxi: {cost: 25, end: true, success: true}
  jam:
    wait:
      - {p: 0.5, cost: 10, end: true, success: true}
      - {p: 0.5, cost: 20, to: jam}
