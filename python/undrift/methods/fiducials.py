"""Drift from beads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from .. import _core
from ..errors import InputError
from ..localizations import numbers
from ..trace import Trace
from .base import Method, Progress


@dataclass(frozen=True)
class Fiducials(Method):
    """Follows beads, drops those that disagree, and combines the rest by their precision.

    Attributes:
        positions: (x, y) in nm of the beads to use, before correction and at any time in the
            movie. By default the beads are found.
        radius: how near a bead must come to its given position, in nm.
    """

    positions: Sequence[Sequence[float]] | None = None
    radius: float = _core.fiducials.RADIUS

    def __post_init__(self) -> None:
        if not isinstance(self.radius, Real):
            raise InputError(f"radius is {self.radius!r}; give a positive length in nm")
        if self.positions is None:
            return
        rows = np.atleast_2d(numbers(self.positions, "positions"))
        # A third column lets the positions of a 3D result's spots be handed back as they are.
        if rows.size == 0 or rows.shape[1:] not in ((2,), (3,)):
            raise InputError(f"positions has the shape {rows.shape}; give (x, y) for each bead")
        object.__setattr__(self, "positions", tuple(map(tuple, rows[:, :2].tolist())))

    def _run(self, table: _core.Table, options: _core.Options, progress: Progress | None) -> Trace:
        core = _core.fiducials.estimate(table, self.positions or (), self.radius, options)
        used = tuple(tuple(spot.position[:2]) for spot in core.spots if spot.used)
        settings = {"positions": self.positions or used, "radius": float(self.radius)}
        return Trace._from_core(core, "fiducials", settings)
