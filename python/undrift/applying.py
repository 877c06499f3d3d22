"""A trace subtracted from the rows that it belongs to."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from . import _core
from .errors import InputError
from .localizations import Localizations
from .matching import match_table
from .origin import Origin
from .ties import Alignment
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
    if match.shift:
        trace = trace._shifted(match.shift)
    if match.swapped:
        trace = replace(
            trace,
            values=with_xy_swapped(trace.values),
            map=trace.map and trace.map._with_xy_swapped(),
            deformation=trace.deformation and trace.deformation._with_xy_swapped(),
        )
    by_time = trace._goes_by_time(locs)
    position = trace._subtracted(locs if by_time else Localizations(match.frame, locs.position))
    notes = match.notes
    if trace.dims < locs.position.shape[1]:
        notes += ("The trace has no z, so z is unchanged.",)
    if not (drop_near_jumps and trace.jumps):
        return Corrected(position, None, notes)
    jumps, when = np.sort([jump.frame for jump in trace.jumps]), match.frame
    if not trace.has_frames:
        jumps, when = trace._times_at(jumps - 0.5), np.asarray(locs.time)
    begun = np.searchsorted(jumps - drop_near_jumps, when, side="right")
    ended = np.searchsorted(jumps + drop_near_jumps, when, side="right")
    return Corrected(position, begun == ended, notes)


def colour_map_alone(trace: Trace, locs: Localizations) -> Trace:
    """A trace for `locs` that has the colour map of `trace`, and none of its drift."""
    place = check_colour_map(trace, "the trace")
    ends = np.unique([np.nanmin(locs._when), np.nanmax(locs._when)]) if len(locs) else [0]
    return Trace(
        None if locs.frame is None else ends,
        [place.colour_shift[: trace.dims]] * len(ends),
        [place.colour_stderr[: trace.dims]] * len(ends),
        times=ends if locs.frame is None else None,
        reasons=["Only the colour map was applied; the file's own drift is as it was."],
        frame_base=locs.frame_base,
        origin=Origin(transposed=trace.origin.transposed),
        map=trace.map,
        method="colour map",
    )


def check_colour_map(trace: Trace, name: str) -> Alignment:
    if trace.alignment is None:
        raise InputError(
            f"{name} holds no colour map; `undrift align` measures one on a bead slide"
        )
    if trace.verdict == "unreliable":
        raise InputError(f"{name} is unreliable, and so is its colour map")
    return trace.alignment


def with_xy_swapped(values: NDArray[np.float64]) -> NDArray[np.float64]:
    return values.take([1, 0, 2][: values.shape[1]], axis=1)


def check_trusted(trace: Trace, force: bool) -> None:
    if trace.verdict == "unreliable" and not force:
        why = "".join(f" {reason}" for reason in trace.reasons[:1])
        raise InputError(f"the trace is unreliable; force=True uses it all the same.{why}")


def check_jump_margin(frames: int) -> None:
    if not (isinstance(frames, int | np.integer) and 0 <= frames <= _core.MAX_FRAMES):
        raise InputError(f"drop_near_jumps is {frames!r}; it must be a number of frames, 0 or more")
