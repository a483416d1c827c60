"""Imitate folders of human syllables, named like ba.ogg or a.wav, and score the imitations.

The listener is trained on VocalTractLab's own CV syllables, and has no part in the imitation. With
--recogniser (an extra), a recogniser of human English also judges the originals and the imitations.
"""

import argparse
from pathlib import Path

import torch
from omegaconf import DictConfig

from vocallearn.cli import build
from vocallearn.data.corpus import Corpus
from vocallearn.data.phones import NO_CONSONANT
from vocallearn.evaluation.recogniser import Recogniser
from vocallearn.features.hearing import hear
from vocallearn.formats.audio import SUFFIXES, read_audio
from vocallearn.formats.text import files_under
from vocallearn.simulators import TubeTract
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.learner import Learner


def tally(label: str, meant: list[tuple[str, str]], heard: list[tuple[str, str]]) -> None:
    consonants = [a[0] == b[0] for a, b in zip(meant, heard, strict=True) if a[0] != NO_CONSONANT]
    vowels = [a[1] == b[1] for a, b in zip(meant, heard, strict=True)]
    shares = (f"{sum(each)}/{len(each)} ({sum(each) / max(1, len(each)):.0%})" for each in (consonants, vowels))
    print("{:<36}consonants {}, vowels {}".format(label, *shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="default: the pretrained learner")
    parser.add_argument("--recogniser", action="store_true")
    options = parser.parse_args()
    # A five-vowel language's e and o are the open ones.
    corpus = Corpus([NO_CONSONANT, *"bdgptk"], list("aEiOu"), form="CV")
    names = [name.lower() for name in corpus.names]
    voice, rate = corpus.tutor, corpus.tutor.sample_rate
    scorer = build.scorer(corpus, DictConfig({"variants": 14, "held_out": 2, "steps": 1500}), voice)
    print("The listener on held-out synthetic syllables:", scorer.listener_accuracy)

    paths = [path for folder in options.folders for path in files_under(folder, SUFFIXES)]
    named = [(path, name) for path in paths if (name := path.stem.lower().rjust(2, NO_CONSONANT)) in names]
    meant = [(name[0], name[1]) for _, name in named]
    sounds = {"originals": [read_audio(path, rate) for path, _ in named]}
    heard = [hear(audio, rate) for audio in sounds["originals"]]
    for label, strategies in (("one pass", []), ("polished", None)):
        sounds[label] = voice.speak(Imitator(Learner.load(options.model), TubeTract(), strategies)(heard))

    recogniser = Recogniser() if options.recogniser else None
    for label, batch in sounds.items():
        verdicts = (scorer.listen(audio[None], torch.tensor([0])).heard[0].tolist() for audio in batch)
        tally(f"listener, {label}", meant, [(corpus.consonants[c], corpus.vowels[v].lower()) for c, v in verdicts])
        if recogniser is not None:
            choices = [recogniser.choose(audio, rate, corpus.consonants[1:], "aeiou") for audio in batch]
            tally(f"recogniser, {label}", meant, choices)


if __name__ == "__main__":
    main()
