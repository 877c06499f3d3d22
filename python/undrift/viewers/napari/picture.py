"""Localizations as an image pyramid whose tiles are drawn when napari asks for them.

A Points layer of millions of rows is too slow to pan, and one fixed image is either coarse or huge.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from ...errors import InputError
from ...localizations import Localizations
from ...report.channels import COLOURS
from ...report.field import Window
from ...report.images import white_levels

Pixels = NDArray[np.float32]

_TILE = 256
_KEPT_TILES = 320
_DRAWN_AHEAD = 2048  # pixels: levels up to this side take all the rows to draw
_LARGEST_READ = 2**27  # pixels
_SAMPLE_ROWS = 100_000
_SAMPLE_TILES = 6
_STRAY_SHARE = 0.0002
_UNSTATED_PRECISION = 4.0  # nm
_BLUR = 0.4  # precisions, as in the report
_LEAST_BLUR = 0.8  # pixels


@dataclass(frozen=True)
class Grid:
    """The finest pixels: the x and y of their corner and their size in nm, and the rows and columns
    of them. Each of the `levels` has pixels of twice the size before.
    """

    corner: tuple[float, float]
    pixel: float
    shape: tuple[int, int]
    levels: int

    @classmethod
    def around(cls, position: NDArray[Any], pixel: float) -> Grid:
        """All the rows but for far strays, which would shrink the rest to a dot."""
        places = position[np.isfinite(position[:, :2]).all(axis=1), :2]
        if not len(places):
            raise InputError("no row has a position")
        bulk = Window.around(_sample(places), _STRAY_SHARE)
        places = places[Window(bulk.centre, 3 * bulk.side).holds(places)]
        margin = 16 * pixel
        left, top = (float(axis.min()) - margin for axis in places.T)
        right, bottom = (float(axis.max()) + margin for axis in places.T)
        levels = 1 + max(1, math.ceil(math.log2(max(right - left, bottom - top) / pixel / _TILE)))
        step = 2 ** (levels - 1)
        rows, columns = (step * math.ceil(nm / pixel / step) for nm in (bottom - top, right - left))
        return cls((left, top), pixel, (rows, columns), levels)


def typical_precision(locs: Localizations) -> float:
    if locs.precision is not None:
        stated = _sample(locs.precision.reshape(len(locs), -1)[:, 0])
        if (stated := stated[np.isfinite(stated) & (stated > 0)]).size:
            return float(np.median(stated))
    return _UNSTATED_PRECISION


class Picture:
    """The density of the rows, seen from above. Up to four channels get the report's colours.

    Attributes:
        levels: for a multiscale Image layer, in which 1 is white.
    """

    def __init__(
        self, position: NDArray[Any], channel: NDArray[Any] | None, precision: float
    ) -> None:
        self.grid = grid = Grid.around(position, precision / 4)
        self._blur = _BLUR * precision / grid.pixel
        with np.errstate(over="ignore"):
            x, y = (
                ((position[:, axis] - np.float64(grid.corner[axis])) / grid.pixel).astype("f4")
                for axis in (0, 1)
            )
        inside = np.flatnonzero((x >= 0) & (x < grid.shape[1]) & (y >= 0) & (y < grid.shape[0]))
        # In order of y, the rows of a tile lie within one slice.
        order = inside[np.argsort(y[inside])]
        self._x, self._y = x[order], y[order]
        self.channels, number = _numbered(channel, len(x))
        self._channel = number[order]
        self._density = lru_cache(_KEPT_TILES)(self._draw)
        self._white = [self._white_level(level) for level in range(grid.levels)]
        self.levels = [Level(self, level) for level in range(grid.levels)]
        for level in self.levels:
            if max(level.shape) <= _DRAWN_AHEAD:
                level[:, :]

    def region(self, level: int, rows: range, columns: range) -> Pixels:
        """(rows, columns), and then red, green and blue if there are channels."""
        if len(rows) * len(columns) > _LARGEST_READ:
            raise InputError("this layer is too large to copy whole; save it with undrift's panel")
        down, across = (
            range(span.start // _TILE, max(span.start, span.stop - 1) // _TILE + 1)
            for span in (rows, columns)
        )
        tiles = np.block([[self._density(level, row, at) for at in across] for row in down])
        top, left = rows.start % _TILE, columns.start % _TILE
        layers = tiles[:, top : top + len(rows), left : left + len(columns)]
        layers = layers / self._white[level][:, None, None]
        if not self.channels:
            return np.asarray(layers[0])
        colours = np.array(COLOURS[: len(layers)], np.float32)
        return np.tensordot(layers.clip(0, 1), colours, (0, 0))

    def _draw(self, level: int, row: int, column: int) -> Pixels:
        """A layer of counts for each channel, blurred with the rows just beyond the tile."""
        step = 2**level
        blur = max(self._blur / step, _LEAST_BLUR)
        reach = math.ceil(3 * blur)
        side, count = _TILE + 2 * reach, max(1, len(self.channels))
        top, left = row * _TILE - reach, column * _TILE - reach
        band = slice(*np.searchsorted(self._y, np.array([top, top + side], "f4") * step))
        x = self._x[band]
        near = np.flatnonzero((x >= left * step) & (x < (left + side) * step))
        x, y = ((axis[band][near] / step).astype(np.intp) for axis in (self._x, self._y))
        cell = (self._channel[band][near].astype(np.intp) * side + y - top) * side + x - left
        counts = np.bincount(cell, minlength=count * side**2).reshape(count, side, side)
        blurred = gaussian_filter(counts.astype(np.float32), blur, radius=reach, axes=(1, 2))
        return np.asarray(blurred[:, reach:-reach, reach:-reach])

    def _white_level(self, level: int) -> Pixels:
        """One for the whole level, so that the brightness stays put while the view is panned."""
        tiles = set()
        for number in range(max(1, len(self.channels))):
            own = _sample(self._channel) == number
            ys, xs = _sample(self._y)[own], _sample(self._x)[own]
            for at in np.linspace(0, len(ys), _SAMPLE_TILES + 2)[1:-1] if len(ys) else ():
                tiles.add((int(ys[int(at)]) // _TILE >> level, int(xs[int(at)]) // _TILE >> level))
        layers = np.concatenate([self._density(level, *tile) for tile in tiles], axis=1)
        return white_levels(layers.astype(float)).astype(np.float32)


class Level:
    """One level of a picture, with as much of an array as napari asks for."""

    dtype = np.dtype(np.float32)

    def __init__(self, picture: Picture, level: int) -> None:
        self._picture, self._level = picture, level
        rows, columns = (side >> level for side in picture.grid.shape)
        self.shape = (rows, columns, 3) if picture.channels else (rows, columns)
        self.ndim, self.size = len(self.shape), math.prod(self.shape)

    def __getitem__(self, key: Any) -> Pixels:
        keys = [*(key if isinstance(key, tuple) else [key]), slice(None)]
        spans, within = [], []
        for part, side in zip(keys, self.shape[:2], strict=False):
            asked = range(side)[part]
            ends = [asked] if isinstance(asked, int) else [*asked[:1], *asked[-1:]]
            spans.append(range(min(ends, default=0), max(ends, default=-1) + 1))
            within.append(0 if isinstance(asked, int) else slice(None, None, asked.step))
        region = self._picture.region(self._level, *spans)
        return np.asarray(region[(*within, *keys[2:-1])])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Pixels:
        return np.asarray(self[:, :], dtype)


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: 1 + len(values) // _SAMPLE_ROWS]


def _numbered(channel: NDArray[Any] | None, rows: int) -> tuple[list[str], NDArray[np.uint8]]:
    """The labels, and each row's place among them. No labels for one channel, or for too many."""
    if channel is not None:
        number, labels = pandas.factorize(channel, sort=True, use_na_sentinel=False)
        if 1 < len(labels) <= len(COLOURS):
            return [str(label).removesuffix(".0") for label in labels], number.astype(np.uint8)
    return [], np.zeros(rows, np.uint8)
