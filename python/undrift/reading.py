"""A file's localizations, with what is known of the corrections that they have had."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .errors import InputError
from .formats import ReadOptions, open_source
from .formats.loading import Acquisition
from .formats.source import Source
from .localizations import Localizations
from .outputs.record import recorded_corrections
from .trace import Trace


def read(
    path: str | os.PathLike[str],
    *,
    pixel_size: float | None = None,
    columns: Mapping[str, str | int] | None = None,
    unit: str | None = None,
    z_unit: str | None = None,
    time_unit: str | None = None,
    join_runs: bool = False,
    keep_runs: bool = False,
    acquisition: str | int | None = None,
    raw: bool = False,
) -> Localizations:
    """Read every localization of a file, with lengths in nm and times in seconds.

    Args:
        path: the file. Its format is recognized by its content.
        pixel_size: the camera pixel in nm, for positions that are stored in pixels.
        columns: the names of a table's columns, such as {"frame": "t", "x": "X0", "y": "Y0"},
            or their numbers from 1. The other roles are "time", "z", "precision", "precision_z",
            "channel", "blink" and "acquisition".
        unit, z_unit: "nm", "um" or "px", for lengths whose unit the file does not give.
        time_unit: "s", "ms", "min" and so on, for a column of times that states none.
        join_runs: where the frame counter restarts, take the runs as one movie, in file order.
        keep_runs: where the frame counter or the clock restarts, take its values as they are.
        acquisition: which to read, of a file that holds several.
        raw: where a file holds both raw and corrected positions, as Nikon's do, take the raw.
    """
    options = ReadOptions(
        pixel_size=pixel_size,
        columns=columns,
        unit=unit,
        z_unit=z_unit,
        time_unit=time_unit,
        join_runs=join_runs,
        keep_runs=keep_runs,
    )
    source = open_file(Path(path), options)
    one = choose_acquisition(source, acquisition)
    corrected = None if raw else source.corrected_by_vendor(one)
    return one.locs if corrected is None else corrected


def open_file(path: Path, options: ReadOptions) -> Source:
    source = open_source(path, options)
    if not source.holds_both and (corrections := recorded_corrections(path)):
        source.mark_corrected(corrections)
    return source


def choose_acquisition(source: Source, label: str | int | None) -> Acquisition:
    acquisitions = source.acquisitions
    for one in acquisitions:
        if len(acquisitions) == 1 or one.label == str(label):
            return one
    raise InputError(
        f"{source.path.name}: the file holds {len(acquisitions)} acquisitions, each with its own "
        "drift; choose one with acquisition= "
        f"({', '.join(one.label[:40] for one in acquisitions[:20])}), or correct them all with "
        "undrift.correct"
    )


def vendor_trace(source: Source, one: Acquisition) -> Trace | None:
    """The trace that the file's own program subtracted, where it kept the raw positions too."""
    corrected = source.corrected_by_vendor(one)
    if corrected is None or one.locs.frame is None:
        return None
    with np.errstate(invalid="ignore"):
        removed = one.locs.position - corrected.position
    known = np.flatnonzero(np.isfinite(removed).all(axis=1))
    frames, first = np.unique(one.locs.frame[known], return_index=True)
    if not len(frames):
        return None
    values = removed[known[first]]
    return Trace(frames, values, frame_base=one.locs.frame_base, method=source.format)
