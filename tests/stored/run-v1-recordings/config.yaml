name: refine
seed: 0
export: false
out: runs/recordings
data:
  _target_: vocallearn.data.recordings.Recordings
  root: TALKS
  held_out: 0.2
  pieces: 2
  seed: 0
start_from: runs/learner-v1.ckpt
share: 0.1
model:
  forward:
    _target_: vocallearn.nn.EchoStateNetwork
    hidden_size: 300
    spectral_radius: 0.8
    input_scale: 0.25
    leak: 0.6
    bias_scale: 0.5
    washout: 0
    bidirectional: true
    intercept: true
    forgetting: 1.0
    ridge: 0.1
  inverse:
    _target_: vocallearn.nn.EchoStateNetwork
    hidden_size: 800
    spectral_radius: 0.8
    input_scale: 0.25
    leak: 0.35
    bias_scale: 1.0
    washout: 6
    bidirectional: true
    intercept: true
    forgetting: 1.0
    ridge: 1.0
simulator:
  _target_: vocallearn.simulators.VocalTractLab
  speaker: null
  workers: null
  floor_db: 60
practice:
  _target_: vocallearn.tasks.practice.active.ActivePractice
  body:
    _target_: vocallearn.simulators.VocalTractLab
    speaker: null
    workers: null
    floor_db: 60
  tube:
    _target_: vocallearn.simulators.tube.tube_for
    voice:
      _target_: vocallearn.simulators.VocalTractLab
      speaker: null
      workers: null
      floor_db: 60
    weights: null
  seed: 0
  budget: 32
  selectivity: 3.0
  channel: 0
  rehearsal:
    oddness: 0.1
    roughness: 3.0
  strategies:
    recall:
      _target_: vocallearn.tasks.practice.strategies.Recall
      hypotheses: 3
      trial:
        _target_: vocallearn.tasks.practice.strategies.Polish
        steps: 8
        rate: 0.05
    polish:
      _target_: vocallearn.tasks.practice.strategies.Polish
      steps: 30
      rate: 0.04
trainer:
  _target_: lightning.Trainer
  accelerator: auto
  devices: 1
  num_nodes: 1
run: vocallearn.cli.experiments.imitation.run
objective: inverse_mse
repeats: 1
bounded: false
speaker: null
weights: null
floor_db: 60
workers: null
voice:
  _target_: vocallearn.simulators.VocalTractLab
  speaker: null
  workers: null
  floor_db: 60
listener:
  variants: 3
  held_out: 2
  steps: 600
  scale_variants: 0
iterations: 2
