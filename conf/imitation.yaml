# What all experiments on speech imitation share.
run: vocallearn.cli.experiments.imitation.run
objective: inverse_mse  # returned to Hydra's sweepers
repeats: 1  # reservoir seeds, run together as an ensemble
bounded: false  # true keeps imitations within the range that each parameter had in the examples

speaker: null  # the learner's VocalTractLab speaker file; null is the tutor's, JD3
weights: null  # TubeTract's weights for that speaker; null is the file for JD3
floor_db: 60  # the features hear nothing this far below an utterance's loudest band
workers: null  # VocalTractLab processes; null is one for each core

voice:  # every score is taken through this
  _target_: vocallearn.simulators.VocalTractLab
  speaker: ${speaker}
  workers: ${workers}
  floor_db: ${floor_db}

listener:
  variants: 3  # of each syllable, to train on
  held_out: 2  # to test on
  steps: 600
  scale_variants: 0  # errors are scaled by the range of this many variants of the corpus; 0: of the listener's own
