# A model: an assistant can answer at once, or cite a source first and be right more often.
start: asked
transitions:
  asked:
    answer:
      - {p: 0.5, reward: 5, end: true, success: true}
      - {p: 0.5, reward: 0, end: true, failure: true}
    cite: {to: sourced}
  sourced:
    answer: {reward: 5, end: true, success: true}
    cite: {to: sourced}
