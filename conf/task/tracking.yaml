_target_: vocallearn.training.Tracking
controller:
  _target_: vocallearn.control.controller.Controller
  network: ${model}
conditions: ${conditions}
law: ${law}
targets: ${targets}
baselines: ${baselines}
seed: ${seed}
