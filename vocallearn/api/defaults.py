"""Defaults that the commands' help names too. This module imports nothing."""

RECOGNISER = "openai/whisper-small"
