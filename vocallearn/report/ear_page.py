"""The report of fitting an ear's adapter."""

from collections.abc import Mapping
from typing import Any

from vocallearn.rates import SAMPLE_RATE
from vocallearn.report.page import Page, Sound
from vocallearn.training.results import Results


def progress(latest: Mapping[str, Any], loggers: Any) -> str:
    scores = ", ".join(f"{name} {value:.4f}" for name, value in latest["scores"].items())
    return f"Iteration {latest['number']}, held-out speech: {scores}"


def page(title: str, results: Results) -> Page:
    page = Page(
        title,
        "How far the adapted ear's features of held-out clips are from the plain ear's features of the clean clips, "
        "as 1 - their cosine. Iteration 0 is the plain ear.",
    )
    rows = []
    for number, scores in enumerate(results.metrics["iterations"]):
        rows.append([number, f"{scores['degraded_distance']:.4f}", f"{scores['clean_distance']:.4f}"])
    page.table(["iteration", "degraded", "clean"], rows)
    if problems := results.metrics["problems"]:
        page.listing(f"Left out: {len(problems)} files", "\n".join(problems))
    page.section("Listen", "Held-out clips, and what the ear got of them.")
    players = []
    for name in results.sounds["clean"]:
        players.append([Sound(sounds[name], SAMPLE_RATE, stage) for stage, sounds in results.sounds.items()])
    page.table([], players)
    return page
