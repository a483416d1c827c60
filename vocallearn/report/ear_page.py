"""The report of fitting an ear's adapter."""

from collections.abc import Mapping
from typing import Any

from vocallearn.rates import SAMPLE_RATE
from vocallearn.report.page import Page, Sound
from vocallearn.report.speech_page import add_iterations, progress_line
from vocallearn.training.results import Results

_DISTANCES = ("degraded_distance", "clean_distance")


def progress(latest: Mapping[str, Any], loggers: Any) -> str:
    return progress_line(latest, _DISTANCES)


def page(title: str, results: Results) -> Page:
    page = Page(
        title,
        "How far the adapted ear's features of held-out clips are from the plain ear's features of the clean clips, "
        "as 1 - their cosine. Iteration 0 is the plain ear.",
    )
    add_iterations(page, results.metrics, _DISTANCES)
    page.section("Listen", "Held-out clips, and what the ear got of them.")
    players = []
    for name in results.sounds["clean"]:
        players.append([Sound(sounds[name], SAMPLE_RATE, stage) for stage, sounds in results.sounds.items()])
    page.table([], players)
    return page
