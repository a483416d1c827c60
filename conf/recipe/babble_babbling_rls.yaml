# @package _global_
# Each iteration starts afresh from its polished attempts, so the worse ones of earlier iterations are forgotten.
iterations: 20
model:
  inverse:
    ridge: 20.0
data:
  augment: false
practice:
  clips: 320
  fit_inputs: ${iterations}
  refit: 8  # clips whose imitations VocalTractLab speaks after each iteration, for the tube to learn from
  imitation:
    strategies:
      - _target_: vocallearn.tasks.practice.strategies.Polish
        steps: 6
        rate: 0.2
        smooth_start: false  # smoothing in every iteration would wear the closures away
