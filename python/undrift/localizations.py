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


def seconds(values: ArrayLike, name: str = "time") -> NDArray[Any]:
    """`values` as seconds. NumPy's durations are converted, and its dates count from 1970."""
    array = np.asarray(values)
    if array.dtype.kind == "M":
        values = array = array - np.datetime64("1970-01-01")
    if array.dtype.kind == "m":
        values = array / np.timedelta64(1, "s")
    try:
        return numbers(values, name)
    except InputError as error:
        raise InputError(f"{error}. Give seconds, or dates as datetime64") from None


def _one_per_row(values: NDArray[Any], rows: int, name: str) -> NDArray[Any]:
    if values.shape != (rows,):
        raise InputError(f"{name} has shape {values.shape}; it must be ({rows},)")
    return values


def _label_numbers(labels: NDArray[Any] | None, name: str) -> NDArray[Any] | None:
    if labels is None:
        return None
    if labels.dtype.kind not in "biuf":
        labels = np.unique(labels.astype(str), return_inverse=True)[1]
    return numbers(labels, name)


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
    """Molecule positions and when they were seen. The arrays are not copied.

    Attributes:
        frame: (n,) integers, from any start and in any order. None if there is only `time`.
        position: (n, 2) or (n, 3), in nm.
        precision: one standard deviation in nm, (n,) lateral or (n, d); a scalar is repeated.
        channel: (n,) labels. Channels share the drift but not the image.
        time: (n,) seconds, from any start; with frames or without.
        blink: (n,) labels of the rows that are one visit of one molecule, as MINFLUX's `tid`.
        frame_base: the number that the source gives to a movie's first frame, where known.
        frame_count: the length of the movie, where the source states it.
        usable: (n,) whether each row may inform a trace. All rows are corrected.
        origin: what `Drift.apply` needs to know of the file that the rows came from.
    """

    frame: NDArray[np.integer[Any]] | Any  # or None, which code for movies need not rule out
    position: NDArray[Any]
    precision: NDArray[Any] | None
    channel: NDArray[Any] | None
    time: NDArray[Any] | None
    blink: NDArray[Any] | None
    frame_base: int | None
    frame_count: int | None
    usable: NDArray[np.bool_] | None
    origin: Origin

    def __init__(
        self,
        frame: ArrayLike | None,
        position: ArrayLike,
        precision: ArrayLike | None = None,
        channel: ArrayLike | None = None,
        *,
        time: ArrayLike | None = None,
        blink: ArrayLike | None = None,
        frame_base: int | None = None,
        frame_count: int | None = None,
        usable: ArrayLike | None = None,
        origin: Origin | None = None,
    ) -> None:
        frame = None if frame is None else frame_numbers(frame)
        time = None if time is None else seconds(time)
        position = numbers(position, "position")
        name, when = ("time", time) if frame is None else ("frame", frame)
        if when is None:
            raise InputError("localizations need a frame or a time; give time= in seconds")
        if when.ndim != 1:
            raise InputError(f"{name} has shape {when.shape}; it must be (n,)")
        rows = len(when)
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
        if frame is None and (frame_base, frame_count) != (None, None):
            raise InputError("frame_base and frame_count are for localizations with frames")
        check_frame_base(frame_base)
        if frame_count is not None and not (
            isinstance(frame_count, int | np.integer) and 0 < frame_count < 2**53
        ):
            raise InputError(f"frame_count is {frame_count!r}; it must be a positive integer")
        vars(self).update(
            frame=frame,
            position=position,
            precision=precision,
            channel=None if channel is None else _one_per_row(np.asarray(channel), rows, "channel"),
            time=None if time is None else _one_per_row(time, rows, "time"),
            blink=None if blink is None else _one_per_row(np.asarray(blink), rows, "blink"),
            frame_base=frame_base,
            frame_count=frame_count,
            usable=None if usable is None else row_flags(usable, rows, "usable"),
            origin=origin or Origin(),
        )

    def __len__(self) -> int:
        return len(self.position)

    def __repr__(self) -> str:
        return f"<Localizations: {len(self):,} in {self.position.shape[1]}D>"

    @property
    def _when(self) -> NDArray[Any]:
        """The frames, or else the times."""
        return np.asarray(self.time if self.frame is None else self.frame)

    def _take(self, rows: slice | NDArray[Any]) -> Localizations:
        taken: dict[str, Any] = {
            name: array[rows] for name, array in vars(self).items() if isinstance(array, np.ndarray)
        }
        return replace(self, **taken)

    def _table(self) -> _core.Table:
        channel = _label_numbers(self.channel, "channel")
        blink = _label_numbers(self.blink, "blink")
        return _core.Table(self.frame, self.position, self.precision, channel, self.time, blink)
