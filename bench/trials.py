"""One method on one movie, in a process of its own so that it can be stopped."""

import multiprocessing
import time
from dataclasses import dataclass
from typing import Self

import numpy as np

import undrift

from .rivals import Estimate, Estimator

_START_LIMIT = 300  # seconds, for imports and just-in-time compilation


@dataclass(frozen=True)
class Trial:
    """The error in nm per axis and the seconds taken, or else why there are none."""

    window: int | None
    error: float = np.inf
    seconds: float = np.inf
    flat: bool = False  # the movie has z, but the method gave x and y alone
    failure: str = ""


class Runner:
    """Runs a method, warmed up on a tiny movie, for at most `limit` seconds a trial."""

    def __init__(self, estimate: Estimator, limit: float) -> None:
        self._estimate, self._limit, self._pool = estimate, limit, None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._pool is not None:
            self._pool.terminate()
        self._pool = None

    def trial(self, movie: undrift.Simulation, window: int | None) -> Trial:
        try:
            if self._pool is None:
                self._pool = multiprocessing.get_context("spawn").Pool(1)
                self._pool.apply_async(_warm_up, (self._estimate, window)).get(_START_LIMIT)
            running = self._pool.apply_async(_timed, (self._estimate, movie.locs, window))
            values, seconds = running.get(self._limit)
            return scored(movie, values, seconds, window)
        except multiprocessing.TimeoutError:
            self.__exit__()
            return Trial(window, failure=f"over {self._limit:g} s")
        except Exception as error:
            return Trial(window, failure=f"failed: {type(error).__name__}")


def scored(
    movie: undrift.Simulation, values: Estimate, seconds: float, window: int | None = None
) -> Trial:
    if isinstance(values, undrift.Drift):
        return Trial(window, float(movie.error(values)), seconds)
    dims, given = movie.drift.values.shape[1], values.shape[1]
    drift = undrift.Drift(np.arange(len(values)), np.pad(values, ((0, 0), (0, dims - given))))
    error = np.sqrt(np.mean(movie.axis_errors(drift)[:given] ** 2))
    return Trial(window, float(error), seconds, flat=given < dims)


def _warm_up(estimate: Estimator, window: int | None) -> None:
    for precision in (10, (10, 10, 20)):
        frames = 5 * (window or 200)
        movie = undrift.simulate(
            "sites", frames=frames, per_frame=3000 / frames, precision=precision
        )
        estimate(movie.locs, window)


def _timed(
    estimate: Estimator, locs: undrift.Localizations, window: int | None
) -> tuple[Estimate, float]:
    start = time.perf_counter()
    found = estimate(locs, window)
    seconds = time.perf_counter() - start
    return found if isinstance(found, undrift.Drift) else np.asarray(found), seconds
