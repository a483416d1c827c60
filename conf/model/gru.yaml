# The baseline that learns by gradient descent, from the same pairs as the reservoirs.
forward: &network
  _target_: vocallearn.nn.GRUNetwork
  hidden_size: 64  # each way
  layers: 1
inverse:
  <<: *network
  hidden_size: 96
replay:
  _target_: vocallearn.nn.Replay
  steps: 400  # for each model, at each update
  learning_rate: 1.0e-2
  batch_size: 16
  weight_decay: 0.05
  forgetting: 1.0
  seed: ${seed}
