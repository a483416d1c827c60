"""Fit a `TubeTract` to a VocalTractLab speaker and measure its fidelity."""

from pathlib import Path
from typing import Any

import torch
from omegaconf import DictConfig
from torch import Tensor

from vocallearn.cli import build
from vocallearn.data import movements, tube_samples
from vocallearn.data.corpus import Corpus
from vocallearn.data.syllables import Syllables
from vocallearn.evaluation import fidelity
from vocallearn.report.fidelity import fidelity_report
from vocallearn.seeding import generator_for
from vocallearn.simulators import TubeTract, VocalTractLab
from vocallearn.storage import write_json
from vocallearn.tasks.tube_fitting import AcousticsFitting, GeometryFitting

_STAGES = {
    "geometry": (GeometryFitting, {"postures": tube_samples.posture_samples}),
    "acoustics": (
        AcousticsFitting,
        {"sounds": tube_samples.sound_samples, "resonances": tube_samples.resonance_samples},
    ),
}
_HELD_OUT = "fidelity"  # the seed of all that is measured


def run(config: DictConfig, folder: Path) -> None:
    build.refuse_groups(config, "ear", "simulator", "practice")
    voice = build.instantiate(config.voice)
    tube = TubeTract(limits=voice.limits, seed=config.seed)
    for name, (task, samplers) in _STAGES.items():
        stage, finished = config[name], folder / "checkpoints" / f"{name}.safetensors"
        if not finished.exists():
            generator = generator_for(config.seed, name)
            batches = {
                kind: tube_samples.random_batches(
                    sample(voice, stage[kind].parts, config.seed), stage[kind].batch_size, generator
                )
                for kind, sample in samplers.items()
            }
            build.descend(config, folder, name, task(tube, stage.learning_rate), batches)
            tube.save(finished)
        tube = TubeTract(finished)
    tube.save(folder / "tube.safetensors")
    _measure(config, folder, tube, voice)


def _measure(config: DictConfig, folder: Path, tube: TubeTract, voice: VocalTractLab) -> None:
    corpus = build.instantiate(config.data.corpus).with_seed(_HELD_OUT)
    sets = {name: (parameters, voice(parameters)) for name, parameters in _trajectories(config, corpus, voice).items()}
    errors = {name: fidelity.log_mel_errors(tube, *each) for name, each in sets.items()}
    postures = tube_samples.posture_samples(voice, 1, _HELD_OUT)
    vowels = torch.stack([corpus.tutor.posture(vowel, "pressed") for vowel in corpus.vowels])
    formants = fidelity.formant_pairs(tube, voice, movements.carry_over(vowels, corpus.tutor.speaker, voice.speaker))
    metrics: dict[str, Any] = {
        "log_mel_error_db": max(errors["syllables"].values()),
        **fidelity.closure_rates(tube, postures["parameters"], postures["area"]),
        "log_mel_errors_db": errors,
        "largest_formant_error": {way: (own / real - 1).abs().max().item() for way, (real, own) in formants.items()},
        "formants_hz": {
            way: dict(zip(corpus.vowels, torch.stack(pair, 1).tolist(), strict=True)) for way, pair in formants.items()
        },
    }
    if voice.speaker.digest == corpus.tutor.speaker.digest:  # the listener knows only this voice
        verdict = build.scorer(corpus, config.listener, voice).listen(
            tube(sets["syllables"][0]), torch.arange(len(corpus.names))
        )
        metrics["listener"] = {name: right.mean().item() for name, right in verdict.correct().items()}
    fidelity_report(voice.speaker.path.stem, metrics, tube, sets, corpus.names).write(folder / "report.html")
    write_json(folder / "metrics.json", metrics)


def _trajectories(config: DictConfig, corpus: Corpus, voice: VocalTractLab) -> dict[str, Tensor]:
    """The tutor's syllables, the same perturbed, and a beginner's imitations of them."""
    data = Syllables(corpus)
    articulation, features = corpus.pairs(data.goal_takes(0))
    learner = build.learner(list(build.members(config.model, config.seed, 1).values()))
    attempts = learner.fit(*corpus.pairs(data.example_takes())).imitate(features)[0]
    syllables, attempts = (
        voice.clip(movements.carry_over(each, corpus.tutor.speaker, voice.speaker)) for each in (articulation, attempts)
    )
    perturbed = movements.perturbed(syllables, voice.limits, 0.02, 0.1, generator_for(_HELD_OUT))
    return {"syllables": syllables, "perturbed": perturbed, "attempts": attempts}
