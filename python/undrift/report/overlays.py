"""Pictures of several files on top of each other, each in its colour."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from .field import Field, Floats, Window
from .images import density, outline_crop, show, side_views, white_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BEAD_SIDE = 12  # in precisions


class Overlays:
    """The raw rows are all moved alike, so that the first file's lie where they end up."""

    def __init__(self, fields: Sequence[Field]) -> None:
        self._fields, self._first = fields, fields[0]
        self._with_z = next((field for field in fields if field.dims == 3), None)

    @property
    def have_z(self) -> bool:
        return self._with_z is not None

    def draw_field(self, axes: Axes, crop: Window) -> None:
        extent = self._first.extent
        groups = [field.sample.corrected[:, :2] - extent.centre for field in self._fields]
        self._draw(axes, groups, (extent.side, extent.side))
        outline_crop(axes, crop, extent)

    def draw_pair(self, before: Axes, after: Axes, crop: Window) -> None:
        self._draw(before, self._before(crop), (crop.side, crop.side))
        self._draw(after, self._after(crop), (crop.side, crop.side))

    def draw_side_view(self, before: Axes, after: Axes, *, crop: Window) -> None:
        """A file without z is not in it."""
        z_drift = self._with_z.mean_drift[2] if self._with_z else 0
        raw, aligned = (
            [rows if rows.shape[1] == 3 else np.empty((0, 3)) for rows in groups]
            for groups in (self._before(crop), self._after(crop))
        )
        raw = [rows - np.array([0, 0, z_drift]) for rows in raw]
        views, depth = side_views([*raw, *aligned], np.concatenate(aligned), crop.side)
        self._draw(before, views[: len(raw)], (crop.side, depth), "z")
        self._draw(after, views[len(raw) :], (crop.side, depth), "z")

    def outermost_bead(self) -> Floats | None:
        """Of the first file's beads that most others show, the one where a map matters most."""

        def rank(place: Floats) -> tuple[int, float]:
            near = self._first.bead_window(place)
            files = sum(near.holds(field.sample.corrected).sum() > 10 for field in self._fields)
            return files, float(np.hypot(*(place - self._first.extent.centre)))

        tied = any(tie.kind == "beads" for tie in self._first.drift.ties)
        places = [place for bead, place in self._first.beads if bead.kind == "bead"]
        return max(places[:50], key=rank) if tied and places else None

    def draw_bead(self, before: Axes, after: Axes, *, place: Floats) -> None:
        """The raw picture is wide enough for the bead's whole way through all the files."""
        close = Window(place, _BEAD_SIDE * self._first.precision)
        paths = np.concatenate([field.drift.values[:, :2] for field in self._fields])
        way = Window.around(paths - self._first.mean_drift[:2], 0)
        maps = max(field.reshaping(close) for field in self._fields)
        wide = Window(place + way.centre, 1.1 * way.side + 2 * maps + close.side)
        self._draw(before, self._before(wide), (wide.side, wide.side))
        self._draw(after, self._after(close), (close.side, close.side))

    def _before(self, window: Window) -> list[Floats]:
        middle, half = window.centre + self._first.mean_drift[:2], window.side / 2
        rows = (field.on_camera(middle - half, middle + half).raw for field in self._fields)
        return [_from(middle, raw) for raw in rows]

    def _after(self, window: Window) -> list[Floats]:
        return [_from(window.centre, field.near(window).corrected) for field in self._fields]

    def _draw(
        self, axes: Axes, groups: Sequence[Floats], size: Sequence[float], upright: str = ""
    ) -> None:
        layers = density(groups, size, self._first.precision)
        show(axes, layers, white_levels(layers), size, upright)


def _from(centre: Floats, points: Floats) -> Floats:
    return np.asarray(points - np.append(centre, 0)[: points.shape[1]])
