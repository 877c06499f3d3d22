"""Render's channels as undrift's tables, and what becomes of them. No window is touched here."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas
from numpy.typing import NDArray
from picasso.lib import get_from_metadata

from ...alignment import Ties, align_tables, input_names
from ...drift import Drift
from ...errors import InputError
from ...estimation import estimate
from ...formats.source import naming
from ...localizations import Localizations
from ...methods.base import Progress
from ...report import write_alignment_report, write_report
from ...tables import open_table

# An imported table keeps further columns, which could pass for another program's.
_COLUMNS = ("frame", "x", "y", "z", "lpx", "lpy", "lpz")
_UNDONE_NM = 1e-4
_MOST_STEPS = 100


@dataclass(frozen=True, eq=False)
class Channel:
    """Render's number for it, its file, its table in camera pixels, and its metadata."""

    index: int
    path: Path
    table: pandas.DataFrame
    info: list[dict[str, Any]]

    @classmethod
    def of(cls, view: Any, index: int) -> Channel:
        return cls(index, Path(view.locs_paths[index]), view.locs[index], view.infos[index])

    def localizations(self) -> Localizations:
        locs: Localizations = self._open().locs
        return replace(locs, frame_count=self._frame_count())

    def corrected(self, drift: Drift) -> pandas.DataFrame:
        table = self._open()
        return self._moved(table, drift._corrected(table.locs.frame, table.locs.position))

    def uncorrected(self, drift: Drift) -> pandas.DataFrame:
        """Rows may have been linked or removed since, so their old positions would not do."""
        table = self._open()
        return self._moved(table, _raw_positions(drift, table.locs))

    def translation(self, drift: Drift) -> pandas.DataFrame:
        """As Picasso keeps a drift: a row for each frame, with x and y in pixels and z in nm."""
        scale = [self._pixel_size(), self._pixel_size(), 1.0][: drift.dims]
        values = drift.at(np.arange(self._frame_count())) / scale
        return pandas.DataFrame(values, columns=list("xyz"[: drift.dims]))

    def count_outside(self) -> int:
        """The rows that Picasso leaves out of any file that it saves."""
        size = [get_from_metadata(self.info, side, np.inf) for side in ("Width", "Height")]
        places = self.table[["x", "y"]].to_numpy()
        return int(np.count_nonzero(((places < 0) | (places >= size)).any(axis=1)))

    def _pixel_size(self) -> float:
        return float(get_from_metadata(self.info, "Pixelsize"))

    def _frame_count(self) -> int:
        return max(int(get_from_metadata(self.info, "Frames")), int(self.table["frame"].max()) + 1)

    def _open(self) -> Any:
        columns = self.table[[name for name in _COLUMNS if name in self.table]]
        options = {"pixel_size": self._pixel_size(), "unit": "px", "z_unit": "nm"}
        with naming(self.path):
            return open_table(columns, options)

    def _moved(self, table: Any, position: NDArray[np.float64]) -> pandas.DataFrame:
        moved = table.moved(position, None)
        return self.table.assign(
            **{axis: moved[axis].to_numpy() for axis in "xyz" if axis in moved}
        )


@dataclass(frozen=True, eq=False)
class Findings:
    """Each channel's trace and, unless it stays as it is, its new table. `report` is a PNG."""

    drifts: Sequence[Drift]
    tables: Sequence[pandas.DataFrame | None]
    report: bytes


def examine(channels: Sequence[Channel], progress: Progress) -> Findings:
    """Estimate the drift of one channel, or put several in register."""
    tables = [channel.localizations() for channel in channels]
    names = input_names([channel.path for channel in channels])
    if len(tables) == 1:
        with naming(channels[0].path):
            drifts = [estimate(tables[0], progress=progress)]
    else:
        ties = Ties.of(len(tables), None, None, (), None)
        drifts = align_tables(tables, names, ties, "auto", None, "first", (), False, progress)
    progress("drawing the report", 0)
    with TemporaryDirectory() as folder:
        path = Path(folder, "report.png")
        if len(tables) == 1:
            write_report(path, tables[0], drifts[0], title=names[0])
        else:
            write_alignment_report(path, tables, drifts)
        report = path.read_bytes()
    progress("correcting", 0)
    corrected = [
        channel.corrected(drift) if drift.verdict != "unreliable" and drift._moves else None
        for channel, drift in zip(channels, drifts, strict=True)
    ]
    return Findings(drifts, corrected, report)


def _raw_positions(drift: Drift, locs: Localizations) -> NDArray[np.float64]:
    """A deformation is a function of the raw place, which a fixed-point iteration finds."""
    raw = locs.position.astype(np.float64)
    for _ in range(_MOST_STEPS):
        miss = np.nan_to_num(locs.position - drift._corrected(locs.frame, raw))
        raw += miss
        if np.abs(miss).max() < _UNDONE_NM:
            return raw
    raise InputError("the correction distorts too much to be undone; open the raw file again")
