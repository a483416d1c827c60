"""Metrics and the listener."""
