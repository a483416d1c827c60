# @package _global_
# A learner of running speech, from the synthetic tutor's articulation. `data=recordings` goes on from it.
defaults:
  - /voice@_here_
  - override /data: sentences
  - override /ear: wav2vec2
  - override /model: conv
  - override /simulator: tube
  - override /practice: gradient_examples
  - override /task: refinement

iterations: 4
export: true
bounded: false  # true keeps imitations within the range that each parameter had in the examples
components: 48  # of the Gaussian mixture that is the prior over postures
