# Block RLS on the learner's own polished imitations.
_target_: vocallearn.tasks.practice.rls.RLSPractice
body: ${simulator}
examples: 0  # draws of the tutor's articulation in each iteration
clips: 32  # draws of sound in each iteration
share: 0.1  # an iteration's weight beside all that was learnt before; null weighs every frame the same
teacher: null  # a run directory or checkpoint, whose learner makes the attempts instead
fit_inputs: false  # true starts afresh, with input weights from a regression on the first iteration's draws
imitation:  # see Imitator
  strategies: null  # its default polishing
