"""Electromagnetic articulography (EMA): the paths of six flesh points, with phone labels."""

from vocallearn.formats.ema.channels import CHANNELS, EmaRecording, Phone
from vocallearn.formats.ema.reader import SUFFIXES, ema_under, read_ema

__all__ = ["CHANNELS", "SUFFIXES", "Phone", "EmaRecording", "ema_under", "read_ema"]
