"""From a table to its drift."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from typing import Any

from .drift import Drift
from .errors import InputError
from .formats import open_source
from .localizations import Localizations
from .methods import find_trace
from .methods.base import Method, Progress
from .tables import as_read_options, open_table


def estimate(
    locs: Localizations | str | os.PathLike[str] | Any,
    method: str | Method = "auto",
    *,
    threads: int | None = None,
    zero: str = "first",
    exclude: Sequence[Sequence[float]] = (),
    exclude_beads: bool = False,
    progress: Progress | None = None,
    **read_options: Any,
) -> Drift:
    """Estimate the drift of every frame.

    Args:
        locs: `Localizations`, a path, a pandas or polars frame, or a structured array.
        method: a name, or a method with its settings.
        threads: all cores by default. The result is the same for any number.
        zero: where the trace is zero: at the "first" or "last" frame, or in the "mean".
        exclude: rectangles (x_min, y_min, x_max, y_max) in nm whose localizations are left out.
        exclude_beads: leave out beads too, for a trace from the molecules alone.
        progress: called with the current stage and the share of it that is done.
        read_options: pixel_size, columns, unit and the others of `undrift.read`.
    """
    if isinstance(locs, str | os.PathLike):
        table = _from_file(locs, read_options)
    else:
        table = open_table(locs, read_options).locs
    trace = find_trace(
        table,
        method,
        threads=threads,
        zero=zero,
        exclude=exclude,
        exclude_beads=exclude_beads,
        progress=progress,
    )
    return Drift._of(trace)


def _from_file(path: str | os.PathLike[str], read_options: Mapping[str, Any]) -> Localizations:
    """The raw positions, so that the trace is the one that `correct` would apply."""
    options = dict(read_options)
    wanted = str(options.pop("acquisition", None))
    acquisitions = open_source(path, as_read_options(options)).acquisitions
    for acquisition in acquisitions:
        if len(acquisitions) == 1 or acquisition.label == wanted:
            return acquisition.locs
    labels = ", ".join(acquisition.label[:40] for acquisition in acquisitions[:20])
    raise InputError(
        f"{path} holds {len(acquisitions)} acquisitions, each with its own drift; choose one "
        f"with acquisition= ({labels})"
    )
