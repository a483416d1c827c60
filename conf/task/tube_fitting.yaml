_target_: vocallearn.training.TubeFitting
voice: ${voice}
geometry: ${geometry}
acoustics: ${acoustics}
beginner:
  _target_: vocallearn.cli.build.learner
  _recursive_: false
  model: ${model}
  seed: ${seed}
listener: ${listener}
seed: ${seed}
