"""Electromagnetic articulography (EMA): the paths of six flesh points, with phone labels."""

from vocallearn.formats.ema.reader import SUFFIXES, read_ema
from vocallearn.formats.ema.recording import CHANNELS, Phone, Recording

__all__ = ["CHANNELS", "SUFFIXES", "Phone", "Recording", "read_ema"]
