# @package _global_
# The learner that ships with the package, from synthetic speech alone. It writes learner.ckpt.
defaults:
  - /imitation@_here_
  - override /data: voices
  - override /model: bidirectional

run: vocallearn.cli.experiments.pretrain.run
export: true
transcriber:
  steps: 5000  # of 32 words
  learning_rate: 4.0e-3
  precision: bf16-mixed  # 32-true is faster on a processor without bfloat16
listener:
  variants: 14
  steps: 1500
model:
  forward:
    hidden_size: 150
    ridge: 10.0
  inverse:
    hidden_size: 600
    ridge: 30.0
