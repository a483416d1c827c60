# Gradient descent through tube and ear, with one draw of clips (6 s) in each step.
_target_: vocallearn.tasks.practice.gradient.GradientPractice
body: ${simulator}
steps: 150  # in each iteration
learning_rate: 8.0e-4
examples: 1  # draws of the tutor's articulation in each step
anchor: 60.0  # the weight of their error
imitation:  # the cost, in about dB; see Imitator
  weights: null  # [of the spectra's distance, of an encoder's]; null is Imitator's default
  posture_weight: 1.5
  smoothness_weight: 10.0
