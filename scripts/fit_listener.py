"""Fit the listener of the default corpus on VocalTractLab's sound, and store it with the package."""

import safetensors.torch

from vocallearn.checkpoint import PRETRAINED
from vocallearn.data.corpus import Corpus
from vocallearn.tasks.judge import scorer_recipe

if __name__ == "__main__":
    corpus = Corpus()
    scorer, name, fit = scorer_recipe(corpus, corpus.tutor)
    fitted = fit()
    for earlier in PRETRAINED.glob("listener-*.safetensors"):
        earlier.unlink()
    safetensors.torch.save_file(fitted, PRETRAINED / f"{name}.safetensors")
    print(scorer.listener_accuracy, scorer.baselines)
