from itertools import pairwise, product
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from vocallearn.data.corpus import Corpus
from vocallearn.features.hearing import hear
from vocallearn.phonetics.phones import PHONES, SILENCE
from vocallearn.phonetics.word import Word
from vocallearn.simulators.base import PARAMETERS
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner
from vocallearn.tasks.transcriber import likeliest_path

STORED = Path(__file__).with_name("stored")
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


def test_a_stored_learner_with_a_transcriber_imitates_as_it_did(tube):
    """The expected articulation is what 0.2.0 made of this sound."""
    expected, learner = torch.load(STORED / "imitation-v2.pt"), Learner.load(STORED / "learner-v2.ckpt")
    for name, strategies, tolerance in (("fast", [], 1e-4), ("polished", None, 0.02)):
        (imitation,) = Imitator(learner, tube, strategies)([hear(expected["audio"].float(), 16_000)])
        assert ((imitation - expected[name]).abs() / tube.limits.diff(dim=0)).max() < tolerance
