"""Whether a trace belongs on some rows, and on which frames and axes.

Every way of applying or exporting a trace asks here. A mismatch is resolved or refused.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .deformation import Deformation
from .errors import InputError
from .landmarks import Sighting, find_landmarks, is_own_table
from .localizations import Localizations
from .origin import Origin
from .trace import Trace

AXES = ("same", "swapped")
FIRST_FRAMES = {"Picasso": 0, "ThunderSTORM": 1}
_SAMPLE_ROWS = 10_000
_FIELD_MARGIN = 1.2  # of a deformation's half side


@dataclass(frozen=True, eq=False)
class Match:
    """Row i gets the drift of the trace's frame `frame[i] - shift`, with x and y perhaps swapped.

    Attributes:
        notes: what the user should know of how the two were matched.
    """

    frame: NDArray[Any]
    shift: int = 0
    swapped: bool = False
    notes: tuple[str, ...] = ()


def match_table(trace: Trace, locs: Localizations, axes: str | None = None) -> Match:
    """`axes` is the user's word on whether the table's x and y are the trace's."""
    check_axes(axes)
    if trace._goes_by_time(locs):
        return _match_by_time(trace, locs, axes)
    return _match_by_frame(trace, locs, axes)


def _match_by_time(trace: Trace, locs: Localizations, axes: str | None) -> Match:
    """Seconds are never renumbered, so only the rest of the match is open."""
    trace._subtracted(locs)  # which refuses another kind of clock, and times outside the trace
    frames = trace._frames_of(locs)
    origin = replace(locs.origin, run_starts=(), format=None)
    rows = replace(locs, frame=frames, frame_base=trace.frame_base, frame_count=None, origin=origin)
    match = _match_by_frame(replace(trace, origin=replace(trace.origin, run_starts=())), rows, axes)
    return Match(frames, 0, match.swapped, match.notes)


def _match_by_frame(trace: Trace, locs: Localizations, axes: str | None) -> Match:
    if is_own_table(trace, locs):
        return Match(locs.frame, swapped=axes == "swapped")
    shift = 0
    if trace.frame_base is not None and locs.frame_base is not None:
        shift = locs.frame_base - trace.frame_base
    found = find_landmarks(trace, locs, shift)
    raw = Counter({way: count for way, count in found.items() if not way.corrected})
    if trace._moves:
        _check_corrections(trace, locs, raw.total(), found.total() - raw.total())

    seen = raw.most_common(1)[0][0] if raw else None
    swapped = (
        seen.swapped if seen and not axes else swaps(trace.origin, locs.origin.transposed, axes)
    )
    notes = ["The file's x and y are the trace's y and x."] if swapped else []
    if trace.map and trace.origin.landmarks and not seen:
        notes.append(
            "The trace was measured on other rows, and both its drift and its colour map were put "
            "on these. For a file from another movie, give --map-only (map_only=True)."
        )
    if trace.deformation and not seen:
        _check_same_field(trace.deformation, locs, swapped)
        notes.append(
            "The trace's deformation was put on these rows by their place, which is right if they "
            "are in the coordinates of the rows that it was measured on."
        )
    runs = len(trace.origin.run_starts)
    if runs and runs == len(locs.origin.run_starts):
        return Match(_run_by_run(trace, locs, shift), 0, swapped, tuple(notes))
    if runs:
        _check_part(trace, locs, raw)
    known = seen.shift if seen else _shift_of_import(trace, locs)
    if known is not None and known != shift:
        shift, first = known, int(locs.frame.min())
        notes.append(
            f"The trace numbers the frames otherwise: the file's {first} is its {first - shift}."
        )
    elif not seen and (trace.frame_base is None) != (locs.frame_base is None):
        side = "trace" if trace.frame_base is None else "file"
        notes.append(
            f"The {side} does not say whether it counts frames from 0 or from 1, so frames "
            "were matched by number."
        )
    return Match(locs.frame, shift, swapped, tuple(notes))


def match_program(
    trace: Trace, program: str, first_frame: int | None, axes: str | None
) -> tuple[int, bool]:
    """The trace's frame that is the first to `program`, and whether to swap x and y for it."""
    check_axes(axes)
    origin = trace.origin
    if not trace.has_frames:
        raise InputError(
            f"this trace is in seconds, and {program}'s format holds frames; put it on the file "
            "with `undrift apply`"
        )
    if origin.run_starts:
        raise InputError(
            f"this trace counts frames on through {len(origin.run_starts)} joined runs, which "
            f"{program} would not do; put it on the files with `undrift apply`"
        )
    swapped = swaps(origin, False, axes)
    if first_frame is not None:
        if not (isinstance(first_frame, int | np.integer) and abs(first_frame) < 2**53):
            raise InputError(f"first_frame is {first_frame!r}; it must be a frame number")
        return int(first_frame), swapped
    start = trace.frame_base
    if start is None or origin.format == program:
        start = FIRST_FRAMES[program]
    first = int(trace.frames[0]) if origin.first_frame is None else origin.first_frame
    importable = program == "Picasso" != origin.format and trace.method != "external"
    if importable and first > start:
        raise InputError(
            f"the table starts at frame {first}, and Picasso renumbers a table that it imports "
            f"from 0. If it imported this one, give --first-frame {first} (first_frame=); if it "
            f"localized the movie itself, --first-frame {start}"
        )
    return start, swapped


