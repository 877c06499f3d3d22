"""Pictures of the localizations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .channels import COLOURS, coloured_channels, colours_for
from .field import Field, Floats, Rows, Window

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PIXELS = 340
_SPARSE = 0.01  # of the pixels lit; single ones are then too small to see
_OUTLINE: dict[str, Any] = {"linestyle": "", "fillstyle": "none", "mew": 0.7, "markersize": 6}
MARKERS: dict[str, dict[str, Any]] = {
    "bead": {"marker": "o", "color": "white", **_OUTLINE},
    "loose bead": {"marker": "^", "color": "#ffd000", **_OUTLINE},
    "hot pixel": {"marker": "s", "color": "#56b4e9", **_OUTLINE},
    "noisy pixel": {"marker": "x", "color": "#56b4e9", **_OUTLINE, "markersize": 2.5, "mew": 0.4},
}


class Pictures:
    """The whole field, and one crop of it before and after the correction."""

    def __init__(self, field: Field, crop: Window) -> None:
        self._field, self._crop = field, crop
        self._rows = field.near(crop)
        self._channels = coloured_channels(field.sample)

    def draw_field(self, axes: Axes) -> None:
        extent, rows = self._field.extent, self._field.sample
        offsets = rows.corrected[:, :2] - extent.centre
        layers = self._layers(rows, offsets, (extent.side, extent.side))
        show(axes, layers, white_levels(layers), (extent.side, extent.side))
        outline_crop(axes, self._crop, extent)
        for line, (label, colour) in enumerate(zip(self._channels, COLOURS, strict=False)):
            name = f"channel {label.removesuffix('.0'):.20}"
            axes.text(
                0.03, 0.97 - 0.075 * line, name, color=colour, va="top",
                weight="bold", transform=axes.transAxes, bbox={"color": "black", "pad": 2},
            )  # fmt: skip
        self._mark_spots(axes)

    def _mark_spots(self, axes: Axes) -> None:
        field = self._field
        # What stays with the camera is smeared by the correction, about this place.
        places = [(bead.kind, place) for bead, place in field.beads] + [
            (kind, np.array(place[:2]) - field.mean_drift[:2])
            for kind, still in field.camera_lights().items()
            for place in still
        ]
        for name, style in MARKERS.items():
            if own := [place - field.extent.centre for kind, place in places if kind == name]:
                axes.plot(*np.transpose(own), label=name, **style)
        if places:
            axes.legend(
                loc="upper left", bbox_to_anchor=(0, -0.005), ncols=4, fontsize=6.5, handlelength=1,
                borderpad=0.4, labelcolor="white", frameon=True, facecolor="black", framealpha=1,
                edgecolor="none", fancybox=False,
            )  # fmt: skip

    def draw_crop(self, before: Axes, after: Axes) -> None:
        """Seen from above."""
        side = self._crop.side
        self._draw_pair(
            (before, after), [offset[:, :2] for offset in self._offsets()], (side, side)
        )

    def draw_side_view(self, before: Axes, after: Axes) -> None:
        """The same crop in x and z, with z pointing up."""
        offsets, side = self._offsets(), self._crop.side
        views, depth = side_views(offsets, offsets[1], side)
        self._draw_pair((before, after), views, (side, depth), upright="z")

    def _offsets(self) -> list[Floats]:
        """The raw and the corrected rows, from the middle of the crop."""
        centre = np.append(self._crop.centre, 0)[: self._field.dims]
        return [self._rows.raw - self._field.mean_drift - centre, self._rows.corrected - centre]

    def _draw_pair(
        self,
        axes: Sequence[Axes],
        views: Sequence[Floats],
        size: Sequence[float],
        upright: str = "",
    ) -> None:
        images = [self._layers(self._rows, view, size) for view in views]
        own = [white_levels(layers) for layers in images]
        for panel, layers, levels in zip(axes, images, own, strict=True):
            # One scale for both, unless that would leave a long streak in the dark.
            show(panel, layers, np.minimum(np.maximum(*own), 2 * levels), size, upright)

    def _layers(self, rows: Rows, offsets: Floats, size: Sequence[float]) -> Floats:
        groups = [offsets]
        if self._channels and rows.channel is not None:
            channel = rows.channel.astype(str)
            groups = [offsets[channel == label] for label in self._channels]
        return density(groups, size, self._field.precision)


def outline_crop(axes: Axes, crop: Window, extent: Window) -> None:
    """A box on a picture of `extent`, at least wide enough to be seen."""
    half = max(crop.side, extent.side / 20) / 2
    x, y = crop.centre - extent.centre
    corners = half * np.array([[-1, 1, 1, -1, -1], [-1, -1, 1, 1, -1]])
    axes.plot(x + corners[0], y + corners[1], color="cyan", linewidth=0.8)


def side_views(
    offsets: Sequence[Floats], corrected: Floats, side: float
) -> tuple[list[Floats], float]:
    """Those within a crop in x and z, with z up, and a depth that holds the `corrected` ones."""
    crop = Window(np.zeros(2), side)
    z = corrected[crop.holds(corrected) & np.isfinite(corrected[:, 2]), 2]
    low, high = np.quantile(z, [0.01, 0.99]) if z.size else (0, 0)
    views = [
        np.column_stack([at[:, 0], np.where(crop.holds(at), (low + high) / 2 - at[:, 2], np.nan)])
        for at in offsets
    ]
    return views, max(1.3 * (high - low), side / 4)


def density(groups: Sequence[Floats], size: Sequence[float], precision: float) -> Floats:
    """(groups, y, x) density of offsets from the middle of a picture of that size."""
    counts = np.zeros((len(groups), _PIXELS, _PIXELS))
    for layer, offsets in zip(counts, groups, strict=True):
        x, y = (_PIXELS * (offsets[:, axis] / size[axis] + 0.5) for axis in (0, 1))
        inside = (x >= 0) & (x < _PIXELS) & (y >= 0) & (y < _PIXELS)
        pixel = y[inside].astype(int) * _PIXELS + x[inside].astype(int)
        layer += np.bincount(pixel, minlength=_PIXELS**2).reshape(layer.shape)
    least = 1.2 if counts.any(axis=0).mean() < _SPARSE else 0.6
    blur = [np.clip(0.4 * precision * _PIXELS / side, least, 7) for side in size]
    return _blurred(_blurred(counts, blur[0]), blur[1])


def show(
    axes: Axes,
    layers: Floats,
    levels: Floats,
    size: Sequence[float],
    upright: str = "",
) -> None:
    """One layer is drawn by its brightness, and several in the channels' colours."""
    from matplotlib import colormaps

    brightness = (layers / levels[:, None, None]).clip(0, 1) ** 0.7
    if len(layers) > 1:
        colours = np.einsum("cyx,ck->yxk", brightness, colours_for(len(layers)))
        image = (255 * colours.clip(0, 1)).astype(np.uint8)
    else:
        image = colormaps["inferno"](brightness[0], bytes=True)
    width, height = size
    box = (-width / 2, width / 2, height / 2, -height / 2)
    axes.imshow(image, extent=box, aspect="auto", interpolation="none")
    axes.set(xlim=box[:2], ylim=box[2:])
    axes.set_axis_off()
    _scale_bar(axes, height if upright else width, upright)


