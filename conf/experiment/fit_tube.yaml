# @package _global_
# Fits TubeTract to `speaker`, and writes tube.safetensors.
defaults:
  - /imitation@_here_
  - override /data: syllables  # these, and this model's attempts at them, only measure the fit
  - override /model: bidirectional

run: vocallearn.cli.experiments.fit_tube.run
objective: log_mel_error_db

geometry:
  postures: {parts: 30, batch_size: 512}  # a part is 5000 postures
  steps: 14000
  learning_rate: 3.0e-3
  precision: bf16-mixed  # 32-true is faster on a processor without bfloat16
acoustics:
  sounds: {parts: 20, batch_size: 8}  # 64 utterances
  resonances: {parts: 6, batch_size: 16}  # some 110 transfer functions
  steps: 3000
  learning_rate: 3.0e-3
  precision: 32-true
