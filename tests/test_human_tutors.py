from itertools import groupby, pairwise, product

import pytest
import torch
from helpers import train
from hypothesis import given
from hypothesis import strategies as st

from vocallearn.data.corpus import Corpus
from vocallearn.data.nonsense import nonsense_syllables, spoken_word
from vocallearn.data.phones import PHONES, SILENCE, among
from vocallearn.data.voices import VariedVoices
from vocallearn.data.word import Word
from vocallearn.features.hearing import hear
from vocallearn.simulators.base import PARAMETERS
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.transcriber import likeliest_path

seeds = st.integers(0, 10_000).map(lambda seed: torch.Generator().manual_seed(seed))
runs = st.lists(st.tuples(st.sampled_from([*PHONES, *[SILENCE] * 8]), st.integers(1, 12)), max_size=8)


def frames_of(*runs):
    return torch.tensor([PHONES.index(name) for name, count in runs for _ in range(count)])


@given(seeds, st.floats(0, 3))
def test_the_likeliest_path_is_the_best_of_all_paths(generator, cost):
    scores = torch.randn(5, 3, generator=generator, dtype=torch.float64)

    def worth(path):
        return scores[range(5), path].sum().item() - cost * sum(a != b for a, b in pairwise(path))

    best = max(worth(list(path)) for path in product(range(3), repeat=5))
    assert worth(likeliest_path(scores, cost).tolist()) == pytest.approx(best)


@given(seeds)
def test_a_word_made_from_phones_has_those_phones(generator):
    phones = spoken_word(nonsense_syllables(1.2, generator), 1.2, generator).phones()
    assert torch.equal(Word.from_phones(phones).phones(), phones)


@given(runs)
def test_vocaltractlab_takes_the_score_of_any_phones(voice, runs):
    phones = frames_of(*runs, (SILENCE, 20))
    (articulation,) = voice.articulate({"word": Word.from_phones(phones).score()})
    assert len(articulation) == pytest.approx(len(phones), abs=1)


def test_a_cluster_and_a_pause_are_spoken_where_they_were_heard(voice):
    phones = frames_of((SILENCE, 10), ("a", 15), ("p", 12), ("t", 12), ("i", 15), (SILENCE, 30), ("g", 10), ("u", 20))
    (articulation,) = voice.articulate({"word": Word.from_phones(phones).score()})
    area, section = voice.tubes(articulation[[18, 32, 45, 58, 100, 112], :19])[0].min(1)
    assert (area < 0.001).tolist() == [False, True, True, False, True, False]
    assert section[1] > section[2] > section[4]
    assert (articulation[[18, 45, 80, 112], PARAMETERS.index("PR")] > 4000).tolist() == [True, True, False, True]


@pytest.mark.parametrize("name", ["bi", "da", "gu", "pO", "tE", "ka", "_u"])
def test_the_pretrained_learner_closes_where_the_tutor_does(voice, tube, name):
    corpus = Corpus([name[0]], [name[1]], "test", "CV")
    tutor = corpus.load(corpus.takes([0]))
    (imitation,) = Imitator(Learner.load(), tube, [])([hear(tutor.audio[0], 44_100)])

    def closure(articulation):
        area = tube.geometry(articulation[articulation[:, PARAMETERS.index("PR")] > 2000])[0].amin(0)
        return area.argmin().item() if area.min() < 0.02 else -99

    assert closure(imitation) == pytest.approx(closure(tutor.articulation[0]), abs=3)


def test_varied_voices_are_seeded_and_sound_where_their_phones_are(monkeypatch):
    monkeypatch.setattr("vocallearn.data.voices.stream._WORDS_PER_PART", 32)
    first, again = (next(VariedVoices(Corpus(), parts=1).voices()) for _ in range(2))
    assert torch.equal(first.power, again.power) and first.power.isfinite().all()
    level = first.power.sum(-1)
    vowels, silence = among(first.phones, "aeiouEO"), among(first.phones, [SILENCE])
    assert level[vowels].median() > 100 * level[silence].median()
    assert max(len(list(groupby(row))) for row in first.phones.tolist()) <= 6


def test_pretraining_exports_a_learner_whose_transcriber_has_learnt(tmp_path, monkeypatch):
    monkeypatch.setattr("vocallearn.data.voices.stream._WORDS_PER_PART", 32)
    data = "data.parts=1", "data.copies=2", "data.corpus.consonants=[b,k]", "data.corpus.vowels=[a]"
    sizes = "model.forward.hidden_size=20", "model.inverse.hidden_size=20", "listener.variants=1", "listener.steps=20"
    steps = "transcriber.steps=25", "transcriber.precision=32-true"
    learner = Learner.load(train(tmp_path / "run", "experiment=pretrain", *data, *sizes, *steps) / "learner.ckpt")
    fresh = next(VariedVoices(Corpus(), parts=1, seed=1).voices())
    assert learner.transcriber.loss(fresh.power, fresh.phones) < 0.8 * torch.tensor(len(PHONES)).log()
