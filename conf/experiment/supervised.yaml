# @package _global_
# Both models from the tutor's articulation of 56 syllables; the other 8 stay unseen.
defaults:
  - /imitation@_here_
  - override /data: syllables
  - override /ear: mfcc
  - override /model: bidirectional
  - override /task: supervised

data:
  trained: rest
  examples: 5
