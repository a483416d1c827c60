"""How people move unlike VocalTractLab's speaker. Phones are `(batch, time, 1)` indices into `PHONES`."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from vocallearn.data.phones import ALL_VOWELS, PLOSIVES, among
from vocallearn.data.voices.dice import Dice
from vocallearn.formats.tract_sequence import TRACT_VALUES
from vocallearn.simulators import TubeTract
from vocallearn.simulators.base import PARAMETERS

_CLOSED = 0.03  # cm^2


class Plosives(NamedTuple):
    """Where the tract is shut for a plosive, and each frame's latest release. All are `(batch, time, 1)`."""

    closed: Tensor
    phone: Tensor  # of the closure, or else of the latest one
    release: Tensor  # its frame, or 0
    since: Tensor  # frames; over 100 before the first release


def find_plosives(articulation: Tensor, phones: Tensor, tube: TubeTract) -> Plosives:
    time = torch.arange(phones.shape[1])[:, None]
    latest = torch.where(among(phones, PLOSIVES), time, -100).cummax(1).values
    closed = (_narrowest(articulation, tube) < _CLOSED) & (time - latest <= 3)
    release = torch.where(closed.roll(1, 1) & ~closed & (time > 0), time, -101).cummax(1).values
    phone = phones.gather(1, latest.gather(1, time.where(closed, release - 1).clamp_min(0)).clamp_min(0))
    return Plosives(closed, phone, release.clamp_min(0), time - release)


def at_another_pace(articulation: Tensor, phones: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """`dice.time` frames of both, up to a third faster or slower."""
    place = torch.arange(dice.time)[:, None] * dice.between(-0.35, 0.25).exp() + dice.between(-6, 4)
    place = place.clamp(0, phones.shape[1] - 1.001)
    before, after = (articulation.take_along_dim(place.long() + step, 1) for step in (0, 1))
    return torch.lerp(before, after, place.frac()), phones.gather(1, place.round().long())


def with_habits(articulation: Tensor, phones: Tensor, tube: TubeTract, dice: Dice) -> Tensor:
    """Other vowel qualities, more coarticulation and slower releases, unless that loses or adds a closure."""
    x = tube.clip(_coarticulated(_wobbled(articulation, tube, dice), articulation, phones, dice))
    before, after = (find_plosives(each, phones, tube) for each in (articulation, x))
    lingering = dice.between(0.3, 1) * torch.exp(-after.since / dice.between(2, 7))
    x[..., :TRACT_VALUES] = torch.lerp(x, x.take_along_dim(after.release, 1), lingering)[..., :TRACT_VALUES]
    kept = (before.closed & after.closed).sum(1, True) >= 0.7 * before.closed.sum(1, True)
    kept &= ((_narrowest(x, tube) < _CLOSED) & among(phones, ALL_VOWELS) & ~before.closed).sum(1, True) < 4
    return x.where(kept, articulation)


def _wobbled(articulation: Tensor, tube: TubeTract, dice: Dice) -> Tensor:
    """Slow random departures of the tract, smaller where it is narrow."""
    spread = articulation.flatten(0, 1).std(0)
    spread[TRACT_VALUES:] = spread[PARAMETERS.index("VO")] = 0
    room = (_narrowest(articulation, tube) / 0.4).clamp(0.25, 1)
    return articulation + 0.25 * spread * room * dice.drift(15, len(PARAMETERS))


def _coarticulated(x: Tensor, articulation: Tensor, phones: Tensor, dice: Dice) -> Tensor:
    """In a plosive, what does not close moves towards the vowel. Velars lie further back, and alveolars forward."""
    frames, vocalic = phones.shape[1], among(phones, ALL_VOWELS)
    time = torch.arange(frames)[:, None]
    onset = torch.where(vocalic & ~vocalic.roll(1, 1), time, 0).cummax(1).values
    coming = time.where(vocalic, frames).flip(1).cummin(1).values.flip(1)
    towards = articulation.take_along_dim((onset.where(vocalic, coming) + 8).clamp_max(frames - 1), 1) - articulation
    labial, alveolar, velar = (_during(phones, pair) for pair in ("bp", "dt", "gk"))
    changes = {
        ("TCX", "TBX", "TTX"): velar * (towards * dice.between(0, 1) - dice.between(0, 1.4)),
        ("TCY",): velar * 0.1,
        ("TCX", "TCY", "HX"): (alveolar * dice.between(0, 0.7) + labial * dice.between(0, 1)) * towards,
        ("LP", "LD"): (alveolar + velar) * dice.between(0, 1) * towards,
        ("TTX",): alveolar * dice.between(-0.1, 0.4),
    }
    return x + sum(change * torch.tensor([each in names for each in PARAMETERS]) for names, change in changes.items())


def _during(phones: Tensor, names: str) -> Tensor:
    """1 from just before these phones to their end, and in the silence before one that starts a word."""
    first = (phones > 0).int().argmax(1, keepdim=True)
    active = among(phones.gather(1, torch.arange(phones.shape[1])[:, None].maximum(first)), names).float().mT
    active = functional.max_pool1d(functional.pad(active, (3, 6), mode="replicate"), 6, 1)
    return functional.avg_pool1d(functional.avg_pool1d(active, 3, 1), 3, 1).mT


def _narrowest(articulation: Tensor, tube: TubeTract) -> Tensor:
    return tube.geometry(articulation)[0].amin(-1, keepdim=True)
