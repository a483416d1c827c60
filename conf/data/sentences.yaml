# A synthetic tutor of running speech.
_target_: vocallearn.data.sentences.Sentences
parts: 400  # of 2 sentences and 12 syllables, 14 s
seed: ${seed}
voice: ${voice}
tube:
  _target_: vocallearn.simulators.tube.tube_for
  voice: ${voice}
  weights: ${weights}
