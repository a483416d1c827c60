import pickle

import pytest
import torch
import transformers
from helpers import tiny_encoder
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from vocallearn.errors import InputError
from vocallearn.features import MFCC, SpeechEncoder
from vocallearn.features.channel import Channel
from vocallearn.features.phrases import phrases
from vocallearn.features.transformer import positions_by_fft
from vocallearn.nn import ConvNetwork
from vocallearn.nn.muon import Muon
from vocallearn.tasks.prior import MixturePrior


@pytest.fixture(scope="module")
def ear(encoder):
    return SpeechEncoder(encoder, [1, 2])


def tone(seconds, f0=150):
    time = torch.arange(round(seconds * 16_000)) / 16_000
    return 0.1 * sum(torch.sin(2 * torch.pi * f0 * k * time) / k for k in range(1, 20))


@pytest.mark.parametrize("large", [{}, {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}])
@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM"])
def test_the_ear_gives_the_library_s_own_hidden_states_also_in_a_padded_batch(family, large, tmp_path, monkeypatch):
    monkeypatch.setattr("vocallearn.features.encoder.fast_dtype", lambda device: torch.float32)
    monkeypatch.setattr("vocallearn.features.encoder._DITHER", 0)
    folder, audio = tiny_encoder(tmp_path, family, **large), torch.randn(1, 8000)
    audio = (audio - audio.mean()) / audio.std(correction=0)
    whole = transformers.AutoModel.from_pretrained(folder, num_hidden_layers=2).eval()
    states = whole(torch.nn.functional.pad(audio, (120, 280)), output_hidden_states=True).hidden_states[2]
    states = torch.nn.functional.layer_norm(states, (32,))
    ear = SpeechEncoder(folder, [2]).train()
    assert_close(ear(3 * audio)[..., :32], states - states.mean(1), atol=1e-3, rtol=0)
    batch = torch.cat([torch.nn.functional.pad(audio, (0, 999), value=7), torch.randn(1, 8999)])
    assert_close(ear(batch, torch.tensor([8000, 8999]))[:1, :26], ear(audio), atol=1e-3, rtol=0)
    assert not any(each.requires_grad for each in ear.parameters()) and len(ear.network.encoder.layers) == 2


