"""An adapter with which a speech encoder hears through noise."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.utilities import move_data_to_device
from torch import Tensor

from vocallearn.data.draws import Batch, IterationLoader, PracticeSteps
from vocallearn.data.recordings import Recordings
from vocallearn.errors import InputError, unchecked_values
from vocallearn.features import Ear, SpeechEncoder
from vocallearn.features.adapter import Adapter, adapted_weights, write_adapter
from vocallearn.features.sounds import Sounds
from vocallearn.nn.descent import GRADIENT_NORM, learning_rate_share
from vocallearn.nn.muon import Muon
from vocallearn.padding import mean_over_time
from vocallearn.precision import full_precision
from vocallearn.rates import ANALYSIS_RATE, SAMPLE_RATE
from vocallearn.resampling import resample
from vocallearn.seeding import generator_for
from vocallearn.training.base import Task

_SCORED_CLIPS = 32
_HEARD_CLIPS = 4  # in the report


class EarFitting(Task):
    """Distillation: with its `Adapter` the ear is to hear in a degraded clip what it hears in the clean one without.

    The loss is the ear's own `distances`, so it needs no text. An epoch is `steps` batches, after which clips of the
    held-out files are scored. The learning rate falls linearly to 0 over all `iterations`.
    """

    data_class = Recordings
    kind = "ear"

    def __init__(
        self,
        ear: Ear,
        rank: int = 12,
        iterations: int = 4,
        steps: int = 400,
        learning_rate: float = 2e-3,
        seed: int = 0,
    ) -> None:
        super().__init__()
        if not isinstance(ear, SpeechEncoder) or ear.adapter is not None:
            raise InputError("an adapter is fitted to a speech encoder that has none yet: use ear=wav2vec2")
        if min(iterations, steps) < 1 or not learning_rate > 0:
            raise InputError(f"needs iterations and steps >= 1, and learning_rate > 0; got {iterations=}, {steps=}")
        self.ear = ear
        self.adapter = Adapter(ear.network, rank, generator_for(seed, "adapter"))
        self.iterations = iterations
        self.steps = steps
        self.learning_rate = learning_rate
        self.batches = 0  # of the whole fit

    def trainer_settings(self, data: Any) -> dict[str, Any]:
        return {
            "max_epochs": -1,
            "gradient_clip_val": GRADIENT_NORM,
            "log_every_n_steps": min(25, self.steps),
            "enable_progress_bar": sys.stderr.isatty(),
        }

    def setup(self, stage: str) -> None:
        super().setup(stage)
        if not self.data.augment:
            raise InputError("the ear learns from degraded clips, so it needs data.augment=true")
        self.data.ear = self.ear
        self.data.make_loader = self._loader

    def configure_optimizers(self) -> Any:
        optimizer = Muon(self.adapter.parameters(), lr=self.learning_rate, weight_decay=0)
        total = self.iterations * self.steps
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda _: learning_rate_share(self.batches, total))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_fit_start(self) -> None:
        self._score_if_due()

    def on_train_start(self) -> None:
        self._stop_if_done()

    def training_step(self, batch: Batch) -> Tensor:
        assert batch.clips is not None
        with unchecked_values():
            loss = self._distance(batch.clips, batch.heard)
        self.batches += 1
        self.data.note(batch.problems)
        self.log("steps/distance", loss, batch_size=1)
        return loss

    def on_train_epoch_end(self) -> None:
        self._score_if_due()
        self._stop_if_done()

    def stored(self) -> dict[str, Any]:
        return {"batches": self.batches}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.batches = checkpoint["batches"]

    def progress(self) -> dict[str, Any]:
        return {"number": len(self.history) - 1, "scores": self.history[-1]}

    def metrics(self) -> dict[str, Any]:
        return self.history[-1] | {"split": "held-out", "iterations": self.history, "problems": self.data.problems}

    def sounds(self) -> dict[str, dict[str, Tensor]]:
        batch = self.data.held_out_clips().batch(0, range(_HEARD_CLIPS))
        sounds = {}
        for stage, clips in {"clean": batch.clips, "degraded": batch.heard}.items():
            audio = resample(clips.audio, ANALYSIS_RATE, SAMPLE_RATE)
            sounds[stage] = {f"clip {number}": clip for number, clip in enumerate(audio)}
        return sounds

    def export(self, folder: Path) -> None:
        write_adapter(folder / "adapter.safetensors", self.adapter.factors(), self.ear.digest)

    def _distance(self, clean: Sounds, heard: Sounds) -> Tensor:
        """The mean over the clips of how far the adapted features of `heard` are from the plain ones of `clean`."""
        with full_precision(self.device):
            with torch.no_grad():
                wanted = self.ear.listen(clean)
            weights = adapted_weights(self.ear.network, self.adapter.factors())
            weights = {f"network.{name}": weight for name, weight in weights.items()}
            features = torch.func.functional_call(self.ear, weights, (heard.audio, heard.samples))
            distances = self.ear.distances(wanted, features)
            return mean_over_time(distances[..., None], clean.steps(self.ear.stride)).mean()

    @torch.no_grad()
    def _score_if_due(self) -> None:
        """Before the first iteration, and after each."""
        if self.batches == len(self.history) * self.steps:
            batch = self.data.held_out_clips().batch(0, range(_SCORED_CLIPS))
            self.data.note(batch.problems)
            batch = move_data_to_device(batch, self.device)
            scores = {
                "degraded_distance": self._distance(batch.clips, batch.heard).item(),
                "clean_distance": self._distance(batch.clips, batch.clips).item(),
            }
            self.log_at(scores, len(self.history))
            self.history.append(scores)

    def _stop_if_done(self) -> None:
        self.trainer.should_stop |= len(self.history) > self.iterations

    def _loader(self) -> IterationLoader:
        tutor = self.data
        clips = replace(tutor.clips(), pitch=False)
        dataset = PracticeSteps(
            self.steps, clips, tutor.clips_each, rank=self.global_rank, processes=self.trainer.world_size
        )
        return IterationLoader(dataset, lambda: self.batches, tutor.workers, self.device)
