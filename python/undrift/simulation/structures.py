"""Where the molecules are."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError

Points = NDArray[np.float64]

_MOST_SITES = 20_000_000


@dataclass(frozen=True)
class Region:
    """The part of the sample that the camera ever sees, and the camera's own field."""

    low: Points
    high: Points
    field: Points

    @property
    def area(self) -> float:
        return float(np.prod((self.high - self.low)[:2]))

    def uniform(self, count: int, rng: np.random.Generator) -> Points:
        return self.low + rng.random((count, len(self.low))) * (self.high - self.low)

    def scatter(self, per_square_micron: float, rng: np.random.Generator) -> Points:
        return self.uniform(max(1, round(per_square_micron * self.area / 1e6)), rng)

    def wrap(self, points: Points) -> Points:
        """What leaves the region returns at the far side, so the density is even."""
        return self.low + (points - self.low) % (self.high - self.low)


@dataclass(frozen=True)
class Structure:
    """Molecules sit at `anchors`, give or take `blur`; the share `diffuse` sits anywhere.

    An `upright` structure is the same at every z.
    """

    anchors: Points
    blur: float = 0.0
    diffuse: float = 0.0
    upright: bool = False

    def molecules(self, count: int, region: Region, rng: np.random.Generator) -> Points:
        points: Points = self.anchors.take(rng.integers(len(self.anchors), size=count), axis=0)
        if self.blur:
            points += self.blur * rng.standard_normal(points.shape, dtype=np.float32)
        if self.diffuse:
            loose = np.flatnonzero(rng.random(count) < self.diffuse)
            points[loose] = region.uniform(len(loose), rng)
        if self.upright:
            points[:, 2:] = region.uniform(count, rng)[:, 2:]
        return points


def _copies(centres: Points, pattern: NDArray[Any], rng: np.random.Generator) -> Points:
    """A flat pattern, given as x + iy, turned at random about each centre: (centres, sites, d)."""
    turned = np.exp(2j * np.pi * rng.random((len(centres), 1))) * pattern
    points = np.repeat(centres[:, None], len(pattern), axis=1)
    points[..., 0] += turned.real
    points[..., 1] += turned.imag
    return points


def _filaments(region: Region, density: float, rng: np.random.Generator) -> Structure:
    step, length, persistence = 10.0, 5000.0, 20_000.0
    centres = region.scatter(0.3 * density, rng)
    shape = (len(centres), round(length / step))
    heading = rng.normal(0, np.sqrt(2 * step / persistence), shape).cumsum(axis=1)
    heading += rng.uniform(0, 2 * np.pi, (len(centres), 1))
    climb = np.broadcast_to(rng.normal(0, 0.03, (len(centres), 1)), shape)
    path = step * np.stack([np.cos(heading), np.sin(heading), climb], axis=-1).cumsum(axis=1)
    points = centres[:, None] + (path - path.mean(axis=1, keepdims=True))[..., : centres.shape[1]]
    return Structure(np.concatenate(region.wrap(points)), blur=12.0)


def _origami(region: Region, density: float, rng: np.random.Generator) -> Structure:
    grid = np.array([complex(x, y) for x in (-30, -10, 10, 30) for y in (-20, 0, 20)])
    return Structure(np.concatenate(_copies(region.scatter(2 * density, rng), grid, rng)))


def _pores(region: Region, density: float, rng: np.random.Generator) -> Structure:
    corners = 54.0 * np.exp(2j * np.pi * np.arange(16) / 8)
    points = _copies(region.scatter(3 * density, rng), corners, rng)
    points[:, :8, 2:] -= 25.0
    points[:, 8:, 2:] += 25.0
    return Structure(np.concatenate(points))


def _clusters(region: Region, density: float, rng: np.random.Generator) -> Structure:
    return Structure(region.scatter(3 * density, rng), blur=30.0)


def _sites(region: Region, density: float, rng: np.random.Generator) -> Structure:
    return Structure(region.scatter(2 * density, rng))


def _uniform(region: Region, density: float, rng: np.random.Generator) -> Structure:
    return Structure(region.uniform(1, rng), diffuse=1.0)


def _columns(region: Region, density: float, rng: np.random.Generator) -> Structure:
    return Structure(region.scatter(3 * density, rng), blur=12.0, upright=True)