def _blurred(layers: Floats, sigma: float) -> Floats:
    """A Gaussian blur along the last axis, which then changes places with the one before it."""
    reach = int(3 * sigma + 1)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    padded = np.pad(layers, ((0, 0), (0, 0), (reach, reach)), mode="symmetric")
    blurred = np.convolve(padded.ravel(), kernel / kernel.sum(), "same").reshape(padded.shape)
    return np.asarray(blurred[..., reach:-reach].swapaxes(1, 2))


def white_levels(layers: Floats) -> Floats:
    """Near each layer's brightest, unless a few very bright points would leave the rest dark."""
    levels = np.ones(len(layers))
    for channel, layer in enumerate(layers):
        if (lit := layer[layer > min(0.02, layer.max() / 10)]).size:
            bright, brightest = np.quantile(lit, [0.9, 0.997])
            levels[channel] = min(brightest, 4 * bright)
    return levels


def _scale_bar(axes: Axes, side: float, upright: str) -> None:
    """A bar of round length in a corner: along x, or up the axis that `upright` names."""
    longest = side * (0.5 if upright else 0.3)
    decade = 10.0 ** np.floor(np.log10(longest))
    length = decade * max(step for step in (1, 2, 5) if step == 1 or step * decade <= longest)
    label = f"{length:g} nm" if length < 1000 else f"{length / 1000:g} µm"
    if upright:
        x, y = [0.96, 0.96], [0.1, 0.1 + length / side]
        place, label = (0.94, 0.1), f"{upright}: {label}"
    else:
        x, y, place = [0.96 - length / side, 0.96], [0.045, 0.045], (0.96, 0.07)
    style: dict[str, Any] = {"color": "white", "transform": axes.transAxes}
    axes.plot(x, y, linewidth=2.5, solid_capstyle="butt", **style)
    shade = {"facecolor": "black", "alpha": 0.6, "linewidth": 0, "pad": 1}
    axes.text(*place, label, ha="right", va="bottom", bbox=shade, **style)
