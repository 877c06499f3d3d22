"""The result of an estimate."""

from __future__ import annotations

import html
import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .errors import InputError
from .localizations import Localizations, check_frame_base, frame_numbers, numbers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AnyTable = TypeVar("AnyTable")
VERDICTS = ("ok", "no-drift", "unreliable")


@dataclass(frozen=True)
class Jump:
    """A sudden move of the sample: the first frame after it, and its size per axis in nm."""

    frame: int
    size: tuple[float, ...]


@dataclass(frozen=True)
class Spot:
    """Something seen in a large share of the frames: a "bead", "loose bead" or "hot pixel"."""

    kind: str
    position: tuple[float, ...]
    count: int
    used: bool


@dataclass(frozen=True)
class CameraMark:
    """Something that stays with the camera, and was kept from pulling on the trace.

    Attributes:
        kind: "noisy pixels", "false fits", "pixel locking" or "rim".
        share: of the localizations, those that it made or touched.
        pitch: of the pixel grid in nm, where the mark lies on it; otherwise 0.
        places: (x, y) of the noisy pixels in nm, the busiest first; a thousand at most.
    """

    kind: str
    share: float
    pitch: float = 0
    places: tuple[tuple[float, ...], ...] = ()


@dataclass(frozen=True)
class LeftOut:
    """Numbers of localizations that did not inform the trace, by cause."""

    bad_position: int = 0
    bad_precision: int = 0
    excluded: int = 0
    spots: int = 0
    edge: int = 0


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Drift:
    """The drift of every frame, in nm. Corrected = raw − drift.

    `Drift(frames, values)` wraps a trace made elsewhere. It is trusted: the verdict is "ok" and
    `stderr` is zero unless given. Frames that it skips are filled in linearly.

    Attributes:
        frames: (f,) every frame from the first to the last, numbered as in the input.
        values: (f, d).
        stderr: (f, d) one standard deviation, about the trace's mean over the localizations.
        rms_stderr: per axis, the RMS of `stderr` over the localizations, which the verdict quotes.
            Over the frames for a trace that does not state it.
        blind_z: the data cannot show drift in z, so z is left as it is.
        verdict: "ok", "no-drift" or "unreliable"; `reasons` says why.
        precision: the typical localization precision per axis.
        frame_base: the number that the source gives to a movie's first frame, where known.
        method, settings: what made the trace, with the values that it chose.
        details: the method's own results, which are not saved.
    """

    frames: NDArray[np.int64]
    values: NDArray[np.float64]
    stderr: NDArray[np.float64]
    rms_stderr: tuple[float, ...]
    blind_z: bool
    verdict: str
    reasons: tuple[str, ...]
    jumps: tuple[Jump, ...]
    spots: tuple[Spot, ...]
    camera_marks: tuple[CameraMark, ...]
    left_out: LeftOut
    precision: tuple[float, ...] | None
    frame_base: int | None
    method: str
    settings: Mapping[str, Any]
    details: Any

    def __init__(
        self,
        frames: ArrayLike,
        values: ArrayLike,
        stderr: ArrayLike | None = None,
        *,
        rms_stderr: Iterable[float] | None = None,
        blind_z: bool = False,
        verdict: str = "ok",
        reasons: Iterable[str] = (),
        jumps: Iterable[Jump] = (),
        spots: Iterable[Spot] = (),
        camera_marks: Iterable[CameraMark] = (),
        left_out: LeftOut | None = None,
        precision: Iterable[float] | None = None,
        frame_base: int | None = None,
        method: str = "external",
        settings: Mapping[str, Any] | None = None,
        details: Any = None,
    ) -> None:
        if verdict not in VERDICTS:
            raise InputError(f"verdict is {verdict!r}; choose from {', '.join(VERDICTS)}")
        check_frame_base(frame_base)
        frames, values, stderr = _every_frame(*_checked(frames, values, stderr))
        if rms_stderr is None:
            rms_stderr = np.sqrt(np.mean(stderr**2, axis=0))
        vars(self).update(
            frames=frames,
            values=values,
            stderr=stderr,
            rms_stderr=tuple(map(float, rms_stderr)),
            blind_z=bool(blind_z),
            verdict=verdict,
            reasons=tuple(reasons),
            jumps=tuple(jumps),
            spots=tuple(spots),
            camera_marks=tuple(camera_marks),
            left_out=left_out or LeftOut(),
            precision=None if precision is None else tuple(map(float, precision)),
            frame_base=None if frame_base is None else int(frame_base),
            method=method,
            settings=MappingProxyType(plain(settings or {})),
            details=details,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is read-only too.
        return partial(Drift, **{**vars(self), "settings": dict(self.settings)}), ()

    @classmethod
    def _from_core(
        cls,
        core: _core.Drift,
        method: str,
        settings: Mapping[str, Any] | None = None,
        details: Any = None,
    ) -> Drift:
        values, dims = core.values, core.dims
        return cls(
            core.first_frame + np.arange(len(values)),
            values,
            core.stderr,
            rms_stderr=core.rms_stderr[:dims] if any(core.rms_stderr) else None,
            blind_z=core.blind_z,
            verdict=core.verdict,
            reasons=tuple(core.reasons),
            jumps=tuple(Jump(jump.frame, tuple(jump.size[:dims])) for jump in core.jumps),
            spots=tuple(
                Spot(s.kind.name.replace("_", " "), tuple(s.position[:dims]), s.count, s.used)
                for s in core.spots
            ),
            camera_marks=tuple(
                CameraMark(
                    m.kind.name.replace("_", " "), m.share, m.pitch, tuple(map(tuple, m.places))
                )
                for m in core.camera_marks
            ),
            left_out=LeftOut(*(getattr(core.left_out, cause.name) for cause in fields(LeftOut))),
            precision=tuple(core.precision[:dims]),
            method=method,
            settings=settings or {},
            details=details,
        )

    @property
    def dims(self) -> int:
        return int(self.values.shape[1])

    def __repr__(self) -> str:
        return f"<Drift: {self._summary()}>"

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in self.reasons)
        return f"<p><b>Drift</b>: {html.escape(self._summary())}</p><ul>{reasons}</ul>"

    def _summary(self) -> str:
        text = f"{self.verdict}, by {self.method}; frames {self.frames[0]} to {self.frames[-1]}"
        text += f"; range {per_axis(self._range())} nm"
        if self.stderr.any():
            text += f"; stderr {per_axis(self.rms_stderr)} nm"
        return text + (f"; jumps: {len(self.jumps)}" if self.jumps else "")

    def _range(self) -> tuple[float, ...]:
        return tuple(np.ptp(self.values, axis=0).tolist())

    def at(self, frames: ArrayLike) -> NDArray[np.float64]:
        """Rows of `values`; the end values are held outside the range."""
        rows = frame_numbers(frames).astype(np.int64) - self.frames[0]
        return np.asarray(self.values.take(rows, axis=0, mode="clip"))

    def apply(self, locs: AnyTable, *, drop_near_jumps: int = 0, **read_options: Any) -> AnyTable:
        """A new table, of the kind that was passed, with the drift subtracted.

        Frames are matched by number, shifted by one where one side is known to count from 0 and
        the other from 1. The end values are held for 100 frames; a longer table is refused.

        Args:
            locs: `Localizations`, a pandas or polars frame, or a structured array.
            drop_near_jumps: leave out the rows of this many frames on either side of each jump.
            read_options: pixel_size, columns, unit and z_unit, as for `undrift.read`.
        """
        from .tables import open_table

        table = open_table(locs, read_options)
        corrected: AnyTable = table.moved(*self._corrected(table.locs, drop_near_jumps))
        return corrected

    def _corrected(
        self, locs: Localizations, drop_near_jumps: int
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_] | None]:
        """The corrected positions, and the rows to keep unless that is all of them."""
        check_jump_margin(drop_near_jumps)
        shift = 0
        if self.frame_base is not None and locs.frame_base is not None:
            shift = locs.frame_base - self.frame_base
        table = _core.Table(locs.frame, locs.position, None, None)
        position = _core.subtract(self.values, int(self.frames[0]) + shift, table)
        if not (drop_near_jumps and self.jumps):
            return position, None
        jumps = np.sort([jump.frame + shift for jump in self.jumps])
        begun = np.searchsorted(jumps - drop_near_jumps, locs.frame, side="right")
        ended = np.searchsorted(jumps + drop_near_jumps, locs.frame, side="right")
        return position, begun == ended

    def save(
        self,
        path: str | os.PathLike[str],
        format: str = "undrift",
        *,
        pixel_size: float | None = None,
        frame_count: int | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write the trace to a file.

        Args:
            format: "undrift" keeps everything but `details`. "picasso" (.txt) and "thunderstorm"
                (.json) hold the values alone, for those programs to apply.
            pixel_size: the camera pixel in nm, which Picasso's format needs.
            frame_count: the length of the movie, for those programs, if the trace is shorter.
            overwrite: replace any file. Without it, only an earlier drift file is replaced.
        """
        from . import traces

        traces.save(self, Path(path), format, pixel_size, frame_count, overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str], *, pixel_size: float | None = None) -> Drift:
        """Read a drift file, or Picasso's `_drift.txt` given the camera pixel in nm."""
        from . import traces

        return traces.load(Path(path), pixel_size)

    def plot(self, *others: Drift) -> Figure:
        """A figure of the trace against time, and of any others to compare it with."""
        from .report import plot_trace

        return plot_trace(self, *others)


def per_axis(lengths: Iterable[float]) -> str:
    return ", ".join(
        f"{length:.{0 if length >= 99.5 else 1 if length >= 1 else 2}f}" for length in lengths
    )


def check_jump_margin(frames: int) -> None:
    if not (isinstance(frames, int | np.integer) and 0 <= frames <= _core.MAX_FRAMES):
        raise InputError(f"drop_near_jumps is {frames!r}; it must be a number of frames, 0 or more")


def plain(value: Any) -> Any:
    """A setting as numbers, text, tuples and dicts, which a drift file gives back unchanged."""
    if isinstance(value, np.ndarray | np.generic):
        return plain(value.tolist())
    if is_dataclass(value) and not isinstance(value, type):
        return plain(asdict(value))
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)