def _lattice(
    region: Region, density: float, rng: np.random.Generator, period: float = 200.0, *, angle: float
) -> Structure:
    """One flat crystal across the region, with `angle` between its rows, turned at random."""
    span = (region.high - region.low)[:2]
    reach = np.ceil(np.hypot(*span) / 2 / (period * np.sin(angle)))
    _require_few_sites((2 * reach + 1) ** 2, period)
    steps = period * np.arange(-reach, reach + 1)
    pattern = np.add.outer(steps, steps * np.exp(1j * angle)).ravel()
    sites = _copies((region.low + region.high)[None] / 2, pattern, rng)[0]
    sites = sites[((sites >= region.low) & (sites <= region.high)).all(axis=1)]
    labelled = max(1, round(min(density, 1) * len(sites)))
    return Structure(sites[rng.choice(len(sites), labelled, replace=False)])


def _axons(
    region: Region, density: float, rng: np.random.Generator, period: float = 190.0
) -> Structure:
    """A bundle of nearly parallel tubes, labelled in rings as the spectrin skeleton is."""
    length, fan, sites_per_ring = 10_000.0, 0.1, 48
    centres = region.scatter(0.04 * density, rng)
    _require_few_sites(len(centres) * sites_per_ring * length / period, period)
    shape = (len(centres), 1, 1)
    along = np.arange(-length / 2, length / 2, period)[:, None]
    turns = rng.random((len(centres), len(along), sites_per_ring))
    ring = rng.uniform(150, 300, shape) * np.exp(2j * np.pi * turns)
    flat = (along + 1j * ring.real) * np.exp(1j * rng.normal(rng.uniform(0, np.pi), fan, shape))
    offsets = np.stack([flat.real, flat.imag, ring.imag], axis=-1)[..., : centres.shape[1]]
    points = region.wrap(centres[:, None, None] + offsets)
    return Structure(points.reshape(-1, centres.shape[1]), blur=15.0)


def _require_few_sites(sites: float, period: float) -> None:
    if sites > _MOST_SITES:
        raise InputError(
            f"period is {period}, which makes over {_MOST_SITES:,} sites; "
            "choose a longer one or a smaller field"
        )


def _paper_image(features: NDArray[np.bool_], region: Region) -> Structure:
    """An image of Elmokadem and Yu (2015): a tenth of the molecules lie in its features."""
    pixel = region.field / features.shape
    anchors = np.zeros((np.count_nonzero(features), len(region.low)))
    anchors[:, :2] = (np.argwhere(features) + 0.5) * pixel
    # Half a pixel is the least blur that hides the grid.
    return Structure(anchors, blur=float(pixel.max()) / 2, diffuse=0.9)


# The paper gives the image's 500 × 500 pixels but not the features' sizes. Here the features
# of each image cover about 1,600 pixels, so the three have the same contrast.
def _blocks(region: Region, density: float, rng: np.random.Generator) -> Structure:
    band = np.zeros(500, dtype=bool)
    band[220:240] = band[260:280] = True
    return _paper_image(np.outer(band, band), region)


def _lines(region: Region, density: float, rng: np.random.Generator) -> Structure:
    features = np.zeros((500, 500), dtype=bool)
    for start in (225, 275):
        features[start : start + 2, 150:350] = features[150:350, start : start + 2] = True
    return _paper_image(features, region)


def _spots(region: Region, density: float, rng: np.random.Generator) -> Structure:
    features = np.zeros((500, 500), dtype=bool)
    for x, y in rng.integers(100, 400, (100, 2)):
        features[x : x + 4, y : y + 4] = True
    return _paper_image(features, region)


PERIODIC: dict[str, Callable[..., Structure]] = {
    "square": partial(_lattice, angle=np.pi / 2),
    "hexagonal": partial(_lattice, angle=np.pi / 3),
    "axons": _axons,
}
"""The structures that also take a `period`."""

STRUCTURES: dict[str, Callable[[Region, float, np.random.Generator], Structure]] = {
    "filaments": _filaments,
    "origami": _origami,
    "pores": _pores,
    "clusters": _clusters,
    "sites": _sites,
    "uniform": _uniform,
    "columns": _columns,
    **PERIODIC,
    "blocks": _blocks,
    "lines": _lines,
    "spots": _spots,
}
