_target_: vocallearn.nn.FuzzyNetwork
in_features: 36
out_features: 8
recurrent: true
ridge: 1.0e-3  # per frame
growth:
  _target_: vocallearn.nn.Growth
  samples: 2000
  error_max: 0.1
  error_min: 0.02
  overlap: 4.0
  merge: 0.5
  significance: 0.002
  least_width: 0.5
  max_rules: null
