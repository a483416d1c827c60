"""The tube's fit in a plain Trainer, and going on with it."""

import lightning
import pytest
import torch
from helpers import small_tube_fit
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.testing import assert_close

from vocallearn.errors import InputError
from vocallearn.evaluation import fidelity
from vocallearn.padding import pad
from vocallearn.simulators import TubeTract
from vocallearn.simulators.tube import refit
from vocallearn.simulators.tube.fitting import absolute_error, sound_error
from vocallearn.training import TubeFitting

pytestmark = pytest.mark.usefixtures("few_samples")


def trainer(**settings):
    return lightning.Trainer(logger=False, enable_progress_bar=False, enable_model_summary=False, **settings)


def test_from_any_step_it_resumes_to_the_same_weights(voice, tmp_path):
    whole, data = small_tube_fit(voice)
    keep = ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
    trainer(callbacks=[keep], deterministic="warn" if torch.cuda.is_available() else None).fit(whole, data)
    assert whole.trainer.global_step == 7 and whole.trainer.current_epoch == 2
    assert set(whole.trainer.callback_metrics) >= {"validation/geometry_loss", "validation/acoustics_loss"}
    for step in (2, 4, 5, 7):  # within the geometry, at its end, within the acoustics, and at the very end
        resumed, data = small_tube_fit(voice)
        trainer(enable_checkpointing=False, limit_val_batches=0).fit(
            resumed, data, ckpt_path=tmp_path / f"step={step}.ckpt"
        )
        assert_close(resumed.tube.state_dict(), whole.tube.state_dict(), atol=0, rtol=0)
        assert resumed.history == whole.history
    geometry = torch.load(tmp_path / "step=4.ckpt", "cpu")["state_dict"]["fitted.0.network.layers.0.weight"]
    assert torch.equal(geometry, whole.tube.geometry.network.layers[0].weight)


def test_the_trainer_s_accumulation_clipping_and_precision_take_effect(voice):
    def fitted(halves=False, **settings):
        task, data = small_tube_fit(voice, share=0.5 if halves else 1, acoustics="precision" in settings)
        trainer(enable_checkpointing=False, limit_val_batches=0, **settings).fit(task, data)
        assert all(weight.isfinite().all() for weight in task.tube.parameters())
        return task.tube.geometry.network.layers[-1].bias

    plain = fitted()
    assert_close(fitted(halves=True, accumulate_grad_batches=2), plain, atol=1e-5, rtol=0)
    assert (fitted(gradient_clip_val=1e-9) - plain).abs().max() > 1e-3
    assert not torch.equal(fitted(precision="bf16-mixed"), plain)


@pytest.mark.parametrize("change", [{"steps": 0}, {"learning_rate": -1.0}, {"precision": "auto"}])
def test_a_stage_s_wrong_setting_is_refused(voice, change):
    stage = {"steps": 1, "learning_rate": 0.1, "postures": {"parts": 1, "batch_size": 2}}
    with pytest.raises(InputError, match="geometry needs"):
        TubeFitting(voice, stage | change, None)


def test_padding_does_not_count_in_the_error_of_a_sound(tube, syllables):
    parameters = syllables.articulation[:1, :30]
    power = tube.mel(syllables.audio[:1])[:, :30]
    padded = [torch.nn.functional.pad(values, (0, 0, 0, 9), value=torch.nan) for values in (parameters, power)]
    assert_close(
        sound_error(tube, *padded, torch.tensor([30])), sound_error(tube, parameters, power), atol=0.01, rtol=0
    )


def test_refitting_brings_a_spoilt_tube_back_to_vocaltractlab_on_unseen_takes(tube, syllables, device):
    def error():
        return fidelity.log_mel_errors(tube.cpu(), syllables.articulation[4:], syllables.audio[4:])["waveform"]

    tube.acoustics.sources.network.layers[-1].bias[:24] += torch.linspace(0, 1.5, 24)  # a brighter voice
    before = error()
    parameters, lengths = pad([syllables.articulation[item, : 51 - item] for item in range(4)])
    power = tube.mel(syllables.audio[:4])
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16):
        refit(tube.to(device), parameters, power, lengths, steps=30, learning_rate=4e-4)
    assert error() < 0.7 * before
    assert not any(weight.requires_grad or weight.grad is not None for weight in tube.parameters())
    assert_close(tube.geometry.state_dict(), TubeTract().geometry.state_dict(), atol=0, rtol=0)
    with pytest.raises(InputError, match="mel power of shape"):
        refit(tube, parameters, power[:, 1:], lengths)


def test_the_refit_s_error_blames_a_wrong_peak_on_its_own_frame_alone(tube, syllables):
    parameters = syllables.articulation[:1]
    lengths = torch.tensor([51])
    power = tube.mel_power(parameters)
    louder = power.clone()
    louder[0, power.amax(2).argmax()] *= 10
    absolute = absolute_error(tube, parameters, louder, lengths) - absolute_error(tube, parameters, power, lengths)
    relative = sound_error(tube, parameters, louder) - sound_error(tube, parameters, power)
    assert absolute <= 2 * 10 / 51 + 0.01  # 10 dB in one frame, in both spectra
    assert relative > 5
