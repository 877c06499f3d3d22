"""A trace subtracted from the rows that it belongs to."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .localizations import Localizations
from .matching import match_table
from .trace import Trace


@dataclass(frozen=True, eq=False)
class Corrected:
    """The new positions, the rows to keep unless that is all, and sentences for the user."""

    position: NDArray[np.float64]
    keep: NDArray[np.bool_] | None
    notes: tuple[str, ...]


def corrected(
    trace: Trace, locs: Localizations, drop_near_jumps: int, axes: str | None = None
) -> Corrected:
    check_jump_margin(drop_near_jumps)
    match = match_table(trace, locs, axes)
    values = with_xy_swapped(trace.values) if match.swapped else trace.values
    table = _core.Table(match.frame, locs.position, None, None)
    position = _core.subtract(values, int(trace.frames[0]) + match.shift, table)
    notes = match.notes
    if trace.dims < locs.position.shape[1]:
        notes += ("The trace has no z, so z is unchanged.",)
    if not (drop_near_jumps and trace.jumps):
        return Corrected(position, None, notes)
    jumps = np.sort([jump.frame + match.shift for jump in trace.jumps])
    begun = np.searchsorted(jumps - drop_near_jumps, match.frame, side="right")
    ended = np.searchsorted(jumps + drop_near_jumps, match.frame, side="right")
    return Corrected(position, begun == ended, notes)


def with_xy_swapped(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values.take([1, 0, 2][: values.shape[1]], axis=1)


def check_trusted(trace: Trace, force: bool) -> None:
    if trace.verdict == "unreliable" and not force:
        why = "".join(f" {reason}" for reason in trace.reasons[:1])
        raise InputError(f"the trace is unreliable; force=True uses it all the same.{why}")


def check_jump_margin(frames: int) -> None:
    if not (isinstance(frames, int | np.integer) and 0 <= frames <= _core.MAX_FRAMES):
        raise InputError(f"drop_near_jumps is {frames!r}; it must be a number of frames, 0 or more")
