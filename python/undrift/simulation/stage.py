"""How the sample moves."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError


@dataclass(frozen=True)
class Stage:
    """The motions that add up to a drift, in nm. `Stage()` stands still.

    Attributes:
        settle: an exponential approach to a new place: a vector, or a distance in any direction.
        settle_frames: its time constant; a quarter of the movie by default.
        ramp: steady motion from the first frame to the last: a vector, or a distance.
        bend: the RMS per axis of a smooth wander, whose velocity is a random walk.
        walk: a random walk's step per frame and axis, as a standard deviation.
        jitter: shaking that is new in every frame, as a standard deviation.
        jumps: pairs of the first frame after a jump and its vector or distance.
        excursions: jumps that come back: the first frame away, the number of frames away, and
            the vector or distance.
    """

    settle: float | Sequence[float] = 0.0
    settle_frames: float | None = None
    ramp: float | Sequence[float] = 0.0
    bend: float = 0.0
    walk: float = 0.0
    jitter: float = 0.0
    jumps: Sequence[tuple[int, float | Sequence[float]]] = ()
    excursions: Sequence[tuple[int, int, float | Sequence[float]]] = ()

    def trace(self, frames: int, dims: int, rng: np.random.Generator) -> NDArray[np.float64]:
        """(frames, dims) drift, zero at the first frame."""
        lifetime = frames / 4 if self.settle_frames is None else self.settle_frames
        if not lifetime > 0:
            raise InputError(f"settle_frames is {lifetime}; it must be positive")
        time = np.arange(frames)[:, None]
        values: NDArray[np.float64] = np.zeros((frames, dims))
        values -= np.expm1(-time / lifetime) * _vector(self.settle, dims, rng)
        values += time / max(frames - 1, 1) * _vector(self.ramp, dims, rng)
        pushes, steps, shakes = rng.standard_normal((3, frames, dims))
        if frames > 1:
            wander = pushes.cumsum(axis=0).cumsum(axis=0)
            values += self.bend * wander / wander.std(axis=0)
        values += self.walk * steps.cumsum(axis=0) + self.jitter * shakes
        for frame, size in self.jumps:
            if not 0 < frame < frames:
                raise InputError(f"a jump at frame {frame} is outside frames 1 to {frames - 1}")
            values[frame:] += _vector(size, dims, rng)
        for frame, length, size in self.excursions:
            if not 0 < frame < frame + length <= frames:
                raise InputError(
                    f"an excursion of {length} frames from frame {frame} must last at least one "
                    f"frame, within frames 1 to {frames - 1}"
                )
            values[frame : frame + length] += _vector(size, dims, rng)
        values -= values[0]
        return values


def _vector(
    size: float | Sequence[float], dims: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    # Drawn in either case, so that one motion's setting leaves the others as they were.
    direction = rng.standard_normal(dims)
    vector = np.asarray(size, dtype=float)
    if vector.ndim == 0:
        return np.asarray(vector * direction / np.linalg.norm(direction))
    if vector.shape != (dims,):
        raise InputError(f"the stage's motion {size} must have {dims} values, one for each axis")
    return vector
