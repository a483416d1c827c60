"""Word and character error rates, with confidence intervals."""

from typing import NamedTuple

import jiwer
import numpy as np

_RESAMPLES = 10_000


class Errors(NamedTuple):
    wrong: int  # substitutions, deletions and insertions, but no more than `total`
    total: int  # words or characters of the text


def count_errors(text: str, heard: str) -> dict[str, Errors]:
    """The edit distances `wer` and `cer` of normalised texts. The cap keeps invented text from swamping a corpus."""
    counts = {}
    for name, output in (("wer", jiwer.process_words(text, heard)), ("cer", jiwer.process_characters(text, heard))):
        total = output.hits + output.substitutions + output.deletions
        counts[name] = Errors(min(total, output.substitutions + output.deletions + output.insertions), total)
    return counts


def rate_with_interval(wrong: np.ndarray, total: np.ndarray) -> tuple[float, float, float]:
    """sum(wrong) / sum(total) over `(files,)`, and its 95% percentile bootstrap interval over the files.

    With differences of two systems' errors as `wrong`, the interval is a paired one.
    """
    generator = np.random.default_rng(0)
    draws = (generator.integers(len(total), size=len(total)) for _ in range(_RESAMPLES))
    low, high = np.percentile([wrong[drawn].sum() / total[drawn].sum() for drawn in draws], [2.5, 97.5])
    return float(wrong.sum() / total.sum()), float(low), float(high)
