"""What the methods have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable

from .. import _core
from ..trace import Trace

Progress = Callable[[str, float], object]
"""Is called with the name of the current stage and the share of it that is done."""


class Method(ABC):
    """A way to estimate drift, with its settings."""

    @abstractmethod
    def _run(self, table: _core.Table, options: _core.Options, progress: Progress | None) -> Trace:
        """`options` already carries `progress` for the stages that run inside the core."""
