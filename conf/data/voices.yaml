_target_: vocallearn.data.voices.VariedVoices
parts: 32  # of 128 nonsense words
copies: 4  # voices for each word, each time it comes up
seed: ${seed}
corpus:  # to validate on
  _target_: vocallearn.data.corpus.Corpus
  consonants: [_, b, d, g, p, t, k]
  vowels: [a, E, i, O, u]
  form: CV
  seed: 0
  tutor:
    _target_: vocallearn.simulators.VocalTractLab
    workers: ${workers}
    floor_db: ${floor_db}
