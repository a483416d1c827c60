# Gradient descent on the tutor's articulation alone.
_target_: vocallearn.tasks.practice.gradient.GradientPractice
body: ${simulator}
steps: 200  # in each iteration
learning_rate: 2.0e-3
examples: 2  # draws in each step
