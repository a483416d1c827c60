_target_: vocallearn.training.Refinement
learner:
  _target_: vocallearn.cli.build.stored_learner
  path: ${start_from}
  out: ${out}
  encoder: ${encoder}
practice: ${practice}
voice: ${voice}
iterations: ${iterations}
