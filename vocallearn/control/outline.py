"""A midsagittal tract in the manner of Mermelstein 1973, shaped by the six flesh points. Units are mm."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

SECTIONS = 89
_BODY_RADIUS = 22.0  # of the tongue's circle
_GRID_RADIUS = 28.0  # at which radial cuts are as far apart as the others
_VAULT = np.array([-4.0, 2.0])  # of the hard palate over the tongue body, which is highest in the open /i/
_DEPTH = 82.0  # from the palate down to the glottis


@dataclass
class Outline:
    """The walls at the 90 ends of the sections, glottis first: `(time, 90, 2)`, x back and y up."""

    outer: np.ndarray
    inner: np.ndarray

    def tube(self) -> tuple[Tensor, Tensor]:
        """Area (cm^2) and length (cm) of the sections, `(time, 89)`. Area is 1.6 d^1.4 for a width d in cm."""
        width = np.linalg.norm(self.outer - self.inner, axis=-1) / 10
        length = np.linalg.norm(np.diff(self.outer + self.inner, axis=1), axis=-1) / 20
        area = 1.6 * np.minimum(width[:, 1:], width[:, :-1]) ** 1.4
        return torch.from_numpy(area).float(), torch.from_numpy(length).float()


class MidsagittalTract:
    """A fixed rear wall and palate opposite a circular tongue body, a straight blade, the jaw and the lips.

    The fixed walls are placed from a speaker's `(frames, 12)` positions: the palate where the tongue points
    reach highest, the rear wall behind the tongue's furthest reach, and lip contact at the least distance.
    Sections are cut on a semi-polar grid: level in the pharynx, radial at the velum, upright in front.
    """

    def __init__(self, positions: np.ndarray) -> None:
        points = positions.reshape(-1, 6, 2)
        tip, body, rear = (
            each[each[:, 1] >= np.quantile(each[:, 1], 0.9)].mean(0) for each in points.swapaxes(0, 1)[3:]
        )
        wall = (
            np.quantile([_body_centre(*frame[4:])[0] for frame in points[:: len(points) // 500 + 1]], 0.98)
            + _BODY_RADIUS
            + 4
        )
        self.top = max(body[1], rear[1])
        self.pivot = np.array([body[0], self.top - 32])
        self.teeth = np.array([min(points[:, 2, 0].mean(), tip[0] - 9), tip[1] - 1])
        self.lip_contact = np.quantile(points[:, 0, 1] - points[:, 1, 1], 0.08)
        self.glottis = np.array([wall, self.top - _DEPTH])
        angles = np.linspace(0, math.pi / 2, 8, endpoint=False)[:, None]
        velum = [rear[0], self.pivot[1]] + np.hstack([np.cos(angles), np.sin(angles)]) * (
            [wall, rear[1]] - np.array([rear[0], self.pivot[1]])
        )
        self.roof = np.vstack([self.glottis, velum, rear, body + _VAULT, (body + tip) / 2 + _VAULT, tip, self.teeth])

    def __call__(self, positions: np.ndarray) -> Outline:
        walls = np.array([self._walls(frame) for frame in positions.reshape(-1, 6, 2)])
        return Outline(walls[:, 0], walls[:, 1])

    def _walls(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        upper_lip, lower_lip, incisor, tip, body, rear = points
        gap = upper_lip[1] - lower_lip[1] - self.lip_contact
        front = min(upper_lip[0], lower_lip[0], self.teeth[0] - 6)
        lip_line = self.teeth[1] - 4
        outer = np.vstack([self.roof, [front + 4, lip_line], [front, lip_line]])

        centre = _body_centre(body, rear)
        angles = np.linspace(-0.6, math.atan2(*(body - centre)[::-1]), 14)
        arc = centre + np.linalg.norm(body - centre) * np.stack([np.cos(angles), np.sin(angles)], 1)
        larynx = self.glottis + np.array([[-5, 0], [-5, 12], [-16, 20]])
        teeth = [self.teeth[0], min(lip_line - 2, incisor[1] + 12)]
        inner = np.vstack([larynx, arc, tip, teeth, [front + 4, lip_line - gap], [front, lip_line - gap]])

        (along_outer, out), (along_inner, within) = self._on_grid(outer), self._on_grid(inner)
        cuts = np.linspace(along_outer[0], along_outer[-1], SECTIONS + 1)
        out = np.interp(cuts, along_outer, out)
        return self._off_grid(cuts, out), self._off_grid(cuts, np.minimum(np.interp(cuts, along_inner, within), out))

    def _on_grid(self, wall: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each point's place along the grid, never falling, and its distance from the grid's inner edge."""
        x, y = (wall - self.pivot).T
        pharynx, mouth = (y < 0) & (x > -15), x <= 0
        turn = np.arctan2(y, x) * _GRID_RADIUS
        along = np.select([pharynx, mouth], [y, math.pi / 2 * _GRID_RADIUS - x], turn)
        return np.maximum.accumulate(along), np.select([pharynx, mouth], [x, y], np.hypot(x, y))

    def _off_grid(self, along: np.ndarray, distance: np.ndarray) -> np.ndarray:
        angle = np.clip(along / (_GRID_RADIUS), 0, math.pi / 2)
        beyond = along - angle * _GRID_RADIUS
        x = distance * np.cos(angle) - np.maximum(beyond, 0)
        return self.pivot + np.stack([x, distance * np.sin(angle) + np.minimum(beyond, 0)], 1)


def _body_centre(body: np.ndarray, rear: np.ndarray) -> np.ndarray:
    """The centre, below them, of the tongue's circle through TB and TR."""
    half = (rear - body) / 2
    reach = max(float(np.linalg.norm(half)), 1e-6)
    return body + half + np.array([half[1], -half[0]]) / reach * math.sqrt(max(_BODY_RADIUS**2 - reach**2, 0))
