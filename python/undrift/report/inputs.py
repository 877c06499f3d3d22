"""The user's table, as the trace sees it: its frame numbers, its axes and its filter."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ..applying import corrected, with_xy_swapped
from ..errors import InputError
from ..localizations import Localizations
from ..matching import match_table
from ..tables import open_table
from ..trace import Trace
from .field import Field


def open_field(data: Any, drift: Trace, read_options: Mapping[str, Any]) -> Field:
    """The field of any kind of table, provided that the trace can be applied to it."""
    if not isinstance(drift, Trace):
        raise InputError("drift must be a Drift; wrap an array as undrift.Drift(frames, values)")
    table = open_table(data, read_options)
    locs = table.locs
    if not len(locs):
        raise InputError("the table has no rows")
    if lacks_filter(locs, drift):
        # The trace records its filter as text, which can be used again if it is SQL.
        with suppress(InputError):
            passed = table.select(drift.settings["where"])
            filtered = replace(locs, usable=passed if locs.usable is None else passed & locs.usable)
            locs = locs if lacks_filter(filtered, drift) else filtered
    with np.errstate(all="ignore"):
        return Field(_matched(locs, drift), drift)


def lacks_filter(locs: Localizations, drift: Trace) -> bool:
    """Whether the trace came through a filter that left out other rows than `locs.usable` does."""
    if "where" not in drift.settings:
        return False
    dropped = 0 if locs.usable is None else int(np.count_nonzero(~locs.usable))
    if "exclude" in drift.settings:  # The rows of those regions are in the same count.
        return locs.usable is None or dropped > drift.left_out.excluded
    return dropped != drift.left_out.excluded


def _matched(locs: Localizations, drift: Trace) -> Localizations:
    match = match_table(drift, locs)
    if match.shift or match.frame is not locs.frame:
        frame = match.frame.astype(np.int64) - match.shift
        locs = replace(locs, frame=frame, frame_base=drift.frame_base, frame_count=None)
    if match.swapped:
        locs = replace(locs, position=with_xy_swapped(locs.position))
    # The first and the last row are enough to have a table refused that outruns the trace.
    ends = [locs.frame.argmin(), locs.frame.argmax()]
    corrected(
        Trace(drift.frames, drift.values), Localizations(locs.frame[ends], locs.position[ends]), 0
    )
    return locs
