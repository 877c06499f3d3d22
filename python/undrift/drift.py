"""A trace with what a user does with it: apply, save, load and plot."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from . import trace_files
from .applying import corrected
from .tables import open_table
from .trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyTable = TypeVar("AnyTable")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Drift(Trace):
    """The drift of every frame, in nm. Corrected = raw − drift. `Trace` lists the attributes.

    `Drift(frames, values)` wraps a trace made elsewhere. It is trusted: the verdict is "ok" and
    `stderr` is zero unless given. Frames that it skips are filled in linearly.
    """

    @classmethod
    def _of(cls, trace: Trace) -> Drift:
        return cls(**vars(trace))

    def apply(self, locs: AnyTable, *, drop_near_jumps: int = 0, **read_options: Any) -> AnyTable:
        """A new table, of the kind that was passed, with the drift subtracted.

        Frames are matched by number, shifted by one where one side is known to count from 0 and
        the other from 1. The end values are held for 100 frames; a longer table is refused.

        Args:
            locs: `Localizations`, a pandas or polars frame, or a structured array.
            drop_near_jumps: leave out the rows of this many frames on either side of each jump.
            read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
        """
        table = open_table(locs, read_options)
        moved: AnyTable = table.moved(*corrected(self, table.locs, drop_near_jumps))
        return moved

    def save(
        self,
        path: str | os.PathLike[str],
        format: str = "undrift",
        *,
        pixel_size: float | None = None,
        frame_count: int | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the trace to a file.

        Args:
            format: "undrift" keeps everything but `details`. "picasso" (.txt) and "thunderstorm"
                (.json) hold the values alone, for those programs to apply.
            pixel_size: the camera pixel in nm, which Picasso's format needs.
            frame_count: the length of the movie, for those programs, if the trace is shorter.
            overwrite: replace any file. Without it, only an earlier drift file is replaced.
        """
        trace_files.save(self, Path(path), format, pixel_size, frame_count, overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, pixel_size: float | None = None) -> Drift:
        """Read a drift file, or Picasso's `_drift.txt` given the camera pixel in nm."""
        return cls._of(trace_files.load(Path(path), pixel_size))

    def plot(self, *others: Drift) -> Figure:
        """A figure of the trace against time, and of any others to compare it with."""
        from .report import plot_trace

        return plot_trace(self, *others)
