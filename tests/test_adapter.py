import pickle
import shutil

import pytest
import torch
from helpers import metrics, run, tiny_encoder, train
from torch.testing import assert_close

from vocallearn.data.recordings import Recordings
from vocallearn.errors import InputError
from vocallearn.features import SpeechEncoder
from vocallearn.features.adapter import read_adapter
from vocallearn.nn import ConvNetwork
from vocallearn.padding import mean_over_time
from vocallearn.tasks.learner import Learner
from vocallearn.training import EarFitting


@pytest.fixture(scope="module")
def overrides(talks, encoder):
    small = f"ear.model={encoder}", "ear.layers=[1,2]", "rank=4", "steps=2", "iterations=2", "learning_rate=0.02"
    return "experiment=fit_ear", f"data.root={talks}", *small


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, overrides):
    return train(tmp_path_factory.mktemp("ear") / "run", *overrides)


def test_the_exported_adapter_brings_degraded_clips_nearer_to_the_clean_ones(talks, tmp_path):
    brief = "ear.layers=[1]", "iterations=1", "steps=16", "learning_rate=0.006"
    fitted = train(tmp_path, "experiment=fit_ear", f"data.root={talks}", *brief)
    plain = SpeechEncoder(layers=[1])
    adapted = SpeechEncoder(layers=[1], adapter=fitted)
    batch = Recordings(talks).held_out_clips().batch(0, range(32))
    distances = []
    for ear in (plain, adapted):
        by_step = ear.distances(plain.listen(batch.clips), ear.listen(batch.heard))
        distances.append(mean_over_time(by_step[..., None], batch.clips.steps(2)).mean().item())
    first, last = (scores["degraded_distance"] for scores in metrics(fitted)["iterations"])
    assert distances == pytest.approx([first, last], rel=0.02)
    assert last < 0.9 * first


def test_a_stored_learner_holds_its_adapter_and_refuses_the_plain_ear(fitted, encoder, tmp_path):
    plain = SpeechEncoder(encoder, [1, 2])
    ear = SpeechEncoder(encoder, [1, 2], adapter=shutil.copy(fitted / "adapter.safetensors", tmp_path))
    Learner(None, ConvNetwork(ear.out_features, 60, 8), ear=ear).save(tmp_path / "learner.ckpt")
    (tmp_path / "adapter.safetensors").unlink()
    audio = torch.randn(1, 4000)
    for copy in (Learner.load(tmp_path / "learner.ckpt", ear=encoder).ear, pickle.loads(pickle.dumps(ear))):
        assert torch.equal(copy(audio), ear(audio))
    assert ear.cache_key() != plain.cache_key()
    with pytest.raises(InputError, match="its digest differs"):
        Learner.load(tmp_path / "learner.ckpt", ear=plain)


def test_a_fit_that_stops_within_an_iteration_resumes_to_the_same_adapter(fitted, overrides, encoder, tmp_path):
    step = EarFitting.training_step

    def until_step_3(task, batch):
        if task.batches == 3:
            raise InputError("stopped")
        return step(task, batch)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(EarFitting, "training_step", until_step_3)
        patch.setattr("vocallearn.report.callback.SECONDS_BETWEEN_CHECKPOINTS", 0)
        assert run("train", f"out={tmp_path}", *overrides) == 1
    assert run("resume", tmp_path) == 0
    digest = SpeechEncoder(encoder, [1, 2]).digest
    assert_close(read_adapter(tmp_path, digest), read_adapter(fitted, digest), atol=0, rtol=0)


def test_an_adapter_that_does_not_fit_says_why(fitted, encoder, tmp_path):
    with pytest.raises(InputError, match="another encoder"):
        SpeechEncoder(tiny_encoder(tmp_path / "other", "WavLM"), [1, 2], adapter=fitted)
    with pytest.raises(InputError, match="no such adapter"):
        SpeechEncoder(encoder, [1, 2], adapter=tmp_path)
    (tmp_path / "adapter.safetensors").write_bytes((fitted / "adapter.safetensors").read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        SpeechEncoder(encoder, [1, 2], adapter=tmp_path)
