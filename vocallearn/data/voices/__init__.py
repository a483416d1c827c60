"""Synthetic speech made to sound like many people in many rooms, to pretrain a learner for human tutors."""

from vocallearn.data.voices.stream import VariedVoices

__all__ = ["VariedVoices"]
