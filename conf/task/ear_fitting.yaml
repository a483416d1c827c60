# @package _global_
defaults:
  - /defaults/ear_fitting@_here_
  - _self_
  - override /ear: wav2vec2
  - override /model: null
  - override /practice: null
  - override /simulator: null

name: fit_ear
objective: degraded_distance
export: true

task:
  _target_: vocallearn.training.EarFitting
  ear: ${ear}
  rank: ${rank}
  iterations: ${iterations}
  steps: ${steps}
  learning_rate: ${learning_rate}
  seed: ${seed}
