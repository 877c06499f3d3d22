"""The rows that the report shows. Only a few hundred thousand are ever corrected or binned."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..localizations import Localizations
from ..trace import Spot, Trace

Floats = NDArray[np.float64]

_SAMPLE_ROWS = 200_000

# In units of the localization precision.
FEATURE = 4
_PIXEL_RADIUS = 3
_SPOT_RADIUS = 10


@dataclass(frozen=True)
class Rows:
    """Some localizations, before and after the correction. `index` counts rows of the table."""

    index: NDArray[np.intp]
    frame: NDArray[np.int64]
    raw: Floats
    corrected: Floats
    channel: NDArray[Any] | None

    def __len__(self) -> int:
        return len(self.frame)

    def channel_numbers(self) -> NDArray[np.intp]:
        """From 0, whatever the labels are."""
        if self.channel is None:
            return np.zeros(len(self), np.intp)
        labels = self.channel if self.channel.dtype.kind in "biuf" else self.channel.astype(str)
        return np.unique(labels, return_inverse=True)[1]

    def where(self, keep: NDArray[np.bool_]) -> Rows:
        raw, corrected = (xyz.compress(keep, axis=0) for xyz in (self.raw, self.corrected))
        channel = None if self.channel is None else self.channel[keep]
        return Rows(self.index[keep], self.frame[keep], raw, corrected, channel)


@dataclass(frozen=True)
class Window:
    """A square of the plane."""

    centre: Floats
    side: float

    @classmethod
    def around(cls, points: Floats, tail: float) -> Window:
        """The square that holds the points, but for that share at either end of each axis."""
        low, high = np.quantile(points[:, :2], [tail, 1 - tail], axis=0, method="nearest")
        return cls((low + high) / 2, float(np.max(high - low)))

    def distance(self, points: Floats) -> Floats:
        """The half side of the smallest such square that holds each point."""
        x, y = (np.abs(points[:, axis] - self.centre[axis]) for axis in (0, 1))
        return np.asarray(np.maximum(x, y))

    def holds(self, points: Floats) -> NDArray[np.bool_]:
        return self.distance(points) <= self.side / 2


class Field:
    """A table and its drift, with the same frame numbers and axes.

    Attributes:
        sample: rows drawn evenly from the table, without the stray ones.
        extent: the square that holds the corrected sample.
        precision: the typical lateral precision, which sets every length in the report.
        mean_drift: where the raw image lies, on average, from the corrected one.
        bending: the furthest that the deformation moves a row, in x and in y.
        travel: the range of the drift in x and in y, with that of the deformation.
        beads: each bead, loose or not, with its (x, y) in the corrected image.
    """

    def __init__(self, locs: Localizations, drift: Trace) -> None:
        self.locs, self.drift = locs, drift
        self.dims = min(locs.position.shape[1], drift.values.shape[1])
        index = np.arange(min(len(locs), _SAMPLE_ROWS))
        if len(locs) > _SAMPLE_ROWS:
            # At random, since a stride could lock on to one bead of every frame.
            index = np.sort(np.random.default_rng(0).integers(len(locs), size=_SAMPLE_ROWS))
        sample = self.rows(index)
        sample = sample.where(Window(np.zeros(2), np.finfo(float).max).holds(sample.raw))
        self.extent, self.mean_drift = Window(np.zeros(2), 0.0), np.zeros(self.dims)
        if len(sample):
            bulk = Window.around(sample.corrected, 0.05)
            sample = sample.where(Window(bulk.centre, 5 * bulk.side).holds(sample.corrected))
        if len(sample):
            self.extent = Window.around(sample.corrected, 0.0002)
            self.mean_drift = drift._at_frames(sample.frame).mean(axis=0)[: self.dims]
        self.sample, self.bending = sample, np.zeros(2)
        if drift.deformation and len(sample):
            self.bending = np.abs(drift.deformation.at(sample.frame, sample.raw[:, :2])).max(axis=0)
        self.travel = np.ptp(drift.values[:, :2], axis=0) + 2 * self.bending
        self.precision = self._typical_precision(index)
        self.extent = Window(self.extent.centre, max(1.06 * self.extent.side, 30 * self.precision))
        self.beads = [(spot, self._place(spot)) for spot in drift.spots if spot.kind != "hot pixel"]

    def rows(self, index: NDArray[Any]) -> Rows:
        locs = self.locs
        frame = locs.frame[index].astype(np.int64)
        raw = np.column_stack([axis[index] for axis in locs.position.T[: self.dims]]).astype(float)
        corrected = self.drift._corrected(frame, raw)
        channel = None if locs.channel is None else locs.channel[index]
        return Rows(index, frame, raw, corrected, channel)

    def near(self, window: Window) -> Rows:
        """The rows in that rectangle of the camera over which the window drifts."""
        lateral = self.drift.values[:, :2]
        half = window.side / 2 + self.reshaping(window)
        return self.on_camera(
            window.centre - half + lateral.min(axis=0), window.centre + half + lateral.max(axis=0)
        )

    def reshaping(self, window: Window) -> float:
        """About the furthest that the trace's deformation and map move a row of the window."""
        if (linear := self.drift.map) is None:
            return float(self.bending.max())
        distance = np.abs(window.centre - linear.centre) + window.side / 2
        return float((np.abs(linear.matrix - np.eye(2)) @ distance + self.bending).max())

    def on_camera(self, low: Floats, high: Floats) -> Rows:
        """The rows whose raw x and y lie between those corners."""
        x, y = self.locs.position.T[:2]
        index = np.flatnonzero((x >= low[0]) & (x <= high[0]))
        y = y[index]
        return self.rows(index[(y >= low[1]) & (y <= high[1])])

    def holding(self, rows: int, centre: Floats) -> Window:
        """The window about `centre` that holds about that many rows of the table."""
        distance = Window(centre, 0).distance(self.sample.corrected)
        return Window(centre, 2 * float(np.quantile(distance, min(1, rows / len(self.locs)))))

    def bead_window(self, place: Floats) -> Window:
        return Window(place, 2 * _SPOT_RADIUS * self.precision)

    def camera_lights(self) -> dict[str, list[tuple[float, ...]]]:
        """The raw places of the pixels that give localizations by themselves, by kind."""
        return {
            "hot pixel": [spot.position for spot in self.drift.spots if spot.kind == "hot pixel"],
            "noisy pixel": [place for mark in self.drift.camera_marks for place in mark.places],
        }

    def molecules(self, rows: Rows) -> Rows:
        """Without the beads and the camera's own lights, which would outshine everything else."""
        radius = _SPOT_RADIUS * self.precision
        lights = self.camera_lights()
        drop = _beside(rows.corrected, [place for _, place in self.beads], radius)
        drop |= _beside(rows.raw, lights["hot pixel"], radius)
        drop |= _beside(rows.raw, lights["noisy pixel"], _PIXEL_RADIUS * self.precision)
        return rows.where(~drop) if drop.any() else rows

    def _place(self, bead: Spot) -> Floats:
        """The brightest place that the bead can have: its mean is raw, over frames not known."""
        lateral = self.drift.values[:, :2]
        middle = np.array(bead.position[:2]) - (lateral.min(axis=0) + lateral.max(axis=0)) / 2
        reach = Window(middle, self.travel.max() + self.bead_window(middle).side)
        points = self.sample.corrected[reach.holds(self.sample.corrected), :2]
        if not len(points):
            return np.asarray(middle)
        cell = np.unique(cell_keys(points, FEATURE * self.precision), return_inverse=True)[1]
        brightest = points[cell == np.bincount(cell).argmax()].mean(axis=0)
        return np.asarray(np.median(points[self.bead_window(brightest).holds(points)], axis=0))

    def _typical_precision(self, index: NDArray[Any]) -> float:
        stated = self.locs.precision
        for values in (
            self.drift.precision and self.drift.precision[:2],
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


def _beside(
    points: Floats, places: Iterable[Sequence[float] | Floats], radius: float
) -> NDArray[np.bool_]:
    """True of each point within `radius` of a place, and of none beyond 1.5 radii on an axis."""
    centres = np.array([place[:2] for place in places]).reshape(-1, 1, 2)
    if not len(centres):
        return np.zeros(len(points), dtype=bool)
    cell = radius / 2
    steps = cell * np.array([(x, y) for x in range(-2, 3) for y in range(-2, 3)])
    taken = np.unique(cell_keys((centres + steps).reshape(-1, 2), cell))
    keys = cell_keys(points, cell)
    return np.asarray(taken.take(np.searchsorted(taken, keys), mode="clip") == keys)
