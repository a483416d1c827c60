"""Imitate folders of human syllables, named like ba.ogg or a.wav, and the tutor's /aCV/, and score the imitations.

The listeners are trained on VocalTractLab's own syllables, and have no part in the imitation.
"""

import argparse
from pathlib import Path

import torch

from vocallearn.data.corpus import Corpus
from vocallearn.evaluation.formants import peak_formants
from vocallearn.evaluation.scorer import Scorer
from vocallearn.features.hearing import hear
from vocallearn.formats.audio import SUFFIXES, read_audio
from vocallearn.formats.text import files_under
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.phonetics.phones import NO_CONSONANT
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.tasks.imitator import Imitator
from vocallearn.tasks.judge import scorer_for
from vocallearn.tasks.learner import Learner

Syllable = tuple[str, str]


def named(scorer: Scorer, corpus: Corpus, sounds: list[torch.Tensor]) -> list[Syllable]:
    verdicts = (scorer.listen(audio[None], torch.tensor([0])).heard[0].tolist() for audio in sounds)
    return [(corpus.consonants[consonant], corpus.vowels[vowel]) for consonant, vowel in verdicts]


def tally(label: str, meant: list[Syllable], heard: list[Syllable]) -> None:
    """Close and open e are one vowel to a five-vowel language, as are close and open o."""
    pairs = list(zip(meant, heard, strict=True))
    consonants = [(a[0], b[0]) for a, b in pairs if a[0] != NO_CONSONANT]
    vowels = [(a[1], b[1].lower() if b[1] in ("E", "O") else b[1]) for a, b in pairs]
    print(f"{label:<12}", end="")
    for kind, phones in (("consonants", consonants), ("vowels", vowels)):
        wrong = sorted(f"{a}>{b}" for a, b in phones if a != b)
        right = len(phones) - len(wrong)
        print(f"{kind} {right}/{len(phones)} ({right / max(1, len(phones)):.0%}) [{' '.join(wrong)}]  ", end="")
    print(flush=True)


def vowel_triangle(voice: VocalTractLab, postures: dict[str, torch.Tensor]) -> tuple[float, list[list[int]]]:
    """The area in the F1-F2 plane between the mean formants of each vowel's `(n, 30)` postures, and its corners."""
    spectra = (voice.transfer_function(each[:, :TRACT_VALUES]) for each in postures.values())
    corners = torch.stack([peak_formants(*each).mean(0) for each in spectra])
    return (corners[1:] - corners[0]).det().abs().item() / 2, corners.round().int().tolist()


def vowel_centre(articulation: torch.Tensor, audio: torch.Tensor, voice: VocalTractLab) -> torch.Tensor:
    """The posture at the moment that halves the imitation's energy."""
    energy = audio.square().cumsum(0)
    return articulation[int((energy < energy[-1] / 2).sum()) // voice.hop]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--model", type=Path, help="default: the pretrained learner")
    options = parser.parse_args()
    learner, voice = Learner.load(options.model), VocalTractLab()
    imitators = {"one pass": Imitator(learner, TubeTract(), []), "polished": Imitator(learner, TubeTract())}

    corpus = Corpus([NO_CONSONANT, *"bdgptk"], list("aeEioOu"), form="CV")
    scorer = scorer_for(corpus, voice, variants=8, held_out=1, steps=1500)
    print("People. The listener on held-out synthetic syllables:", scorer.listener_accuracy)
    paths = [path for folder in options.folders for path in files_under(folder, SUFFIXES)]
    files = [(path, name) for path in paths if (name := path.stem.lower().rjust(2, NO_CONSONANT)) in corpus.names]
    meant, originals = [(name[0], name[1]) for _, name in files], [read_audio(path, 44_100) for path, _ in files]
    tally("originals", meant, named(scorer, corpus, originals))
    own_area, corners = vowel_triangle(voice, {vowel: voice.posture(vowel)[None] for vowel in "iau"})
    print(f"{'JD3':<12}/i a u/ at {corners} Hz")
    for label, imitator in imitators.items():
        articulations = imitator([hear(audio, 44_100) for audio in originals])
        sounds = voice.speak(articulations)
        tally(label, meant, named(scorer, corpus, sounds))
        centres = torch.stack([vowel_centre(*each, voice) for each in zip(articulations, sounds, strict=True)])
        area, corners = vowel_triangle(voice, {v: centres[[vowel == v for _, vowel in meant]] for v in "iau"})
        print(f"{'':<12}/i a u/ at {corners} Hz: {area / own_area:.0%} of JD3's triangle")

    corpus = Corpus()
    scorer = scorer_for(corpus, voice)
    print("The tutor's /aCV/. The listener on held-out ones:", scorer.listener_accuracy)
    heard = [hear(audio, 44_100) for audio in corpus.load(corpus.takes([0])).audio]
    for label, imitator in imitators.items():
        tally(label, corpus.syllables, named(scorer, corpus, voice.speak(imitator(heard))))


if __name__ == "__main__":
    main()
