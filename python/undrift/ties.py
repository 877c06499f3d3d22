"""What relates a trace to those of other files: the ties between them, and the maps."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from . import _core
from .errors import InputError


@dataclass(frozen=True)
class Tie:
    """Evidence on where one file, or one run of channels, lies against another. Lengths are nm.

    Attributes:
        kind: "sites", "beads", "structure" or "together".
        between: the earlier and the later: files by their index, channels by their first frame.
        shift: the later's drift at its start less the earlier's at its end, by this tie alone.
            For files that were imaged together, the difference within one frame.
        stderr: of the register that it gives the two images.
        residual: how far the solution of all ties together lies from this one.
        evidence: how far the match stands above chance, in standard deviations.
        count: the beads, the frames or the blinks with a partner on which it rests.
        ties_z: whether it holds z too.
        used: False if a better kind of tie, or the other ties together, overruled it.
    """

    kind: str
    between: tuple[int, ...]
    shift: tuple[float, ...]
    stderr: tuple[float, ...]
    residual: tuple[float, ...]
    evidence: float
    count: int
    ties_z: bool
    used: bool

    def __post_init__(self) -> None:
        earlier, later = map(int, self.between)
        vars(self).update(between=(earlier, later), evidence=float(self.evidence))
        _as_floats(self, "shift", "stderr", "residual")

    @classmethod
    def _from_core(cls, tie: _core.Tie) -> Self:
        dims = 3 if tie.ties_z else 2
        lengths = (tuple(axes[:dims]) for axes in (tie.shift, tie.stderr, tie.residual))
        shift, stderr, residual = lengths
        facts = tie.evidence, tie.count, tie.ties_z, tie.used
        return cls(tie.kind.name, tuple(tie.between), shift, stderr, residual, *facts)


@dataclass(frozen=True)
class LinearMap:
    """A change of scale, direction or shape in x and y: p goes to centre + matrix (p − centre)."""

    matrix: tuple[tuple[float, ...], ...]
    centre: tuple[float, ...]

    def __post_init__(self) -> None:
        matrix = np.asarray(self.matrix, float)
        _as_floats(self, "centre")
        shaped = matrix.shape == (2, 2) and len(self.centre) == 2
        if not (shaped and np.isfinite([*matrix, self.centre]).all() and np.linalg.det(matrix)):
            raise InputError("a map needs an invertible 2 × 2 matrix and a centre in x and y")
        vars(self)["matrix"] = tuple(map(tuple, matrix.tolist()))

    @classmethod
    def _from_core(cls, core: _core.LinearMap) -> Self | None:
        """None for the identity."""
        matrix = tuple(map(tuple, core.matrix))
        return None if matrix == _IDENTITY else cls(matrix, tuple(core.centre))

    @property
    def magnification(self) -> float:
        """How many times as large as the first file's image this one was before the map."""
        return float(abs(np.linalg.det(self.matrix)) ** -0.5)

    @property
    def rotation(self) -> float:
        """By how many degrees it was turned, from x towards y."""
        (xx, xy), (yx, yy) = self.matrix
        return float(np.degrees(np.arctan2(xy - yx, xx + yy)))

    def _with_xy_swapped(self) -> LinearMap:
        return LinearMap(tuple(row[::-1] for row in self.matrix[::-1]), self.centre[::-1])


@dataclass(frozen=True)
class Alignment:
    """A trace's place in an experiment.

    The file's optics are those of a colour map: what it shows at p, the first file shows at the
    same moment at map(p − `colour_shift`), where map is the trace's.

    Attributes:
        files: the names of all, in order.
        index: that of this trace's file.
        loose_z: nothing ties its z, which carries on from the end of the file before.
        colour_shift: in nm. It takes the stage to have stood still between the files.
        colour_stderr: the RMS error in nm of a position that the colour map has moved.
    """

    files: tuple[str, ...]
    index: int
    loose_z: bool
    colour_shift: tuple[float, ...]
    colour_stderr: tuple[float, ...]

    def __post_init__(self) -> None:
        vars(self).update(files=tuple(map(str, self.files)), index=int(self.index))
        _as_floats(self, "colour_shift", "colour_stderr")
        if not 0 <= self.index < len(self.files):
            raise InputError(f"an alignment of {len(self.files)} files has none at {self.index}")
        if (len(self.colour_shift), len(self.colour_stderr)) != (3, 3):
            raise InputError("a colour map's shift and its error must each have x, y and z")


_IDENTITY = ((1.0, 0.0), (0.0, 1.0))


def core_map(linear: LinearMap | None) -> _core.LinearMap:
    if linear is None:
        return _core.LinearMap(_IDENTITY, (0, 0))
    return _core.LinearMap(linear.matrix, linear.centre)


def _as_floats(record: Any, *names: str) -> None:
    vars(record).update({name: tuple(map(float, getattr(record, name))) for name in names})
