"""A frozen self-supervised speech encoder as the ear."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from vocallearn.errors import InputError
from vocallearn.features.adapter import Factors, adapted_weights, read_adapter
from vocallearn.features.ear import Ear
from vocallearn.features.mel import BANDS, FLOOR_DB, MelPower, log_mel
from vocallearn.features.pretrained import from_pretrained
from vocallearn.features.transformer import hidden_states
from vocallearn.padding import check_lengths, mean_over_time, zero_padding
from vocallearn.precision import fast_dtype, full_precision
from vocallearn.rates import ANALYSIS_RATE, HOP
from vocallearn.seeding import fixed_noise
from vocallearn.storage import fingerprint, text_key

_UNUSED = "masked_spec_embed"  # a weight that only training reads, and that some models come without
_DITHER = 1e-3  # of the sound's RMS: the encoder has never met digital silence


class SpeechEncoder(Ear):
    """Hidden states of wav2vec 2.0, HuBERT or WavLM, and the log-mel spectra of the same frames.

    Each layer's states are layer-normalised and centred over the utterance, which removes much of the voice and the
    room. That also removes the quality of a lone vowel, which the spectra keep.

    Args:
        model: a hub id or a folder.
        layers: the transformer layers whose outputs are heard, counted from 1. Later ones are not loaded.
        digest: of the weights that a stored learner has heard through; others are refused.
        adapter: a run of `experiment=fit_ear`, its adapter.safetensors, or the factors in that. They are added to the
            weights once, so they cost no time. A stored learner holds them.
    """

    def __init__(
        self,
        model: str | Path = "facebook/wav2vec2-base-960h",
        layers: Sequence[int] = (3, 6, 8),
        digest: str | None = None,
        adapter: str | Path | Factors | None = None,
    ) -> None:
        super().__init__()
        self.model = str(Path(model).absolute() if Path(model).is_dir() else model)
        self.layers = list(layers)
        self.network = _load_network(self.model, self.layers)
        self.digest = _digest(self.network)
        self.adapter = read_adapter(Path(adapter), self.digest) if isinstance(adapter, str | Path) else adapter
        if self.adapter is not None:
            self.digest = text_key(f"{self.digest} {fingerprint(self.adapter)}")
        if digest not in (None, self.digest):
            raise InputError(f"{model}: is not the encoder that this learner was trained with; its weights differ")
        positions = self.network.encoder.pos_conv_embed.conv
        if nn.utils.parametrize.is_parametrized(positions):
            nn.utils.parametrize.remove_parametrizations(positions, "weight")  # or each call would normalise it
        self.network.requires_grad_(False).eval()
        if self.adapter is not None:
            self.network.load_state_dict(adapted_weights(self.network, self.adapter), strict=False)
        config = self.network.config
        self.mel = MelPower(ANALYSIS_RATE)
        self.stride = math.prod(config.conv_stride) // HOP
        self.window = 1 + sum((k - 1) * math.prod(config.conv_stride[:i]) for i, k in enumerate(config.conv_kernel))
        self.out_features = len(self.layers) * config.hidden_size + self.stride * BANDS
        self.register_state_dict_post_hook(_leave_out_network)
        self.register_load_state_dict_pre_hook(_keep_network)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> Tensor:
        lengths = check_lengths(audio[..., None], lengths)
        steps = None if lengths is None else lengths // (self.stride * HOP) + 1
        with full_precision(audio.device):
            audio = _standardised(audio, lengths)
            return zero_padding(torch.cat([self._states(audio, steps), self._spectra(audio, steps)], -1), steps)

    def distances(self, goal: Tensor, attempt: Tensor) -> Tensor:
        """The mean over the layers; the spectra have no part in it."""
        states = (each[..., : -self.stride * BANDS].unflatten(-1, (len(self.layers), -1)) for each in (goal, attempt))
        return super().distances(*states).mean(-1)

    def settings(self) -> dict[str, Any]:
        return {"model": self.model, "layers": self.layers} | (
            {} if self.adapter is None else {"adapter": self.adapter}
        )

    def structure(self) -> dict[str, Any]:
        return super().structure() | {"digest": self.digest}

    def cache_key(self) -> str:
        return text_key(f"{self.digest} {self.layers}")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy loads the network anew, which spares sending its weights to each process."""
        return type(self), (self.model, self.layers, self.digest, self.adapter), {"device": self.device}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.to(state["device"])

    def train(self, mode: bool = True) -> Self:
        """Never with dropout or masking."""
        return super().train(False)

    def _states(self, audio: Tensor, steps: Tensor | None) -> Tensor:
        dtype = fast_dtype(audio.device)
        if self.network.dtype != dtype:
            with torch.inference_mode(False):
                self.network.to(dtype)
        step = self.stride * HOP
        before = (self.window - step + HOP) // 2  # centres each step on its frames
        total = audio.shape[1] // step * step + self.window
        padded = functional.pad(audio, (before, total - before - audio.shape[1]))
        padded = padded + _DITHER * fixed_noise(total, audio.device)
        samples = None if steps is None else (steps - 1) * step + self.window
        outputs = list(hidden_states(self.network, padded, samples))
        states = torch.stack([outputs[layer - 1] for layer in self.layers], 2).to(audio.dtype)
        states = functional.layer_norm(states, states.shape[-1:]).flatten(2)
        return states - mean_over_time(states, steps)

    def _spectra(self, audio: Tensor, steps: Tensor | None) -> Tensor:
        """Log-mel spectra from -1 to 1, with the frames of each step side by side."""
        step = self.stride * HOP
        power = self.mel(functional.pad(audio, (0, step - 1 - audio.shape[1] % step)))
        power = zero_padding(power, None if steps is None else self.stride * steps)
        return (log_mel(power) / FLOOR_DB * 2 + 1).reshape(len(audio), -1, self.stride * BANDS)


