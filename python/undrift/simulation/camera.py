"""What stays with the camera while the sample drifts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .limits import require, require_count, require_positive, require_share
from .rows import CAMERA, Rows
from .structures import Points

_FALSE_Z = 100.0  # nm: the spread of the z that a fit gives to what is no molecule


@dataclass(frozen=True, kw_only=True)
class Camera:
    """The flaws of the camera, the light and the fit. Lengths are nm. `Camera()` has none.

    Shares are of all the rows, before any picks. The camera's rows come on top of the sample's,
    and state the same precision. A noisy pixel or a speck gives at most one row in a frame, which
    can keep it below its share.

    Attributes:
        pixel: the pitch of the pixels.
        corner: the x and y of a corner of one pixel.
        noisy_pixels: the number of pixels whose noise is taken for a molecule, in random frames.
        noisy_share: the share of the rows that they make.
        rate_spread: the standard deviation of log(rate) between noisy pixels, and between specks.
        dust: the number of specks in the light path.
        dust_share: the share of the rows that they make.
        dust_width: the standard deviation of the fits about a speck.
        false_fits: the share of the rows that are fits to noise, near the centre of any pixel.
        scatter: the standard deviation of false fits and noisy pixels' fits about the centre.
        locking: the pull of the fit towards the pixel's centre, from 0 to below 1. The density
            there rises by 1 / (1 − locking).
        beam: the 1/e² radius of a Gaussian beam on the middle of the field. Molecules are
            detected in proportion to the light.
        fringes: the contrast of straight interference fringes in the light, from 0 to below 1.
        fringe_period: their spacing.
        picks: the number of circles, drawn on the uncorrected image, to which the table is cut.
        pick_radius: their radius.
        depth: the depth of field, centred on z = 0. Fits beyond it are dropped.
        soft_depth: detection instead fades as a Gaussian in z, to half at the ends of `depth`.
    """

    pixel: float = 100.0
    corner: float = 0.0
    noisy_pixels: int = 0
    noisy_share: float = 0.05
    rate_spread: float = 1.0
    dust: int = 0
    dust_share: float = 0.05
    dust_width: float = 150.0
    false_fits: float = 0.0
    scatter: float = 10.0
    locking: float = 0.0
    beam: float | None = None
    fringes: float = 0.0
    fringe_period: float = 2000.0
    picks: int = 0
    pick_radius: float = 200.0
    depth: float | None = None
    soft_depth: bool = False

    def __post_init__(self) -> None:
        require_count(noisy_pixels=self.noisy_pixels, dust=self.dust, picks=self.picks)
        require_positive(pixel=self.pixel, beam=self.beam, fringe_period=self.fringe_period)
        require_positive(pick_radius=self.pick_radius, depth=self.depth)
        require("at least 0", 0, np.inf, scatter=self.scatter, dust_width=self.dust_width)
        require("from 0 to below 10", 0, 10, rate_spread=self.rate_spread)
        require("finite", float(np.finfo(float).min), np.inf, corner=self.corner)
        require_share(noisy_share=self.noisy_share, dust_share=self.dust_share)
        require_share(false_fits=self.false_fits, locking=self.locking, fringes=self.fringes)
        if self._shares.sum() >= 1:
            raise InputError(
                f"noisy_share, dust_share and false_fits add up to {self._shares.sum():g}; "
                "keep them below 1, to leave rows for the sample"
            )
        if self.soft_depth and self.depth is None:
            raise InputError("soft_depth needs a depth")

    @property
    def _shares(self) -> NDArray[np.float64]:
        noisy = self.noisy_share if self.noisy_pixels else 0.0
        return np.array([noisy, self.dust_share if self.dust else 0.0, self.false_fits])

    def detect(self, rows: Rows, field: Points, rng: np.random.Generator) -> Rows:
        """Those of the rows, at their true places in the field, that are bright enough to fit."""
        if self.beam is None and not self.fringes and not self.soft_depth:
            return rows
        offset = rows.position[:, :2] - field / 2
        heading, phase = rng.uniform(0, 2 * np.pi, 2)
        across = offset[:, 0] * np.cos(heading) + offset[:, 1] * np.sin(heading)
        wave = np.cos(2 * np.pi * across / self.fringe_period + phase)
        light = (1 + self.fringes * wave) / (1 + self.fringes)
        if self.beam is not None:
            light *= np.exp(-2 * (offset**2).sum(axis=1) / self.beam**2)
        if self.soft_depth and self.depth is not None:
            light *= 0.5 ** ((2 * rows.position[:, 2] / self.depth) ** 2)
        # A molecule keeps its brightness, so dim light loses whole blinks and not single frames.
        needed = rng.random(len(light))
        lit = rows.molecule >= 0
        needed[lit] = rng.random(rows.molecule.max(initial=0) + 1)[rows.molecule[lit]]
        return rows.where(needed < light)

    def lock(self, position: Points) -> None:
        """Pulls the fits towards the centres of their pixels, in place."""
        if self.locking:
            phase = 2 * np.pi * (position[:, :2] - self.corner) / self.pixel
            position[:, :2] += self.locking * self.pixel / (2 * np.pi) * np.sin(phase)

    def in_depth(self, rows: Rows) -> Rows:
        if self.depth is None or self.soft_depth:
            return rows
        return rows.where(np.abs(rows.position[:, 2]) <= self.depth / 2)

    def marks(
        self, sample_rows: int, frames: int, field: Points, sigma: Points, rng: np.random.Generator
    ) -> list[Rows]:
        """The camera's own rows, for a movie whose precision on each axis is `sigma`."""
        noisy, dusty, false = np.rint(sample_rows * self._shares / (1 - self._shares.sum()))

        def places(count: int) -> Points:
            lateral = field * rng.random((count, 2))
            return np.hstack([lateral, rng.normal(0, _FALSE_Z, (count, len(sigma) - 2))])

        def pixel_centres(count: int) -> Points:
            centres = places(count)
            index = np.floor((centres[:, :2] - self.corner) / self.pixel)
            centres[:, :2] = self.corner + (index + 0.5) * self.pixel
            return centres

        def fits(frame: NDArray[np.int64], centres: Points, width: float) -> Rows:
            widths = np.append([width, width], sigma[2:])
            return Rows.of(frame, rng.normal(centres, widths), CAMERA)

        def flicker(centres: Points, rows: float, width: float) -> Rows:
            rate = rng.lognormal(0, self.rate_spread, len(centres))
            counts = rng.multinomial(int(rows), rate / rate.sum()).clip(max=frames)
            frame = np.concatenate([rng.choice(frames, count, replace=False) for count in counts])
            return fits(frame, np.repeat(centres, counts, axis=0), width)

        parts = []
        if noisy:
            parts.append(flicker(pixel_centres(self.noisy_pixels), noisy, self.scatter))
        if dusty:
            parts.append(flicker(places(self.dust), dusty, self.dust_width))
        if false:
            frame = rng.integers(frames, size=int(false))
            parts.append(fits(frame, pixel_centres(len(frame)), self.scatter))
        return parts

    def pick(self, rows: Rows, rng: np.random.Generator) -> Rows:
        """The rows inside circles about random rows, so that bright places are picked most."""
        if not self.picks or not len(rows.frame):
            return rows
        order = np.argsort(rows.position[:, 0])
        x, y = rows.position[order, 0], rows.position[order, 1]
        kept = np.zeros(len(order), dtype=bool)
        for centre in rng.integers(len(order), size=self.picks):
            ends = np.searchsorted(x, [x[centre] - self.pick_radius, x[centre] + self.pick_radius])
            strip = slice(*ends)
            inside = np.hypot(x[strip] - x[centre], y[strip] - y[centre]) < self.pick_radius
            kept[order[strip][inside]] = True
        return rows.where(kept)
