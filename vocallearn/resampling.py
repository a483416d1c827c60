"""Sound and movement at another rate."""

import contextlib
import functools
from fractions import Fraction

import torch
import torchaudio
from torch import Tensor

_MOST_PHASES = 2000  # of the filter; an odd pair of rates is met to within a millionth
_BLOCK_SECONDS = 20  # resampled at a time; a convolution over all of a long sound would take gigabytes


def resample(audio: Tensor, old_rate: int, new_rate: int, width: int = 16) -> Tensor:
    """`(..., samples)` through a windowed sinc of `width` zero crossings each way. It has a gradient."""
    if old_rate == new_rate:
        return audio
    ratio = Fraction(new_rate, old_rate).limit_denominator(_MOST_PHASES)
    old, new = (each * max(1, old_rate // ratio.denominator) for each in (ratio.denominator, ratio.numerator))  # 1 s
    filtered, block, parts = _filter(old, new, width, audio.device, audio.dtype), _BLOCK_SECONDS * old, []
    # cuDNN's TF32 convolutions would add noise some 65 dB below the sound.
    with torch.backends.cudnn.flags(enabled=False) if audio.is_cuda else contextlib.nullcontext():
        for start in range(0, audio.shape[-1], block):
            lead = min(start, 1)  # s of context
            part = filtered(audio[..., start - lead * old : start + block + old])
            parts.append(part[..., lead * new : (lead + _BLOCK_SECONDS) * new])
    return torch.cat(parts, -1)


@functools.lru_cache(maxsize=32)
@torch.inference_mode(False)
def _filter(old_rate: int, new_rate: int, width: int, device: torch.device, dtype: torch.dtype) -> torch.nn.Module:
    return torchaudio.transforms.Resample(old_rate, new_rate, lowpass_filter_width=width).to(device, dtype)


def resample_frames(frames: Tensor, old_rate: float, new_rate: float, count: int | None = None) -> Tensor:
    """Interpolate `(..., time, values)` linearly to `count` frames, by default those that span the same time."""
    last = frames.shape[-2] - 1
    count = round(last * new_rate / old_rate) + 1 if count is None else count
    position = (torch.arange(count, dtype=torch.float64) * old_rate / new_rate).clamp_max(last)
    below, above = (frames[..., each.long(), :] for each in (position.floor(), position.ceil()))
    return torch.lerp(below, above, position.frac().to(frames)[:, None])
