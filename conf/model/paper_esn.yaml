# Philippsen et al. 2014, section II-C. The paper does not give the washout's length.
forward: &network
  _target_: vocallearn.nn.EchoStateNetwork
  hidden_size: 300
  spectral_radius: 0.95
  input_scale: null  # 1 / D
  leak: 1.0
  bias_scale: 0.0
  washout: 20
  bidirectional: false
  intercept: false
  forgetting: 1.0
  ridge: 1.0e-3
inverse:
  <<: *network
  ridge: 1.0e-6
