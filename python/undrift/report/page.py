"""The one-page report on one file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..localizations import Localizations
from ..trace import Trace
from . import panels, words
from .channels import channel_changes
from .crop import given_crop, richest_crop
from .deformation import draw_means, draw_motion_map
from .field import Field, Window
from .images import Pictures
from .inputs import open_field
from .marks import draw_mark
from .paragraph import methods_paragraph
from .resolution import Resolution, measure
from .sheet import LINE, MARGIN, WIDTH, Sheet, file_kind, page_style
from .time_axis import label_time, mark_frames, time_limits
from .trace import COLOURS, Overlay, draw_axis


def write_report(
    path: str | os.PathLike[str],
    locs: Localizations | Any,
    drift: Trace,
    *,
    title: str = "Drift correction",
    format: str | None = None,
    crop: Sequence[float] | None = None,
    vendor: Trace | None = None,
    threads: int | None = 1,
    **read_options: Any,
) -> None:
    """Write the report on correcting the raw `locs` by `drift`.

    Args:
        locs: `Localizations`, a pandas or polars frame, or a structured array.
        format: "png", "pdf" or "svg"; by default the path's suffix tells.
        crop: (x, y, side) in nm: the centre, in the corrected image, and the side of the square to
            enlarge. By default it is put on the richest structure.
        vendor: the microscope's own trace, to draw beside `drift`.
        threads: for the estimates behind the resolution; None for all cores.
        read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
    """
    kind = file_kind(path, format)
    field = open_field(locs, drift, read_options)
    overlay = None if vendor is None else Overlay.on(drift, vendor, "the vendor's trace")
    with np.errstate(all="ignore"):
        window = richest_crop(field) if crop is None else given_crop(crop, field)
    resolution = measure(field, None, threads)
    changes = channel_changes(field.sample)

    with page_style():
        page = _Page()
        page.add_title(title, drift.verdict, (*drift.reasons, words.summary(drift)))
        page.add_plots(field, resolution, changes, overlay)
        if len(field.sample):
            page.add_deformation(field)
            page.add_pictures(field, window)
            page.add_camera_marks(field)
        page.add_facts(words.facts(drift, len(field.locs), changes, resolution), drift)
        page.add_methods(methods_paragraph(drift, resolution))
        page.save(path, kind)


class _Page(Sheet):
    """The parts of one file's report."""

    def add_plots(
        self, field: Field, resolution: Resolution, changes: list[int], vendor: Overlay | None
    ) -> None:
        top, height, side = self._top, 4.35, 1.8
        band = ", with a band of two standard errors" if field.drift.stderr.any() else ""
        self._heading(MARGIN, top, f"Drift{band}")
        self._add_time_plots(field, changes, vendor, top + 0.12, height)
        left = WIDTH - MARGIN - side
        self._heading(left - 0.55, top, "Path in the plane")
        panels.draw_path(self._axes(left, top + 0.12, side, side), field.drift)
        held_out = resolution.rows and field.travel.any()
        heading = "Resolution, on held-out localizations" if held_out else "Resolution in the plane"
        self._heading(left - 0.55, top + height - side, heading)
        panels.draw_resolution(self._axes(left, top + 0.12 + height - side, side, side), resolution)
        self._top = top + height + 0.8

    def add_deformation(self, field: Field) -> None:
        drift, top, side, gap = field.drift, self._top, 2.5, 0.14
        if not (drift.deformation or drift.loose_regions):
            return
        heading = f"Deformation ({drift.model})" if drift.deformation else "Loose regions"
        self._heading(MARGIN, top, heading)
        draw_motion_map(self._axes(MARGIN + 0.62, top + 0.28, side, side), field)
        if drift.deformation:
            left, height = MARGIN + side + 2.05, (side - gap) / 2
            self._heading(left - 0.7, top, "Its means over the field, with two standard errors")
            rotation, scale = (
                self._axes(left, top + 0.28 + row * (height + gap), WIDTH - MARGIN - left, height)
                for row in range(2)
            )
            draw_means(rotation, scale, drift, drift.deformation)
        self._top = top + side + 0.95

    def add_pictures(self, field: Field, crop: Window) -> None:
        pictures, gap = Pictures(field, crop), 0.09
        side = (WIDTH - 2 * MARGIN - 2 * gap) / 3
        lefts = [MARGIN + column * (side + gap) for column in range(3)]
        headings = ["The field, corrected", "Before", "After"]
        place = ", ".join(f"{value:.0f}" for value in (*crop.centre, crop.side))
        self._text(lefts[2] - gap, self._top, f"crop {place} nm", color="0.4", ha="right")
        if not field.drift._moves:
            headings[::2] = "The field", "After: nothing was moved"
        elif field.drift.verdict == "unreliable":
            headings[::2] = "The field, after the unreliable trace", "After the unreliable trace"
        for left, heading in zip(lefts, headings, strict=True):
            self._heading(left, self._top, heading)
        self._top += 0.08
        whole, *pair = (self._axes(left, self._top, side, side) for left in lefts)
        pictures.draw_field(whole)
        pictures.draw_crop(*pair)
        self._top += side
        if field.dims == 3:
            self._top += gap
            caption = "The crop from the side (x, z)"
            if field.drift.blind_z:
                caption += ";\nz is not corrected"
            self._text(lefts[1] - gap, self._top + 0.6, caption, ha="right")
            pictures.draw_side_view(
                *(self._axes(left, self._top, side, 0.95) for left in lefts[1:])
            )
            self._top += 0.85
        self._top += 0.42

    def add_camera_marks(self, field: Field) -> None:
        marks, side = field.drift.camera_marks[:4], 1.7
        step = (WIDTH - 2 * MARGIN - side) / 3
        for column, mark in enumerate(marks):
            left = MARGIN + column * step
            self._heading(left, self._top, f"{mark.kind.capitalize()}: {words.share_text(mark)}")
            caption = draw_mark(self._axes(left, self._top + 0.08, side, side), field, mark)
            self._paragraph(
                left, self._top + side + 0.22, words.wrapped(caption, 30, 2), color="0.4"
            )
        if marks:
            self._top += side + 0.65

    def add_facts(self, facts: dict[str, str], drift: Trace) -> None:
        has_qq = hasattr(drift.details, "qq")
        top = bottom = self._top
        for heading, text in facts.items():
            self._text(MARGIN, bottom, heading, weight="bold")
            lines = words.wrapped(text, 66 if has_qq else 112, 9)
            bottom = self._paragraph(MARGIN + 0.75, bottom, lines) + 0.02
        if has_qq:
            left = WIDTH - MARGIN - 1.8
            self._heading(left - 0.55, top, "Residuals of the pairs (q–q)")
            panels.draw_qq(self._axes(left, top + 0.12, 1.8, 1.15), drift)
            bottom = max(bottom, top + 1.8)
        self._top = bottom + 0.12

    def _add_time_plots(
        self, field: Field, changes: list[int], vendor: Overlay | None, top: float, height: float
    ) -> None:
        drift, gap, small = field.drift, 0.14, 0.56
        key = panels.key_to_lines(drift, changes, vendor)
        if key:
            top, height = top + LINE, height - LINE
        large = (height - 2 * small - (drift.dims + 1) * gap) / drift.dims
        plots = []
        for size in [large] * drift.dims + [small] * 2:
            plots.append(self._axes(MARGIN + 0.62, top, 4.05, size))
            top += size + gap
        for axis in range(drift.dims):
            draw_axis(plots[axis], drift, axis, COLOURS[axis])
        if drift.blind_z and not vendor:
            plots[2].set_yticks([])
        if vendor:
            panels.draw_vendor(plots, vendor)
        panels.draw_errors(plots[-2], drift)
        panels.draw_counts(plots[-1], field.locs, drift)
        for plot in plots:
            mark_frames(plot, drift, changes, panels.CHANGE_LINE)
            plot.set_xlim(time_limits(drift))
            label_time(plot, drift)
            plot.yaxis.set_label_coords(-0.11, 0.5)
        for plot in plots[:-1]:
            plot.set_xlabel("")
            plot.tick_params(labelbottom=False)
            plot.xaxis.get_offset_text().set_visible(False)
        if key:
            plots[0].legend(handles=key, loc="lower left", bbox_to_anchor=(-0.11, 1.02), ncols=3)
