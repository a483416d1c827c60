# @package _global_
data:
  batch_size: 16
practice:
  warm_up: 1  # iteration on babble alone
  steps: 300
  learning_rate: 1.0e-3
  examples: 2  # draws of 4 babbles
  anchor: 20.0
  touch: 10.0  # in the last iteration; with no tutor's articulation, nothing else closes the lips in /m/
  refit: 32  # clips whose imitations VocalTractLab speaks after each iteration, for the tube to learn from
