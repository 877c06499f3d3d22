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
from ..formats import ReadOptions
from ..methods import as_method, shared_settings
from ..methods.base import Method
from ..tables import as_read_options
from ..trace import Trace, plain
from ..version import __version__
from .naming import REPORTS


@dataclass(frozen=True)
class Recipe:
    """The options of `undrift.correct`, which describes them."""

    method: str | Method = "auto"
    drift: Trace | str | os.PathLike[str] | None = None
    threads: int | None = None
    zero: str = "first"
    exclude: Sequence[Sequence[float]] = ()
    exclude_beads: bool = False
    drop_near_jumps: int = 0
    report: str | bool = "png"
    force: bool = False
    overwrite: bool = False
    read: ReadOptions = field(default_factory=ReadOptions)

    def __post_init__(self) -> None:
        if self.report not in (True, False, None, *REPORTS):
            raise InputError(f"report is {self.report!r}; choose from {', '.join(REPORTS)}, False")
        check_jump_margin(self.drop_near_jumps)
        self.fingerprint()

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Recipe:
        """From keywords, among which are those of `undrift.read`."""
        rest = dict(options)
        own = {f.name: rest.pop(f.name) for f in fields(cls) if f.name in rest.keys() - {"read"}}
        return cls(**own, read=as_read_options(rest))

    @property
    def report_format(self) -> str | None:
        return "png" if self.report is True else self.report or None

    def fingerprint(self) -> str:
        """The same for two recipes only if they give the same trace and the same table."""
        method = as_method(self.method)
        shared = shared_settings(self.threads, self.zero, self.exclude, self.exclude_beads)
        parts = __version__, type(method).__name__, method, shared, self.drop_near_jumps, self.read
        return hashlib.sha256(json.dumps(plain(parts)).encode()).hexdigest()
