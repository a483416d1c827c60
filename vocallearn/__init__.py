"""A simulated vocal tract that learns to speak."""
