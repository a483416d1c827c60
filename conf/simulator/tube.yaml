_target_: vocallearn.simulators.tube.tube_for
voice: ${voice}
weights: ${weights}
