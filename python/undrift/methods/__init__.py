"""The methods by name, and the one way in which any of them is run."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import _core
from ..deformation import MODELS
from ..errors import InputError
from ..localizations import Localizations, numbers
from ..trace import Trace
from .auto import Auto
from .basdi import Basdi
from .base import Method, Progress
from .correlation import Correlation
from .fiducials import Fiducials

METHODS: dict[str, type[Method]] = {
    "auto": Auto,
    "basdi": Basdi,
    "correlation": Correlation,
    "fiducials": Fiducials,
}


def as_method(method: str | Method) -> Method:
    """The method itself, or the one of that name with its default settings."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"unknown method {method!r}; choose from {', '.join(METHODS)}")
    return METHODS[method]()


def find_trace(
    locs: Localizations,
    method: str | Method = "auto",
    *,
    model: str = "auto",
    threads: int | None = None,
    zero: str = "first",
    exclude: Sequence[Sequence[float]] = (),
    exclude_beads: bool = False,
    progress: Progress | None = None,
) -> Trace:
    """What `undrift.estimate` does once it has the localizations."""
    method = as_method(method)
    shared = shared_settings(model, threads, zero, exclude, exclude_beads)
    rows, first, last = informing_rows(locs)
    options = core_options(threads, shared, first, last, progress)
    options.first_time, options.last_time = period_of(locs)
    trace = method._run(rows._table(), options, progress)
    return replace(trace, frame_base=locs.frame_base, settings={**trace.settings, **shared})


def informing_rows(locs: Localizations) -> tuple[Localizations, int | None, int | None]:
    """The usable rows, and the first and the last frame of their trace, unless they tell."""
    first = last = None
    if locs.frame_count is not None:
        first = locs.frame_base or 0
        last = first + locs.frame_count - 1
    if locs.usable is not None:
        if not locs.usable.any():
            raise InputError("no row passes the filter")
        # The trace must still reach every row.
        if locs.frame is not None and first is None:
            first, last = int(locs.frame.min()), int(locs.frame.max())
        locs = locs._take(locs.usable)
    # The readers refuse a clock that restarts unless told to keep it, so the core need not ask.
    if locs.frame is None and locs.origin.format and (np.diff(locs._when) < 0).any():
        locs = locs._take(np.argsort(locs._when, kind="stable"))
    return locs, first, last


def period_of(locs: Localizations) -> tuple[float | None, float | None]:
    """For a table without frames, the first and the last time, unless its usable rows tell."""
    if locs.frame is not None or locs.time is None or locs.usable is None:
        return None, None
    known = locs.time[np.isfinite(locs.time)]
    return (float(known.min()), float(known.max())) if len(known) else (None, None)


def core_options(
    threads: int | None,
    shared: Mapping[str, Any],
    first: int | None,
    last: int | None,
    progress: Progress | None,
) -> _core.Options:
    """`shared` is from `shared_settings`."""
    zero, regions = _core.Zero[shared.get("zero", "first")], shared.get("exclude", ())
    no_beads = "exclude_beads" in shared
    options = _core.Options(threads or 0, zero, first, last, regions, no_beads, progress)
    options.model = _core.Model[shared["model"]] if "model" in shared else None
    return options


def shared_settings(
    model: str,
    threads: int | None,
    zero: str,
    exclude: Sequence[Sequence[float]],
    exclude_beads: bool,
) -> dict[str, Any]:
    """Checks what all methods share, and returns those settings that alter the default trace."""
    if threads is not None and not (isinstance(threads, int | np.integer) and 0 <= threads < 2**31):
        raise InputError(f"threads is {threads!r}; give a positive number, or none for all cores")
    if not isinstance(model, str) or model not in ("auto", *MODELS):
        raise InputError(f"model is {model!r}; choose from auto, {', '.join(MODELS)}")
    if zero not in _core.Zero.__members__:
        raise InputError(f"zero is {zero!r}; choose from {', '.join(_core.Zero.__members__)}")
    regions = numbers(exclude, "exclude").astype(float)
    if regions.size and (regions.shape[1:] != (4,) or not (regions[:, :2] < regions[:, 2:]).all()):
        raise InputError(
            "each region to exclude must be x_min, y_min, x_max, y_max in nm, "
            "with each minimum below its maximum"
        )
    settings = {
        "model": model != "auto" and model,
        "zero": zero != "first" and zero,
        "exclude": regions.size and regions.tolist(),
        "exclude_beads": bool(exclude_beads),
    }
    return {name: value for name, value in settings.items() if value}
