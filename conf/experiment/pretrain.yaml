# @package _global_
# The learner that ships with the package, from synthetic speech alone. It writes learner.ckpt.
defaults:
  - /imitation@_here_
  - override /data: voices
  - override /model: bidirectional

export: true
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
