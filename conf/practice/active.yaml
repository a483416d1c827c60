_target_: vocallearn.tasks.practice.active.ActivePractice
body: ${simulator}
tube:
  _target_: vocallearn.simulators.tube.tube_for
  voice: ${voice}
  weights: ${weights}
seed: ${seed}
budget: 64  # attempts in each iteration that `simulator` speaks
neighbours: 4
spread: 0.2
selectivity: 3.0
channel: 0
rehearsal:
  oddness: 0.1
  roughness: 3.0
# Run in this order. Set one to null to leave it out, or add your own with +practice.strategies.NAME._target_=...
strategies:
  recall:
    _target_: vocallearn.tasks.practice.strategies.Recall
    tries: 48
  explore:
    _target_: vocallearn.tasks.practice.strategies.Explore
    tries: 32
    size: 1.0
  polish:
    _target_: vocallearn.tasks.practice.strategies.Polish
    steps: 40
    rate: 0.15
    tremor: 0.1
