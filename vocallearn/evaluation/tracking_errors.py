"""Tracking errors over folds: the RMSE of each channel, then their mean (Huang and Er 2013, table 2)."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch

from vocallearn.formats.ema import CHANNELS

MEASURES = ("position_rmse_mm", "velocity_rmse_mm_s")


def tracking_metrics(folds: Sequence[Mapping[str, Any]], method: str, absent: Sequence[str] = ()) -> dict[str, Any]:
    """The errors of every condition and method, headed by those of `method` in the first condition.

    The sensors `absent` are left out.
    """
    measured = [index for index, channel in enumerate(CHANNELS) if channel[:2] not in absent]
    frames, conditions = sum(fold["frames"] for fold in folds), folds[0]["errors"]

    def rmse(condition: str, name: str) -> torch.Tensor:
        return (torch.stack([fold["errors"][condition][name] for fold in folds]).sum(0) / frames).sqrt()[:, measured]

    def named(errors: torch.Tensor) -> dict[str, float]:
        return dict(zip(MEASURES, errors.tolist(), strict=True))

    main = rmse(next(iter(conditions)), method)
    return named(main.mean(1)) | {
        "channels": {CHANNELS[index]: named(errors) for index, errors in zip(measured, main.T, strict=True)},
        "conditions": {
            c: {name: named(rmse(c, name).mean(1)) for name in methods} for c, methods in conditions.items()
        },
        "rules": {condition: [fold["rules"][condition] for fold in folds] for condition in conditions},
    }
