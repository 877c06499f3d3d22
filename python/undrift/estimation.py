"""From a table to its drift."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from .channels import judged_by_channel
from .drift import Drift
from .filtering import judged_for_all
from .formats.selection import Where, describe
from .formats.table import Mask
from .landmarks import with_landmarks
from .localizations import Localizations
from .methods import as_method, find_trace
from .methods.base import Method, Progress
from .reading import choose_acquisition, open_file
from .tables import as_read_options, open_table
from .trace import Trace

AnyTrace = TypeVar("AnyTrace", bound=Trace)


def estimate(
    locs: Localizations | str | os.PathLike[str] | Any,
    method: str | Method = "auto",
    *,
    model: str = "auto",
    threads: int | None = None,
    zero: str = "first",
    exclude: Sequence[Sequence[float]] = (),
    exclude_beads: bool = False,
    where: Where | None = None,
    progress: Progress | None = None,
    **read_options: Any,
) -> Drift:
    """Estimate the drift of every frame.

    Args:
        locs: `Localizations`, a path, a pandas or polars frame, or a structured array.
        method: a name, or a method with its settings.
        model: how the sample may move: "rigid", "similarity" (it also turns and changes scale),
            "affine" or "field" (it also bends). By default, the simplest that the data allow.
            Only the method "auto" has any but "rigid".
        threads: all cores by default. The result is the same for any number.
        zero: where the trace is zero: at the "first" or "last" frame, or in the "mean".
        exclude: rectangles (x_min, y_min, x_max, y_max) in nm whose localizations are left out.
        exclude_beads: leave out beads too, for a trace from the molecules alone.
        where: the rows that inform the trace, which still covers all. SQL such as
            '"sigma [nm]" < 200 AND frame > 100', a polars expression, or a boolean for each row.
            It sees the table's own columns and units.
        progress: called with the current stage and the share of it that is done.
        read_options: pixel_size, columns, unit and the others of `undrift.read`.
    """
    method = as_method(method)
    table = open_rows(locs, where, read_options)
    run = partial(
        find_trace, threads=threads, exclude=exclude, exclude_beads=exclude_beads, progress=progress
    )
    trace = judged_on(run(table, method, model=model, zero=zero), table, run)
    return Drift._of(trace if where is None else with_filter(trace, where))


def judged_on(trace: Trace, locs: Localizations, run: Callable[..., Trace]) -> Trace:
    """The core's trace with what only the whole table tells. `run` estimates on a part of it."""
    trace = judged_for_all(trace, locs)
    if locs.origin.format is not None:  # Arrays are taken as they are.
        trace = judged_by_channel(trace, locs, partial(run, model="rigid"))
    return replace(trace, origin=with_landmarks(trace, locs))


def restricted(locs: Localizations, selected: Mask) -> Localizations:
    return replace(locs, usable=selected if locs.usable is None else selected & locs.usable)


def with_filter(trace: AnyTrace, where: Where) -> AnyTrace:
    """SQL is recorded as "where", from which it can be run again, and any other as "filter"."""
    name = "where" if isinstance(where, str) else "filter"
    return replace(trace, settings={**trace.settings, name: describe(where)})


def open_rows(data: Any, where: Where | None, read_options: Mapping[str, Any]) -> Localizations:
    """The rows, flagged by the filter. Of a file, the raw ones, to which `correct` would apply."""
    if not isinstance(data, str | os.PathLike):
        table = open_table(data, read_options)
        return table.locs if where is None else restricted(table.locs, table.select(where))
    options = dict(read_options)
    label = options.pop("acquisition", None)
    source = open_file(Path(data), as_read_options(options))
    one = choose_acquisition(source, label)
    return one.locs if where is None else restricted(one.locs, source.select(where)[one.rows])
