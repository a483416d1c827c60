# A folder of your own audio as the tutor. It needs no text.
defaults:
  - sentences@examples  # the articulation that recordings lack

_target_: vocallearn.data.recordings.Recordings
root: ???
held_out: 0.2  # of the files, and at most 16
seed: ${seed}
