"""A file that is open in napari, and the work on it. No window is touched here."""

from __future__ import annotations

import io
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...correction import Correction, correct
from ...drift import Drift
from ...errors import InputError, os_errors
from ...estimation import estimate
from ...formats.source import naming
from ...methods.base import Progress
from ...reading import open_file
from ...report import plot_trace
from ...report.sheet import page_style
from ...tables import as_read_options
from .picture import Picture, typical_precision

KEY = "undrift"
"""In a layer's metadata, its movie and its stage: "before" or "after"."""


@dataclass(frozen=True, eq=False)
class Findings:
    """Each acquisition's trace and its plot as a PNG, and a picture unless one is unreliable."""

    drifts: list[Drift]
    plots: list[bytes]
    after: Picture | None


class Movie:
    """`findings` holds the result of `examine`, once the panel has shown it."""

    def __init__(self, path: Path, options: Mapping[str, Any], progress: Progress) -> None:
        """`options` are those of `undrift.read`."""
        progress("reading", 0)
        self.path, self.options = path.absolute(), dict(options)
        self.source = open_file(self.path, as_read_options(options))
        self._stamps = self._stamp_files()
        progress("drawing", 0)
        self._precision = typical_precision(self.source.locs)
        with naming(path):
            self.before = self._picture(self.source.locs.position)
        self.findings: Findings | None = None

    def __deepcopy__(self, memo: object) -> Movie:
        """A duplicate of a layer shows the same movie."""
        return self

    def examine(self, progress: Progress) -> Findings:
        acquisitions = self.source.acquisitions
        with naming(self.path):
            drifts = [estimate(one.locs, progress=progress) for one in acquisitions]
        progress("drawing", 0)
        plots = list(map(_plot, drifts))
        if any(drift.verdict == "unreliable" for drift in drifts):
            return Findings(drifts, plots, None)
        position = np.empty(self.source.locs.position.shape)
        for one, drift in zip(acquisitions, drifts, strict=True):
            position[one.rows] = drift.apply(one.locs).position
        progress("drawing", 0)
        return Findings(drifts, plots, self._picture(position))

    def save(self, folder: Path, overwrite: bool, progress: Progress) -> Correction:
        """What `undrift correct` writes. The same file always gives the trace that was shown."""
        if self._stamp_files() != self._stamps:
            raise InputError(f"{self.path.name} has changed since it was opened; open it again")
        return correct(self.path, folder, overwrite=overwrite, progress=progress, **self.options)

    def layer(self, stage: str, picture: Picture) -> tuple[Any, dict[str, Any], str]:
        """In nm, as napari takes a layer from a reader."""
        grid = picture.grid
        settings = {
            "name": f"{stage}: {self.path.name}",
            "metadata": {KEY: (self, stage)},
            "multiscale": True,
            "rgb": bool(picture.channels),
            "scale": (grid.pixel, grid.pixel),
            # napari places the middle of the first pixel.
            "translate": [nm + grid.pixel / 2 for nm in grid.corner[::-1]],
            "units": ("nm", "nm"),
            "axis_labels": ("y", "x"),
            "colormap": "gray" if picture.channels else "inferno",
            "contrast_limits": (0, 1),
            "gamma": 0.7,
            "interpolation2d": "linear",
        }
        return picture.levels, settings, "image"

    def _picture(self, position: Any) -> Picture:
        return Picture(position, self.source.locs.channel, self._precision)

    def _stamp_files(self) -> list[tuple[int, int]]:
        with os_errors(f"read {self.path}"):
            found = [path.stat() for path in (self.path, *self.source.side_files)]
        return [(status.st_size, status.st_mtime_ns) for status in found]


def _plot(drift: Drift) -> bytes:
    from matplotlib.figure import Figure

    content = io.BytesIO()
    with page_style():
        figure = Figure(figsize=(3.6, 0.5 + drift.dims), layout="constrained")
        plot_trace(drift, ax=figure.subplots(drift.dims, sharex=True))
        figure.savefig(content, format="png", dpi=250)
    return content.getvalue()
