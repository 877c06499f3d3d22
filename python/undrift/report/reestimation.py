"""Doing to other localizations what was done to make a trace."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import partial

from ..localizations import Localizations
from ..methods import find_trace
from ..methods.auto import Auto
from ..methods.basdi import Basdi, Round
from ..methods.correlation import DESIGNS, Correlation
from ..trace import Trace

Estimator = Callable[[Localizations], Trace]

_METHODS: dict[str, type[Auto | Basdi | Correlation]] = {
    "auto": Auto,
    "basdi": Basdi,
    "correlation": Correlation,
}


def same_estimator(drift: Trace, threads: int | None) -> Estimator | None:
    """The trace's method with the settings that it records; None if they do not tell how.

    The model is the one that the trace came to, so that the figure is for that kind of correction.
    """
    kind, settings = _METHODS.get(drift.method), drift.settings
    if kind is None or settings.get("design", DESIGNS[0]) not in DESIGNS:
        return None
    # With no images behind it, the trace was combined from shifts that were measured elsewhere.
    if kind is Correlation and not settings.get("bin_size"):
        return None
    own = {field.name: settings[field.name] for field in fields(kind) if field.name in settings}
    if own.get("schedule"):
        own["schedule"] = [Round(**step) for step in own["schedule"]]
    # It is recorded as the value that each axis came to, and can only be given as one for all.
    own.pop("freedom", None)
    shared = {name: settings[name] for name in ("exclude", "exclude_beads") if name in settings}
    return partial(find_trace, method=kind(**own), model=drift.model, threads=threads, **shared)
