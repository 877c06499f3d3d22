"""A trace against time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import NDArray

from ..comparison import rise, shared_rows
from ..errors import InputError
from ..trace import Trace, length_text
from .time_axis import label_time, mark_frames

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

# Okabe and Ito's colours, which stay distinct in every common colour blindness.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")

JUMP_LINE = {"color": "0.3", "linestyle": ":", "linewidth": 0.7}

_DASHES: tuple[Any, ...] = ("-", "--", "-.", ":")
_COLUMNS = 800


def plot_trace(
    drift: Trace,
    *others: Trace,
    labels: Sequence[str] | None = None,
    ax: Axes | Sequence[Axes] | NDArray[Any] | None = None,
) -> Figure:
    """Each axis against time, with a band of two standard errors. Returns the figure.

    Each of `others` is moved onto `drift`, since a trace's offset means nothing, and the legend
    gives its rISE from `drift`. `labels` name the traces; their methods do by default.

    `ax` is one Axes for all of x, y and z, or one for each. By default a pyplot figure is made.
    """
    traces = (drift, *others)
    if not all(isinstance(trace, Trace) for trace in traces):
        raise InputError(
            "only Drifts can be plotted; give an Axes as ax=, and wrap an array in Drift"
        )
    if labels is None:
        labels = [trace.method for trace in traces]
    if len(labels) != len(traces):
        raise InputError(f"there are {len(labels)} labels for {len(traces)} traces")
    overlays = [Overlay.on(drift, *named) for named in zip(others, labels[1:], strict=True)]
    overlays.insert(0, Overlay(drift, labels[0], np.zeros(drift.dims)))

    panels = _new_panels(drift.dims) if ax is None else _given_panels(ax, drift.dims)
    if len(panels) == 1:
        lines, entries = _draw_together(panels[0], overlays)
    else:
        lines, entries = _draw_apart(panels, overlays)
    label_time(panels[-1], drift)
    figure: Any = panels[0].figure.figure
    if ax is None and not others:
        panels[0].set_title(f"{labels[0]}: {drift.verdict}", loc="left", parse_math=False)
    elif ax is None:
        literal_legend(figure, lines, entries, loc="outside upper left")
    elif len(lines) > 1:
        literal_legend(panels[0], lines, entries)
    return cast("Figure", figure)


@dataclass(frozen=True)
class Overlay:
    """A trace, its entry in a legend, and the offset at which each of its axes is drawn."""

    trace: Trace
    entry: str
    offset: NDArray[np.float64]

    @classmethod
    def on(cls, drift: Trace, other: Trace, label: str) -> Overlay:
        distance = rise(drift, other)[: min(map(measured_axes, (drift, other)))]
        other = other._renumbered(drift.frame_base)
        dims = min(drift.dims, other.dims)
        ours, theirs = shared_rows(drift, other)
        offset = (drift.values[ours, :dims] - other.values[theirs, :dims]).mean(axis=0)
        # Both must be drawn on the first one's axis.
        if drift.times is None:
            other = other if other.times is None else replace(other, times=None)
        elif other.times is None:
            rows = {name: vars(other)[name][theirs] for name in ("frames", "values", "stderr")}
            other = replace(other, times=drift.times[ours], **rows)
        return cls(other, f"{label} (rISE {', '.join(map(length_text, distance))} nm)", offset)


def _new_panels(count: int) -> list[Axes]:
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=(7, 1 + 1.7 * count), layout="constrained")
    return list(figure.subplots(count, sharex=True))


def _given_panels(ax: Any, dims: int) -> list[Axes]:
    from matplotlib.axes import Axes

    panels = list(np.ravel(np.asarray(ax, dtype=object)))
    if len(panels) not in (1, dims) or not all(isinstance(panel, Axes) for panel in panels):
        raise InputError(
            f"ax must be one matplotlib Axes, or {dims}: one for each axis of the trace"
        )
    return panels


def _draw_apart(panels: list[Axes], overlays: list[Overlay]) -> tuple[list[Line2D], list[str]]:
    """A panel for each axis, and a colour for each trace."""
    lines = []
    for overlay, colour in zip(overlays, cycle(COLOURS)):
        drawn = [
            draw_axis(panels[axis], overlay.trace, axis, colour, offset)
            for axis, offset in enumerate(overlay.offset)
        ]
        lines.append(drawn[0])
    return lines, [overlay.entry for overlay in overlays]


def _draw_together(panel: Axes, overlays: list[Overlay]) -> tuple[list[Line2D], list[str]]:
    """A colour for each axis, and a kind of line for each trace."""
    from matplotlib.lines import Line2D

    axes = range(overlays[0].trace.dims)
    key = [(Line2D([], [], color=COLOURS[axis]), "xyz"[axis]) for axis in axes]
    for overlay, dashes in zip(overlays, cycle(_DASHES)):
        for axis, offset in enumerate(overlay.offset):
            draw_axis(panel, overlay.trace, axis, COLOURS[axis], offset).set(linestyle=dashes)
        if len(overlays) > 1:
            key.append((Line2D([], [], color="0.3", linestyle=dashes), overlay.entry))
    panel.set_ylabel("drift (nm)")
    return [line for line, _ in key], [entry for _, entry in key]


def literal_legend(
    owner: Axes | Figure, handles: Sequence[Artist], entries: Sequence[str], **style: Any
) -> None:
    """A legend in which a leading underscore hides nothing, and a dollar sign starts no formula."""
    legend = owner.legend(handles, [""] * len(handles), frameon=False, **style)
    for text, entry in zip(legend.get_texts(), entries, strict=True):
        text.set(text=entry, parse_math=False, usetex=False)


def measured_axes(drift: Trace) -> int:
    return 2 if drift.blind_z else drift.dims


def error_ceiling(drift: Trace) -> float:
    """A standard error beyond this says only that nothing is known, and is not given room."""
    precision = np.fmax.reduce([*(drift.precision or ()), 5.0])
    return float(max(np.ptp(drift.values, axis=0).max(), 10 * precision))


def draw_axis(axes: Axes, drift: Trace, axis: int, colour: Any, offset: float = 0.0) -> Line2D:
    """One axis of the trace, with its error band and its jumps. Returns the trace's line."""
    axes.set_ylabel(f"{'xyz'[axis]} (nm)")
    values = drift.values[:, axis] + offset
    when, shown = drift._times_at(drift.frames), outline(values)
    marker = "o" if len(values) < 3 else ""
    (line,) = axes.plot(when[shown], values[shown], color=colour, lw=0.9, marker=marker)
    if axis >= measured_axes(drift):
        line.set(linestyle="--")
        axes.update_datalim([(when[0], values[0] + step) for step in (-1, 1)])
        axes.annotate(
            "z is not corrected: the data cannot show its drift", (0.5, values[0]), (0, 3),
            axes.get_yaxis_transform(), "offset points", ha="center", va="bottom", color="0.3",
        )  # fmt: skip
        return line
    # The band sets the panel's range, except where it is far wider than usual, or unknown.
    error = 2 * drift.stderr[:, axis]
    known = error[np.isfinite(error)]
    usual = min(3 * np.median(known), error_ceiling(drift)) if known.size else 1.0
    reach = np.fmin(error, max(np.ptp(values), usual))
    bottom, top = (values - reach).min(), (values + reach).max()
    margin = max(0.05 * (top - bottom), 1.0)
    axes.update_datalim([(when[0], bottom - margin), (when[0], top + margin)])
    axes.set_ymargin(0)
    limits = axes.dataLim.frozen()

    error = np.fmin(error, 100 * (top - bottom + margin))
    starts = np.arange(0, len(values), -(-len(values) // _COLUMNS))
    middle = drift.frames[0] + (starts + np.append(starts[1:], len(values)) - 1) / 2
    low = np.minimum.reduceat(values - error, starts)
    high = np.maximum.reduceat(values + error, starts)
    axes.fill_between(drift._times_at(middle), low, high, color=colour, alpha=0.25, linewidth=0)
    axes.dataLim.set(limits)
    mark_frames(axes, drift, [jump.frame for jump in drift.jumps], JUMP_LINE)
    return line


def outline(values: NDArray[Any]) -> NDArray[np.intp]:
    """The indices of the few points that draw the same line: each column's lowest and highest."""
    step = -(-len(values) // _COLUMNS)
    columns = np.pad(values, (0, -len(values) % step), mode="edge").reshape(-1, step)
    starts = step * np.arange(len(columns))
    ends = [0, len(values) - 1]
    return np.unique(np.concatenate([starts + columns.argmin(1), starts + columns.argmax(1), ends]))