def _standardised(audio: Tensor, lengths: Tensor | None) -> Tensor:
    centred = zero_padding(audio[..., None] - mean_over_time(audio[..., None], lengths), lengths)
    return (centred * (mean_over_time(centred.square(), lengths) + 1e-20).rsqrt())[..., 0]


def _load_network(model: str, layers: list[int]) -> Any:
    config = from_pretrained("AutoConfig", model)
    if config.model_type not in ("wav2vec2", "hubert", "wavlm") or math.prod(config.conv_stride) % HOP:
        raise InputError(f"{model}: not a speech encoder like wav2vec 2.0, with steps that are multiples of 10 ms")
    if not layers or not all(1 <= layer <= config.num_hidden_layers for layer in layers):
        raise InputError(f"{model}: has layers 1 to {config.num_hidden_layers}, and the ear asks for {layers}")
    config.num_hidden_layers = max(layers)
    options = {"attn_implementation": "eager", "dtype": torch.float32}  # the fused kinds are not repeatable on CUDA
    with torch.random.fork_rng(devices=()):
        network, loading = from_pretrained("AutoModel", model, config=config, output_loading_info=True, **options)
    if missing := sorted(set(loading["missing_keys"]) - {_UNUSED}):
        raise InputError(f"{model}: lacks {len(missing)} weights, among them {missing[0]}")
    return network


def _digest(network: nn.Module) -> str:
    """Of the weights in float16 and without names, so that a copy in half precision or by a later library fits."""
    weights = (value for name, value in network.named_parameters() if name != _UNUSED)
    return text_key(" ".join(sorted(fingerprint({"": value.detach().half()}) for value in weights)))


def _leave_out_network(ear: SpeechEncoder, state: dict[str, Any], prefix: str, metadata: Any) -> None:
    """Its name and digest stand for it."""
    for name in ear.network.state_dict(prefix=f"{prefix}network."):
        del state[name]


def _keep_network(ear: SpeechEncoder, state: dict[str, Any], prefix: str, *_: Any) -> None:
    state.update(ear.network.state_dict(prefix=f"{prefix}network."))
