"""The drift while the camera runs."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from .drift import Drift
from .errors import InputError
from .localizations import Localizations, frame_numbers, numbers
from .trace import LeftOut

_CAUSES = [cause.name for cause in fields(LeftOut)]


@dataclass(frozen=True, eq=False)
class Reading:
    """The drift at one frame, from the frames so far, in nm. Corrected = raw − value.

    Attributes:
        value: (d,) how far the sample is from where it was in the first frames, commanded moves
            included.
        stderr: (d,) one standard deviation, up to a constant offset. It only holds while the
            verdict is "ok".
        verdict: "ok" or "unreliable"; `reason` says why. Do not steer by an unreliable value.
        left_out: the localizations that were not used, in all frames so far.
    """

    frame: int
    value: NDArray[np.float64]
    stderr: NDArray[np.float64]
    verdict: str
    reason: str
    left_out: LeftOut


class Tracker:
    """The default estimator's model, run forwards. It needs no settings.

    Any thread may call any method, and the work is done without the GIL.
    """

    def __init__(self, dims: int = 2) -> None:
        if dims not in (2, 3):
            raise InputError(f"dims is {dims!r}; it must be 2 or 3")
        self._dims = int(dims)
        self._core = _core.tracker.Tracker(self._dims)

    def __reduce__(self) -> NoReturn:
        raise InputError(
            "a Tracker cannot be pickled or copied; make it in the process that feeds it, and "
            "pass on its readings or its trace(), which can"
        )

    @property
    def dims(self) -> int:
        return self._dims

    def push(self, frame: int, position: ArrayLike, precision: ArrayLike | None = None) -> Reading:
        """Take all localizations of one frame, and return the drift at that frame.

        Bad rows are left out and counted. A frame out of order, or an array of the wrong shape,
        raises `InputError` and leaves the tracker as it was.

        Args:
            frame: frames ascend from any start, and may skip numbers.
            position: (n, dims) in nm; n may be 0.
            precision: one standard deviation in nm: a scalar, (n,) lateral, or (n, dims).
        """
        number = frame_numbers(frame)
        if number.ndim != 0 or abs(int(number)) >= 2**53:
            raise InputError(
                f"frame is {frame!r}; it must be one whole number of 15 digits at most"
            )
        position = numbers(position, "position")
        if position.shape == (0,):
            position = position.reshape(0, self._dims)
        if position.ndim != 2 or position.shape[1] != self._dims:
            raise InputError(f"position has shape {position.shape}; it must be (n, {self._dims})")
        locs = Localizations(np.zeros(len(position), np.uint8), position, precision)
        return self._reading(self._core.push(int(number), locs._table()))

    def move_stage(self, shift: ArrayLike) -> None:
        """Tell of a commanded move that shifts the localizations by `shift`, (dims,) in nm.

        It counts from the next frame on. To hold the sample still, shift it by `-now.value`.
        """
        shift = numbers(shift, "shift")
        if shift.shape != (self._dims,):
            raise InputError(f"shift has shape {shift.shape}; it must be ({self._dims},)")
        self._core.move_stage([*shift.tolist(), 0.0][:3])

    @property
    def latest(self) -> Reading:
        """What the last push returned. It does not wait for a push in another thread."""
        return self._reading(self._core.latest())

    def trace(self) -> Drift:
        """Every frame so far, smoothed with hindsight, and zero at the first.

        It includes the commanded moves, so it corrects the raw localizations.
        """
        return Drift._from_core(self._core.trace(), "tracker")

    def _reading(self, now: _core.tracker.Reading) -> Reading:
        both = np.array((now.value, now.stderr))[:, : self._dims]
        both.flags.writeable = False
        counts = now.left_out
        left_out = LeftOut(*[getattr(counts, cause) for cause in _CAUSES])
        return Reading(now.frame, both[0], both[1], now.verdict, now.reason, left_out)
