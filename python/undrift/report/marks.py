"""Pictures of what stays with the camera, in the camera's own coordinates."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..trace import CameraMark, length_text
from .field import Field
from .images import MARKERS, density, show, white_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TILES = 2  # camera pixels along each side, so that a mark at a pixel's border shows whole


def draw_mark(axes: Axes, field: Field, mark: CameraMark) -> str:
    """Returns what the picture shows."""
    if mark.pitch > 0 and not mark.places:
        _draw_folded(axes, field, mark.pitch)
        return f"raw positions, folded on the {length_text(mark.pitch)} nm grid"
    side = field.extent.side + field.travel.max()
    centre = field.extent.centre + field.mean_drift[:2]
    layers = density([field.sample.raw[:, :2] - centre], (side, side), field.precision)
    show(axes, layers, white_levels(layers), (side, side))
    if mark.places:
        places = np.array(mark.places)[:, :2] - centre
        axes.plot(*places.T, **{**MARKERS["noisy pixel"], "markersize": 3})
        return "the raw field, with their places"
    if mark.kind == "rim":
        lit = layers[0] > 0.03 * white_levels(layers)[0]
        pixels = side * ((np.arange(len(lit)) + 0.5) / len(lit) - 0.5)
        axes.contour(pixels, pixels, lit, [0.5], colors="cyan", linewidths=0.4)
        return "the raw field, with its outline"
    return "the raw field"


def _draw_folded(axes: Axes, field: Field, pitch: float) -> None:
    """Every camera pixel laid on every other: even, unless fits favour a place in the pixel."""
    side = _TILES * pitch
    phase = field.molecules(field.sample).raw[:, :2] % pitch - side / 2
    tiled = np.concatenate([phase + pitch * np.array(tile) for tile in np.ndindex(_TILES, _TILES)])
    layers = density([tiled], (side, side), pitch / 10)
    # Twice the mean at least, so that an even picture does not look like a mark.
    show(axes, layers, np.maximum(layers.max(), 2 * layers.mean())[None], (side, side))
