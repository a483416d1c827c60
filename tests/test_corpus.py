import concurrent.futures
import errno
import os
from pathlib import Path

import pytest
import torch

from vocallearn import storage
from vocallearn.data.base import Take
from vocallearn.data.corpus import Corpus
from vocallearn.data.syllables import TutorSyllables
from vocallearn.errors import InputError
from vocallearn.evaluation.listener import Listener
from vocallearn.evaluation.scorer import Verdict
from vocallearn.features import MelPower
from vocallearn.phonetics.phones import CONSONANTS, VOWELS
from vocallearn.simulators.base import PARAMETERS
from vocallearn.storage import Cache, write_atomically


def test_each_plosive_closes_at_its_place_and_each_fricative_stays_narrow(voice):
    corpus = Corpus()
    scores = {name: corpus.score(take) for name, take in zip(corpus.names, corpus.takes([0]), strict=True)}
    articulation = torch.stack(voice.articulate(scores, 51))[:, 22:31:2]
    narrowest, section = voice.tubes(articulation[..., :19])[0].amin(1).view(8, 8, 40).min(-1)
    opening = articulation[..., PARAMETERS.index("XB")].amax(1).view(8, 8)
    for consonant, area, place, glottis in zip(CONSONANTS, narrowest, section, opening, strict=True):
        first, last = {"b": (37, 39), "d": (28, 36), "g": (17, 29), "z": (30, 37), "f": (36, 39)}[
            dict(zip("ptk", "bdg", strict=True)).get(consonant, consonant)
        ]
        assert ((first <= place) & (place <= last)).all(), consonant
        assert ((area > 0.1) & (area < 0.25) if consonant in "zf" else area < 0.001).all(), consonant
        assert ((glottis > 0.08) == (consonant in "ptkf")).all(), consonant


def test_an_utterance_depends_on_its_phones_variant_and_seed_alone():
    def score(consonants, vowels, variant, seed):
        corpus = Corpus(consonants, vowels, seed)
        return corpus.score(Take(corpus.names.index("aba"), variant))

    assert score(["b"], ["a"], 3, 0) == score(CONSONANTS[::-1], VOWELS, 3, 0)
    assert score(["b"], ["a"], 4, 0) != score(["b"], ["a"], 3, 0) != score(["b"], ["a"], 3, 1)
    with pytest.raises(InputError, match="vowels must be"):
        Corpus(vowels=["ä"])


def test_the_split_is_the_paper_s_and_no_utterance_is_used_twice():
    data = TutorSyllables(Corpus(), variants=6)
    assert [data.corpus.names[i] for i in data.trained.nonzero()] == [
        "aba",
        "ade",
        "agi",
        "azo",
        "apu",
        "atE:",
        "ak2",
        "afy",
    ]
    takes = data.example_takes() + [take for iteration in range(5) for take in data.goal_takes(iteration)]
    assert len(set(takes)) == len(takes) == 24 + 5 * 64


@pytest.mark.parametrize(
    "damage", [lambda content: content[:100], lambda content: content[:-9] + b"\x01" + content[-8:], lambda _: b""]
)
def test_a_damaged_entry_is_rebuilt(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("VOCALLEARN_CACHE", str(tmp_path))
    corpus = Corpus(["b"], ["a"])
    original = corpus.load([Take(0, 0)])
    (path,) = tmp_path.rglob("*.safetensors")
    content = path.read_bytes()
    path.write_bytes(damage(content))
    assert torch.equal(corpus.load([Take(0, 0)]).audio, original.audio)
    assert path.read_bytes() == content


def test_parallel_writers_never_show_a_reader_half_an_entry():
    cache, value = Cache("parallel", {}), {"x": torch.randn(100_000)}

    def write_then_read(turn):
        return torch.equal(cache.get(f"entry {turn // 4}", lambda: value)["x"], value["x"])

    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_then_read, range(40)))


def test_a_full_disk_names_the_file_and_leaves_the_old_one_whole(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_atomically(tmp_path / "last.ckpt", "old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space left.*last.ckpt"):
        write_atomically(tmp_path / "last.ckpt", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_stored_entry_opens_and_a_newer_one_is_refused(monkeypatch):
    cache = Cache("newer", {})
    with monkeypatch.context() as later:
        later.setattr(storage, "CACHE_VERSION", 99)
        cache.get("entry", lambda: {"x": torch.ones(1)})
    with pytest.raises(InputError, match="entry.safetensors has format version 99"):
        cache.get("entry", dict)
    cache.folder = Path(__file__).with_name("stored")
    entry = cache.get("utterance-v1", pytest.fail)
    assert (entry["audio"].shape, entry["articulation"].shape) == ((22050,), (51, 30))


def test_the_listener_names_fresh_variants_at_any_level_and_delay(syllables):
    labels, generator, mel = (
        torch.tensor([[0, 0], [0, 1], [1, 0], [1, 1]]),
        torch.Generator().manual_seed(0),
        MelPower(),
    )
    listener = Listener([2, 2], generator).fit(mel(syllables.audio[:4]), labels, generator, steps=60)
    for audio in (syllables.audio[4:], 1e-3 * torch.nn.functional.pad(syllables.audio[4:], (13_000, 5000))):
        assert torch.stack([each.argmax(1) for each in listener(mel(audio))], 1).tolist() == labels.tolist()


def test_the_listening_test_counts_clear_changes_only():
    before, after = (
        Verdict((), None, None, torch.tensor(each)) for each in ([0.1, 0.5, 0.5, 0.9], [0.9, 0.6, 0.4, 0.2])
    )
    assert after.compared_with(before) == {"better": 0.25, "same": 0.5, "worse": 0.25}
