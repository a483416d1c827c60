forward: null  # the tube takes its place
inverse:
  _target_: vocallearn.nn.ConvNetwork
  hidden_size: 384
  dilations: [1, 2, 4, 8, 2, 1]  # one for each block
