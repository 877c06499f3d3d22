"""Where the field is cut, so that one part can be scored with a trace from the other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from .field import Field, Floats, Rows

_MOST_STRIPS = 12  # each is then half as wide as the steps in which a field can bend
_FEWEST_STRIPS = 4
_GUARDS_A_STRIP = 4  # at least, so that half of it is scored


@dataclass(frozen=True, eq=False)
class Cuts:
    """Parallel lines that divide the field in strips. The even ones make one part.

    They stay with the camera, like the field's own edge. A cut that followed the trace would hand
    the trace on to the second estimate, and would pass for sharp structure after it.

    Attributes:
        places: ascending, along `axis`.
        guard: no row that is nearer to a cut is scored.
    """

    axis: int
    places: Floats
    guard: float

    @classmethod
    def of(cls, field: Field, molecules: Rows, guards: Floats) -> Cuts:
        """One cut for a translation, which holds everywhere, and several for a deformation."""
        raw = molecules.raw[:, :2]
        if field.drift.deformation is None:
            middle = np.median(raw, axis=0)
            axis = int(np.count_nonzero(np.abs(raw - middle) > guards, axis=0).argmax())
            return cls(axis, middle[[axis]], float(guards[axis]))
        low, high = np.quantile(raw, [0.001, 0.999], axis=0)
        room = (high - low) / (_GUARDS_A_STRIP * guards)
        axis = int(room.argmax())
        strips = int(np.clip(room[axis], _FEWEST_STRIPS, _MOST_STRIPS))
        return cls(axis, np.linspace(low[axis], high[axis], strips + 1)[1:-1], float(guards[axis]))

    def __str__(self) -> str:
        if self.interleaved:
            return f"in two parts of alternate strips, {len(self.places) + 1} in all"
        return "in two"

    @property
    def interleaved(self) -> bool:
        return len(self.places) > 1

    def strip(self, rows: Rows) -> NDArray[np.intp]:
        return np.searchsorted(self.places, rows.raw[:, self.axis])

    def is_scored(self, rows: Rows) -> NDArray[np.bool_]:
        """Of interleaved strips, only those that have the other part on both sides are."""
        along = rows.raw[:, self.axis]
        scored = np.ones(len(rows), dtype=bool)
        for place in self.places:
            scored &= np.abs(along - place) > self.guard
        if self.interleaved:
            scored &= (along > self.places[0]) & (along < self.places[-1])
        return scored
