"""The drift from shifts that the user has measured."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from .drift import Drift
from .errors import InputError
from .localizations import frame_numbers, numbers
from .methods.correlation import Correlation


def combine_shifts(
    shifts: ArrayLike,
    edges: ArrayLike | None = None,
    method: Correlation | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Drift:
    """The drift from shifts between segments that were measured elsewhere.

    Args:
        shifts: (n, n, 2 or 3) in nm, with shifts[i, l] = drift[l] − drift[i]. NaN marks a pair
            that was not measured; one order of each pair is enough.
        edges: (n + 1,) segment i runs from frame edges[i] up to edges[i + 1]. By default each
            segment is one frame, from 0.
        method: the estimator and its settings. Those for making images are not used.
        weights: (n,) the information in each segment, such as its number of localizations.
    """
    shifts = numbers(shifts, "shifts")
    if shifts.ndim != 3 or shifts.shape[0] != shifts.shape[1] or shifts.shape[2] not in (2, 3):
        raise InputError(f"shifts has shape {shifts.shape}; it must be (n, n, 2 or 3)")
    edges = np.arange(len(shifts) + 1) if edges is None else frame_numbers(edges)
    if edges.shape != (len(shifts) + 1,):
        raise InputError(f"edges has shape {edges.shape}; it must be ({len(shifts) + 1},)")
    weights = () if weights is None else numbers(weights, "weights")
    method = method or Correlation()
    combined = _core.correlation.combine(shifts, edges, weights, method._to_core())
    return Drift._of(method._wrap(combined))
