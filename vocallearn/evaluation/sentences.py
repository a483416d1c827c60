"""The scores of a folder of imitated sentences: by file, and over all."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vocallearn.evaluation.error_rates import Errors, rate_with_interval
from vocallearn.formats.ema import CHANNELS

SOUNDS = ("original", "imitation")
RATES = ("wer", "cer")


@dataclass
class Scored:
    """One file. Its dictionaries are by `SOUNDS`, and empty without a text."""

    name: str
    seconds: float
    text: str = ""
    language: str = ""
    heard: dict[str, str] = field(default_factory=dict)
    errors: dict[str, dict[str, Errors]] = field(default_factory=dict)
    correlations: np.ndarray | None = None  # (12,)

    def row(self) -> dict[str, Any]:
        row: dict[str, Any] = {"file": self.name, "seconds": round(self.seconds, 2)}
        if self.errors:
            totals = {"words": self.errors["original"]["wer"].total, "characters": self.errors["original"]["cer"].total}
            row |= {"language": self.language, "text": self.text} | totals
            row |= {f"{sound}_heard": text for sound, text in self.heard.items()}
            for sound, counts in self.errors.items():
                row |= {f"{sound}_{rate}": round(wrong / total, 4) for rate, (wrong, total) in counts.items()}
        if self.correlations is not None:
            row["ema_correlation"] = round(float(self.correlations.mean()), 4)
            row |= {f"r_{name}": round(float(r), 4) for name, r in zip(CHANNELS, self.correlations, strict=True)}
        return row


def summary(files: Sequence[Scored]) -> dict[str, Any]:
    """Error rates with their `intervals`, where `excess` is the imitations' less the originals'; EMA correlations."""
    metrics: dict[str, Any] = {}
    if counted := [each.errors for each in files if each.errors]:
        intervals = {}
        for rate, unit in zip(RATES, ("words", "characters"), strict=True):
            (original, total), (imitation, _) = (
                np.array([each[sound][rate] for each in counted]).T for sound in SOUNDS
            )
            for name, wrong in (("original", original), ("imitation", imitation), ("excess", imitation - original)):
                metrics[f"{name}_{rate}"], *intervals[f"{name}_{rate}"] = rate_with_interval(wrong, total)
            metrics[unit] = int(total.sum())
        metrics |= {"transcribed_files": len(counted), "intervals": intervals}
    if measured := [each.correlations for each in files if each.correlations is not None]:
        means = np.mean(measured, 0)
        metrics |= {"ema_correlation": float(means.mean()), "ema_files": len(measured)}
        metrics["ema_channels"] = dict(zip(CHANNELS, means.tolist(), strict=True))
    return metrics
