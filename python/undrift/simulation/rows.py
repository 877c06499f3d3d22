"""The rows of a table while it is being simulated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blinking import Integers
from .structures import Points

# In place of a molecule's number.
BACKGROUND, CAMERA = -1, -2
# In place of a channel, for what shows whichever dye is being imaged.
ANY_CHANNEL = -1


class Rows(NamedTuple):
    """`scale` is each row's precision, as a multiple of the movie's."""

    frame: Integers
    position: Points
    molecule: NDArray[np.int32]
    channel: NDArray[np.int16]
    scale: NDArray[np.float64]

    @classmethod
    def of(
        cls,
        frame: Integers,
        position: Points,
        molecule: Integers | int,
        channel: int = ANY_CHANNEL,
        scale: float = 1.0,
    ) -> Rows:
        count = len(frame)
        return cls(
            frame,
            position,
            np.full(count, molecule, np.int32),
            np.full(count, channel, np.int16),
            np.full(count, scale),
        )

    @classmethod
    def in_frame_order(cls, parts: Sequence[Rows]) -> Rows:
        order = np.argsort(np.concatenate([part.frame for part in parts]), kind="stable")
        columns: zip[tuple[NDArray[Any], ...]] = zip(*parts, strict=True)
        return cls(*(np.concatenate(column).take(order, axis=0) for column in columns))

    def where(self, kept: NDArray[np.bool_]) -> Rows:
        if kept.all():
            return self
        columns: list[NDArray[Any]] = [np.compress(kept, column, axis=0) for column in self]
        return Rows(*columns)
