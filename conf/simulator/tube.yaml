_target_: vocallearn.simulators.TubeTract
weights: ${weights}
