"""The default estimator."""

from __future__ import annotations

from dataclasses import dataclass

from .. import _core
from ..trace import Trace
from .base import Method, Progress


@dataclass(frozen=True)
class Auto(Method):
    """The default estimator. It has no settings."""

    def _run(self, table: _core.Table, options: _core.Options, progress: Progress | None) -> Trace:
        return Trace._from_core(_core.estimate(table, options), "auto")