@given(st.integers(800, 4000), st.integers(0, 900))
def test_padding_changes_nothing_and_steps_cover_the_frames(ear, samples, padding):
    audio = torch.randn(2, samples + padding)
    alone, together = ear(audio[:1, :samples]), ear(audio, torch.tensor([samples, samples + padding]))
    assert alone.shape == (1, -(-(samples // 160 + 1) // 2), ear.out_features)
    assert_close(together[:1, : alone.shape[1]], alone, atol=0.1, rtol=0)
    assert not together[0, alone.shape[1] :].any()


def test_the_gradient_through_the_ear_leads_nearer_to_the_goal(ear, device):
    ear = SpeechEncoder(**ear.settings()).to(device)
    goal, audio = ear(tone(0.3)[None].to(device)), tone(0.3, 190)[None].to(device).requires_grad_()
    (before := ear.distances(goal, ear(audio)).mean()).backward()
    assert ear.distances(goal, ear(audio - 0.3 * audio.grad / audio.grad.norm())).mean() < before


def test_an_ear_that_cannot_be_built_says_why(encoder, monkeypatch, tmp_path):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="hf download nobody/nothing --local-dir DIR.*--ear DIR"):
        SpeechEncoder("nobody/nothing")
    with pytest.raises(InputError, match="has layers 1 to 3"):
        SpeechEncoder(encoder, [4])
    transformers.BertConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="not a speech encoder"):
        SpeechEncoder(str(tmp_path))
    with pytest.raises(InputError, match="floor_db"):
        MFCC(floor_db=-60)


@given(st.lists(st.tuples(st.integers(20, 150), st.integers(1, 90)), min_size=1, max_size=4))
def test_phrases_cover_all_the_sound_at_its_own_time(stretches):
    audio = torch.cat([part for on, off in stretches for part in (tone(on / 100), torch.zeros(160 * off))])
    rebuilt = torch.zeros(len(audio) + 2 * 16_000)
    for piece in phrases(audio):
        assert len(piece.audio) == 160 * (len(piece.power) - 1) and len(piece.f0) == len(piece.power)
        rebuilt[16_000 + 160 * piece.start :][: len(piece.audio)] = piece.audio
    assert torch.equal(rebuilt[16_000:-16_000], audio)


def test_a_channel_has_the_recording_s_noise_and_cut_off():
    speech = torch.cat([tone(1), torch.zeros(16_000)])
    recording = speech + 0.05 * speech.std() * torch.randn(32_000)
    assert Channel(recording[None]).noise.std() == pytest.approx(0.05, rel=0.25)
    narrow = torch.fft.irfft(torch.fft.rfft(recording * torch.hann_window(32_000)) * (torch.arange(16_001) < 8000))
    spectrum = torch.fft.rfft(Channel(narrow[None])(torch.randn(1, 32_000))[0]).abs()
    assert spectrum[10_000:].mean() < 1e-2 * spectrum[:7000].mean()


def test_the_network_sees_as_far_as_its_dilations_and_no_padding():
    network, x = ConvNetwork(3, 2, 8, [1, 3]), torch.randn(2, 20, 3, requires_grad=True)
    torch.nn.init.normal_(network.last.weight)
    network(x)[0, 10].sum().backward()
    assert x.grad[0].any(1).nonzero()[:, 0].tolist() == list(range(6, 15))
    assert_close(network(x, torch.tensor([12, 20]))[:1, :12], network(x[:1, :12]))


def test_the_mixture_prior_is_a_gaussian_mixture_that_prefers_its_clusters():
    centres = torch.tensor([[-2.0, 0], [2, 0]])
    prior = MixturePrior(2, 2).fit((centres[:, None] + 0.2 * torch.randn(2, 500, 2)).view(1, -1, 2))
    z = prior.coordinates(torch.tensor([[2.0, 0], [0, 0], [-2, 0.3]]))
    normals = torch.distributions.MultivariateNormal(
        prior.centres, precision_matrix=prior.whitening @ prior.whitening.mT
    )
    expected = -normals.log_prob(z[:, None]).logsumexp(1)
    assert_close(prior.log_loss(z).diff(), expected.diff(), atol=1e-3, rtol=1e-3)
    assert prior.log_loss(z).argsort().tolist() == [0, 2, 1]


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_takes_the_steps_of_torch_s_own(shape):
    ours, theirs = (torch.ones(shape, requires_grad=True) for _ in range(2))
    optimizers = (
        Muon([ours]),
        torch.optim.Muon([theirs], weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"),
    )
    for gradient in torch.randn(3, *shape):
        ours.grad, theirs.grad = gradient.clone(), gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    assert (ours - theirs).norm() < 0.05 * (theirs - 1).norm()


def test_a_used_encoder_is_pickled_by_its_name_as_ddp_needs(ear):
    features, pickled = ear(audio := torch.randn(1, 8000)), pickle.dumps(ear)
    assert len(pickled) < 1000 and torch.equal(pickle.loads(pickled)(audio), features)


@pytest.mark.parametrize("settings", [{}, {"num_conv_pos_embeddings": 7}, {"conv_pos_batch_norm": True}])
def test_positions_by_fft_are_the_library_s(settings, device):
    sizes = {"hidden_size": 32, "num_conv_pos_embeddings": 8, "num_conv_pos_embedding_groups": 2}
    config = transformers.HubertConfig(**sizes | settings)
    embedding = transformers.models.hubert.modeling_hubert.HubertPositionalConvEmbedding(config).eval()
    for steps in (1, 23, 24):
        states = torch.randn(2, steps, 32)
        expected = embedding.cpu()(states)
        assert_close(positions_by_fft(embedding.to(device), states.to(device)).cpu(), expected, atol=1e-5, rtol=0)
