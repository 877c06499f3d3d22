"""Time on a report: in seconds where the trace has times, and otherwise in frames."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..trace import Trace, seconds_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_FAR = 100  # A clock that reads so many durations, as one of dates does, is shown from the start.


def time_limits(drift: Trace) -> tuple[float, float]:
    """The ends of an axis that shows the whole trace."""
    if drift.times is None:
        return drift.frames[0] - 0.5, drift.frames[-1] + 0.5
    half = 0.5 if len(drift.times) < 2 else float(np.diff(drift.times).min()) / 2
    return drift.times[0] - half, drift.times[-1] + half


def label_time(axes: Axes, drift: Trace) -> None:
    from matplotlib.ticker import MaxNLocator

    if drift.times is not None:
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5]))
        axes.set_xlabel("time (s)")
        first, last = drift.times[[0, -1]]
        if abs(first) > _FAR * (last - first) > 0:
            ticks = MaxNLocator(6, steps=[1, 2, 5]).tick_values(0, last - first)
            ticks = [tick for tick in ticks if 0 <= tick <= last - first]
            axes.set_xticks(np.add(first, ticks), [f"{tick:g}" for tick in ticks])
            axes.set_xlabel(f"time (s) since {seconds_text(first)}")
        return
    first, last = drift.frames[[0, -1]]
    digits = len(f"{max(abs(first), abs(last)):,}")
    axes.xaxis.set_major_locator(
        MaxNLocator(max(2, min(7, 45 // digits)), steps=[1, 2, 5], integer=True, min_n_ticks=1)
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("frame")


def mark_frames(axes: Axes, drift: Trace, frames: Sequence[int], style: Mapping[str, Any]) -> None:
    """An upright line before each of the trace's frames."""
    mark_places(axes, drift._times_at(np.subtract(frames, 0.5)).tolist(), style)


def mark_places(axes: Axes, places: Sequence[float], style: Mapping[str, Any]) -> None:
    if places:
        axes.vlines(places, 0, 1, transform=axes.get_xaxis_transform(), **style)


def moment_text(drift: Trace, frame: int) -> str:
    """ "frame 1,200", or "340 s" for a trace without frames."""
    return f"frame {frame:,}" if drift.has_frames else seconds_text(float(drift._times_at(frame)))
