"""A trace that was estimated on some rows, judged for all the rows that it will correct."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .localizations import Localizations
from .trace import Trace


def judged_for_all(trace: Trace, locs: Localizations) -> Trace:
    """The core saw only `locs.usable`, so its verdict leaves out the frames that it bridged.

    It stands unless those frames add more error than the localizations have of their own.
    """
    if locs.usable is None or not (dropped := int(np.count_nonzero(~locs.usable))):
        return trace
    frames = trace._frames_of(locs)
    counts = np.bincount(np.subtract(frames, trace.frames[0], dtype=np.int64).clip(0))
    counts = counts[: len(trace.frames)]
    errors = np.sqrt(np.average(trace.stderr[: len(counts)] ** 2, axis=0, weights=counts))
    judged = replace(
        trace,
        rms_stderr=tuple(np.fmax(errors, trace.rms_stderr)),
        left_out=replace(trace.left_out, excluded=trace.left_out.excluded + dropped),
    )
    tally = f"{dropped:,} of {len(locs):,} rows were filtered out and did not inform the trace."
    before, after = trace.quoted_error, judged.quoted_error
    if before and after and trace.precision and str(after) != str(before):
        axis = "xyz".index(after.axis)
        if after.nm > np.hypot(trace.rms_stderr[axis], trace.precision[axis]):
            objection = (
                "The filter leaves too much of the movie without rows to tell the drift there. "
                "Filter less, or remove those frames from the table."
            )
            return replace(judged, verdict="unreliable", reasons=(objection, tally))
        tally += f" Over all rows, its standard error is {after}."
    return replace(judged, reasons=(*trace.reasons, tally))