def check_axes(axes: str | None) -> None:
    if axes not in (None, *AXES):
        raise InputError(f"axes is {axes!r}; choose from {', '.join(AXES)}")


def _check_corrections(trace: Trace, locs: Localizations, raw: int, corrected: int) -> None:
    """`raw` and `corrected` count the landmarks that were found in each state."""
    own, theirs = trace.origin.corrections, locs.origin.corrections
    if corrected > raw or trace.digest in (theirs or ()):
        raise InputError(
            "these rows have been corrected by this trace already, and applying it again would "
            "put the drift back; use the raw ones"
        )
    same_rows = 2 * raw > len(trace.origin.landmarks)
    if own is None or theirs is None or len(own) == len(theirs) or same_rows:
        return
    if len(theirs) > len(own):
        cause = "these positions have had a drift correction that the trace's rows had not"
        remedy = "apply it to the raw ones"
    else:
        cause = "the trace was measured on positions that had been corrected, and these have not"
        remedy = "estimate it from the raw ones"
    if "N-STORM" in (*own, *theirs):
        remedy += ", which undrift.read(path, raw=True) gives"
    raise InputError(f"{cause}; {remedy}")


def _check_same_field(deformation: Deformation, locs: Localizations, swapped: bool) -> None:
    """A translation holds on any part of the camera; a deformation, only where it was measured."""
    places = locs.position[:: max(1, len(locs) // _SAMPLE_ROWS), :2]
    offsets = np.abs(places - deformation.centre[:: -1 if swapped else 1])
    outside = np.count_nonzero((offsets > _FIELD_MARGIN * deformation.scale).any(axis=1))
    if 2 * outside > len(places):
        raise InputError(
            "most of these rows lie outside the field on which the trace's deformation was "
            "measured; put both files in one set of coordinates with `undrift align`, or estimate "
            'the trace with --model rigid (model="rigid")'
        )


def swaps(origin: Origin, transposed: bool | None, axes: str | None) -> bool:
    if axes is None and {origin.transposed, transposed} == {True, False}:
        raise InputError(
            "DECODE's x and y are swapped against those of other programs, and only one side here "
            "is DECODE's. Give --axes swapped (axes=) if each program localized the movie itself "
            "or SMAP imported the table, or --axes same if it was converted column by column"
        )
    return axes == "swapped"


def _shift_of_import(trace: Trace, locs: Localizations) -> int | None:
    """Picasso's trace of a table that it imported runs from its first frame to its last."""
    if trace.origin.format != "Picasso" or locs.origin.format in (None, "Picasso") or not len(locs):
        return None
    first, last = int(locs.frame.min()), int(locs.frame.max())
    return first if (trace.frames[0], trace.frames[-1]) == (0, last - first) else None


def _run_by_run(trace: Trace, locs: Localizations, shift: int) -> NDArray[np.int64]:
    """A run ends at its last localization, so two channels give their runs different lengths."""
    ours, theirs = np.array(trace.origin.run_starts), np.array(locs.origin.run_starts)
    run = locs.origin.run_of(locs.frame)
    frame = locs.frame + ((ours - ours[0]) - (theirs - theirs[0]) - shift)[run]
    last = np.append(ours[1:] - 1, trace.frames[-1])[run]
    if len(beyond := run[frame > last + _core.MARGIN_FRAMES]):
        raise InputError(
            f"run {beyond[0] + 1} is longer here than in the trace; is it the drift of this "
            "acquisition?"
        )
    return np.asarray(np.minimum(frame, last), np.int64)


def _check_part(trace: Trace, locs: Localizations, raw: Counter[Sighting]) -> None:
    """A trace of joined runs fits one known part of them, or a table that counts on through all."""
    starts = trace.origin.run_starts
    longest = np.diff([*starts, trace.frames[-1] + 1]).max()
    counts_on = len(locs) and locs.frame.max() >= starts[0] + longest + _core.MARGIN_FRAMES
    shifts = {way.shift for way in raw}
    if len(shifts) == 1 or (not shifts and counts_on and not locs.origin.run_starts):
        return
    raise InputError(
        f"the trace runs through {len(starts)} joined runs, and nothing shows to which of them "
        "these rows belong; join all the parts in the same order, and give --join-runs "
        "(join_runs=True)"
    )
