"""The rows that the report shows. Only a few hundred thousand are ever corrected or binned."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..localizations import Localizations
from ..trace import Trace

Floats = NDArray[np.float64]

_SAMPLE_ROWS = 200_000
_CROP_ROWS = 1500  # fewer make no picture

# In units of the localization precision.
_CROP_SIDE = 100
_LONGEST_STREAK = 400
_FEATURE = 4
_SPOT_RADIUS = 10


@dataclass(frozen=True)
class Rows:
    """Some localizations, before and after the correction."""

    frame: NDArray[np.int64]
    raw: Floats
    corrected: Floats
    channel: NDArray[Any] | None

    def __len__(self) -> int:
        return len(self.frame)

    def where(self, keep: NDArray[np.bool_]) -> Rows:
        raw, corrected = (xyz.compress(keep, axis=0) for xyz in (self.raw, self.corrected))
        channel = None if self.channel is None else self.channel[keep]
        return Rows(self.frame[keep], raw, corrected, channel)


@dataclass(frozen=True)
class Window:
    """A square of the plane."""

    centre: Floats
    side: float

    def distance(self, points: Floats) -> Floats:
        """The half side of the smallest such square that holds each point."""
        x, y = (np.abs(points[:, axis] - self.centre[axis]) for axis in (0, 1))
        return np.asarray(np.maximum(x, y))

    def holds(self, points: Floats) -> NDArray[np.bool_]:
        return self.distance(points) <= self.side / 2


class Field:
    """A table and its drift.

    Attributes:
        sample: rows drawn evenly from the table, without the stray ones.
        extent: the square that holds the corrected sample.
        precision: the typical lateral precision, which sets every length in the report.
        mean_drift: where the raw image lies, on average, from the corrected one.
    """

    def __init__(self, locs: Localizations, drift: Trace) -> None:
        self._locs, self._drift = locs, drift
        self.dims = min(locs.position.shape[1], drift.values.shape[1])
        index = np.arange(min(len(locs), _SAMPLE_ROWS))
        if len(locs) > _SAMPLE_ROWS:
            # At random, since a stride could lock on to one bead of every frame.
            index = np.sort(np.random.default_rng(0).integers(len(locs), size=_SAMPLE_ROWS))
        sample = self._rows(index)
        sample = sample.where(Window(np.zeros(2), np.finfo(float).max).holds(sample.raw))
        self.extent, self.mean_drift = Window(np.zeros(2), 0.0), np.zeros(self.dims)
        if len(sample):
            bulk = _bounds(sample.corrected, 0.05)
            sample = sample.where(Window(bulk.centre, 5 * bulk.side).holds(sample.corrected))
        if len(sample):
            self.extent = _bounds(sample.corrected, 0.0002)
            self.mean_drift = drift.at(sample.frame).mean(axis=0)[: self.dims]
        self.sample = sample
        self.precision = self._typical_precision(index)
        self.extent = Window(self.extent.centre, max(1.02 * self.extent.side, 30 * self.precision))

    def near(self, window: Window) -> Rows:
        """Every row that the window holds, when corrected or when only centred by `mean_drift`."""
        lateral = self._drift.values[:, :2]
        low = window.centre - window.side / 2 + lateral.min(axis=0)
        high = window.centre + window.side / 2 + lateral.max(axis=0)
        x, y = self._locs.position.T[:2]
        index = np.flatnonzero((x >= low[0]) & (x <= high[0]))
        y = y[index]
        return self._rows(index[(y >= low[1]) & (y <= high[1])])

    def molecules(self, rows: Rows) -> Rows:
        """Without the beads and hot pixels, which would outshine everything else."""
        keep = np.ones(len(rows), dtype=bool)
        for spot in self._drift.spots:
            place, side = np.array(spot.position[:2]), 2 * _SPOT_RADIUS * self.precision
            if spot.kind == "hot pixel":
                keep &= ~Window(place, side).holds(rows.raw)
            else:
                keep &= ~Window(place - self.mean_drift[:2], side).holds(rows.corrected)
        return rows if keep.all() else rows.where(keep)

    def crop(self) -> Window:
        """A window on the richest structure, wide enough to show the drift."""
        streak = 2 * np.ptp(self._drift.values[:, :2], axis=0).max()
        side = np.clip(streak, _CROP_SIDE * self.precision, _LONGEST_STREAK * self.precision)
        if side >= self.extent.side:
            return self.extent
        rows = self.molecules(self.sample)
        centre = _richest(rows if len(rows) else self.sample, side, _FEATURE * self.precision)
        enough = self.holding(min(_CROP_ROWS, len(self._locs) // 10), centre)
        return Window(centre, float(np.clip(enough.side, side, self.extent.side)))

    def holding(self, rows: int, centre: Floats) -> Window:
        """The window about `centre` that holds about that many rows of the table."""
        distance = Window(centre, 0).distance(self.sample.corrected)
        return Window(centre, 2 * float(np.quantile(distance, min(1, rows / len(self._locs)))))

    def _rows(self, index: NDArray[Any]) -> Rows:
        locs = self._locs
        frame = locs.frame[index].astype(np.int64)
        raw = np.column_stack([axis[index] for axis in locs.position.T[: self.dims]]).astype(float)
        corrected = raw - self._drift.at(frame)[:, : self.dims]
        return Rows(frame, raw, corrected, None if locs.channel is None else locs.channel[index])

    def _typical_precision(self, index: NDArray[Any]) -> float:
        stated = self._locs.precision
        for values in (
            self._drift.precision and self._drift.precision[:2],
            None if stated is None else (stated if stated.ndim == 1 else stated[:, 0])[index],
            self.extent.side / 1000,
        ):
            known = np.asarray(values, dtype=float)
            if (known := known[np.isfinite(known) & (known > 0)]).size:
                return float(np.median(known))
        return 1.0


def cell_keys(points: Floats, side: float) -> NDArray[np.int64]:
    """One number for each square cell of the plane. They repeat every 2²⁰ cells."""
    x, y = (np.floor(points[:, axis] / side).astype(np.int64) & 0xFFFFF for axis in (0, 1))
    return np.asarray(x << 20 | y)


def _bounds(points: Floats, tail: float) -> Window:
    low, high = np.quantile(points[:, :2], [tail, 1 - tail], axis=0, method="nearest")
    return Window((low + high) / 2, float(np.max(high - low)))


def _richest(rows: Rows, side: float, feature: float) -> Floats:
    """The middle of the window with the most places that are seen both early and late."""
    _, cell, counts = np.unique(
        cell_keys(rows.corrected, feature), return_inverse=True, return_counts=True
    )
    places = np.empty((len(counts), 2))
    places[cell] = rows.corrected[:, :2]
    late = np.bincount(cell, rows.frame > np.median(rows.frame))
    # The root keeps one bright point from outweighing many features; the addend breaks ties.
    score = (late * (counts - late)) ** 0.25 + 0.01

    def best_tile(shift: tuple[float, float]) -> NDArray[np.bool_]:
        tile = np.unique(cell_keys(places + shift, side), return_inverse=True)[1]
        return np.asarray(tile == np.bincount(tile, score).argmax())

    tiles = [best_tile((x, y)) for x in (0, side / 2) for y in (0, side / 2)]
    best = max(tiles, key=lambda tile: score[tile].sum())
    return np.asarray(np.average(places[best], axis=0, weights=score[best]))
