# @package _global_
# Fits TubeTract to `speaker`, and writes tube.safetensors.
defaults:
  - /imitation@_here_
  - override /model: bidirectional  # only its attempts are used, to measure the fit

run: vocallearn.cli.experiments.fit_tube.run
objective: log_mel_error_db

geometry:
  parts: 30  # of 5000 postures
  steps: 14000
  batch_size: 512
  learning_rate: 3.0e-3
  precision: bf16-mixed  # 32-true is faster on a processor without bfloat16
acoustics:
  parts: 20  # of 64 utterances
  steps: 4000
  batch_size: 8
  learning_rate: 3.0e-3
  precision: 32-true
