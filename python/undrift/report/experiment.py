"""The one report on an experiment of several files."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..localizations import Localizations
from ..trace import Trace, length_text
from . import tie_words
from .channels import colours_for
from .crop import given_crop, richest_crop
from .field import Field, Window
from .inputs import open_field
from .overlays import Overlays
from .paragraph import alignment_paragraph
from .sheet import LINE, MARGIN, VERDICT_COLOURS, WIDTH, Sheet, file_kind, page_style
from .time_axis import label_time, mark_places, time_limits
from .trace import draw_axis
from .words import counted, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_TIES = 60
_INK = 0.75  # of a picture's colours, which are too light for white paper
_BOUNDARY = {"color": "0.75", "linewidth": 0.6}
# Each column's heading, and its left edge in inches from the margin.
_FILE_COLUMNS = {
    "file": 0.3, "verdict": 2.45, "localizations": 3.1, "standard error": 3.9, "model": 4.8,
    "map": 5.4,
}  # fmt: skip
_TIE_COLUMNS = {
    "files": 0, "kind": 0.65, "step (nm)": 1.35, "standard error (nm)": 2.65, "residual (nm)": 3.9,
    "evidence": 5.0, "rests on": 5.7, "": 6.75,
}  # fmt: skip


def write_alignment_report(
    path: str | os.PathLike[str],
    tables: Sequence[Localizations | Any],
    drifts: Sequence[Trace],
    *,
    title: str | None = None,
    format: str | None = None,
    crop: Sequence[float] | None = None,
    **read_options: Any,
) -> None:
    """Write the report on the raw `tables` and the traces that `undrift.align` gave them.

    The other arguments are those of `write_report`; `crop` is in the first table's coordinates.
    """
    kind = file_kind(path, format)
    names = _names(drifts, len(tables))
    fields = [
        open_field(table, drift, {} if isinstance(table, Localizations) else read_options)
        for table, drift in zip(tables, drifts, strict=True)
    ]
    with np.errstate(all="ignore"):
        window = richest_crop(fields[0]) if crop is None else given_crop(crop, fields[0])
    with page_style():
        page = _Page(fields)
        title = title or f"{counted(len(names), 'file')}, aligned to {names[0]}"
        page.add_title(title, *tie_words.outcome(drifts, names))
        page.add_files(names)
        page.add_traces()
        page.add_ties()
        page.add_pictures(window)
        page.add_methods(alignment_paragraph(drifts))
        page.save(path, kind)


def _names(drifts: Sequence[Trace], tables: int) -> tuple[str, ...]:
    places = [drift.alignment if isinstance(drift, Trace) else None for drift in drifts]
    names = places[0].files if places and places[0] else ()
    found = [place and (place.files, place.index) for place in places]
    if not names or found != [(names, index) for index in range(len(names))]:
        raise InputError("give all the traces of one undrift.align, in its order")
    if tables != len(names):
        raise InputError(f"there are {tables} tables for {len(names)} traces")
    return names


class _Page(Sheet):
    """The parts of an experiment's report. Files are numbered from 1, and keep one colour."""

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        self._fields, self._drifts = fields, [field.drift for field in fields]
        self._inks = [tuple(_INK * np.array(colour)) for colour in colours_for(len(fields))]

    def add_files(self, names: Sequence[str]) -> None:
        self._top -= 0.1
        self._row(_FILE_COLUMNS, list(_FILE_COLUMNS), color="0.4")
        for index, (name, field) in enumerate(zip(names, self._fields, strict=True)):
            drift = field.drift
            self._text(MARGIN, self._top, f"{index + 1}", color=self._inks[index], weight="bold")
            colour = VERDICT_COLOURS[drift.verdict]
            self._text(MARGIN + _FILE_COLUMNS["verdict"], self._top, drift.verdict, color=colour)
            # The end of a long name is what tells rounds apart.
            short = "".join(wrapped(name if len(name) < 35 else f"…{name[-33:]}", 40, 1))
            error, rows = drift.quoted_error or "", f"{len(field.locs):,}"
            cells = [short, "", rows, str(error), drift.model, tie_words.map_text(drift.map)]
            self._row(_FILE_COLUMNS, cells)
        self._top += 0.25

    def add_traces(self) -> None:
        heading = "Drift from the first file's coordinates, with a band of two standard errors"
        self._heading(MARGIN, self._top, heading)
        self._top += 0.25
        traces = _end_to_end(self._drifts)
        begins, ends = zip(*map(time_limits, traces), strict=True)
        starts = sorted(set(begins))
        plots: list[Axes] = []
        for axis in range(max(trace.dims for trace in traces)):
            plots.append(self._axes(MARGIN + 0.62, self._top, WIDTH - 2 * MARGIN - 0.62, 0.95))
            for trace, ink in zip(traces, self._inks, strict=True):
                if axis < trace.dims - trace.blind_z:
                    draw_axis(plots[-1], trace, axis, ink)
            mark_places(plots[-1], starts[1:], _BOUNDARY)
            plots[-1].set(xlim=(starts[0], max(ends)), ylabel=f"{'xyz'[axis]} (nm)")
            plots[-1].yaxis.set_label_coords(-0.07, 0.5)
            label_time(plots[-1], max(traces, key=lambda trace: trace.frames[-1]))
            plots[-1].set_xlabel("")
            plots[-1].tick_params(labelbottom=False)
            self._top += 1.07
        plots[-1].tick_params(labelbottom=True)
        unit = "frame" if traces[0].times is None else "time (s)"
        plots[-1].set_xlabel(f"{unit}, counted on through the files")
        for start in starts:
            numbers = [str(n) for n, begin in enumerate(begins, 1) if begin == start]
            plots[0].annotate(
                ", ".join(numbers), (start, 1), (2, 2), plots[0].get_xaxis_transform(),
                "offset points", color="0.4", annotation_clip=False,
            )  # fmt: skip
        self._top += 0.5

    def add_ties(self) -> None:
        ties = tie_words.all_ties(self._drifts)
        self._heading(MARGIN, self._top, "Ties" if ties else "No tie was found")
        self._top += 0.2
        if ties:
            self._row(_TIE_COLUMNS, list(_TIE_COLUMNS), color="0.4")
        # Of too many, those between neighbours, which give every file a line.
        nearest = sorted(ties, key=lambda tie: (not tie.used, tie.between[1] - tie.between[0]))
        for tie in sorted(nearest[:_MOST_TIES], key=lambda tie: tie.between):
            self._row(_TIE_COLUMNS, tie_words.cells(tie), color="black" if tie.used else "0.55")
        if len(ties) > _MOST_TIES:
            self._row(_TIE_COLUMNS, [f"The drift files list {len(ties) - _MOST_TIES:,} more."])
        self._top += 0.2

    def add_pictures(self, crop: Window) -> None:
        overlays, gap = Overlays(self._fields), 0.09
        side = (WIDTH - 2 * MARGIN - 2 * gap) / 3
        lefts = [MARGIN + column * (side + gap) for column in range(3)]

        def row(*headings: str, height: float = side) -> list[Axes]:
            places = lefts[-len(headings) :]
            for left, heading in zip(places, headings, strict=True):
                self._heading(left, self._top, heading)
            panels = [self._axes(left, self._top + 0.08, side, height) for left in places]
            self._top += height + 0.33
            return panels

        place = ", ".join(f"{value:.0f}" for value in (*crop.centre, crop.side))
        self._text(lefts[2] - gap, self._top, f"crop {place} nm", color="0.4", ha="right")
        doubtful = any(drift.verdict == "unreliable" for drift in self._drifts)
        heading = "After, with the unreliable traces" if doubtful else "After"
        whole, before, after = row("The field, after", "Before", heading)
        overlays.draw_field(whole, crop)
        overlays.draw_pair(before, after, crop)
        if overlays.have_z:
            headings = "Before, from the side (x, z)", "After, from the side"
            overlays.draw_side_view(*row(*headings, height=0.95), crop=crop)
        if (bead := overlays.outermost_bead()) is not None:
            x, y = map(length_text, bead)
            self._text(lefts[1] - gap, self._top + 0.3, f"The bead at {x}, {y} nm", ha="right")
            overlays.draw_bead(*row("A bead, before", "After, enlarged"), place=bead)

    def _row(self, columns: dict[str, float], cells: Sequence[str], **style: Any) -> None:
        for left, cell in zip(columns.values(), cells, strict=False):
            self._text(MARGIN + left, self._top, cell, **style)
        self._top += LINE


def _end_to_end(drifts: Sequence[Trace]) -> list[Trace]:
    """The traces on one axis, in seconds if all have times.

    Files that were imaged together keep their places, as do those whose clock ran on.
    """
    timed = all(drift.times is not None for drift in drifts)
    placed: list[Trace] = []
    shifts: list[float] = []
    for index, drift in enumerate(drifts):
        trace = drift if timed else replace(drift, times=None, has_frames=True)
        together = [tie for tie in drift.ties if tie.kind == "together"]
        if earlier := [tie.between[0] for tie in together if tie.between[1] == index]:
            shift = shifts[earlier[0]]
        else:
            start = time_limits(trace)[0]
            shift = max((time_limits(other)[1] for other in placed), default=start) - start
            shift = max(shift, 0) if timed else shift
        shifts.append(shift)
        if trace.times is None:
            placed.append(trace._shifted(round(shift)))
        else:
            placed.append(replace(trace, times=trace.times + shift))
    return placed
