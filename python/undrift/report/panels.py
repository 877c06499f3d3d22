"""The report's smaller plots."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..localizations import Localizations
from ..trace import Trace
from .resolution import Resolution
from .ring_correlation import THRESHOLD
from .time_axis import time_limits
from .trace import COLOURS, JUMP_LINE, Overlay, error_ceiling, measured_axes, outline
from .words import resolution_text, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

CHANGE_LINE: dict[str, Any] = {"color": "#cc79a7", "linestyle": "--", "linewidth": 0.9}

_VENDOR_LINE: dict[str, Any] = {"color": "black", "linewidth": 0.6}
_MOST_POINTS = 1200


def draw_note(axes: Axes, text: str) -> None:
    """In place of a plot that cannot be made."""
    axes.set_axis_off()
    text = "\n".join(wrapped(text, 32, 8))
    axes.text(0.5, 0.5, text, ha="center", va="center", color="0.4", transform=axes.transAxes)


def key_to_lines(drift: Trace, changes: list[int], vendor: Overlay | None) -> list[Line2D]:
    """What else the plots against time hold, as the handles of a legend."""
    from matplotlib.lines import Line2D

    lines: list[tuple[str, dict[str, Any]]] = [(vendor.entry, _VENDOR_LINE)] if vendor else []
    if drift.jumps:
        lines.append(("jump", JUMP_LINE))
    if changes:
        lines.append(("new channel", CHANGE_LINE))
    return [Line2D([], [], label=label, **style) for label, style in lines]


def draw_vendor(plots: list[Axes], vendor: Overlay) -> None:
    for plot, values, offset in zip(plots, vendor.trace.values.T, vendor.offset, strict=False):
        shown = outline(values)
        when = vendor.trace._times_at(vendor.trace.frames[shown])
        plot.plot(when, values[shown] + offset, **_VENDOR_LINE)


def draw_errors(axes: Axes, drift: Trace) -> None:
    """The standard error, which is often too small to see as a band."""
    errors = drift.stderr[:, : measured_axes(drift)]
    for error, colour in zip(errors.T, COLOURS, strict=False):
        shown = outline(error)
        marker = "o" if len(error) < 3 else ""
        when = drift._times_at(drift.frames[shown])
        axes.plot(when, error[shown], color=colour, linewidth=0.7, marker=marker)
    known = errors[(errors > 0) & (errors < error_ceiling(drift))]
    if known.size:
        axes.set_ylim(0, 1.25 * known.max())
    else:
        # Out of sight: a trace from elsewhere has zeros here, which claim nothing.
        axes.set(ylim=(-2, -1), yticks=[])
        axes.text(0.5, 0.6, "not known", ha="center", color="0.4", transform=axes.transAxes)
    axes.set_ylabel("standard\nerror (nm)")


def draw_counts(axes: Axes, locs: Localizations, drift: Trace) -> None:
    frames = len(drift.frames)
    # Rows outside the trace fall into one bin at either end, which is dropped.
    row = np.subtract(locs.frame, drift.frames[0] - 1, dtype=np.int64, casting="unsafe")
    counts = np.bincount(row.clip(0, frames + 1, out=row), minlength=frames + 2)[1:-1]
    edges = np.unique(np.linspace(0, frames, 251).round().astype(int))
    places = drift._times_at(drift.frames[0] + edges - 0.5)
    places[[0, -1]] = time_limits(drift)
    rate = np.add.reduceat(counts, edges[:-1]) / np.diff(places)
    axes.stairs(rate, places, fill=True, color="0.65")
    axes.set_ylim(0, 1.1 * rate.max() or 1)
    axes.set_ylabel(f"localizations\nper {'frame' if drift.times is None else 'second'}")


def draw_path(axes: Axes, drift: Trace) -> None:
    from matplotlib.collections import LineCollection

    if not np.ptp(drift.values[:, :2], axis=0).any():
        draw_note(axes, "The trace is flat in x and y.")
        return
    shown = np.linspace(0, len(drift.frames) - 1, _MOST_POINTS).round().astype(int)
    path = drift.values[shown, :2]
    steps = LineCollection(
        list(np.stack([path[:-1], path[1:]], axis=1)), array=shown[1:], cmap="viridis",
        linewidths=1.0, capstyle="round",
    )  # fmt: skip
    axes.add_collection(steps, autolim=False)
    for point, marker, label in ((path[0], "o", "start"), (path[-1], "s", "end")):
        fill = "white" if label == "start" else "black"
        axes.plot(*point, marker, color="black", mfc=fill, markersize=3.5, mew=0.7, label=label)
    half = 0.6 * max(np.ptp(path, axis=0).max(), 1.0)
    x, y = (path.min(axis=0) + path.max(axis=0)) / 2
    # y points down, as in the pictures.
    axes.set(xlim=(x - half, x + half), ylim=(y + half, y - half), xlabel="x (nm)", ylabel="y (nm)")
    _legend_above(axes)


def draw_resolution(axes: Axes, resolution: Resolution) -> None:
    before, after = resolution.curve_before, resolution.curve_after
    if before is None or after is None:
        draw_note(axes, resolution.why_none)
        return
    curves = [
        (before, "before", resolution.before, "0.55"),
        (after, "after", resolution.after, "k"),
    ]
    if np.array_equal(before.correlation, after.correlation):
        curves = [(after, "unchanged", resolution.after, "k")]
    for curve, name, figure, colour in curves:
        label = f"{name}: {resolution_text(figure) if figure else 'no figure'}"
        axes.plot(1000 * curve.frequency, curve.correlation, color=colour, lw=0.9, label=label)
    right = after.frequency[-1] / 2
    if figures := [figure for figure in (resolution.before, resolution.after) if figure]:
        right = min(after.frequency[-1], 1.7 / min(figures))
    axes.axhline(THRESHOLD, color="0.3", linestyle=":", linewidth=0.7)
    axes.set(xlim=(0, 1000 * right), ylim=(-0.15, 1.4), yticks=[0, THRESHOLD, 0.5, 1])
    axes.set_yticklabels(["0", "1/7", "0.5", "1"])
    axes.spines["left"].set_bounds(-0.15, 1)
    axes.set(xlabel="spatial frequency (1/µm)", ylabel="ring correlation")
    same = len(curves) == len(figures) == 2 and not resolution.changed
    axes.legend(loc="upper right", title="no clear change" if same else None, alignment="right")


def draw_qq(axes: Axes, drift: Trace) -> None:
    """The correlation method's residuals against a normal distribution."""
    quantiles, residuals = drift.details.qq()
    if not len(quantiles):
        draw_note(axes, "No pairs of segments")
        return
    # Even steps in the quantile thin the middle and keep the tails, where the outliers are.
    steps = np.linspace(quantiles[0], quantiles[-1], 200)
    shown = np.unique(np.searchsorted(quantiles, steps).clip(max=len(quantiles) - 1))
    for values, name, colour in zip(residuals[shown].T, "xyz", COLOURS, strict=False):
        axes.plot(quantiles[shown], values, ".", color=colour, markersize=2, label=name)
    axes.axline((0, 0), slope=1, color="0.3", linestyle=":", linewidth=0.7)
    axes.set(xlabel="normal quantile", ylabel="standardized residual")
    axes.legend(loc="upper left", ncols=3, handlelength=0.6, markerscale=2.5)


def _legend_above(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1.03, 1.02), ncols=2, handlelength=0.6)
