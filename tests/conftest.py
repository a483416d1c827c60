import os
from pathlib import Path

import hypothesis
import pytest
import torch
from helpers import TINY_ACTIVE, TINY_PRETRAIN, TINY_TRACK, tiny_encoder, train

from vocallearn.data.corpus import Corpus
from vocallearn.formats.audio import write_audio
from vocallearn.simulators import TubeTract, VocalTractLab

hypothesis.settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Empty at the start, and shared by parallel workers."""
    folder = tmp_path_factory.getbasetemp()
    os.environ["VOCALLEARN_CACHE"] = str((folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder) / "cache")


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.fixture(
    params=["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def device(request):
    return torch.device(request.param)


@pytest.fixture(scope="session")
def shared():
    """Real files that belong to others, and so lie beside the repository."""
    root = Path(__file__).parents[1]
    for folder in (root.parent / "shared/data", root / "shared/data"):
        if folder.is_dir():
            return folder
    pytest.skip("the sample files in ../shared/data are absent")


@pytest.fixture(scope="session")
def voice():
    return VocalTractLab()


@pytest.fixture
def tube():
    return TubeTract()


@pytest.fixture(scope="session")
def syllables(own_cache):
    """/aba/, /abi/, /aza/ and /azi/, twice."""
    corpus = Corpus(["b", "z"], ["a", "i"])
    return corpus.load(corpus.takes([0, 1]))


@pytest.fixture(scope="session")
def refined(tmp_path_factory):
    return train(tmp_path_factory.mktemp("refined") / "run é, a=b", *TINY_ACTIVE)


@pytest.fixture(scope="session")
def tracked(tmp_path_factory):
    return train(tmp_path_factory.mktemp("tracked") / "run", *TINY_TRACK)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def pretrained(tmp_path_factory, encoder):
    """A small network that has learnt from the synthetic sentences, through a random encoder."""
    return train(tmp_path_factory.mktemp("pretrained") / "run", *TINY_PRETRAIN, f"ear.model={encoder}")


@pytest.fixture(scope="session")
def talks(tmp_path_factory, syllables):
    """A folder of four recordings of a higher voice."""
    root = tmp_path_factory.mktemp("talks") / "my voice, take=1"
    for index in range(4):
        write_audio(root / f"{index}.wav", syllables.audio[[index, index + 4]].flatten(), 50_000)
    return root


@pytest.fixture
def few_samples(monkeypatch):
    """For `TINY_TUBE`."""
    monkeypatch.setattr("vocallearn.data.tube_samples.POSTURES_PER_PART", 200)
    monkeypatch.setattr("vocallearn.data.tube_samples.SOUNDS_PER_PART", 12)


@pytest.fixture(scope="session")
def faults(shared):
    return shared.parent / "faults"
