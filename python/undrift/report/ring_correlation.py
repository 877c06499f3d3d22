"""Fourier ring correlation (Nieuwenhuizen et al., Nature Methods 10, 557, 2013)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .field import Floats, Rows

THRESHOLD = 1 / 7

_PIXELS = 512
_GAP_SHARE = 0.1  # of the rows
_LEAST_GAP = 30  # frames

# In units of the localization precision.
_FINE_PIXEL = 0.5
_COARSE_PIXEL = 3
_HANDOVER = 12  # longer periods come from the coarse image; the fine has too few samples there
_LONGEST_PERIOD = 400
_TAPER = 50

# Each half has a row of x, y and a weight for each localization.
Halves = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Curve:
    """The correlation of two half images against spatial frequency, in 1/nm."""

    frequency: Floats
    correlation: Floats

    def crossing(self) -> float | None:
        """The period in nm at which the curve falls below 1/7, if it does.

        Of several crossings, the one that leaves the most area above the threshold counts. The
        first alone would take the dips of a ring's or a lattice's spectrum for the end.
        """
        area = np.cumsum((self.correlation - THRESHOLD) * np.gradient(self.frequency))
        last = int(area.argmax())
        if area[last] <= 0 or last == len(area) - 1:
            return None
        pair = [last + 1, last]
        return 1 / float(np.interp(THRESHOLD, self.correlation[pair], self.frequency[pair]))

    @property
    def resolution(self) -> float | None:
        """The crossing, unless the curve stays so near 1/7 about it that noise has placed it."""
        period = self.crossing()
        if period is None:
            return None
        relative = self.frequency * period
        above = self.correlation[(relative > 0.5) & (relative <= 1)]
        below = self.correlation[(relative > 1) & (relative < 2)]
        steep = (above > 1.5 * THRESHOLD).any() and (below < THRESHOLD / 1.5).any()
        return period if steep else None


def split_in_time(rows: Rows) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """The early and the late rows of each channel, in equal numbers, with a gap between them.

    The gap keeps a blink, and most of a dye's repeats, out of the other half. Interleaved halves
    would also share the drift: after a jump, they hold the same double image and agree perfectly.
    """
    early, late = np.zeros((2, len(rows)), dtype=bool)
    channel = rows.channel_numbers()
    for number in range(channel.max(initial=-1) + 1):
        frame = rows.frame[own := channel == number]
        low, middle, high = np.quantile(frame, 0.5 + np.array([-0.5, 0, 0.5]) * _GAP_SHARE)
        early[own] = frame < min(low, middle - _LEAST_GAP / 2)
        late[own] = frame > max(high, middle + _LEAST_GAP / 2)
    return early, late


def edge_taper(raw: Floats, precision: float) -> Floats:
    """Weights that fade out toward the edges, which both halves share however little they hold."""
    low, high = np.quantile(raw[:, :2], [0.001, 0.999], axis=0)
    width = np.clip((high - low) / 4, precision, _TAPER * precision)
    depth = (np.minimum(raw[:, :2] - low, high - raw[:, :2]) / width).clip(0, 1)
    x, y = (np.sin(np.pi / 2 * depth) ** 2).T
    return np.asarray(x * y)


def ring_correlation(parts: Sequence[Halves], precision: float, pitch: float = 0) -> Curve:
    """One curve for several parts of a field, each given as its two halves.

    Given the `pitch` of a grid that marks the positions, the frequencies about its harmonics are
    left out: both halves hold the grid, which would pass for fine structure.
    """
    coarse, fine = (_curve(parts, size * precision, pitch) for size in (_COARSE_PIXEL, _FINE_PIXEL))
    handover = 1 / (_HANDOVER * precision)
    low = (coarse.frequency > 1 / (_LONGEST_PERIOD * precision)) & (coarse.frequency < handover)
    high = fine.frequency >= handover
    return Curve(
        np.concatenate([coarse.frequency[low], fine.frequency[high]]),
        np.concatenate([coarse.correlation[low], fine.correlation[high]]),
    )


def _curve(parts: Sequence[Halves], pixel: float, pitch: float) -> Curve:
    ring, weight = _rings()
    if pitch:
        harmonics = np.array(_frequencies()) * pitch / pixel
        nearest = np.rint(harmonics)
        weight = weight * ~((np.abs(harmonics - nearest) < 0.25).all(axis=0) & nearest.any(axis=0))
    spectra = [[_spectrum(half, pixel) for half in halves] for halves in parts]

    def ring_sums(first: int, second: int) -> Floats:
        products = sum((pair[first] * pair[second].conj()).real for pair in spectra)
        return np.asarray(np.bincount(ring, weight * products)[1 : _PIXELS // 2], dtype=float)

    power = ring_sums(0, 0) * ring_sums(1, 1)
    correlation = ring_sums(0, 1) / np.sqrt(power).clip(np.finfo(float).tiny)
    # A running mean over a fifth of the frequency.
    index = np.arange(len(correlation))
    reach = np.minimum(1 + index // 10, index)
    low, high = index - reach, np.minimum(index + reach + 1, len(index))
    total = np.concatenate([[0], correlation.cumsum()])
    return Curve((index + 1) / (_PIXELS * pixel), (total[high] - total[low]) / (high - low))


def _spectrum(points: Floats, pixel: float) -> NDArray[Any]:
    # Folding the field onto one tile samples its spectrum exactly, at a cost free of its area.
    x, y = (np.floor(points[:, axis] / pixel).astype(np.int64) % _PIXELS for axis in (0, 1))
    image = np.bincount(x * _PIXELS + y, points[:, 2], minlength=_PIXELS**2).astype(np.float32)
    return np.fft.rfft2(image.reshape(_PIXELS, _PIXELS)).ravel()


def _frequencies() -> list[Floats]:
    """In x and in y, per pixel, for each entry of a spectrum."""
    grids = np.meshgrid(np.fft.fftfreq(_PIXELS), np.fft.rfftfreq(_PIXELS), indexing="ij")
    return [grid.ravel() for grid in grids]


@cache
def _rings() -> tuple[NDArray[np.intp], NDArray[np.float32]]:
    """The ring of each frequency, and its weight: most stand for their mirror image too."""
    u, v = _frequencies()
    ring = np.rint(_PIXELS * np.sqrt(u**2 + v**2)).astype(np.intp)
    return ring, np.where(v > 0, 2, 1).astype(np.float32)
