# A folder of your own audio as the tutor. It needs no text.
defaults:
  - sentences@examples  # the articulation that recordings lack

_target_: vocallearn.data.recordings.Recordings
root: ???
held_out: 0.2  # of the files, and at most 16
channel: null  # of each file, from 1; null is the mean of all
seed: ${seed}
