"""The rows of a trace: checked, in order, and one for every frame."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .localizations import frame_numbers, numbers, seconds

Floats = NDArray[np.float64]


def trace_rows(
    frames: ArrayLike | None, values: ArrayLike, stderr: ArrayLike | None, times: ArrayLike | None
) -> tuple[NDArray[np.int64], Floats, Floats, Floats | None]:
    """Read-only copies. Without frames, the rows are numbered from 0 in the order of `times`."""
    clock = None if times is None else _checked_times(times)
    if frames is None:
        if clock is None:
            raise InputError("a trace needs frames, or times= in seconds")
        frames = clock.argsort().argsort()
    frames, *columns = _checked(frame_numbers(frames), values, stderr, clock)
    every = np.arange(frames[0], frames[-1] + 1)
    if len(every) > len(frames):
        columns = [
            np.column_stack([np.interp(every, frames, axis) for axis in array.T])
            for array in columns
        ]
    for array in (every, *columns):
        array.flags.writeable = False
    if clock is None:
        return every, columns[0], columns[1], None
    clock = columns[2][:, 0]
    if (late := clock[1:][np.diff(clock) <= 0]).size:
        raise InputError(f"the times of a trace must ascend, but {late[0]} s does not")
    return every, columns[0], columns[1], clock


def _checked_times(times: ArrayLike) -> NDArray[Any]:
    clock = seconds(times, "times")
    if clock.ndim != 1 or not clock.size:
        raise InputError(f"times has shape {clock.shape}; it must be (f,), one time or more")
    if not np.isfinite(clock).all():
        raise InputError(
            f"the times of a trace must be finite, not {clock[~np.isfinite(clock)][0]}"
        )
    return clock


def _checked(
    frames: NDArray[Any], values: ArrayLike, stderr: ArrayLike | None, times: NDArray[Any] | None
) -> list[NDArray[Any]]:
    """Copies of the arrays, in order of frame; the times as a column."""
    values = numbers(values, "values")
    if frames.ndim != 1 or not frames.size:
        raise InputError(f"frames has shape {frames.shape}; it must be (f,), one frame or more")
    count = len(frames)
    if values.shape not in ((count, 2), (count, 3)):
        raise InputError(
            f"values has shape {values.shape}; it must be ({count}, 2) or ({count}, 3)"
        )
    stderr = np.zeros(values.shape) if stderr is None else numbers(stderr, "stderr")
    if stderr.shape != values.shape:
        raise InputError(f"stderr has shape {stderr.shape}; it must be {values.shape}, as values")
    if times is not None and len(times) != count:
        raise InputError(f"times has shape {times.shape}; it must be ({count},), as frames")
    first, last = int(frames.min()), int(frames.max())
    if last - first >= _core.MAX_FRAMES or max(-first, last) >= 2**53:
        raise InputError(
            f"the frames run from {first} to {last}; a trace holds {_core.MAX_FRAMES:,} at most"
        )
    for wrong, fault in (
        (~np.isfinite(values), "the drift is not finite"),
        (stderr < 0, "the standard error is negative"),
    ):
        if wrong.any():
            row = wrong.any(axis=1).argmax()
            when = f"frame {frames[row]}" if times is None else f"{times[row]} s"
            raise InputError(f"{fault} at {when}")
    columns = [values, stderr] if times is None else [values, stderr, times[:, None]]
    if (frames[1:] < frames[:-1]).any():
        order = np.argsort(frames, kind="stable")
        frames, columns = frames[order], [array.take(order, axis=0) for array in columns]
    if (twice := frames[1:][frames[1:] == frames[:-1]]).size:
        raise InputError(f"frame {twice[0]} has more than one value of the drift")
    return [frames.astype(np.int64), *(np.array(array, np.float64, order="C") for array in columns)]
