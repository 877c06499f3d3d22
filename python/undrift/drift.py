"""A trace with what a user does with it: apply, save, load and plot."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from . import trace_files
from .applying import check_trusted, colour_map_alone, corrected
from .localizations import Localizations
from .tables import open_table
from .trace import Trace
from .trace_files.exchange import Export

if TYPE_CHECKING:
    import pandas
    import polars
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from numpy.typing import NDArray

AnyTable = TypeVar("AnyTable")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Drift(Trace):
    """The drift of every frame, in nm. `apply` removes it. `Trace` lists the attributes.

    `Drift(frames, values)` wraps a trace made elsewhere. It is trusted: the verdict is "ok" and
    `stderr` is zero unless given. Frames that it skips are filled in linearly. One in seconds is
    `Drift(None, values, times=seconds)`.
    """

    @classmethod
    def _of(cls, trace: Trace) -> Drift:
        return cls(**vars(trace))

    def apply(
        self,
        locs: AnyTable,
        *,
        force: bool = False,
        drop_near_jumps: int = 0,
        axes: str | None = None,
        map_only: bool = False,
        **read_options: Any,
    ) -> AnyTable:
        """A new table, of the kind that was passed, without the drift and any deformation.

        A colour map is applied too.

        Frames are matched by number, shifted by one where one side is known to count from 0 and
        the other from 1. The end values are held for 100 frames; a longer table is refused. So is
        one that the trace is known not to fit, such as one that it has corrected already. Where
        either side has no frames, rows are matched by time.

        Args:
            locs: `Localizations`, a pandas or polars frame, or a structured array.
            force: apply the trace even if it is "unreliable".
            drop_near_jumps: leave out the rows of this many frames on either side of each jump;
                of this many seconds if the trace has no frames.
            axes: "same" or "swapped": the table's x and y against the trace's, where only one of
                the two is DECODE's.
            map_only: apply only the colour map that `align` measured, to a table of any movie.
            read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
        """
        check_trusted(self, force)
        table = open_table(locs, read_options)
        trace = colour_map_alone(self, table.locs) if map_only else self
        new = corrected(trace, table.locs, drop_near_jumps, axes)
        moved = table.moved(new.position, new.keep)
        if isinstance(moved, Localizations) and trace._moves:
            moved = replace(moved, origin=moved.origin.corrected_by(trace.digest))
        return cast(AnyTable, moved)

    def save(
        self,
        path: str | os.PathLike[str],
        format: str = "undrift",
        *,
        pixel_size: float | None = None,
        frame_count: int | None = None,
        first_frame: int | None = None,
        axes: str | None = None,
        force: bool = False,
        overwrite: bool = False,
    ) -> None:
        """Write the trace to a file.

        Args:
            format: "undrift" keeps everything but `details`. "picasso" (.txt) and "thunderstorm"
                (.json) hold the values alone, for those programs to apply.
            pixel_size: the camera pixel in nm, which Picasso's format needs.
            frame_count: the length of the movie, for those programs, if the trace is shorter.
            first_frame: the trace's frame that is Picasso's frame 0, or ThunderSTORM's frame 1.
            axes: "same" or "swapped": that program's x and y against those of DECODE's trace.
            force: write an "unreliable" trace, or one with a deformation or a map, for those
                programs, which hold the translation alone.
            overwrite: replace any file. Without it, only one that `save` wrote as "undrift" is.
        """
        export = Export(pixel_size, frame_count, first_frame, axes, force)
        trace_files.save(self, Path(path), format, export, overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, pixel_size: float | None = None) -> Drift:
        """Read a drift file, or Picasso's `_drift.txt` given the camera pixel in nm."""
        return cls._of(trace_files.load(Path(path), pixel_size))

    def to_pandas(self) -> pandas.DataFrame:
        """As `to_polars`. It needs pandas installed."""
        import pandas

        return pandas.DataFrame(self._table_columns())

    def to_polars(self) -> polars.DataFrame:
        """A row for each frame, with the columns of the drift file.

        A deformation adds its mean rotation and expansion, which describe it but do not hold it.
        """
        import polars

        return polars.DataFrame(self._table_columns())

    def _table_columns(self) -> dict[str, NDArray[Any]]:
        means = self.deformation._columns(self.frames) if self.deformation else {}
        return self._columns() | means

    def plot(
        self, *others: Drift, ax: Axes | Sequence[Axes] | NDArray[Any] | None = None
    ) -> Figure:
        """A figure of the trace against time, and of any others to compare it with.

        `ax` is one Axes to draw all of x, y and z on, or one for each.
        """
        from .report import plot_trace

        return plot_trace(self, *others, ax=ax)
