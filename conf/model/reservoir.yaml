# An inverse model for running speech that learns in closed form.
forward: null  # the tube takes its place
inverse:
  _target_: vocallearn.nn.EchoStateNetwork
  hidden_size: 1500  # each way
  spectral_radius: 0.6
  input_scale: 0.08  # for an encoder's 2,384 features; 0.5 suits the 39 MFCCs
  leak: 0.8
  bias_scale: 0.5
  washout: 0
  bidirectional: true
  intercept: true
  forgetting: 1.0
  ridge: 100.0
