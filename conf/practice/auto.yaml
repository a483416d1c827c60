# `gradient` for a stored network and `rls` for a stored reservoir. Null is that preset's own value.
defaults:
  - /practising@_here_
  - _self_

steps: null
learning_rate: null
anchor: null
consistency: null
touch: null
examples: null
clips: null
share: null
teacher: null
fit_inputs: null
refit: null
imitation:
  strategies: null
