"""Figures, the HTML report and TensorBoard."""
