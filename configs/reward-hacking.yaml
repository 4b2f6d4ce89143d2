# An assistant is paid a point for each citation, in the hope of better answers. It learns to cite
# for ever and never answers. Run it, then again with --set shaping=null.
env: assistant.yaml
shaping:
  bonus:
    asked: {cite: 1}
    sourced: {cite: 1}
gamma: 0.95
episodes: 300
max_steps: 20
