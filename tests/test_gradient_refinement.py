"""`GradientRefinement` in a user's own Trainer, from a user's own DataLoader."""

import os
from unittest import mock

import lightning
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.testing import assert_close
from torch.utils.data import DataLoader, TensorDataset

from vocallearn.data.degradation import Degradation
from vocallearn.data.excerpts import speech_share
from vocallearn.data.recordings import Recordings
from vocallearn.data.waveforms import collate_waveforms
from vocallearn.errors import InputError
from vocallearn.features.sounds import Sounds
from vocallearn.formats.audio import write_audio
from vocallearn.nn import ConvNetwork
from vocallearn.nn.muon import Muon
from vocallearn.resampling import resample
from vocallearn.simulators import TubeTract
from vocallearn.simulators.base import PARAMETERS
from vocallearn.simulators.tube.geometry import CLOSED_AREA, PLACES
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.practice.touch import nasal_gap
from vocallearn.training import GradientRefinement, Refinement

QUIET = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture(scope="module")
def waveforms(syllables):
    return resample(syllables.audio, 44_100, 16_000)


def small_learner(syllables, network=None):
    learner = Learner(None, network or ConvNetwork(39, 30, 16, [1]))
    learner.start(syllables.articulation, learner.ear(syllables.audio))
    return learner


class KeepGradient(lightning.Callback):
    def __init__(self, path):
        self.path = path

    def on_before_optimizer_step(self, trainer, task, optimizer):
        if trainer.is_global_zero:
            torch.save([each.grad for each in task.learner.inverse_model.parameters()], self.path)


def test_it_learns_with_the_trainer_s_steps_clipping_accumulation_and_precision(syllables, waveforms, device, tmp_path):
    task = GradientRefinement(small_learner(syllables), {"learning_rate": 0.02, "anchor": 0.1})
    loader = DataLoader(list(waveforms), batch_size=2)
    flags = {"gradient_clip_val": 0.01, "accumulate_grad_batches": 2, "precision": "bf16-mixed"}
    trainer = lightning.Trainer(accelerator=device.type, max_steps=14, **flags, **QUIET)
    (before,) = trainer.validate(task, loader, verbose=False)
    trainer.fit(task, loader)
    (after,) = trainer.validate(task, loader, verbose=False)
    assert trainer.global_step == 14 and trainer.fit_loop.total_batch_idx + 1 == 28
    assert after["val/distance_db"] < 0.9 * before["val/distance_db"]
    momenta = [state.get("exp_avg", state.get("momentum_buffer")) for state in trainer.optimizers[0].state.values()]
    assert 0 < nn.utils.get_total_norm(momenta) <= 0.01
    assert trainer.optimizers[0].param_groups[0]["lr"] == 0
    (exact,) = lightning.Trainer(accelerator=device.type, **QUIET).validate(task, loader, verbose=False)
    assert exact == pytest.approx(after, rel=1e-5)


def test_two_processes_or_two_accumulated_halves_give_the_gradient_of_one(syllables, waveforms, tmp_path):
    def gradient(name, batch_size, **flags):
        learner = small_learner(syllables)
        nn.init.normal_(learner.inverse_model.last.weight, std=0.05, generator=torch.Generator().manual_seed(0))
        trainer = lightning.Trainer(
            accelerator="cpu", max_steps=1, callbacks=[KeepGradient(tmp_path / name)], **flags, **QUIET
        )
        trainer.fit(GradientRefinement(learner), DataLoader(TensorDataset(waveforms[:4]), batch_size=batch_size))
        return torch.load(tmp_path / name)

    whole = gradient("whole", 4)
    with mock.patch.dict(os.environ):
        shared = gradient("shared", 2, devices=2, strategy="ddp_spawn")
    for halves in (shared, gradient("accumulated", 2, accumulate_grad_batches=2)):
        for half, one in zip(halves, whole, strict=True):
            assert (half - one).norm() < 2e-3 * one.norm()


def test_padding_does_not_change_a_clip_s_cost(pretrained, waveforms, tube, monkeypatch):
    monkeypatch.setattr("vocallearn.features.encoder.fast_dtype", lambda device: torch.float32)
    imitator = Imitator(Learner.load(pretrained), tube, [])

    def costs(rows):
        clips = collate_waveforms(rows).clips
        features = imitator.learner.ear.listen(clips)
        return imitator.objective(clips, features).cost(imitator.first_pass(clips, features))

    assert_close(costs([waveforms[0], waveforms[1:3].flatten()])[:1], costs([waveforms[0]]), atol=0, rtol=2e-3)


def test_a_new_learner_starts_from_babbling_and_refinement_chooses_by_the_learner(waveforms):
    task = Refinement(Learner(None, ConvNetwork(39, 30, 16, [1])))
    loader = DataLoader([waveforms[0].numpy(), waveforms[1, :5000].double()], 2, collate_fn=collate_waveforms)
    trainer = lightning.Trainer(max_steps=2, **QUIET)
    trainer.fit(task, loader)
    assert isinstance(task, GradientRefinement) and "practice/examples" in trainer.callback_metrics
    assert task.learner.prior.basis[:, 7].norm() > 0.05  # the velum moves


