"""Picasso's and ThunderSTORM's traces. Both programs subtract the drift, as we do."""

from __future__ import annotations

import io
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..applying import check_trusted, with_xy_swapped
from ..errors import InputError
from ..formats.units import check_pixel_size
from ..matching import FIRST_FRAMES, match_program
from ..origin import Origin
from ..trace import Trace

_FIRST_ROW = re.compile(r"^[ \t]*([^#\s].*)$", re.MULTILINE)


@dataclass(frozen=True)
class Export:
    """What another program's format needs beside the trace; `Drift.save` describes each."""

    pixel_size: float | None = None
    frame_count: int | None = None
    first_frame: int | None = None
    axes: str | None = None
    force: bool = False


def is_picasso(text: str) -> bool:
    """Picasso's file has no header, so it starts with a number."""
    row = _FIRST_ROW.search(text)
    return bool(row and re.match(r"[-+.]?\d", row[1])) and "drift_x_nm" not in text


def from_picasso(text: str, pixel_size: float | None) -> Trace:
    """Row i is frame i, with x and y in camera pixels and z in nm."""
    try:
        values = np.loadtxt(io.StringIO(text), ndmin=2)
    except ValueError as error:
        cause = str(error).split(";")[0].rstrip(".")
        raise InputError(
            f"a Picasso drift file has 2 or 3 numbers a row, with spaces between them: {cause}"
        ) from None
    counts_frames = len(values) > 2 and (np.diff(values[:, 0]) == 1).all()
    if values.shape[1] not in (2, 3) or counts_frames:
        raise InputError(
            "this is not a Picasso drift file, which has x, y and perhaps z but no frame column"
        )
    values[:, :2] *= _checked(pixel_size)
    return Trace(np.arange(len(values)), values, frame_base=0, origin=Origin("Picasso", False))


def to_picasso(drift: Trace, export: Export) -> str:
    values = _from_frame_0(drift, "Picasso", export)
    values[:, :2] /= _checked(export.pixel_size)
    text = io.StringIO()
    np.savetxt(text, values, newline="\r\n")
    return text.getvalue()


def to_thunderstorm(drift: Trace, export: Export) -> str:
    """A linear spline with a knot at every frame. ThunderSTORM has no drift in z."""
    values = _from_frame_0(drift, "ThunderSTORM", export)
    last = len(values) - 1
    # It fails on a frame outside the knots, so they start at frame 0, which files exported from
    # Picasso have, and the end is held over the margin that our own `apply` allows.
    knots = np.r_[0 : last + 1, last + _core.MARGIN_FRAMES].astype(float).tolist()

    def spline(axis: NDArray[np.float64]) -> dict[str, Any]:
        pieces = np.column_stack([axis, np.diff(axis, append=axis[-1])]).tolist()
        polynomials = [{"coefficients": piece} for piece in pieces]
        return {"knots": knots, "polynomials": polynomials, "n": len(pieces)}

    return json.dumps(
        {
            "xFunction": spline(values[:, 0]),
            "yFunction": spline(values[:, 1]),
            "driftDataFrame": knots[1:-1],
            "driftDataX": values[1:, 0].tolist(),
            "driftDataY": values[1:, 1].tolist(),
            "minFrame": 1,
            "maxFrame": last,
            "units": "NANOMETER",
        }
    )


def _from_frame_0(drift: Trace, program: str, export: Export) -> NDArray[np.float64]:
    """The drift in the program's own frame numbers and axes."""
    check_trusted(drift, export.force)
    if (drift.deformation or drift.map) and not export.force:
        beyond = f"a deformation ({drift.model})" if drift.deformation else "a colour map"
        raise InputError(
            f"the trace has {beyond}, and {program}'s format holds only a translation; use "
            "`undrift apply`, or --force (force=True) to export the translation alone"
        )
    start, swapped = match_program(drift, program, export.first_frame, export.axes)
    covered = int(drift.frames[-1]) - start + 1
    count = covered if export.frame_count is None else export.frame_count
    if not 0 < count <= _core.MAX_FRAMES:
        raise InputError(
            f"the exported trace would have {count:,} frames, counted from frame {start}; "
            f"it can have 1 to {_core.MAX_FRAMES:,}"
        )
    values = drift.at(start + np.arange(-FIRST_FRAMES[program], count))
    return with_xy_swapped(values) if swapped else values


def _checked(pixel_size: float | None) -> float:
    if pixel_size is None:
        raise InputError(
            "Picasso's traces are in camera pixels; give their size in nm with --pixel-size "
            "(pixel_size=)"
        )
    check_pixel_size(pixel_size)
    return pixel_size
