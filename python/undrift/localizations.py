"""A table of localizations in memory."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .origin import Origin


def numbers(values: ArrayLike, name: str) -> NDArray[Any]:
    """A read-only view of `values` that the core can read; a copy only where it must be."""
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"its type is {array.dtype}")
        if isinstance(values, np.ma.MaskedArray) and values.mask.any():
            array = np.where(values.mask, np.nan, array)
        if array.dtype.char not in "bBhHiIlLqQfd" or not array.dtype.isnative:
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None
    view = array.view()
    view.flags.writeable = False
    return view


def frame_numbers(values: ArrayLike) -> NDArray[np.integer[Any]]:
    """`values` as integers; frames are often stored as floats."""
    frames = numbers(values, "frame")
    if frames.dtype.kind != "f":
        return frames
    whole = (np.abs(frames) < 2.0**53) & (frames == np.rint(frames))
    if not whole.all():
        raise InputError(f"a frame number is {frames[~whole][0]}; frames must be whole numbers")
    return numbers(frames.astype(np.int64), "frame")


def row_flags(values: ArrayLike, rows: int, name: str) -> NDArray[np.bool_]:
    flags = np.asarray(values)
    if flags.dtype != bool or flags.shape != (rows,):
        raise InputError(f"{name} must be {rows:,} booleans, one for each row")
    return flags


def check_frame_base(frame_base: int | None) -> None:
    if frame_base not in (None, 0, 1):
        raise InputError(f"frame_base is {frame_base!r}; it must be 0, 1 or None")


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Localizations:
    """Molecule positions and the frames in which they were seen. The arrays are not copied.

    Attributes:
        frame: (n,) integers, from any start and in any order.
        position: (n, 2) or (n, 3), in nm.
        precision: one standard deviation in nm, (n,) lateral or (n, d); a scalar is repeated.
        channel: (n,) labels. Channels share the drift but not the image.
        frame_base: the number that the source gives to a movie's first frame, where known.
        frame_count: the length of the movie, where the source states it.
        usable: (n,) whether each row may inform a trace. All rows are corrected.
        origin: what `Drift.apply` needs to know of the file that the rows came from.
    """

    frame: NDArray[np.integer[Any]]
    position: NDArray[Any]
    precision: NDArray[Any] | None
    channel: NDArray[Any] | None
    frame_base: int | None
    frame_count: int | None
    usable: NDArray[np.bool_] | None
    origin: Origin

    def __init__(
        self,
        frame: ArrayLike,
        position: ArrayLike,
        precision: ArrayLike | None = None,
        channel: ArrayLike | None = None,
        *,
        frame_base: int | None = None,
        frame_count: int | None = None,
        usable: ArrayLike | None = None,
        origin: Origin | None = None,
    ) -> None:
        frame, position = frame_numbers(frame), numbers(position, "position")
        if frame.ndim != 1:
            raise InputError(f"frame has shape {frame.shape}; it must be (n,)")
        rows = len(frame)
        if position.shape not in ((rows, 2), (rows, 3)):
            raise InputError(
                f"position has shape {position.shape}; it must be ({rows}, 2) or ({rows}, 3)"
            )
        if precision is not None:
            precision = numbers(precision, "precision")
            if precision.ndim == 0:
                precision = np.broadcast_to(precision, rows)
            if precision.shape not in ((rows,), (rows, 2), position.shape):
                raise InputError(
                    f"precision has shape {precision.shape}; "
                    f"it must be a scalar, ({rows},) or {position.shape}"
                )
        if channel is not None:
            channel = np.asarray(channel)
            if channel.shape != (rows,):
                raise InputError(f"channel has shape {channel.shape}; it must be ({rows},)")
        check_frame_base(frame_base)
        if frame_count is not None and not (
            isinstance(frame_count, int | np.integer) and 0 < frame_count < 2**53
        ):
            raise InputError(f"frame_count is {frame_count!r}; it must be a positive integer")
        vars(self).update(
            frame=frame,
            position=position,
            precision=precision,
            channel=channel,
            frame_base=frame_base,
            frame_count=frame_count,
            usable=None if usable is None else row_flags(usable, rows, "usable"),
            origin=origin or Origin(),
        )

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Localizations: {len(self):,} in {self.position.shape[1]}D>"

    def _take(self, rows: slice | NDArray[Any]) -> Localizations:
        taken: dict[str, Any] = {
            name: array[rows] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, **taken)

    def _table(self) -> _core.Table:
        channel = self.channel
        if channel is not None:
            if channel.dtype.kind not in "biuf":
                channel = np.unique(channel.astype(str), return_inverse=True)[1]
            channel = numbers(channel, "channel")
        return _core.Table(self.frame, self.position, self.precision, channel)