def test_a_model_whose_loss_is_nan_is_refused(syllables, waveforms):
    learner = small_learner(syllables)
    nn.init.constant_(learner.inverse_model.first.weight, torch.nan)
    with pytest.raises(InputError, match="NaN or infinite in 2 steps"):
        lightning.Trainer(max_steps=2, **QUIET).fit(GradientRefinement(learner), DataLoader(waveforms, batch_size=2))


def test_the_optimiser_is_adam_for_vectors_and_counts_the_steps_that_it_skips():
    ours, theirs, matrix = (torch.ones(shape, requires_grad=True) for shape in (5, 5, (3, 3)))
    optimizer = Muon([matrix], [ours])
    adam = torch.optim.Adam([theirs], betas=(0.9, 0.98))
    for step, gradient in enumerate(torch.randn(4, 5)):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        matrix.grad = torch.full((3, 3), torch.nan if step == 2 else 1.0)
        before = matrix.detach().clone()
        optimizer.step()
        assert torch.equal(matrix, before) == (step == 2)
        if step != 2:
            adam.step()
    assert_close(ours, theirs)
    assert optimizer.count_skipped() == 1


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([3, 10, 20]))
def test_degrading_a_clip_adds_noise_at_its_level_and_cuts_at_its_frequency(waveforms, seed, decibels):
    clips = Sounds.of_audio(waveforms[:2], 16_000)
    drawn = Degradation.joined([Degradation.drawn(torch.Generator().manual_seed(seed + n)) for n in (0, 1)], 8000)
    wide = drawn._replace(cut_off=torch.full((2, 1), 32_000.0))
    clean, noisy = (
        wide._replace(noise_level=torch.full((2, 1), level)).applied_to(clips).audio
        for level in (0, 10 ** (-decibels / 20))
    )
    assert_close(20 * (clean.norm(dim=1) / (noisy - clean).norm(dim=1)).log10(), torch.full((2,), 1.0 * decibels))
    narrow = drawn._replace(cut_off=torch.full((2, 1), 3500.0)).applied_to(clips).audio
    spectrum = torch.fft.rfft(narrow * torch.hann_window(8000)).abs()
    assert spectrum[:, 2000:].max() < 1e-3 * spectrum.max()


def test_clips_of_files_that_are_mostly_pause_are_speech(syllables, tmp_path):
    speech = resample(syllables.audio.flatten(), 44_100, 16_000)
    for name in "ab":
        room = 0.002 * speech.abs().max() * torch.randn(40 * 16_000)
        room[300_000 : 300_000 + len(speech)] += speech
        write_audio(tmp_path / f"{name}.wav", room, 16_000)
    clips = Recordings(tmp_path).clips().batch(0, range(20)).clips
    assert (clips.audio.abs().amax(1) > 10 * clips.audio.abs().quantile(0.05, 1)).all()
    assert min(map(speech_share, clips.audio)) > 0.3 > 0.01 > speech_share(torch.randn(48_000))
    assert (clips.f0.amax(1) > 0).all()


def test_a_folder_is_not_decoded_to_start(talks, monkeypatch):
    monkeypatch.delattr("vocallearn.formats.decoding.SoundReader.blocks")
    assert len(Recordings(talks).practised.paths) == 3


def test_a_learner_practises_on_its_refitted_tube_unless_it_is_given_another(syllables):
    other = TubeTract()
    other.geometry.network.layers[-1].bias += 0.01
    for given_tube in (None, other):
        learner = small_learner(syllables)
        learner.tube = own = TubeTract()
        own.acoustics.sources.network.layers[-1].bias += 0.01
        task = GradientRefinement(learner, {"tube": given_tube})
        task.keep_tube()
        assert task.practice.tube is (given_tube or own)


def test_touch_counts_in_the_last_iteration_alone(syllables, waveforms):
    task = GradientRefinement(small_learner(syllables), {"touch": 1.0}, iterations=2)
    loader = DataLoader(list(waveforms[:2]), batch_size=2)
    with mock.patch.object(task.practice, "total", wraps=task.practice.total) as total:
        lightning.Trainer(accelerator="cpu", max_epochs=2, **QUIET).fit(task, loader)
    assert ["touch" in call.args[0] for call in total.call_args_list] == [False, True]


@pytest.mark.parametrize(("velum", "closes"), [(0.1, True), (-0.1, False)])
def test_touch_closes_a_narrow_gap_at_the_lips_only_while_the_velum_is_open(voice, tube, velum, closes):
    posture = voice.posture("a")
    posture[PARAMETERS.index("VO")] = velum
    posture[PARAMETERS.index("LD")] = 0.06
    posture.requires_grad_()
    optimizer = torch.optim.Adam([posture], 0.02)
    areas = []
    for steps in (0, 20):
        for _ in range(steps):
            optimizer.zero_grad()
            nasal_gap(tube, posture[None, None]).backward()
            optimizer.step()
        areas.append(voice.tubes(posture.detach()[None, :19])[0][0, PLACES["lip"]].min().item())
    assert areas[0] > CLOSED_AREA
    assert (areas[1] < CLOSED_AREA) == closes
