"""How far two traces lie apart."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .trace import Trace


def rise(a: Trace, b: Trace) -> NDArray[np.float64]:
    """The root of the integrated squared error between two traces, in nm (Geisler et al., Eq. 10).

    It is the RMS of their difference over the frames that they share, with its mean removed, for
    each axis that both have. Where one source counts frames from 0 and the other from 1, the same
    frames of the movie are compared. Where one has no frames, they are compared at `a.times`.
    """
    if not (isinstance(a, Trace) and isinstance(b, Trace)):
        raise InputError("rise compares two Drifts; wrap an array as undrift.Drift(frames, values)")
    return np.array(_core.correlation.rise(a._to_core(), b._renumbered(a.frame_base)._to_core()))


def shared_rows(a: Trace, b: Trace) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows of `a` within `b`, and those of `b` with the same frame or the nearest time."""
    if a.times is None or b.times is None or (a.has_frames and b.has_frames):
        return np.intersect1d(a.frames, b.frames, assume_unique=True, return_indices=True)[1:]
    rows = np.flatnonzero((a.times >= b.times[0]) & (a.times <= b.times[-1]))
    return rows, np.rint(b._frames_at(a.times[rows]) - b.frames[0]).astype(np.intp)
