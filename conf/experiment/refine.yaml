# @package _global_
# From 24 supervised syllables to all 64, by practice.
defaults:
  - /imitation@_here_
  - override /data: syllables
  - override /ear: mfcc
  - override /model: bidirectional
  - override /simulator: vtl
  - override /practice: active
  - override /task: refinement

iterations: 2
components: 1  # of the Gaussian mixture that is the prior over postures
