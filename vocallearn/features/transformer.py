"""The layers of wav2vec 2.0, HuBERT or WavLM on a padded batch.

The library's own forward pass normalises its first convolution over all of the time, padding included.
"""

from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.padding import frame_mask, zero_padding


def hidden_states(network: Any, audio: Tensor, samples: Tensor | None) -> Iterator[Tensor]:
    """The `(batch, steps, width)` output of each transformer layer, as each item would have it alone.

    Args:
        network: the library's model, in evaluation mode and with eager attention.
        audio: `(batch, samples)` in float32.
    """
    states, steps = _convolved(network, audio, samples)
    projected = network.feature_projection(states)
    states = zero_padding(projected[0] if isinstance(projected, tuple) else projected, steps)
    encoder = network.encoder
    states = states + (
        encoder.pos_conv_embed(states) if states.is_cpu else positions_by_fft(encoder.pos_conv_embed, states)
    )
    if not network.config.do_stable_layer_norm:
        states = encoder.layer_norm(states)
    real = None if steps is None else frame_mask(steps, states.shape[1])
    scores = None if real is None else real[:, None, None].to(states.dtype).log()
    position_bias = None
    for layer in encoder.layers:
        if network.config.model_type == "wavlm":
            states, position_bias = layer(states, attention_mask=real, position_bias=position_bias)[:2]
        else:
            output = layer(states, attention_mask=scores)
            states = output[0] if isinstance(output, tuple) else output
        yield states


def positions_by_fft(embedding: Any, states: Tensor) -> Tensor:
    """`embedding(states)` of `(batch, steps, width)`, with its grouped convolution as a product of spectra.

    For a kernel of 128 steps, cuDNN's convolution takes as long as all the rest of a step of practice.
    """
    convolution = embedding.conv
    taps = convolution.kernel_size[0]
    steps = states.shape[1]
    size = 1 << (steps + taps).bit_length()
    norm = getattr(embedding, "batch_norm", None) or nn.Identity()  # some HuBERTs have one
    signal = torch.fft.rfft(norm(states.mT).float(), size).unflatten(1, (convolution.groups, -1))
    kernel = torch.fft.rfft(convolution.weight.float().flip(-1), size).unflatten(0, (convolution.groups, -1))
    product = torch.einsum("bgif,goif->bgof", signal, kernel).flatten(1, 2)
    delay = taps - 1 - convolution.padding[0]
    convolved = torch.fft.irfft(product, size)[..., delay : delay + steps].mT + convolution.bias
    return embedding.activation(convolved.to(states.dtype))


def _convolved(network: Any, audio: Tensor, samples: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """The `(batch, steps, channels)` output of the convolutions, and its lengths. Channels stay last throughout."""
    states = audio[..., None]
    lengths = samples
    for layer in network.feature_extractor.conv_layers:
        convolution = layer.conv
        norm = getattr(layer, "layer_norm", nn.Identity())
        if lengths is not None:
            lengths = (lengths - convolution.kernel_size[0]) // convolution.stride[0] + 1
        if isinstance(norm, nn.GroupNorm):
            states = _normalised_over_time(audio, lengths, convolution, norm)
        else:
            image = states.to(network.dtype)[:, None].permute(0, 3, 1, 2)
            image = functional.conv2d(image, convolution.weight[:, :, None], convolution.bias, (1, *convolution.stride))
            states = norm(image.permute(0, 2, 3, 1)[:, 0])
        states = layer.activation(states)
    return states, lengths


def _normalised_over_time(audio: Tensor, lengths: Tensor | None, convolution: Any, norm: nn.GroupNorm) -> Tensor:
    """The first convolution, with each channel at mean 0 and variance 1 over the real steps.

    It is linear, so a channel w has the variance w' C w, with C the covariance of the sound's short windows. That
    makes the normalisation a change of each item's weights, and spares two passes over the largest activation.
    """
    windows = audio.unfold(1, convolution.kernel_size[0], convolution.stride[0])
    count = windows.shape[1] if lengths is None else lengths[:, None, None]
    centred = zero_padding(windows - zero_padding(windows, lengths).sum(1, keepdim=True) / count, lengths)
    covariance = (centred.mT @ centred / count).double()  # a channel may be a small difference of large terms
    weight = convolution.weight[:, 0].T.double()
    variance = (weight * (covariance @ weight)).sum(1, keepdim=True)
    scaled = weight * (variance.relu() + norm.eps).rsqrt() * norm.weight
    dtype = norm.weight.dtype
    return torch.baddbmm(norm.bias, centred.to(dtype), scaled.to(dtype))
