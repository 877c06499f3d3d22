"""What is known of a table beside its numbers. A trace keeps that of the table it came from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Landmark(NamedTuple):
    """One row of a table, with its position in nm.

    In a trace without frames, `frame` is the row's place among the trace's, with its fraction.
    """

    row: int
    frame: float
    x: float
    y: float


@dataclass(frozen=True)
class Origin:
    """None stands for unknown throughout.

    Attributes:
        format: the program in whose layout the table is.
        transposed: x runs down the camera's image, as DECODE's does, and not across it.
        corrections: the drift corrections that the positions have had: the `digest` of a trace
            that undrift applied, or the name of another program.
        run_starts: where runs were joined, the frame at which each begins in the joined movie.
        first_frame: in a trace, the first frame that had a localization.
        landmarks: in a trace, a few of the rows, by which it knows them again in any file.
    """

    format: str | None = None
    transposed: bool | None = None
    corrections: tuple[str, ...] | None = None
    run_starts: tuple[int, ...] = ()
    first_frame: int | None = None
    landmarks: tuple[Landmark, ...] = ()

    def corrected_by(self, name: str) -> Origin:
        return replace(self, corrections=(*(self.corrections or ()), name))

    def run_of(self, frames: ArrayLike) -> NDArray[np.intp]:
        """The run, from 0, in which each of the joined movie's frames lies."""
        return np.searchsorted(self.run_starts[1:], np.asarray(frames), side="right")
