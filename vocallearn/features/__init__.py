"""What the learner hears, and the scaling of its inputs and outputs."""

from vocallearn.features.ear import Ear
from vocallearn.features.encoder import SpeechEncoder
from vocallearn.features.mel import MelPower, log_mel
from vocallearn.features.mfcc import MFCC
from vocallearn.features.scaling import RangeScaler

__all__ = ["MFCC", "Ear", "MelPower", "RangeScaler", "SpeechEncoder", "log_mel"]
