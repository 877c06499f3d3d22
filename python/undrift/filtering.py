"""A trace that was estimated on some rows, judged for all the rows that it will correct."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .localizations import Localizations
from .trace import Trace

# The errors, in precisions, up to which the core gives each verdict.
_TOLERATED = {"ok": 3, "no-drift": 1}


def judged_for_all(trace: Trace, locs: Localizations) -> Trace:
    """The core saw only `locs.usable`, so its figure leaves out the frames that it bridged."""
    if locs.usable is None or not (dropped := int(np.count_nonzero(~locs.usable))):
        return trace
    counts = np.bincount(np.subtract(locs.frame, trace.frames[0], dtype=np.int64).clip(0))
    counts = counts[: len(trace.frames)]
    errors = np.sqrt(np.average(trace.stderr[: len(counts)] ** 2, axis=0, weights=counts))
    judged = replace(
        trace,
        rms_stderr=tuple(np.fmax(errors, trace.rms_stderr)),
        left_out=replace(trace.left_out, excluded=trace.left_out.excluded + dropped),
    )
    tally = f"{dropped:,} of {len(locs):,} rows were filtered out and did not inform the trace."
    before, after = trace.quoted_error, judged.quoted_error
    if not (before and after and trace.precision):
        return replace(judged, reasons=(*trace.reasons, tally))
    if after.nm < _TOLERATED[trace.verdict] * trace.precision["xyz".index(after.axis)]:
        reasons = [reason.replace(str(before), str(after)) for reason in trace.reasons]
        return replace(judged, reasons=(*reasons, tally))
    objection = (
        "The filter leaves too much of the movie without rows to tell the drift there. Filter "
        "less, or remove those frames from the table."
    )
    others = [reason for reason in trace.reasons if str(before) not in reason]
    return replace(judged, verdict="unreliable", reasons=(objection, *others, tally))
