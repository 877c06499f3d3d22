"""Bayesian sample drift inference, after Elmokadem and Yu, Biophys. J. 109, 1772 (2015)."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from .. import _core
from ..errors import InputError
from ..trace import Trace
from .base import Method, Progress

Core = TypeVar("Core")

_ROUND = _core.basdi.Round()
_DEFAULTS = _core.basdi.Settings()


@dataclass(frozen=True)
class Round:
    """EM at one smoothing of the image.

    Attributes:
        smoothing: the standard deviation of the Gaussian filter, in nm; 0 for none.
        iterations: at most this many.
        tolerance: stop when an iteration moves the trace by less than this many standard errors.
    """

    smoothing: float
    iterations: int = _ROUND.iterations
    tolerance: float = _ROUND.tolerance


@dataclass(frozen=True)
class Basdi(Method):
    """Infer each frame's shift on a grid, together with the image. None is chosen from the data.

    Attributes:
        pixel_size: of the grid, in nm.
        step_size: the standard deviation of the drift's step in one frame, in nm.
        creep: the probability of a sudden jump in one frame.
        binning: this many frames share one shift.
        range: half the width, in nm, of the window of shifts, which follows the trace.
        schedule: the rounds, each a Round(smoothing, iterations, tolerance) or a smoothing in nm.
        leave_out: merge each blink, and score it against the image of all the others.
        flatten: let the image count only where it rises above its background.
        keep_image: return the image as `drift.details.theta`.
    """

    pixel_size: float | None = None
    step_size: float | None = None
    creep: float | None = None
    binning: int | None = None
    range: float | None = None
    schedule: Sequence[Round | float] | None = None
    leave_out: bool = _DEFAULTS.leave_out
    flatten: bool | None = None
    keep_image: bool = _DEFAULTS.keep_image

    def _run(self, table: _core.Table, options: _core.Options, progress: Progress | None) -> Trace:
        settings = _filled(_core.basdi.Settings(), self, schedule=self._rounds())
        run = _core.basdi.Run(table, settings, options)
        schedule = run.schedule()
        rounds = []
        for index, planned in enumerate(schedule):
            done = run.run(planned, index / len(schedule), (index + 1) / len(schedule))
            stop = done.stop.name.replace("_", " ")
            rounds.append(
                RoundResult(Round(**_read(planned, Round)), stop, (*done.log_likelihood,))
            )

        core = run.result()
        used = _read(core.settings, Basdi) | {"schedule": [asdict(done.round) for done in rounds]}
        image = (core.theta, (core.corner[0], core.corner[1])) if self.keep_image else (None, None)
        return Trace._from_core(core, "basdi", used, BasdiDetails(tuple(rounds), *image))

    def _rounds(self) -> list[_core.basdi.Round]:
        if self.schedule is None:
            return []
        items = self.schedule if isinstance(self.schedule, Iterable) else ()
        rounds = [item if isinstance(item, Round) else Round(item) for item in items]
        if not rounds:
            raise InputError(f"schedule is {self.schedule!r}; give a list of at least one round")
        return [_filled(_core.basdi.Round(), item) for item in rounds]


@dataclass(frozen=True)
class RoundResult:
    """How a round went.

    Attributes:
        round: what was asked.
        stop: "converged" or "iteration limit".
        log_likelihood: of x and y in each iteration, up to a constant of the round.
    """

    round: Round
    stop: str
    log_likelihood: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class BasdiDetails:
    """What lies behind a trace.

    Attributes:
        rounds: in the order in which they ran.
        theta: (channels, y, x) the corrected image, which sums to 1; None without `keep_image`.
        corner: the corrected (x, y), in nm, of the lower corner of its first pixel.
    """

    rounds: tuple[RoundResult, ...]
    theta: NDArray[np.float32] | None
    corner: tuple[float, float] | None


def _filled(core: Core, settings: Basdi | Round, **converted: object) -> Core:
    for field in fields(settings):
        value = converted.get(field.name, getattr(settings, field.name))
        try:
            setattr(core, field.name, value)
        except TypeError:
            raise InputError(f"{field.name} is {value!r}; it must be a {field.type}") from None
    return core


def _read(core: object, kind: type[Basdi | Round]) -> dict[str, Any]:
    return {field.name: getattr(core, field.name) for field in fields(kind)}
