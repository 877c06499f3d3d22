"""The one-page report. It is laid out in inches: a layout engine would double its time."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..localizations import Localizations
from ..trace import Trace
from ..whole_files import write_whole
from . import panels, words
from .channels import channel_changes
from .crop import given_crop, richest_crop
from .field import Field, Window
from .images import Pictures
from .inputs import open_field
from .marks import draw_mark
from .paragraph import methods_paragraph
from .resolution import Resolution, measure
from .trace import COLOURS, Overlay, draw_axis, label_frames, mark_frames

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# No dates, so that the same input gives the same file.
_SAVE_OPTIONS: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}
_STYLE: dict[Any, Any] = {
    "font.size": 7.5,
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "legend.frameon": False,
    "legend.borderaxespad": 0.1,
    "legend.borderpad": 0.1,
    "legend.columnspacing": 0.8,
    "legend.handletextpad": 0.5,
    "pdf.fonttype": 42,
    "svg.hashsalt": "undrift",
}
_VERDICT_COLOURS = {"ok": "#007a58", "no-drift": "#0072b2", "unreliable": "#c62800"}
_WIDTH, _MARGIN, _LINE = 8.27, 0.45, 0.145

# matplotlib's settings and font objects are shared by all threads.
_DRAWING = threading.Lock()


def write_report(
    path: str | os.PathLike[str],
    locs: Localizations | Any,
    drift: Trace,
    *,
    title: str = "Drift correction",
    format: str | None = None,
    crop: Sequence[float] | None = None,
    vendor: Trace | None = None,
    **read_options: Any,
) -> None:
    """Write the report on correcting the raw `locs` by `drift`.

    Args:
        locs: `Localizations`, a pandas or polars frame, or a structured array.
        format: "png", "pdf" or "svg"; by default the path's suffix tells.
        crop: (x, y, side) in nm: the centre, in the corrected image, and the side of the square to
            enlarge. By default it is put on the richest structure.
        vendor: the microscope's own trace, to draw beside `drift`.
        read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
    """
    kind = (format or Path(path).suffix.removeprefix(".")).lower()
    if kind not in _SAVE_OPTIONS:
        raise InputError(f"a report cannot be {kind!r}; choose from {', '.join(_SAVE_OPTIONS)}")
    field = open_field(locs, drift, read_options)
    overlay = None if vendor is None else Overlay.on(drift, vendor, "the vendor's trace")
    with np.errstate(all="ignore"):
        window = richest_crop(field) if crop is None else given_crop(crop, field)
    # One thread, since the caller may have only one to spare.
    resolution = measure(field, None, threads=1)
    changes = channel_changes(field.sample)

    with _page_style():
        page = _Page()
        page.add_verdict(title, drift)
        page.add_plots(field, resolution, changes, overlay)
        if len(field.sample):
            page.add_pictures(field, window)
            page.add_camera_marks(field)
        page.add_facts(words.facts(drift, len(field.locs), changes, resolution), drift)
        page.add_methods(methods_paragraph(drift, resolution))
        content = io.BytesIO()
        page.figure.savefig(content, format=kind, dpi=150, **_SAVE_OPTIONS[kind])
    write_whole(Path(path), content.getvalue())


@contextmanager
def _page_style() -> Iterator[None]:
    import matplotlib

    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


class _Page:
    """A figure that is filled from the top and grows to hold what is added."""

    def __init__(self) -> None:
        from matplotlib.figure import Figure
        from matplotlib.transforms import Affine2D, ScaledTranslation

        self.figure = Figure(figsize=(_WIDTH, 11))
        self._inches = (
            Affine2D().scale(1, -1)
            + self.figure.dpi_scale_trans
            + ScaledTranslation(0, 1, self.figure.transFigure)  # type: ignore[arg-type]
        )
        self._top = _MARGIN
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._letters: Iterator[str] = iter(ascii_lowercase)

    def add_verdict(self, title: str, drift: Trace) -> None:
        for line in words.wrapped(title, 62, 5):
            self._text(_MARGIN, self._top + 0.1, line, size=11, weight="bold")
            self._top += 0.21
        self._top += 0.14
        badge = {"boxstyle": "round,pad=0.35", "color": _VERDICT_COLOURS[drift.verdict]}
        self._text(
            _MARGIN + 0.05, self._top + 0.02, drift.verdict, color="white", weight="bold", size=9,
            bbox=badge,
        )  # fmt: skip
        indent = _MARGIN + 0.3 + 0.075 * len(drift.verdict)
        reasons = (*drift.reasons, words.summary(drift))
        lines = [line for reason in reasons for line in words.wrapped(reason, 108, 6)]
        self._top = self._paragraph(indent, self._top, lines[:20] or [""]) + 0.25

    def add_plots(
        self, field: Field, resolution: Resolution, changes: list[int], vendor: Overlay | None
    ) -> None:
        top, height, side = self._top, 4.35, 1.8
        band = ", with a band of two standard errors" if field.drift.stderr.any() else ""
        self._heading(_MARGIN, top, f"Drift{band}")
        self._add_time_plots(field, changes, vendor, top + 0.12, height)
        left = _WIDTH - _MARGIN - side
        self._heading(left - 0.55, top, "Path in the plane")
        panels.draw_path(self._axes(left, top + 0.12, side, side), field.drift)
        held_out = resolution.rows and field.travel.any()
        heading = "Resolution, on held-out localizations" if held_out else "Resolution in the plane"
        self._heading(left - 0.55, top + height - side, heading)
        panels.draw_resolution(self._axes(left, top + 0.12 + height - side, side, side), resolution)
        self._top = top + height + 0.8

    def add_pictures(self, field: Field, crop: Window) -> None:
        pictures, gap = Pictures(field, crop), 0.09
        side = (_WIDTH - 2 * _MARGIN - 2 * gap) / 3
        lefts = [_MARGIN + column * (side + gap) for column in range(3)]
        headings = ["The field, corrected", "Before", "After"]
        place = ", ".join(f"{value:.0f}" for value in (*crop.centre, crop.side))
        self._text(lefts[2] - gap, self._top, f"crop {place} nm", color="0.4", ha="right")
        if not field.drift.values.any():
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
        step = (_WIDTH - 2 * _MARGIN - side) / 3
        for column, mark in enumerate(marks):
            left = _MARGIN + column * step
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
            self._text(_MARGIN, bottom, heading, weight="bold")
            lines = words.wrapped(text, 66 if has_qq else 112, 9)
            bottom = self._paragraph(_MARGIN + 0.75, bottom, lines) + 0.02
        if has_qq:
            left = _WIDTH - _MARGIN - 1.8
            self._heading(left - 0.55, top, "Residuals of the pairs (q–q)")
            panels.draw_qq(self._axes(left, top + 0.12, 1.8, 1.15), drift)
            bottom = max(bottom, top + 1.8)
        self._top = bottom + 0.12

    def add_methods(self, paragraph: str) -> None:
        """The last part, which closes the page."""
        self._text(_MARGIN, self._top, "For a methods section", weight="bold")
        bottom = self._paragraph(_MARGIN, self._top + _LINE, words.wrapped(paragraph, 126, 14))
        self._close(bottom + _MARGIN - _LINE)

    def _add_time_plots(
        self, field: Field, changes: list[int], vendor: Overlay | None, top: float, height: float
    ) -> None:
        drift, gap, small = field.drift, 0.14, 0.56
        key = panels.key_to_lines(drift, changes, vendor)
        if key:
            top, height = top + _LINE, height - _LINE
        large = (height - 2 * small - (drift.dims + 1) * gap) / drift.dims
        plots = []
        for size in [large] * drift.dims + [small] * 2:
            plots.append(self._axes(_MARGIN + 0.62, top, 4.05, size))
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
            mark_frames(plot, changes, panels.CHANGE_LINE)
            plot.set_xlim(drift.frames[0] - 0.5, drift.frames[-1] + 0.5)
            label_frames(plot, drift)
            plot.yaxis.set_label_coords(-0.11, 0.5)
        for plot in plots[:-1]:
            plot.set_xlabel("")
            plot.tick_params(labelbottom=False)
        if key:
            plots[0].legend(handles=key, loc="lower left", bbox_to_anchor=(-0.11, 1.02), ncols=3)

    def _text(self, left: float, baseline: float, text: str, **style: Any) -> None:
        self.figure.text(left, baseline, text, transform=self._inches, **style)

    def _paragraph(self, left: float, baseline: float, lines: list[str], **style: Any) -> float:
        """Returns the baseline of the line that would follow."""
        for number, line in enumerate(lines):
            self._text(left, baseline + number * _LINE, line, **style)
        return baseline + len(lines) * _LINE

    def _heading(self, left: float, baseline: float, text: str) -> None:
        self._text(left, baseline, next(self._letters), size=9.5, weight="bold")
        self._text(left + 0.16, baseline, text, size=8)

    def _axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes((0, 0, 1, 1))
        # A title's place is worked out from every tick label, even when there is no title.
        axes.set_title("", y=1)
        self._boxes[axes] = (left, top, width, height)
        return axes

    def _close(self, length: float) -> None:
        """Cut the page to that length, which fixes where each plot lies on it."""
        self.figure.set_figheight(length)
        for axes, (left, top, width, height) in self._boxes.items():
            box = (left / _WIDTH, 1 - (top + height) / length, width / _WIDTH, height / length)
            axes.set_position(box)
