"""The resolution before and after a correction, from localizations that did not inform it."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..errors import InputError
from ..localizations import Localizations
from ..trace import Trace, length_text
from .cuts import Cuts
from .field import Field, Floats, Rows, Window
from .inputs import lacks_filter, open_field
from .reestimation import Estimator, same_estimator
from .ring_correlation import Curve, edge_taper, ring_correlation, split_in_time

_MOST_ROWS = 500_000
_MOST_BEADS = 10
_FEWEST_ROWS = 150  # in each half image
_TOLERANCE = 1.1  # two figures within this factor are the same

# In units of the localization precision.
_GUARD = 10  # no molecule's localizations spread wider
_FINEST = 1.5  # no number of localizations gives a finer figure
_COARSEST = 25  # a coarser figure measures the labelling, and would hide any drift


@dataclass(frozen=True, eq=False)
class Resolution:
    """The resolution in the plane by Fourier ring correlation, in nm.

    Attributes:
        before, after: None where the data support no figure.
        why_none: why `after` is None, as a sentence; otherwise empty.
        procedure: which localizations were scored and which trace corrected them, as sentences.
        rows: the number of localizations that were scored.
        curve_before, curve_after: with `frequency` in 1/nm and `correlation`; None if not measured.
    """

    before: float | None = None
    after: float | None = None
    why_none: str = ""
    procedure: str = ""
    rows: int = 0
    curve_before: Curve | None = None
    curve_after: Curve | None = None

    @property
    def changed(self) -> bool:
        """Whether there are two figures, further apart than noise commonly puts them."""
        if self.before is None or self.after is None:
            return False
        return max(self.before, self.after) > _TOLERANCE * min(self.before, self.after)


@dataclass(frozen=True)
class _Part:
    """Rows to score, and a trace that they did not inform."""

    rows: Rows
    trace: Trace


def held_out_resolution(
    locs: Localizations | Any,
    drift: Trace,
    *,
    estimator: Callable[[Localizations], Trace] | None = None,
    threads: int | None = None,
    **read_options: Any,
) -> Resolution:
    """The resolution before and after a correction, free of what the trace has fitted to noise.

    The field is cut in two, and each part is corrected by a trace from the other part alone.
    For a trace with a deformation, the parts are alternate strips.

    Args:
        locs: the raw localizations, as any table that `estimate` takes.
        drift: the trace. Its method and settings are used again on each part.
        estimator: gives the trace of a part, for a `drift` that undrift cannot make again.
        threads: for those estimates; all cores by default.
        read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
    """
    return measure(open_field(locs, drift, read_options), estimator, threads)


def measure(field: Field, estimator: Estimator | None, threads: int | None) -> Resolution:
    drift = field.drift
    if drift.verdict == "unreliable":
        return Resolution(why_none="The trace is unreliable, so no gain is claimed from it.")
    if not len(field.sample):
        return Resolution(why_none="There are too few localizations or frames.")
    if lacks_filter(field.locs, drift):
        return Resolution(
            why_none="The trace's filter cannot be repeated on this table; give usable= its rows."
        )
    # Thinning the rows would change the resolution, so a large table gives a part of its field.
    rows = field.near(field.holding(_MOST_ROWS, np.median(field.sample.corrected[:, :2], axis=0)))
    if field.locs.usable is not None:
        rows = rows.where(field.locs.usable[rows.index])
    molecules = _unexcluded(field.molecules(rows), drift)
    if not _is_enough(molecules):
        beside = " beside the beads" if field.beads else " or frames"
        return Resolution(why_none=f"There are too few localizations{beside}.")

    if not field.travel.any():
        return _scored(field, [_Part(molecules, drift)], "Nothing was moved in the plane.")
    if drift.method == "fiducials" and estimator is None:
        procedure = "The trace comes from beads alone, and only molecules were scored."
        return _scored(field, [_Part(molecules, drift)], procedure)
    # A small estimate runs mostly on one thread. A user's estimator may not bear a second.
    together = estimator is None and (threads is None or threads > 1)
    estimator = estimator or same_estimator(drift, threads and threads // (1 + together))
    if estimator is None:
        return Resolution(
            why_none="undrift cannot estimate this trace again without some of the localizations, "
            "and those that informed it would flatter it."
        )
    return _cross_validated(field, rows, molecules, estimator, together)


def _cross_validated(
    field: Field, rows: Rows, molecules: Rows, estimator: Estimator, together: bool
) -> Resolution:
    cuts = Cuts.of(field, molecules, field.travel + _GUARD * field.precision)
    used = sorted((b for b in field.beads if b[0].used), key=lambda bead: -bead[0].count)
    beads = [_bead_rows(field, place) for _, place in used[:_MOST_BEADS]]

    scored, tables = [], []
    for half in (1, 0):
        held_out = molecules.where((cuts.strip(molecules) % 2 == half) & cuts.is_scored(molecules))
        if not _is_enough(held_out):
            continue
        informs = np.zeros(len(field.locs), dtype=bool)
        informs[rows.index[cuts.strip(rows) % 2 != half]] = True
        for bead in beads:
            informs[bead.index] = True
        informs[held_out.index] = False
        if field.locs.usable is not None:
            informs &= field.locs.usable
        given = field.locs._take(informs)
        if not field.drift.has_frames:
            given = replace(given, frame=None, frame_base=None)
        scored.append(held_out)
        tables.append(given)
    with ThreadPoolExecutor(2) as pool:
        found = list((pool.map if together else map)(partial(_trusted, estimator), tables))

    parts, informing, traces = [], list(map(len, tables)), 0
    for held_out, trace in zip(scored, found, strict=True):
        if trace is None:
            continue
        if not cuts.interleaved:  # A deformation from one side would be extrapolated.
            trace = replace(trace, deformation=None)
        strip = cuts.strip(held_out)
        parts += [_Part(held_out.where(strip == one), trace) for one in np.unique(strip)]
        traces += 1
    if not informing:
        return Resolution(why_none=f"The field is too small or too sparse to be cut {cuts}.")
    if not parts:
        return Resolution(why_none="Half of the field gives no reliable trace to try on the rest.")

    cut = "The field" if len(field.locs) <= _MOST_ROWS else "The middle of the field"
    which = "each part" if traces == 2 else "one part"
    procedure = (
        f"{cut} was cut {cuts}, and {which} was corrected by a trace estimated anew from the other"
        f"{' and the beads' if beads else ''}, that is from {np.mean(informing):,.0f} of "
        f"{len(field.locs):,} localizations. So that no molecule both informed a trace and was "
        f"scored with it, none was scored within {cuts.guard:,.0f} nm of "
        f"{'a' if cuts.interleaved else 'the'} cut."
    )
    if cuts.interleaved:
        procedure += " Nor were the outer strips, so the deformation was never extrapolated."
    result = _scored(field, parts, procedure)
    # The figure is for the method. It must not speak for a given trace that does worse.
    if result.after is not None:
        own = _curve(field, [replace(part, trace=field.drift) for part in parts]).crossing()
        if own is None or own > _TOLERANCE * result.after:
            why = "The parts' own traces give a sharper image than this trace does."
            return Resolution(why_none=why, procedure=result.procedure)
    return result


def _bead_rows(field: Field, place: Floats) -> Rows:
    """From well inside the square that is not scored, so that no molecule beside it is shared."""
    core = Window(place, field.bead_window(place).side / 2)
    rows = field.near(core)
    return rows.where(core.holds(rows.corrected))


def _trusted(estimator: Estimator, locs: Localizations) -> Trace | None:
    try:
        trace = estimator(locs)
    except InputError:
        return None
    return None if trace.verdict == "unreliable" else trace


def _scored(field: Field, parts: list[_Part], procedure: str) -> Resolution:
    still = Trace([0], [[0, 0]])
    before = _curve(field, [replace(part, trace=still) for part in parts])
    after = _curve(field, parts)
    rows = sum(np.count_nonzero(half) for part in parts for half in split_in_time(part.rows))
    procedure += (
        " The image of the early localizations was correlated with that of the late ones "
        f"({rows:,} in all)."
    )
    if field.locs.usable is not None and not field.locs.usable.all():
        procedure += " Rows that were filtered out had no part in this."
    if field.drift.loose_regions:
        procedure += " Loose regions were not scored."
    if pitch := _pitch(field.drift):
        procedure += f" The frequencies of the camera's {length_text(pitch)} nm grid were left out."
    result = Resolution(procedure=procedure, rows=int(rows), curve_before=before, curve_after=after)
    if after.resolution is None:
        return replace(result, why_none="The curve has no clear crossing of 1/7.")
    if after.resolution < _FINEST * field.precision:
        why = "The curve reaches further than the precision allows, as a mark of the camera does."
        return replace(result, why_none=why)
    if after.resolution > _COARSEST * field.precision:
        return replace(result, why_none="No fine structure is seen both early and late.")
    return replace(result, before=before.resolution, after=after.resolution)


def _curve(field: Field, parts: list[_Part]) -> Curve:
    halves = []
    for part in parts:
        raw, frame = part.rows.raw[:, :2], part.rows.frame
        if not part.trace.has_frames:  # Each trace has rows of its own.
            frame = np.rint(part.trace._frames_at(field.drift._times_at(frame))).astype(np.int64)
        points = raw - part.trace._at_frames(frame)[:, :2]
        if part.trace.deformation:
            points -= part.trace.deformation.at(frame, raw)
        points = np.column_stack([points, edge_taper(part.rows.raw, field.precision)])
        first, second = split_in_time(part.rows)
        halves.append((points.compress(first, axis=0), points.compress(second, axis=0)))
    return ring_correlation(halves, field.precision, _pitch(field.drift))


def _pitch(drift: Trace) -> float:
    return max((mark.pitch for mark in drift.camera_marks if not mark.places), default=0)


def _is_enough(rows: Rows) -> bool:
    return all(np.count_nonzero(half) >= _FEWEST_ROWS for half in split_in_time(rows))


def _unexcluded(rows: Rows, drift: Trace) -> Rows:
    for region in (*drift.settings.get("exclude", ()), *drift.loose_regions):
        inside = (rows.raw[:, :2] >= region[:2]) & (rows.raw[:, :2] <= region[2:])
        rows = rows.where(~(inside[:, 0] & inside[:, 1]))
    return rows
