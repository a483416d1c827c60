_target_: vocallearn.simulators.perturbations.FormantShift
f1: 100.0  # Hz
f2: 0.0
