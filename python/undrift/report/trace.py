"""A trace against time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct in every common colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

_COLUMNS = 800


def plot_trace(drift: Trace, *others: Trace, labels: Sequence[str] | None = None) -> Figure:
    """A pyplot figure of each axis against time, with a band of two standard errors.

    Each of `others` is moved onto `drift`, since a trace's offset means nothing, and the legend
    gives its rISE from `drift`. `labels` name the traces; their methods do by default.
    """
    from matplotlib import pyplot

    traces = (drift, *(_renumbered(other, drift.frame_base) for other in others))
    if labels is None:
        labels = [trace.method for trace in traces]
    if len(labels) != len(traces):
        raise InputError(f"there are {len(labels)} labels for {len(traces)} traces")
    entries, offsets = [labels[0]], [np.zeros(drift.values.shape[1])]
    for other, label in zip(traces[1:], labels[1:], strict=True):
        entry, offset = _compared(drift, other)
        entries.append(f"{label} ({entry})")
        offsets.append(offset)

    dims = drift.values.shape[1]
    figure = pyplot.figure(figsize=(7, 1 + 1.7 * dims), layout="constrained")
    panels = figure.subplots(dims, sharex=True, squeeze=False)[:, 0]
    for number, (trace, offset) in enumerate(zip(traces, offsets, strict=True)):
        for axis, panel in enumerate(panels[: len(offset)]):
            draw_axis(panel, trace, axis, COLOURS[number % len(COLOURS)], offset[axis])
    label_frames(panels[-1], drift)
    if others:
        lines = [line for line in panels[0].lines if line.get_gid() == "trace"]
        legend = figure.legend(lines, [""] * len(lines), loc="outside upper left", frameon=False)
        for text, entry in zip(legend.get_texts(), entries, strict=True):
            text.set(text=entry, parse_math=False, usetex=False)
    else:
        panels[0].set_title(f"{labels[0]}: {drift.verdict}", loc="left", parse_math=False)
    return figure


def _renumbered(drift: Trace, frame_base: int | None) -> Trace:
    """The trace with its frames counted from `frame_base`, where both ways are known."""
    if frame_base is None or drift.frame_base is None:
        return drift
    shift = frame_base - drift.frame_base
    jumps = tuple(replace(jump, frame=jump.frame + shift) for jump in drift.jumps)
    return replace(drift, frames=drift.frames + shift, jumps=jumps, frame_base=frame_base)


def _compared(drift: Trace, other: Trace) -> tuple[str, NDArray[np.float64]]:
    """The rISE in words, and the offset that lays `other` on `drift`."""
    from ..comparison import rise

    distance = rise(drift, other)
    dims = min(drift.values.shape[1], other.values.shape[1])
    shared = np.intersect1d(drift.frames, other.frames, assume_unique=True)
    offset = (drift.at(shared)[:, :dims] - other.at(shared)[:, :dims]).mean(axis=0)
    return f"rISE {', '.join(f'{value:.3g}' for value in distance)} nm", offset


def draw_axis(axes: Axes, drift: Trace, axis: int, colour: str, offset: float = 0.0) -> None:
    """One axis of the trace, with its error band and its jumps."""
    values = drift.values[:, axis] + offset
    shown = outline(values)
    marker = "o" if len(values) < 3 else ""
    axes.plot(drift.frames[shown], values[shown], color=colour, lw=0.9, marker=marker, gid="trace")
    # The band sets the panel's range, except where it is far wider than usual, or unknown.
    error = 2 * drift.stderr[:, axis]
    known = error[np.isfinite(error)]
    reach = np.fmin(error, max(np.ptp(values), 3 * np.median(known) if known.size else 1.0))
    bottom, top = (values - reach).min(), (values + reach).max()
    margin = max(0.05 * (top - bottom), 1.0)
    axes.update_datalim([(drift.frames[0], bottom - margin), (drift.frames[0], top + margin)])
    axes.set_ymargin(0)
    limits = axes.dataLim.frozen()

    error = np.fmin(error, 100 * (top - bottom + margin))
    starts = np.arange(0, len(values), -(-len(values) // _COLUMNS))
    middle = drift.frames[0] + (starts + np.append(starts[1:], len(values)) - 1) / 2
    low = np.minimum.reduceat(values - error, starts)
    high = np.maximum.reduceat(values + error, starts)
    axes.fill_between(middle, low, high, color=colour, alpha=0.25, linewidth=0)
    axes.dataLim.set(limits)
    frames = [jump.frame - 0.5 for jump in drift.jumps]
    if frames:
        axes.vlines(frames, 0, 1, "0.3", ":", transform=axes.get_xaxis_transform(), linewidth=0.7)
    axes.set_ylabel(f"{'xyz'[axis]} (nm)")


def outline(values: NDArray[Any]) -> NDArray[np.intp]:
    """The indices of the few points that draw the same line: each column's lowest and highest."""
    step = -(-len(values) // _COLUMNS)
    columns = np.pad(values, (0, -len(values) % step), mode="edge").reshape(-1, step)
    starts = step * np.arange(len(columns))
    ends = [0, len(values) - 1]
    return np.unique(np.concatenate([starts + columns.argmin(1), starts + columns.argmax(1), ends]))


def label_frames(axes: Axes, drift: Trace) -> None:
    from matplotlib.ticker import MaxNLocator

    first, last = drift.frames[[0, -1]]
    digits = len(f"{max(abs(first), abs(last)):,}")
    axes.xaxis.set_major_locator(
        MaxNLocator(max(2, min(7, 45 // digits)), steps=[1, 2, 5], integer=True, min_n_ticks=1)
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.set_xlabel("frame")
