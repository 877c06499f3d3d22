"""What an estimate finds. `Drift` adds what a user does with it."""

from __future__ import annotations

import hashlib
import html
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, is_dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .deformation import Deformation, Region, core_deformation
from .errors import InputError
from .localizations import Localizations, check_frame_base, frame_numbers, seconds
from .origin import Origin
from .ties import Alignment, LinearMap, Tie, core_map
from .trace_rows import trace_rows

VERDICTS = ("ok", "no-drift", "unreliable")
TIME_COLUMN = "time_s"


@dataclass(frozen=True)
class Jump:
    """A sudden move of the sample: the first frame after it, and its size per axis in nm.

    In a trace with `times`, `time` is the second halfway between that frame and the one before.
    """

    frame: int
    size: tuple[float, ...]
    time: float | None = None


@dataclass(frozen=True)
class Spot:
    """Something seen in a large share of the frames: a "bead", "loose bead" or "hot pixel"."""

    kind: str
    position: tuple[float, ...]
    count: int
    used: bool


@dataclass(frozen=True)
class CameraMark:
    """Something that stays with the camera, and was allowed for.

    Attributes:
        kind: "noisy pixels", "false fits", "pixel locking" or "rim".
        share: of the localizations, those that it made or touched. For a rim, that of the drift
            which it may hide.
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
    travelling: int = 0


@dataclass(frozen=True)
class QuotedError:
    """A standard error in nm, and the axis that it is on. As text: "1.19 nm in x"."""

    nm: float
    axis: str

    def __str__(self) -> str:
        return f"{length_text(self.nm)} nm in {self.axis}"


@dataclass(frozen=True, init=False, eq=False, repr=False)
class Trace:
    """The drift of every frame, in nm. Corrected = map(raw − drift − deformation).

    It is the data alone. The methods, the files and the report work on this, since `Drift`
    imports them.

    Attributes:
        frames: (f,) every frame from the first to the last, numbered as in the input.
        times: (f,) their ascending seconds; None if the input had no time.
        has_frames: False if the input had only times. The estimator has then chosen `times`, and a
            frame, here and in every attribute, is the index of a row of `values`.
        values: (f, d) the translation.
        deformation: how the sample turned, shrank or bent besides; None where it is rigid.
        unremoved_motion: per axis, the RMS motion of the sample's parts against each other that
            was seen but not removed. It is in `stderr`.
        loose_regions: parts of the raw field that move on their own.
        stderr: (f, d) one standard deviation, about the trace's mean over the localizations.
        rms_stderr: per axis, the RMS of `stderr` over the localizations, which the verdict quotes.
            Over the frames for a trace that does not state it.
        blind_z: the data cannot show drift in z, so z is left as it is.
        verdict: "ok", "no-drift" or "unreliable"; `reasons` says why.
        precision: the typical localization precision per axis.
        frame_base: the number that the source gives to a movie's first frame, where known.
        origin: what the trace was measured on, which `apply` and `save` check.
        map: what `align` found beyond a shift, such as another colour's magnification.
        alignment, ties: from `align`: the file's place among the others, and its ties to them.
        channel_ties: between channels that were imaged in turn.
        method, settings: what made the trace, with the values that it chose.
        details: the method's own results, which are not saved.
    """

    frames: NDArray[np.int64]
    times: NDArray[np.float64] | None
    has_frames: bool
    values: NDArray[np.float64]
    stderr: NDArray[np.float64]
    rms_stderr: tuple[float, ...]
    deformation: Deformation | None
    unremoved_motion: tuple[float, ...]
    loose_regions: tuple[Region, ...]
    blind_z: bool
    verdict: str
    reasons: tuple[str, ...]
    jumps: tuple[Jump, ...]
    spots: tuple[Spot, ...]
    camera_marks: tuple[CameraMark, ...]
    left_out: LeftOut
    precision: tuple[float, ...] | None
    frame_base: int | None
    origin: Origin
    map: LinearMap | None
    alignment: Alignment | None
    ties: tuple[Tie, ...]
    channel_ties: tuple[Tie, ...]
    method: str
    settings: Mapping[str, Any]
    details: Any

    def __init__(
        self,
        frames: ArrayLike | None,
        values: ArrayLike,
        stderr: ArrayLike | None = None,
        *,
        times: ArrayLike | None = None,
        has_frames: bool = True,
        rms_stderr: Iterable[float] | None = None,
        deformation: Deformation | None = None,
        unremoved_motion: Iterable[float] | None = None,
        loose_regions: Iterable[Iterable[float]] = (),
        blind_z: bool = False,
        verdict: str = "ok",
        reasons: Iterable[str] = (),
        jumps: Iterable[Jump] = (),
        spots: Iterable[Spot] = (),
        camera_marks: Iterable[CameraMark] = (),
        left_out: LeftOut | None = None,
        precision: Iterable[float] | None = None,
        frame_base: int | None = None,
        origin: Origin | None = None,
        map: LinearMap | None = None,
        alignment: Alignment | None = None,
        ties: Iterable[Tie] = (),
        channel_ties: Iterable[Tie] = (),
        method: str = "external",
        settings: Mapping[str, Any] | None = None,
        details: Any = None,
    ) -> None:
        if verdict not in VERDICTS:
            raise InputError(f"verdict is {verdict!r}; choose from {', '.join(VERDICTS)}")
        check_frame_base(frame_base)
        has_frames = bool(has_frames) and frames is not None
        frames, values, stderr, times = trace_rows(
            frames if has_frames else None, values, stderr, times
        )
        if times is not None:
            jumps = [_with_time(jump, frames, times) for jump in jumps]
        if rms_stderr is None:
            rms_stderr = np.hypot.reduce(stderr / np.sqrt(len(stderr)), axis=0)
        if unremoved_motion is None:
            unremoved_motion = [0] * values.shape[1]
        vars(self).update(
            frames=frames,
            times=times,
            has_frames=has_frames,
            values=values,
            stderr=stderr,
            rms_stderr=tuple(float(error) for error in rms_stderr),
            deformation=deformation,
            unremoved_motion=tuple(float(nm) for nm in unremoved_motion),
            loose_regions=tuple(Region(*(float(nm) for nm in box)) for box in loose_regions),
            blind_z=bool(blind_z),
            verdict=verdict,
            reasons=tuple(reasons),
            jumps=tuple(jumps),
            spots=tuple(spots),
            camera_marks=tuple(camera_marks),
            left_out=left_out or LeftOut(),
            precision=None if precision is None else tuple(float(nm) for nm in precision),
            frame_base=None if frame_base is None else int(frame_base),
            origin=origin or Origin(),
            map=map,
            alignment=alignment,
            ties=tuple(ties),
            channel_ties=tuple(channel_ties),
            method=method,
            settings=MappingProxyType(plain(settings or {})),
            details=details,
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Through the constructor, so that a copy is read-only too.
        return partial(type(self), **{**vars(self), "settings": dict(self.settings)}), ()

    @classmethod
    def _from_core(
        cls,
        core: _core.Drift,
        method: str,
        settings: Mapping[str, Any] | None = None,
        details: Any = None,
    ) -> Self:
        values, dims = core.values, core.dims
        return cls(
            core.first_frame + np.arange(len(values)),
            values,
            core.stderr,
            times=core.times[:, 0] if core.times.size else None,
            has_frames=core.has_frames,
            rms_stderr=core.rms_stderr[:dims] if any(core.rms_stderr) else None,
            deformation=Deformation._from_core(core.deformation),
            unremoved_motion=core.unremoved_motion[:dims],
            loose_regions=[(*box.low[:2], *box.high[:2]) for box in core.loose_regions],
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
            map=LinearMap._from_core(core.map),
            channel_ties=map(Tie._from_core, core.channel_ties),
            method=method,
            settings=settings or {},
            details=details,
        )

    @property
    def dims(self) -> int:
        return int(self.values.shape[1])

    @property
    def model(self) -> str:
        """The motion that it removes: "rigid", "similarity", "affine" or "field"."""
        return self.deformation.model if self.deformation else "rigid"

    @property
    def quoted_error(self) -> QuotedError | None:
        """The one error figure to show: `rms_stderr` on the axis that is worst for its precision.

        None for a trace that states no error, and for an unreliable one, whose error bars do not
        hold.
        """
        unknown_z = self.blind_z or (self.alignment and self.alignment.loose_z)
        errors = np.array(self.rms_stderr[: 2 if unknown_z else 3])
        if self.verdict == "unreliable" or not (np.isfinite(errors).all() and errors.any()):
            return None
        precision = np.array((self.precision or ())[: len(errors)])
        known = len(precision) == len(errors) and (precision > 0).all()
        axis = int(np.argmax(errors / precision if known else errors))
        return QuotedError(float(errors[axis]), "xyz"[axis])

    @property
    def digest(self) -> str:
        """A short name for the values, which the last digits lost by a spreadsheet do not alter."""
        rounded = self.values.round(3) + 0.0  # without −0
        beyond = b"" if self.map is None else repr((self.map.matrix, self.map.centre)).encode()
        if self.deformation:
            beyond += (self.deformation.coefficients + 0.0).astype("<f8").tobytes()
        return hashlib.sha256(rounded.astype("<f8").tobytes() + beyond).hexdigest()[:16]

    @property
    def _moves(self) -> bool:
        return bool(self.map or self.deformation or self.values.any())

    def _renumbered(self, frame_base: int | None) -> Self:
        """With its frames counted from `frame_base`, where both ways are known."""
        if frame_base is None or self.frame_base is None or frame_base == self.frame_base:
            return self
        return replace(self._shifted(frame_base - self.frame_base), frame_base=frame_base)

    def _shifted(self, shift: int) -> Self:
        """That many frames later."""
        return replace(
            self,
            frames=self.frames + shift,
            deformation=self.deformation and self.deformation._shifted(shift),
            jumps=tuple(replace(jump, frame=jump.frame + shift) for jump in self.jumps),
            channel_ties=tuple(
                replace(tie, between=tuple(frame + shift for frame in tie.between))
                for tie in self.channel_ties
            ),
        )

    def _columns(self) -> dict[str, NDArray[Any]]:
        columns: dict[str, NDArray[Any]] = {"frame": self.frames} if self.has_frames else {}
        if self.times is not None:
            columns[TIME_COLUMN] = self.times
        names = [*column_names("drift", self.dims), *column_names("stderr", self.dims)]
        return columns | dict(zip(names, [*self.values.T, *self.stderr.T], strict=True))

    def __repr__(self) -> str:
        return f"<Drift: {self._summary()}>"

    def _repr_html_(self) -> str:
        reasons = "".join(f"<li>{html.escape(reason)}</li>" for reason in self.reasons)
        return f"<p><b>Drift</b>: {html.escape(self._summary())}</p><ul>{reasons}</ul>"

    def _summary(self) -> str:
        text = f"{self.verdict}, by {self.method}"
        if self.has_frames:
            text += f"; frames {self.frames[0]} to {self.frames[-1]}"
        if self.times is not None:
            text += f"; {seconds_text(self.times[0])} to {seconds_text(self.times[-1])}"
        text += f"; range {_per_axis(self._range())} nm"
        if error := self.quoted_error:
            text += f"; stderr {error}"
        if self.deformation:
            text += f"; model {self.model}"
        if self.map:
            text += f"; magnification {self.map.magnification:.5f}"
        return text + (f"; jumps: {len(self.jumps)}" if self.jumps else "")

    def _range(self) -> tuple[float, ...]:
        return tuple(np.ptp(self.values, axis=0).tolist())

    def at(self, frames: ArrayLike) -> NDArray[np.float64]:
        """Rows of `values`, the translation alone; the end values are held outside the range.

        For a trace without frames it is `at_time`.
        """
        return self._at_frames(frames) if self.has_frames else self.at_time(frames)

    def at_time(self, time: ArrayLike) -> NDArray[np.float64]:
        """The translation at those seconds: linear between `times`, but for a step at each jump."""
        frames = self._frames_at(time)
        return np.stack([np.interp(frames, self.frames, axis) for axis in self.values.T], axis=-1)

    def _at_frames(self, frames: ArrayLike) -> NDArray[np.float64]:
        rows = frame_numbers(frames).astype(np.int64) - self.frames[0]
        return np.asarray(self.values.take(rows, axis=0, mode="clip"))

    def _frames_at(self, time: ArrayLike) -> NDArray[np.float64]:
        """With their fractions."""
        return np.asarray(self._to_core().frame_at(seconds(time)))

    def _times_at(self, frames: ArrayLike) -> NDArray[np.float64]:
        """The inverse of `_frames_at`; the frames themselves for a trace without times."""
        frames = np.asarray(frames, float)
        return frames if self.times is None else np.interp(frames, self.frames, self.times)

    def _goes_by_time(self, locs: Localizations) -> bool:
        return not self.has_frames or locs.frame is None

    def _frames_of(self, locs: Localizations) -> NDArray[Any]:
        """The rows' own frames or, unless both sides have frames, the nearest to their times."""
        if locs.time is None or not self._goes_by_time(locs):
            return np.asarray(locs.frame)
        return np.rint(self._frames_at(locs.time)).astype(np.int64)

    def _corrected(self, frames: ArrayLike, raw: NDArray[np.float64]) -> NDArray[np.float64]:
        """Some positions, in the trace's own frames and axes, with none of `apply`'s checks."""
        if not len(raw):
            return raw
        if not self.has_frames:
            return self._subtracted(Localizations(None, raw, time=self._times_at(frames)))
        held = frame_numbers(frames).astype(np.int64).clip(self.frames[0], self.frames[-1])
        return self._subtracted(Localizations(held, raw))

    def _subtracted(self, locs: Localizations) -> NDArray[np.float64]:
        """The whole correction. Rows far outside the trace are refused."""
        rows = Localizations(locs.frame, locs.position, time=locs.time)
        return self._to_core().apply(rows._table())

    def _to_core(self) -> _core.Drift:
        first = int(self.frames[0]) if self.has_frames else None
        jumps = [jump.frame for jump in self.jumps] if self.times is not None else []
        beyond = core_map(self.map), core_deformation(self.deformation)
        return _core.Drift(first, self.values, self.times, jumps, *beyond)


def column_names(quantity: str, dims: int) -> list[str]:
    return [f"{quantity}_{axis}_nm" for axis in "xyz"[:dims]]


def length_text(nm: float) -> str:
    """Three digits, as the core's reasons give a length."""
    return f"{nm:.0f}" if abs(nm) >= 999.5 else f"{nm:.3g}"


def seconds_text(time: float) -> str:
    return f"{time:,.0f} s" if abs(time) >= 99.95 else f"{time:.3g} s"


def _with_time(jump: Jump, frames: NDArray[np.int64], times: NDArray[np.float64]) -> Jump:
    return replace(jump, time=float(np.interp(jump.frame - 0.5, frames, times)))


def _per_axis(lengths: Iterable[float]) -> str:
    return ", ".join(
        f"{length:.{0 if length >= 99.5 else 1 if length >= 1 else 2}f}" for length in lengths
    )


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
