"""Check the tutor's 64 syllables: closures, voicing, spectrograms, and what a recogniser of English hears.

Usage: python scripts/check_tutor.py REPORT.html
"""

import argparse
from pathlib import Path

import parselmouth

from vocallearn.data.corpus import Corpus
from vocallearn.evaluation.recogniser import Recogniser
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.report import figures
from vocallearn.report.page import Page, Sound
from vocallearn.simulators.tube.geometry import CLOSED_AREA


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    report = parser.parse_args().report
    corpus, recogniser = Corpus(), Recogniser()
    tutor, rate = corpus.load(corpus.takes([0])), corpus.tutor.sample_rate
    narrowest = corpus.tutor.tubes(tutor.articulation[..., :TRACT_VALUES])[0].amin(-1)

    rows, by_consonant = [], {consonant: [] for consonant in corpus.consonants}
    for (consonant, _), name, audio, area in zip(corpus.syllables, corpus.names, tutor.audio, narrowest, strict=True):
        pitch = parselmouth.Sound(audio.double().numpy(), rate).to_pitch_cc(0.005, 75, silence_threshold=0.005)
        unvoiced = 5 * int((pitch.selected_array["frequency"][(pitch.xs() > 0.12) & (pitch.xs() < 0.42)] == 0).sum())
        closed = 10 * int((area < CLOSED_AREA).sum())
        heard, _ = recogniser.choose(audio, rate, corpus.consonants, corpus.vowels, prefix="A")
        rows.append([Sound(audio, rate, name), closed, f"{area.min():.2f}", unvoiced, heard])
        by_consonant[consonant].append((closed, unvoiced, heard == consonant))
    for consonant, each in by_consonant.items():
        closed, unvoiced, right = zip(*each, strict=True)
        print(
            f"{consonant}: closed {min(closed)}-{max(closed)} ms, "
            f"unvoiced {min(unvoiced)}-{max(unvoiced)} ms, recognised {sum(right)}/{len(right)}"
        )

    page = Page("The tutor", "One variant of each syllable.")
    power = corpus.tutor.mfcc.mel(tutor.audio).unflatten(0, (len(corpus.consonants), -1))
    page.figure(figures.spectrograms(dict(zip(corpus.consonants, power, strict=True)), corpus.vowels), "Spectrograms")
    page.table(["syllable", "closed (ms)", "narrowest (cm²)", "unvoiced (ms)", "recogniser"], rows)
    page.write(report)


if __name__ == "__main__":
    main()
