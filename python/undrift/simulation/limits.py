"""The ranges that the simulator's settings must lie in."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..errors import InputError

Setting = float | Sequence[float] | None


def require(wording: str, low: float, high: float, **settings: Setting) -> None:
    """Each setting that is given must be at least `low` and below `high`."""
    for name, value in settings.items():
        if value is None:
            continue
        if not np.all((np.asarray(value) >= low) & (np.asarray(value) < high)):
            raise InputError(f"{name} is {value}; it must be {wording}")


def require_positive(**settings: Setting) -> None:
    require("positive", float(np.finfo(float).tiny), np.inf, **settings)


def require_share(**settings: Setting) -> None:
    require("from 0 to below 1", 0, 1, **settings)


def require_count(**settings: int) -> None:
    for name, value in settings.items():
        if not isinstance(value, int | np.integer) or value < 0:
            raise InputError(f"{name} is {value}; it must be a whole number, at least 0")
