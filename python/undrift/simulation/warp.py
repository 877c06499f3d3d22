"""How the sample changes its shape."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from .limits import require, require_positive, require_share
from .structures import Points

Displacement = Callable[[NDArray[np.int64], Points], Points]
"""From frames and places in the sample to how far the warp has moved each, in nm."""

_WAVES = 6


@dataclass(frozen=True)
class Warp:
    """The changes of shape from the first frame to the last, about the middle of the field.

    `Warp()` is rigid. They add up, and all take the same course in time.

    Attributes:
        turn: in degrees, from x towards y.
        shrink: the share of every length in the plane that is lost; negative for swelling.
        shear: the share by which one direction grows, and the one across it shrinks.
        tilt: the slope that the plane gains, in nm of z for each nm along one direction.
        bend: the RMS per axis, in nm, of smooth waves in the plane.
        bend_length: their typical wavelength; by default the longer side of the field.
        loose: how far, in nm, a disc of the sample slides on its own.
        loose_share: the share of the field that the disc covers.
        settle_frames: the time constant of a course that slows down. By default it is steady.
    """

    turn: float = 0.0
    shrink: float = 0.0
    shear: float = 0.0
    tilt: float = 0.0
    bend: float = 0.0
    bend_length: float | None = None
    loose: float = 0.0
    loose_share: float = 0.2
    settle_frames: float | None = None

    def __post_init__(self) -> None:
        require("between -45 and 45", -45, 45, turn=self.turn)
        shares = {"shrink": self.shrink, "shear": self.shear, "tilt": self.tilt}
        require("between -0.5 and 0.5", -0.5, 0.5, **shares)
        require("at least 0", 0, np.inf, bend=self.bend, loose=self.loose)
        require_positive(bend_length=self.bend_length, settle_frames=self.settle_frames)
        require_share(loose_share=self.loose_share)

    @property
    def moves(self) -> bool:
        return any((self.turn, self.shrink, self.shear, self.tilt, self.bend, self.loose))

    def draw(
        self, frames: int, dims: int, low: Points, size: Points, rng: np.random.Generator
    ) -> Displacement:
        """Chooses the directions, the waves and the disc, for a field from `low` of that `size`."""
        if self.tilt and dims == 2:
            raise InputError("a tilt needs a 3D movie; give three values of precision")
        stretched, uphill, slide = _directions(rng, 3)
        length = self.bend_length or size.max()
        waves = _directions(rng, _WAVES) * rng.uniform(0.7, 1.3, (_WAVES, 1)) * 2 * np.pi / length
        radius = np.sqrt(self.loose_share * size.prod() / np.pi)
        return _DrawnWarp(
            self,
            self._course(frames),
            middle=low + size / 2,
            strain=self.shear * (2 * np.outer(stretched, stretched) - np.eye(2))
            - self.shrink * np.eye(2),
            slope=self.tilt * uphill,
            waves=waves,
            phases=rng.uniform(0, 2 * np.pi, _WAVES),
            heights=2 * self.bend / np.sqrt(_WAVES) * _directions(rng, _WAVES),
            disc=rng.uniform(-1, 1, 2) * (size / 2 - radius).clip(0),
            radius=radius,
            slide=self.loose * slide,
        )

    def _course(self, frames: int) -> NDArray[np.float64]:
        """From 0 in the first frame to 1 in the last."""
        course = np.arange(frames, dtype=float)
        if self.settle_frames is not None:
            course = -np.expm1(-course / self.settle_frames)
        return np.asarray(course / (course[-1] or 1))


@dataclass(frozen=True, eq=False)
class _DrawnWarp:
    """A warp with its random choices. `disc` is measured from `middle`."""

    warp: Warp
    course: NDArray[np.float64]
    middle: Points
    strain: Points
    slope: Points
    waves: Points
    phases: NDArray[np.float64]
    heights: Points
    disc: Points
    radius: float
    slide: Points

    def __call__(self, frame: NDArray[np.int64], places: Points) -> Points:
        offset, done = places[:, :2] - self.middle, self.course[frame]
        whole = offset @ self.strain
        if self.warp.bend:
            whole += np.sin(offset @ self.waves.T + self.phases) @ self.heights
        whole += np.outer(np.hypot(*(offset - self.disc).T) < self.radius, self.slide)
        x, y = (offset + done[:, None] * whole).T
        turned = (x + 1j * y) * np.exp(1j * np.radians(self.warp.turn) * done)
        moves = [
            turned.real - offset[:, 0],
            turned.imag - offset[:, 1],
            done * (offset @ self.slope),
        ]
        return np.column_stack(moves[: places.shape[1]])


def reach(displacement: Displacement, frames: int, size: Points, dims: int) -> Points:
    """(d,) about the furthest that any place of a field from 0 moves."""
    places = np.zeros((33 * 33, dims))
    places[:, :2] = size * np.array(list(np.ndindex(33, 33))) / 32
    return np.asarray(np.abs(displacement(np.full(len(places), frames - 1), places)).max(axis=0))


def _directions(rng: np.random.Generator, count: int) -> Points:
    angle = rng.uniform(0, 2 * np.pi, count)
    return np.column_stack([np.cos(angle), np.sin(angle)])
