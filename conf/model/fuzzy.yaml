_target_: vocallearn.nn.FuzzyNetwork
in_features: 36
out_features: 8
recurrent: true
ridge: 2.0e-4  # per frame
growth:
  _target_: vocallearn.nn.Growth
  samples: 2000
  error_max: 2.0  # in units of a linear fit's RMS error
  error_min: 1.0
  overlap: 4.0
  merge: 0.5
  significance: 0.002
  least_width: 0.5
  max_rules: null
