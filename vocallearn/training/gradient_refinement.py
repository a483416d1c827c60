"""Refinement as an ordinary LightningModule."""

import math
import sys
import time
from typing import Any

import torch
from torch import Tensor

from vocallearn.data.draws import Batch, IterationLoader, PracticeSteps
from vocallearn.data.waveforms import as_batch
from vocallearn.devices import choose_device
from vocallearn.errors import InputError, unchecked_values
from vocallearn.nn.descent import learning_rate_share
from vocallearn.nn.muon import Muon
from vocallearn.precision import fast_dtype, full_precision
from vocallearn.rates import FRAME_RATE
from vocallearn.seeding import generator_for, seeded
from vocallearn.tasks.practice.babbling import Babbler, Babbling
from vocallearn.tasks.practice.base import as_commands
from vocallearn.tasks.practice.gradient import GradientPractice
from vocallearn.training.refinement import Refinement

_WARM_UP = 0.03  # of the steps
_CLIPS_FOR_A_DRAW = 4  # where babble takes the place of the clips
_MOST_SKIPPED = 0.5  # of an iteration's steps


class GradientRefinement(Refinement):
    """`Refinement` with a `GradientPractice`, from a tutor or from any DataLoader of waveforms at 16 kHz.

    Hidden matrices learn by Muon and the rest by Adam, at a rate that falls linearly to 0 over the whole fit. With a
    tutor, an epoch is `practice.steps` batches, after which the learner is scored through VocalTractLab. With a
    DataLoader, a learner that is not yet fitted starts from babbling.

    Example:
        >>> task = GradientRefinement(Learner.load())
        >>> lightning.Trainer(max_steps=100, gradient_clip_val=1).fit(task, DataLoader(waveforms, batch_size=32))
    """

    practice_class = GradientPractice
    batches = 0  # of the present iteration
    skipped = 0  # steps whose gradient was not finite
    _babbler: Babbler | None = None

    def trainer_settings(self, data: Any) -> dict[str, Any]:
        return {
            "max_epochs": -1 if self.iterations else 0,
            "precision": "bf16-mixed" if fast_dtype(choose_device()) == torch.bfloat16 else "32-true",
            "gradient_clip_val": 1.0,
            "log_every_n_steps": min(25, self.practice.steps),
            "limit_val_batches": 0,
            "enable_progress_bar": sys.stderr.isatty(),
        }

    def setup(self, stage: str) -> None:
        if self.data is None:
            self.practice.check(self.learner, None)
            self.keep_tube()
            if not self.learner.started and self.practice.babbling is None:
                self.practice.babbling = Babbling(self.voice, utterances=64)
        else:
            super().setup(stage)
            self.data.make_loader = self._loader

    def configure_optimizers(self) -> Any:
        matrices = []
        others = []
        for model in self.learner.models.values():
            parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
            hidden = [parameter for parameter in parameters if parameter.ndim == 2][:-1]
            matrices += hidden
            others += [parameter for parameter in parameters if not any(parameter is matrix for matrix in hidden)]
        optimizer = Muon(matrices, others, self.practice.learning_rate)
        steps = self._planned_steps()

        def share(step: int) -> float:
            return 1.0 if math.isinf(steps) else max(0.0, learning_rate_share(step, max(1, int(steps)), _WARM_UP))

        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, share)
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def on_fit_start(self) -> None:
        self.start_learner(learn=False)
        self._babbler = self.practice.babbler(self.learner, self.data)
        if self.data is not None:
            self.record_start()

    def on_train_start(self) -> None:
        if self.data is not None and self.batches >= self.practice.steps:  # stopped between its last step and its score
            self.log_at(self._end_iteration(), self.practised)
        self.trainer.should_stop |= self.practised == self.iterations
        for scheduler in (config.scheduler for config in self.trainer.lr_scheduler_configs):
            for group, share in zip(scheduler.optimizer.param_groups, scheduler.lr_lambdas, strict=True):  # type: ignore[attr-defined]
                group["lr"] = self.practice.learning_rate * share(scheduler.last_epoch)  # a resumed fit may be longer
        self._start_epoch()  # a fit that resumes within an epoch does not start it again

    def on_train_epoch_start(self) -> None:
        self._start_epoch()

    def _start_epoch(self) -> None:
        for model in self.learner.models.values():
            model.train()
        self._clock = time.perf_counter()
        self._frames = 0

    def training_step(self, loaded: Any) -> Tensor:
        batch = as_batch(loaded, self.device)
        generator = generator_for(self.practice.seed, "step", self.practised, self.batches)
        last = self.iterations in (None, self.practised + 1)
        with unchecked_values(), seeded(generator):
            losses = self.practice.losses(self.learner, self.initial, self._with_examples(batch), generator, last)
        self.batches += 1
        if self.data is not None:
            self.data.note(batch.problems)
        if batch.clips is not None:
            self._frames += batch.clips.power.shape[:2].numel()
        self.log_dict({f"practice/{name}": loss.detach() for name, loss in losses.items()}, batch_size=1)
        return self.practice.total(losses)

    def validation_step(self, loaded: Any) -> None:
        """The cost of one pass at the clips, and the spectra's distance in dB, both through the tube."""
        clips = as_batch(loaded, self.device).clips
        assert clips is not None
        if not self.learner.started:
            raise InputError("this learner has not been fitted, so there is nothing to validate")
        imitator = self.practice.imitator(self.learner)
        with full_precision(self.device):
            features = self.learner.ear.listen(clips)
            attempts = imitator.first_pass(clips, features)
            objective = imitator.objective(clips, features)
            distance = objective.loss.spectral.distance(imitator.tube.mel_power(attempts, clips.lengths))
            scores = {"val/imitation": objective.cost(attempts).mean(), "val/distance_db": distance.mean()}
        self.log_dict(scores, batch_size=len(attempts), sync_dist=True)

    def on_train_epoch_end(self) -> None:
        if not self.batches:
            return
        scores = self._end_iteration()
        if self._frames:
            seconds = self.trainer.world_size * self._frames / FRAME_RATE
            scores["practice/speech_per_second"] = seconds / (time.perf_counter() - self._clock)
        if self.data is not None:
            scores["step"] = float(self.practised)
        self.log_dict(scores, batch_size=1, sync_dist=True)

    def on_fit_end(self) -> None:
        self.learner.eval()

    def metrics(self) -> dict[str, Any]:
        if self.data is None:
            raise InputError("scores need a tutor's held-out speech; with a DataLoader, use `Trainer.validate`")
        return super().metrics() | {"practice": {"skipped_steps": self.skipped}}

    def stored(self) -> dict[str, Any]:
        stored = super().stored()
        stored["progress"] |= {"batches": self.batches, "skipped": self.skipped}
        return stored

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        super().on_load_checkpoint(checkpoint)
        self.batches = checkpoint["progress"]["batches"]
        self.skipped = checkpoint["progress"]["skipped"]

    def _end_iteration(self) -> dict[str, float]:
        (optimizer,) = self.trainer.optimizers
        skipped = optimizer.count_skipped()  # type: ignore[attr-defined]
        self.skipped += skipped
        if skipped > _MOST_SKIPPED * self.batches / self.trainer.accumulate_grad_batches:
            raise InputError(
                f"the loss or its gradient was NaN or infinite in {skipped} steps, so the model cannot learn"
            )
        scores = {"practice/skipped_steps": float(self.skipped)}
        if self.data is None:
            self.practised += 1
        else:
            scores |= self.end_iteration()
        self.batches = 0
        self.trainer.should_stop |= self.practised == self.iterations
        return scores

    def _planned_steps(self) -> float:
        """Of the optimiser; infinite if the Trainer has no end."""
        trainer = self.trainer
        if self.data is None:
            return trainer.max_steps if trainer.max_steps > 0 else trainer.estimated_stepping_batches
        each = math.ceil(self.practice.steps / trainer.accumulate_grad_batches)
        limits = [trainer.max_steps, each * (self.iterations or 0), each * (trainer.max_epochs or 0)]
        return min((limit for limit in limits if limit > 0), default=math.inf)

    def _loader(self) -> IterationLoader:
        tutor = self.data
        practice = self.practice
        dataset = PracticeSteps(practice.steps, rank=self.global_rank, processes=self.trainer.world_size)
        if practice.imitate:
            dataset.clips = tutor.clips(self.first_goal)
            dataset.clips_each = tutor.clips_each
            dataset.first_clips = practice.warm_up * practice.steps
        if practice.babbling is None and practice.examples != 0:
            dataset.draws_each = practice.draws_each(tutor.clips_each)
            needed = (
                self._planned_steps() * self.trainer.accumulate_grad_batches * dataset.processes * dataset.draws_each
            )
            with self.measuring():
                dataset.examples = tutor.example_draws(None if math.isinf(needed) else int(needed))
            if not dataset.examples and (practice.examples or practice.warm_up or not practice.imitate):
                raise InputError("this tutor has no examples; give it some, or set practice.examples=0")
        return IterationLoader(
            dataset, lambda: self.practised * practice.steps + self.batches, tutor.workers, self.device
        )

    def _with_examples(self, batch: Batch) -> Batch:
        """The tutor's examples as the learner's commands, or babble in their place."""
        with torch.no_grad(), full_precision(self.device):
            if self._babbler is None:
                return batch._replace(examples=tuple(as_commands(self.learner, batch.examples)))
            if batch.clips is None:
                count = -(-self.data.clips_each // _CLIPS_FOR_A_DRAW)
            else:
                count = self.practice.draws_each(len(batch.clips.power))
            step = (self.practised << 32) + self.batches
            first = (step * self.trainer.world_size + self.global_rank) * count
            return batch._replace(examples=(self._babbler.draws(range(first, first + count)),) if count else ())
