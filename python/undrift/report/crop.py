"""Which part of the field the report enlarges."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..localizations import numbers
from .field import FEATURE, Field, Floats, Rows, Window, cell_keys

_ENOUGH_ROWS = 1000  # fewer make no picture of an extended structure
_BRIGHT = 1.5  # no place scores more, or one blob would outweigh many features

# Sides, in units of the localization precision.
_NARROWEST = 16
_USUAL = 100
_WIDEST = 400


def given_crop(crop: Sequence[float], field: Field) -> Window:
    """The window for (x, y, side): its centre in the corrected image and its side, in nm."""
    values = numbers(crop, "crop").astype(float)
    if values.shape != (3,) or not np.isfinite(values).all() or values[2] <= 0:
        raise InputError(f"crop is {crop!r}; give its centre and a positive side: x, y, side in nm")
    window = Window(values[:2], float(values[2]))
    if not window.holds(field.near(window).corrected).any():
        (left, top), (right, bottom) = field.extent.centre + np.outer(
            [-0.5, 0.5], field.extent.side
        )
        raise InputError(
            f"the crop {', '.join(f'{value:g}' for value in values)} holds no localizations; they "
            f"lie within x = {left:.0f} to {right:.0f} nm and y = {top:.0f} to {bottom:.0f} nm"
        )
    return window


def richest_crop(field: Field) -> Window:
    """A window on the richest structure, wide enough to show the drift, and not mostly empty."""
    if not len(field.sample):
        return field.extent
    precision, molecules = field.precision, field.molecules(field.sample)
    reach = np.abs(field.drift.values[:, :2] - field.mean_drift[:2]).max() + field.bending.max()
    streak = min(2 * reach + _NARROWEST * precision, _WIDEST * precision)
    if field.beads and len(molecules) < min(_ENOUGH_ROWS, len(field.sample) / 2):
        _, place = max(field.beads, key=lambda bead: (bead[0].used, bead[0].count))
        return Window(place, streak)

    side = max(streak, _USUAL * precision)
    centre = _richest(molecules if len(molecules) else field.sample, side, FEATURE * precision)
    content = _content(field, Window(centre, side))
    # A lone pick or cluster is shown whole and large; more of the field would only be black.
    if content.side < side / 2:
        return Window(content.centre, max(1.5 * content.side, streak))
    if field.locs.blink is None:  # A few visits make a picture, and a wider one hides their drift.
        enough = field.holding(min(_ENOUGH_ROWS, len(field.locs) // 10), centre).side
        side = max(side, min(enough, _WIDEST * precision))
    return field.extent if side >= field.extent.side else Window(centre, side)


def _content(field: Field, window: Window) -> Window:
    """The square that holds nearly all of the window's rows; the window, if they are too few."""
    points = field.near(window).corrected
    points = points[window.holds(points)]
    return Window.around(points, 0.02) if len(points) >= 30 else window


def _richest(rows: Rows, side: float, feature: float) -> Floats:
    """The middle of the window with the most places that are seen both early and late."""
    _, cell, counts = np.unique(
        cell_keys(rows.corrected, feature), return_inverse=True, return_counts=True
    )
    places = np.empty((len(counts), 2))
    places[cell] = rows.corrected[:, :2]
    late = np.bincount(cell, rows.frame > np.median(rows.frame))
    score = np.minimum((late * (counts - late)) ** 0.25, _BRIGHT) + 0.01  # the addend breaks ties

    def best_tile(shift: tuple[float, float]) -> NDArray[np.bool_]:
        tile = np.unique(cell_keys(places + shift, side), return_inverse=True)[1]
        return np.asarray(tile == np.bincount(tile, score).argmax())

    tiles = [best_tile((x, y)) for x in (0, side / 2) for y in (0, side / 2)]
    best = max(tiles, key=lambda tile: score[tile].sum())
    return np.asarray(np.average(places[best], axis=0, weights=score[best]))
