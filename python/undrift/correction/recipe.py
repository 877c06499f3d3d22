"""Everything that is asked of a correction, checked once for any number of files."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from ..applying import check_jump_margin
from ..errors import InputError
from ..estimation import AnyTrace, with_filter
from ..formats import ReadOptions
from ..formats.selection import Where, as_expression
from ..matching import check_axes
from ..methods import as_method, shared_settings
from ..methods.base import Method
from ..outputs.naming import REPORTS
from ..tables import as_read_options
from ..trace import Trace, plain
from ..version import __version__


@dataclass(frozen=True)
class Recipe:
    """The options of `undrift.correct`, which describes them."""

    method: str | Method = "auto"
    model: str = "auto"
    drift: Trace | str | os.PathLike[str] | None = None
    threads: int | None = None
    zero: str = "first"
    exclude: Sequence[Sequence[float]] = ()
    exclude_beads: bool = False
    where: Where | None = None
    drop_near_jumps: int = 0
    axes: str | None = None
    map_only: bool = False
    report: str | bool = "png"
    crop: Sequence[float] | None = None
    force: bool = False
    overwrite: bool = False
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.report not in (True, False, None, *REPORTS):
            raise InputError(f"report is {self.report!r}; choose from {', '.join(REPORTS)}, False")
        check_jump_margin(self.drop_near_jumps)
        check_axes(self.axes)
        if self.map_only and self.drift is None:
            raise InputError("map_only needs the trace that holds the map, as drift=")
        self.fingerprint(self.read.pixel_size)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Recipe:
        """From keywords, among which are those of `undrift.read`."""
        rest = dict(options)
        own = {f.name: rest.pop(f.name) for f in fields(cls) if f.name in rest.keys() - {"read"}}
        return cls(**own, read=as_read_options(rest))

    @property
    def report_format(self) -> str | None:
        return "png" if self.report is True else self.report or None

    def with_filter(self, drift: AnyTrace) -> AnyTrace:
        return drift if self.where is None else with_filter(drift, self.where)

    def fingerprint(self, pixel_size: float | None) -> str:
        """The same for two recipes only if they give the same trace and the same table.

        `pixel_size` is the one with which the file was read. Options that version 0.1.0 lacked
        count only where they are given, so that its runs can be resumed.
        """
        method = as_method(self.method)
        shared = shared_settings(
            self.model, self.threads, self.zero, self.exclude, self.exclude_beads
        )
        if self.where is not None:
            shared["where"] = _filter_text(self.where)
        read = plain(self.read)
        del read["stated_size_wins"]
        if self.read.time_unit is None:
            del read["time_unit"]
        read["pixel_size"] = read["pixel_size"] and pixel_size
        parts = __version__, type(method).__name__, method, shared, self.drop_near_jumps, read
        return hashlib.sha256(json.dumps(plain(parts)).encode()).hexdigest()


def _filter_text(where: Where) -> str:
    expression = as_expression(where)
    if expression is None:
        raise InputError("where must be SQL text or a polars expression, to be applied to a file")
    # An expression's printed form leaves out the middle of a long list.
    return where if isinstance(where, str) else expression.meta.serialize(format="json")