def _checked(frames: ArrayLike, values: ArrayLike, stderr: ArrayLike | None) -> list[NDArray[Any]]:
    """Copies of the three arrays, in order of frame."""
    frames, values = frame_numbers(frames), numbers(values, "values")
    if frames.ndim != 1 or not frames.size:
        raise InputError(f"frames has shape {frames.shape}; it must be (f,), one frame or more")
    count = len(frames)
    if values.shape not in ((count, 2), (count, 3)):
        raise InputError(
            f"values has shape {values.shape}; it must be ({count}, 2) or ({count}, 3)"
        )
    stderr = np.zeros(values.shape) if stderr is None else numbers(stderr, "stderr")
    if stderr.shape != values.shape:
        raise InputError(f"stderr has shape {stderr.shape}; it must be {values.shape}, as values")
    first, last = int(frames.min()), int(frames.max())
    if last - first >= _core.MAX_FRAMES or max(-first, last) >= 2**53:
        raise InputError(
            f"the frames run from {first} to {last}; a trace holds {_core.MAX_FRAMES:,} at most"
        )
    for wrong, fault in (
        (~np.isfinite(values), "the drift is not finite"),
        (stderr < 0, "the standard error is negative"),
    ):
        if wrong.any():
            raise InputError(f"{fault} at frame {frames[wrong.any(axis=1)][0]}")
    order = np.argsort(frames, kind="stable")
    frames = frames[order].astype(np.int64)
    if (twice := frames[1:][np.diff(frames) == 0]).size:
        raise InputError(f"frame {twice[0]} has more than one value of the drift")
    return [frames, *(array.take(order, axis=0).astype(np.float64) for array in (values, stderr))]


def _every_frame(frames: NDArray[Any], *columns: NDArray[Any]) -> list[NDArray[Any]]:
    every = np.arange(frames[0], frames[-1] + 1)
    if len(every) > len(frames):
        columns = tuple(
            np.column_stack([np.interp(every, frames, axis) for axis in array.T])
            for array in columns
        )
    arrays = [every, *columns]
    for array in arrays:
        array.flags.writeable = False
    return arrays
