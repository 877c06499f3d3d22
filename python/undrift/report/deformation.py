"""The report's plots of a sample that is not rigid."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..deformation import Deformation
from ..trace import Trace, length_text
from .field import Field, Floats
from .time_axis import label_time, moment_text, time_limits
from .trace import COLOURS

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ARROWS = 13  # along each side
_PICTURE_ROWS = 20_000
_LOOSE: dict[str, Any] = {"color": "#c62800", "alpha": 0.25, "linewidth": 0}


def draw_motion_map(axes: Axes, field: Field) -> None:
    """The raw field in grey, with arrows for the deformation, and the loose regions in red."""
    from matplotlib.patches import Patch, Rectangle

    raw, side = field.sample.raw[:, :2], field.extent.side
    low = field.extent.centre + field.mean_drift[:2] - side / 2
    shown = raw[:: -(-len(raw) // _PICTURE_ROWS)] / 1000
    axes.plot(*shown.T, ",", color="0.75", rasterized=True, zorder=0)
    for x_min, y_min, x_max, y_max in np.array(field.drift.loose_regions) / 1000:
        axes.add_patch(Rectangle((x_min, y_min), x_max - x_min, y_max - y_min, **_LOOSE))
    if field.drift.loose_regions:
        key = [Patch(label="loose", **_LOOSE)]
        axes.legend(handles=key, loc="lower left", bbox_to_anchor=(0, 1.0), handlelength=1)
    if deformation := field.drift.deformation:
        # Only where there are localizations, since the deformation means nothing elsewhere.
        step = side / _ARROWS
        cells = np.unique(((raw - low) // step).clip(0, _ARROWS - 1) @ [_ARROWS, 1])
        places = low + step * (np.column_stack(divmod(cells, _ARROWS)) + 0.5)
        frame, moves = _largest_change(deformation, places)
        _draw_arrows(axes, places, moves, moment_text(field.drift, frame), step)
    (left, top), (right, bottom) = low / 1000, (low + side) / 1000
    # y points down, as in the pictures.
    axes.set(xlim=(left, right), ylim=(bottom, top), xlabel="x (µm)", ylabel="y (µm)")


def _largest_change(deformation: Deformation, places: Floats) -> tuple[int, Floats]:
    """The frame whose shape lies furthest from the first, and how far each place has moved."""
    frames = np.unique(np.r_[np.ceil(deformation.frames[0]), np.floor(deformation.frames[1:])])
    every = np.tile(np.column_stack([places, np.zeros(len(places))]), (len(frames), 1))
    moves = deformation.at(frames.repeat(len(places)), every).reshape(len(frames), -1, 3)
    moves -= moves[0].copy()
    furthest = int(np.square(moves).sum(axis=(1, 2)).argmax())
    return int(frames[furthest]), moves[furthest]


def _draw_arrows(axes: Axes, places: Floats, moves: Floats, until: str, step: float) -> None:
    x, y = places.T / 1000
    longest = max(float(np.hypot(*moves[:, :2].T).max()), 0.01)
    if height := float(np.abs(moves[:, 2]).max()):
        dots = axes.scatter(
            x, y, c=moves[:, 2], cmap="PuOr_r", vmin=-height, vmax=height, s=150, marker="s",
            alpha=0.6, linewidths=0,
        )  # fmt: skip
        bar = axes.figure.colorbar(dots, cax=axes.inset_axes((1.02, 0.25, 0.03, 0.5)))
        bar.ax.set_title("z (nm)", loc="left", size=7.5)
        # Noise in the plane must not look as large as a tilt.
        longest = max(longest, height)
    arrows = axes.quiver(
        x, y, *moves[:, :2].T, angles="xy", scale_units="xy", pivot="middle",
        scale=1000 * longest / step, width=0.005, color="black",
    )  # fmt: skip
    key = float(f"{longest:.1g}")
    label = f"{length_text(key)} nm, from the start to {until}"
    axes.quiverkey(arrows, 0.9, 1.035, key, label, labelpos="W", labelsep=0.05)


def draw_means(rotation: Axes, scale: Axes, drift: Trace, deformation: Deformation) -> None:
    """Rotation and change of scale against time, with bands of two standard errors."""
    curves = [
        (rotation, "rotation (°)", deformation.rotation, deformation.rotation_stderr),
        (scale, "scale (%)", 100 * deformation.expansion, 100 * deformation.expansion_stderr),
    ]
    when = drift._times_at(deformation.frames)
    for (axes, name, values, error), colour in zip(curves, COLOURS[3:], strict=False):
        band = values - 2 * error, values + 2 * error
        axes.fill_between(when, *band, color=colour, alpha=0.3, linewidth=0)
        axes.plot(when, values, color=colour, linewidth=0.9)
        axes.axhline(0, color="0.3", linestyle=":", linewidth=0.7)
        axes.set(xlim=time_limits(drift), ylabel=name)
        axes.yaxis.set_label_coords(-0.2, 0.5)
        label_time(axes, drift)
    rotation.set_xlabel("")
    rotation.tick_params(labelbottom=False)
