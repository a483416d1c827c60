"""What a learner does between hearing goals and hearing the next ones."""
