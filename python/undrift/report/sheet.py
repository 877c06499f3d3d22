"""A page that grows from the top, laid out in inches: a layout engine would double its time."""

from __future__ import annotations

import io
import os
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from string import ascii_lowercase
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError
from ..whole_files import write_whole
from .words import wrapped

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
VERDICT_COLOURS = {"ok": "#007a58", "no-drift": "#0072b2", "unreliable": "#c62800"}
WIDTH, MARGIN, LINE = 8.27, 0.45, 0.145

# matplotlib's settings and font objects are shared by all threads.
_DRAWING = threading.Lock()


def file_kind(path: str | os.PathLike[str], format: str | None) -> str:
    kind = (format or Path(path).suffix.removeprefix(".")).lower()
    if kind not in _SAVE_OPTIONS:
        raise InputError(f"a report cannot be {kind!r}; choose from {', '.join(_SAVE_OPTIONS)}")
    return kind


def load_matplotlib() -> None:
    """It takes as long as a page, and can be done while the core has let go of the interpreter."""
    for name in ("figure", "backends.backend_agg"):
        import_module(f"matplotlib.{name}")


@contextmanager
def page_style() -> Iterator[None]:
    import matplotlib

    with _DRAWING, matplotlib.rc_context(), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        yield


class Sheet:
    """A figure that is filled from the top and grows to hold what is added."""

    def __init__(self) -> None:
        from matplotlib.figure import Figure
        from matplotlib.transforms import Affine2D, ScaledTranslation

        self.figure = Figure(figsize=(WIDTH, 11))
        self._inches = (
            Affine2D().scale(1, -1)
            + self.figure.dpi_scale_trans
            + ScaledTranslation(0, 1, self.figure.transFigure)  # type: ignore[arg-type]
        )
        self._top = MARGIN
        self._boxes: dict[Axes, tuple[float, float, float, float]] = {}
        self._letters: Iterator[str] = iter(ascii_lowercase)

    def add_title(self, title: str, verdict: str, reasons: Sequence[str]) -> None:
        for line in wrapped(title, 62, 5):
            self._line(MARGIN, self._top + 0.1, line, size=11, weight="bold")
            self._top += 0.21
        self._top += 0.14
        badge = {"boxstyle": "round,pad=0.35", "color": VERDICT_COLOURS[verdict]}
        self._text(
            MARGIN + 0.05, self._top + 0.02, verdict, color="white", weight="bold", size=9,
            bbox=badge,
        )  # fmt: skip
        indent = MARGIN + 0.3 + 0.075 * len(verdict)
        lines = [line for reason in reasons for line in wrapped(reason, 108, 6)]
        self._top = self._paragraph(indent, self._top, lines[:20] or [""]) + 0.25

    def save(self, path: str | os.PathLike[str], kind: str) -> None:
        content = io.BytesIO()
        self.figure.savefig(content, format=kind, dpi=150, **_SAVE_OPTIONS[kind])
        write_whole(Path(path), content.getvalue())

    def add_methods(self, paragraph: str) -> None:
        """The last part, which closes the page."""
        self._text(MARGIN, self._top, "For a methods section", weight="bold")
        bottom = self._paragraph(MARGIN, self._top + LINE, wrapped(paragraph, 126, 14))
        self._close(bottom + MARGIN - LINE)

    def _text(self, left: float, baseline: float, text: str, **style: Any) -> None:
        self.figure.text(left, baseline, text, transform=self._inches, **style)

    def _line(self, left: float, baseline: float, text: str, **style: Any) -> None:
        """Lines are broken by their count of letters, so one of wide letters is set smaller."""
        from matplotlib.textpath import text_to_path

        drawn = self.figure.text(left, baseline, text, transform=self._inches, **style)
        font = drawn.get_fontproperties()
        width = text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 72
        room = WIDTH - MARGIN / 2 - left
        if width > room:
            drawn.set_fontsize(font.get_size() * room / width)

    def _paragraph(self, left: float, baseline: float, lines: list[str], **style: Any) -> float:
        """Returns the baseline of the line that would follow."""
        for number, line in enumerate(lines):
            self._line(left, baseline + number * LINE, line, **style)
        return baseline + len(lines) * LINE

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
            box = (left / WIDTH, 1 - (top + height) / length, width / WIDTH, height / length)
            axes.set_position(box)
