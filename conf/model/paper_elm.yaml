# Philippsen et al. 2014, section II-C, without recurrent weights.
forward: &network
  _target_: vocallearn.nn.ExtremeLearningMachine
  hidden_size: 300
  input_scale: null  # 1 / D
  bias_scale: 0.0
  intercept: false
  forgetting: 1.0
  ridge: 1.0e-3
inverse:
  <<: *network
  ridge: 1.0e-6
