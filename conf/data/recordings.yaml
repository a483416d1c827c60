# @package _global_
# A folder of your own audio as the tutor. The learner starts from the pretrained one, or from `start_from`.
data:
  _target_: vocallearn.data.recordings.Recordings
  root: ???
  held_out: 0.2  # of the files
  pieces: 64  # of up to 3 s, practised in each iteration
  seed: ${seed}

start_from: null  # a run directory
share: 0.1  # the weight of an iteration's practice, beside all that was learnt before
