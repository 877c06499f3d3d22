"""The one-page report. It is laid out in inches: a layout engine would double its time."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..localizations import Localizations
from ..trace import Trace
from . import panels, words
from .field import Field
from .images import Pictures
from .resolution import before_and_after
from .trace import COLOURS, draw_axis, label_frames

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
    locs: Localizations,
    drift: Trace,
    *,
    title: str = "Drift correction",
    format: str | None = None,
) -> None:
    """Write the report on correcting the raw `locs` by `drift`.

    `format` is "png", "pdf" or "svg"; by default the path's suffix tells.
    """
    kind = (format or Path(path).suffix.removeprefix(".")).lower()
    if kind not in _SAVE_OPTIONS:
        raise InputError(f"a report cannot be {kind!r}; choose from {', '.join(_SAVE_OPTIONS)}")
    import matplotlib

    content = io.BytesIO()
    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        page = _Page()
        page.add_verdict(title, drift)
        page.add_plots(locs, drift)
        page.add_facts(len(locs), drift)
        page.figure.savefig(content, format=kind, dpi=150, **_SAVE_OPTIONS[kind])
    Path(path).write_bytes(content.getvalue())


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
        self._top = self._paragraph(indent, self._top, lines[:20]) + 0.25

    def add_plots(self, locs: Localizations, drift: Trace) -> None:
        top, height, side = self._top, 4.35, 1.8
        self._heading(_MARGIN, top, "Drift, with a band of two standard errors")
        self._add_time_plots(locs, drift, top + 0.12, height)
        left = _WIDTH - _MARGIN - side
        self._heading(left - 0.55, top, "Path in the plane")
        panels.draw_path(self._axes(left, top + 0.12, side, side), drift)
        self._heading(left - 0.55, top + height - side, "Resolution in the plane")
        rings = self._axes(left, top + 0.12 + height - side, side, side)
        self._top = top + height + 0.8

        field = Field(locs, drift)
        if not len(field.sample):
            panels.draw_resolution(rings, None)
            return
        crop = field.crop()
        panels.draw_resolution(rings, before_and_after(field, crop.centre))
        self._add_pictures(Pictures(field, crop), drift, field.dims)

    def add_facts(self, rows: int, drift: Trace) -> None:
        has_qq = hasattr(drift.details, "qq")
        top = bottom = self._top
        for heading, text in words.facts(drift, rows).items():
            self._text(_MARGIN, bottom, heading, weight="bold")
            lines = words.wrapped(text, 68 if has_qq else 112, 7)
            bottom = self._paragraph(_MARGIN + 0.65, bottom, lines) + 0.02
        if has_qq:
            left = _WIDTH - _MARGIN - 1.8
            self._heading(left - 0.55, top, "Residuals of the pairs (q–q)")
            panels.draw_qq(self._axes(left, top + 0.12, 1.8, 1.15), drift)
            bottom = max(bottom, top + 1.8)
        self._close(bottom + _MARGIN - _LINE)

    def _add_time_plots(self, locs: Localizations, drift: Trace, top: float, height: float) -> None:
        dims, gap, small = drift.values.shape[1], 0.14, 0.56
        large = (height - 2 * small - (dims + 1) * gap) / dims
        plots = []
        for size in [large] * dims + [small] * 2:
            plots.append(self._axes(_MARGIN + 0.62, top, 4.05, size))
            top += size + gap
        for axis in range(dims):
            draw_axis(plots[axis], drift, axis, COLOURS[axis])
        panels.draw_errors(plots[-2], drift)
        panels.draw_counts(plots[-1], locs, drift)
        for plot in plots:
            plot.set_xlim(drift.frames[0] - 0.5, drift.frames[-1] + 0.5)
            label_frames(plot, drift)
            plot.yaxis.set_label_coords(-0.11, 0.5)
        for plot in plots[:-1]:
            plot.set_xlabel("")
            plot.tick_params(labelbottom=False)

    def _add_pictures(self, pictures: Pictures, drift: Trace, dims: int) -> None:
        gap = 0.09
        side = (_WIDTH - 2 * _MARGIN - 2 * gap) / 3
        lefts = [_MARGIN + column * (side + gap) for column in range(3)]
        after = "After the unreliable trace" if drift.verdict == "unreliable" else "After"
        for left, heading in zip(lefts, ("The field, corrected", "Before", after), strict=True):
            self._heading(left, self._top, heading)
        self._top += 0.08
        whole, *pair = (self._axes(left, self._top, side, side) for left in lefts)
        pictures.draw_field(whole)
        pictures.draw_crop(*pair)
        self._top += side
        if dims == 3:
            self._top += gap
            self._text(lefts[1] - gap, self._top + 0.5, "The crop from the side (x, z)", ha="right")
            pictures.draw_side_view(
                *(self._axes(left, self._top, side, 0.95) for left in lefts[1:])
            )
            self._top += 0.95
        self._top += 0.32

    def _text(self, left: float, baseline: float, text: str, **style: Any) -> None:
        self.figure.text(left, baseline, text, transform=self._inches, **style)

    def _paragraph(self, left: float, baseline: float, lines: list[str]) -> float:
        """Returns the baseline of the line that would follow."""
        for number, line in enumerate(lines):
            self._text(left, baseline + number * _LINE, line)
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
