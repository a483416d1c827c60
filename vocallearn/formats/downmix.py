"""Several channels as one, if they hold the same sound."""

from pathlib import Path

import numpy as np
from scipy import signal

from vocallearn.errors import InputError

_UNUSED = 1e-4  # of the loudest channel's power
_BANDS = np.geomspace(300, 4000, 17)  # Hz
_COMPARED = 30  # s
_FLOOR = 1e-4  # of the loudest band
_ALIKE = 0.6  # correlation


def mono(path: Path, audio: np.ndarray, rate: int, channel: int | None, checked: bool = True) -> np.ndarray:
    """`(channels, samples)` to `(samples,)` without DC: one channel, counted from 1, or the mean of all.

    Each has the polarity of the loudest in that mean, so that they cannot cancel.
    """
    if channel is not None:
        if not 1 <= channel <= len(audio):
            raise InputError(f"{path}: has channels 1 to {len(audio)}, and no channel {channel}")
        audio = audio[channel - 1 : channel]
    audio = audio - audio.mean(1, keepdims=True, dtype=np.float64).astype(audio.dtype)
    products = audio @ audio.T
    loudest = products.diagonal().argmax()
    used = products.diagonal() >= _UNUSED * products[loudest, loudest]
    start = max(0, np.abs(audio[loudest]).argmax() - _COMPARED * rate // 2) if len(audio) > 1 else 0
    for other in np.flatnonzero(used) if checked else ():
        if other != loudest and not _same_sound(audio[[loudest, other], start : start + _COMPARED * rate], rate):
            raise InputError(
                f"{path}: channels {min(loudest, other) + 1} and {max(loudest, other) + 1} are not the same sound; "
                "choose one with --channel N, or data.channel=N"
            )
    return (np.where(products[loudest] < 0, -1, 1) * used / used.sum()).astype(audio.dtype) @ audio


def _same_sound(pair: np.ndarray, rate: int) -> bool:
    """Two microphones hear the same changes of the spectrum's shape, whatever their delay, colour and polarity.

    An electroglottograph follows the voice, but not its formants.
    """
    if abs(pair[0] @ pair[1]) > 0.95 * np.linalg.norm(pair, axis=1).prod():
        return True
    hz, _, power = signal.spectrogram(pair, rate, "hann", rate // 25, rate // 50)
    bands = (np.digitize(hz, _BANDS) == np.arange(1, len(_BANDS))[:, None]) @ power
    bands = bands[:, bands[0].any(1)]
    bands = bands / (bands.mean(2, keepdims=True) + 1e-30)
    loudness = bands.sum(1)
    level = np.log(bands + _FLOOR * bands.max((1, 2), keepdims=True) + 1e-30)[
        ..., loudness[0] >= np.median(loudness[0])
    ]
    level -= level.mean(1, keepdims=True)
    shapes = (level - level.mean(2, keepdims=True)).reshape(2, -1)
    return bool(shapes[0] @ shapes[1] > _ALIKE * np.linalg.norm(shapes, axis=1).prod())
