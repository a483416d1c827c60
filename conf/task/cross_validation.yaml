_target_: vocallearn.training.CrossValidation
learners:
  _target_: vocallearn.cli.build.learners
  _recursive_: false
  models: ${models}
  ear: ${ear}
  seed: ${seed}
  repeats: ${repeats}
voice: ${voice}
listener: ${listener}
resynthesised: ${resynthesised}
speaking: ${speaking}
ridges: ${ridges}
