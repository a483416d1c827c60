"""The report of a supervised, refinement or babbling run."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from vocallearn.data.corpus import Corpus
from vocallearn.report import figures
from vocallearn.report.page import Page, Sound
from vocallearn.tasks.exams import Imitations

SCORES = {
    "consonant_accuracy": "consonants understood",
    "vowel_accuracy": "vowels understood",
    "inverse_mse": "inverse MSE",
    "forward_mse": "forward MSE",
}
_BASELINES = {
    "mean_frame_mse": "always the mean frame",
    "other_syllable_mse": "another syllable",
    "same_syllable_mse": "the tutor, saying it again",
}


def measured(scores: Mapping[str, Any]) -> dict[str, str]:
    """The labels of those `SCORES` that a run has; without a forward model it has no forward error."""
    return {name: label for name, label in SCORES.items() if name in scores}


def shown(name: str, value: float) -> str:
    return f"{value:.1%}" if name.endswith("accuracy") else f"{value:.4f}"


def sample_syllables(corpus: Corpus) -> list[int]:
    """Up to 8 syllables beside the diagonal, so that the consonants and vowels differ."""
    vowels = len(corpus.vowels)
    return [index * vowels + (index + 1) % vowels for index in range(min(8, len(corpus.consonants)))]


def imitation_report(
    title: str, metrics: Mapping[str, Any], stages: Mapping[str, Imitations], corpus: Corpus, tutor: torch.Tensor
) -> Page:
    """`stages` imitate the same goals, whose `(batch, time, 30)` articulation is `tutor`. Member 0 is played."""
    iterations = metrics["iterations"]
    group = "unseen" if "unseen" in iterations[-1] else "trained"
    page = Page(
        title,
        f"Scores on the {group} syllables, for tutor utterances that the learner had not heard. Each imitation is "
        "spoken by VocalTractLab and named by a listener that took no part in the learning.",
    )
    ends = [iterations[0], iterations[-1]][-len(iterations) :]
    labels = measured(metrics)
    page.tiles({label: " → ".join(shown(name, end[group][name]) for end in ends) for name, label in labels.items()})
    if len(iterations) > 1:
        page.figure(_learning_curves(iterations, metrics["baselines"]), "Scores at each iteration")
    _add_listening(page, stages, corpus)

    last = stages["after"]
    page.section("What the listener heard", "All syllables, at the end.")
    verdict = last.verdicts[0]
    page.figure(figures.confusions(verdict.truth, verdict.heard, (corpus.consonants, corpus.vowels)), "Confusions")
    if shares := metrics.get("listening_test"):
        page.tiles({f"syllables {name} after learning": f"{share:.0%}" for name, share in shares.items()})

    chosen = sample_syllables(corpus)
    sounds = {"tutor": last.goals.audio} | {name: stage.audio[0] for name, stage in stages.items()}
    spectra = {name: corpus.tutor.mfcc.mel.cpu()(audio[chosen].cpu()) for name, audio in sounds.items()}
    page.section(
        "Sound and movement", f"Mel spectrograms up to 8 kHz, and the articulation of /{corpus.names[chosen[0]]}/."
    )
    page.figure(figures.spectrograms(spectra, [corpus.names[index] for index in chosen]), "Spectrograms")
    curves = {"tutor": tutor[chosen[0]]} | {name: stage.articulation[0, chosen[0]] for name, stage in stages.items()}
    page.figure(figures.trajectories(curves), "Trajectories")
    _add_tables(page, metrics)
    return page


def _add_listening(page: Page, stages: Mapping[str, Imitations], corpus: Corpus) -> None:
    goals, rate = stages["after"].goals, corpus.tutor.sample_rate

    def row(index: int) -> list[Any]:
        cells: list[Any] = [Sound(goals.audio[index], rate, corpus.names[index] + " *" * bool(goals.trained[index]))]
        for stage in stages.values():
            consonant, vowel = stage.verdicts[0].heard[index].tolist()
            heard = consonant * len(corpus.vowels) + vowel
            cells.append(Sound(stage.audio[0, index], rate, corpus.names[heard], heard == index))
        return cells

    page.section("Listen", "An imitation's button says what the listener heard. * marks syllables that had examples.")
    rows = [row(index) for index in range(len(corpus.names))]
    half = -(-len(rows) // 2)
    pairs = zip(rows[:half], [*rows[half:], []], strict=False)
    page.table(["tutor", *stages, "", "tutor", *stages], ([*left, "", *right] for left, right in pairs))


def _add_tables(page: Page, metrics: Mapping[str, Any]) -> None:
    page.section("All figures", "MSE is eq. 2 of Philippsen et al. 2014, over 39 features scaled to [-1, 1].")
    stages = {str(index): scores for index, scores in enumerate(metrics["iterations"])}
    if "polished" in metrics:
        stages["polished"] = metrics["polished"]
    page.table(
        ["iteration", "syllables", *measured(metrics).values()],
        (
            [stage, group, *(shown(name, scores[group][name]) for name in measured(metrics))]
            for stage, scores in stages.items()
            for group in ("unseen", "trained")
            if group in scores
        ),
    )
    baselines = metrics["baselines"]
    page.table(
        ["for comparison", ""],
        [
            *([f"MSE of {label}", f"{baselines[name]:.4f}"] for name, label in _BASELINES.items()),
            ["chance: consonants, vowels", f"{baselines['consonant_chance']:.1%}, {baselines['vowel_chance']:.1%}"],
            *([f"held-out tutor: {SCORES[name]}", f"{value:.1%}"] for name, value in metrics["listener"].items()),
        ],
    )
    if len(members := metrics["members"]) > 1:
        page.section("Members", "The figures above are their means; the sounds are the first one's.")
        labels = measured(metrics)
        page.table(["member", *labels.values()], ([m["name"], *(shown(n, m[n]) for n in labels)] for m in members))


def _learning_curves(iterations: Sequence[Mapping[str, Any]], baselines: Mapping[str, float]) -> Figure:
    labels = measured(iterations[0])
    figure, axes = figures.panels(1, len(labels), 2.7)
    for each, (name, label) in zip(axes.flat, labels.items(), strict=True):
        for group, colour in (("unseen", figures.BLUE), ("trained", figures.RED)):
            if group in iterations[0]:
                each.plot([scores[group][name] for scores in iterations], "o-", color=colour, label=group, ms=4)
        if name.endswith("accuracy"):
            each.axhline(baselines[name.replace("accuracy", "chance")], color=figures.GREY, ls=":", label="chance")
            each.set_ylim(0, 1.03)
            each.yaxis.set_major_formatter(PercentFormatter(1))
        else:
            each.axhline(baselines["mean_frame_mse"], color=figures.GREY, ls=":", label="mean frame")
            each.axhline(baselines["same_syllable_mse"], color=figures.GREY, ls="--", label="tutor again")
            each.set_ylim(0)
        each.xaxis.set_major_locator(MaxNLocator(integer=True))
        each.set(title=label, xlabel="iteration")
    for each in axes[0, ::2]:
        each.legend(fontsize=7, framealpha=0.7, edgecolor="none")
    return figure
