"""A trace subtracted from the rows that it belongs to."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .localizations import Localizations
from .trace import Trace


def corrected(
    trace: Trace, locs: Localizations, drop_near_jumps: int
) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
    """The corrected positions, and the rows to keep unless that is all of them."""
    check_jump_margin(drop_near_jumps)
    shift = 0
    if trace.frame_base is not None and locs.frame_base is not None:
        shift = locs.frame_base - trace.frame_base
    table = _core.Table(locs.frame, locs.position, None, None)
    position = _core.subtract(trace.values, int(trace.frames[0]) + shift, table)
    if not (drop_near_jumps and trace.jumps):
        return position, None
    jumps = np.sort([jump.frame + shift for jump in trace.jumps])
    begun = np.searchsorted(jumps - drop_near_jumps, locs.frame, side="right")
    ended = np.searchsorted(jumps + drop_near_jumps, locs.frame, side="right")
    return position, begun == ended


def check_jump_margin(frames: int) -> None:
    if not (isinstance(frames, int | np.integer) and 0 <= frames <= _core.MAX_FRAMES):
        raise InputError(f"drop_near_jumps is {frames!r}; it must be a number of frames, 0 or more")
