# Block RLS on the tutor's articulation alone.
_target_: vocallearn.tasks.practice.rls.RLSPractice
body: ${simulator}
examples: 100  # draws in each iteration
