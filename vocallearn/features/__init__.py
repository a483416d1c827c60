"""What the learner hears, and the scaling of its inputs and outputs."""

from vocallearn.features.mel import MelPower, log_mel
from vocallearn.features.mfcc import MFCC
from vocallearn.features.scaling import RangeScaler

__all__ = ["MFCC", "MelPower", "RangeScaler", "log_mel"]
