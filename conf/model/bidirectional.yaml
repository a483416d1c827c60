# A list in place of a number spans an ensemble: model.inverse.leak=[0.4,0.6]
forward: &network
  _target_: vocallearn.nn.EchoStateNetwork
  hidden_size: 300  # each way
  spectral_radius: 0.8
  input_scale: 0.25
  leak: 0.6
  bias_scale: 0.5
  washout: 0
  bidirectional: true
  intercept: true
  forgetting: 1.0
  ridge: 0.1
inverse:
  <<: *network
  hidden_size: 1200
  leak: 0.35
  bias_scale: 1.0
  ridge: 0.3
