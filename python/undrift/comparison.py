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
    frames of the movie are compared.
    """
    if not (isinstance(a, Trace) and isinstance(b, Trace)):
        raise InputError("rise compares two Drifts; wrap an array as undrift.Drift(frames, values)")
    renumber = 0 if a.frame_base is None or b.frame_base is None else a.frame_base - b.frame_base
    first_a, first_b = int(a.frames[0]), int(b.frames[0]) + renumber
    return np.array(_core.correlation.rise(first_a, a.values, first_b, b.values))
