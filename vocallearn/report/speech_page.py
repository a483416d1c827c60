"""Recordings of people beside their imitations."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from vocallearn.features import MelPower
from vocallearn.formats.audio import normalise
from vocallearn.rates import SAMPLE_RATE, frame_count
from vocallearn.report import figures
from vocallearn.report.development_figures import development_curves, vowel_spaces
from vocallearn.report.page import Page, Sound
from vocallearn.training.results import Results

_SHOWN_SECONDS = 60
_IN_A_ROW = 6  # players
_DISTANCES = ("distance_db", "ear_distance", "inverse_mse", "forward_mse")
_LOGGED = 4  # recordings in TensorBoard


def add_recording(page: Page, name: str, sounds: Mapping[str, Tensor], articulation: Tensor | None = None) -> None:
    """Players and spectrograms for each of `sounds`, and the `(time, 30)` articulation of the last."""
    samples = min(_SHOWN_SECONDS * SAMPLE_RATE, *map(len, sounds.values()))
    page.section(name, f"The first {_SHOWN_SECONDS} s." if samples == _SHOWN_SECONDS * SAMPLE_RATE else "")
    clips = {label: audio[:samples].cpu() for label, audio in sounds.items()}
    page.table([], [[Sound(audio, SAMPLE_RATE, label) for label, audio in clips.items()]])
    spectra = {label: MelPower()(audio[None]) for label, audio in clips.items()}
    page.figure(figures.spectrograms(spectra, [""]), "Mel spectrograms")
    if articulation is not None:
        page.figure(
            figures.trajectories({"imitation": articulation[: frame_count(samples, SAMPLE_RATE)]}), "Articulation"
        )


def progress(latest: Mapping[str, Any], loggers: Any) -> str:
    step = latest["number"]
    for speaker, sounds in zip(("original", "imitation"), latest["sounds"].values(), strict=True):
        for index, audio in enumerate(list(sounds.values())[:_LOGGED]):
            loggers[0].experiment.add_audio(f"{index}/{speaker}", normalise(audio).cpu(), step, SAMPLE_RATE)
    loggers[0].experiment.add_figure("vowel space", vowel_spaces({step: latest["formants"]}), step)
    return progress_line(latest, _DISTANCES)


def progress_line(latest: Mapping[str, Any], names: Sequence[str]) -> str:
    scores = ", ".join(f"{name} {value:.4f}" for name, value in latest["scores"].items() if name in names)
    return f"Iteration {latest['number']}, held-out speech: {scores}"


def add_iterations(page: Page, metrics: Mapping[str, Any], wanted: Sequence[str]) -> None:
    """A table of each iteration's `wanted` scores, as far as it has them, and the files that were left out."""
    iterations = metrics["iterations"]
    names = [name for name in wanted if name in iterations[-1]]
    rows = ([number, *(f"{scores[name]:.4f}" for name in names)] for number, scores in enumerate(iterations))
    page.table(["iteration", *names], rows)
    if problems := metrics["problems"]:
        page.listing(f"Left out: {len(problems)} files", "\n".join(problems))


def page(title: str, results: Results) -> Page:
    page = Page(
        title,
        "One pass on held-out speech, spoken by VocalTractLab. These distances need no text; "
        "`vocallearn evaluate` says how many words are understood.",
    )
    add_iterations(page, results.metrics, _DISTANCES)
    if results.details["snapshots"]:
        _add_development(page, results)
    for name in results.sounds["tutor"]:
        add_recording(page, name, {stage: results.sounds[stage][name] for stage in ("tutor", "before", "after")})
    return page


def _add_development(page: Page, results: Results) -> None:
    snapshots = results.details["snapshots"]
    page.section("Development", "What the imitations were made of after each iteration, and the same sentence to hear.")
    sounds = [Sound(audio, SAMPLE_RATE, name) for name, audio in results.sounds["development"].items()]
    sounds.append(Sound(next(iter(results.sounds["tutor"].values())), SAMPLE_RATE, "tutor"))
    page.table([], (sounds[first : first + _IN_A_ROW] for first in range(0, len(sounds), _IN_A_ROW)))
    page.figure(vowel_spaces({number: own["formants"] for number, own in snapshots.items()}), "Vowel spaces")
    scores = {number: results.metrics["iterations"][number] for number in snapshots}
    page.figure(development_curves(scores), "Vowels, closures, nasality and the tube's error")
