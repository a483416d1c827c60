_target_: vocallearn.data.ema.folds.EmaFolds
folds: 5
seed: ${seed}
corpus:
  _target_: vocallearn.data.ema.corpora.synthetic
  sentences: 200  # of 4 syllables
  seed: 0
