"""MINFLUX: one molecule at a time, with a clock in place of frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ..drift import Drift
from ..errors import InputError
from ..localizations import Localizations
from .limits import require, require_positive
from .movie import Simulation, simulate
from .stage import Stage

STEADY_STAGE = Stage(settle=30.0, walk=0.05)
_CREEP = 2.0  # of the scatter: how far a visit's first row is still from its molecule


def simulate_minflux(
    structure: str | ArrayLike = "pores",
    *,
    seconds: int = 7200,
    field: float | Sequence[float] | None = 3000.0,
    density: float = 1.0,
    per_second: float = 0.3,
    precision: float | Sequence[float] = 2.0,
    rows_per_visit: float = 10.0,
    scatter: float = 3.0,
    interval: float = 0.01,
    pauses: Sequence[tuple[float, float]] = (),
    travelling: float = 0.0,
    diffusion: float = 15.0,
    velocity: Sequence[float] = (0.0, 0.0),
    stage: Stage | ArrayLike = STEADY_STAGE,
    seed: int = 0,
) -> Simulation:
    """Simulate a MINFLUX run. Its rows have `time` and `blink`, no frames, and ascend in time.

    Args:
        structure, field, density, seed: as for `simulate`.
        seconds: the length of the run, with its pauses.
        per_second: the mean number of visits in a second.
        precision: the error that all rows of a visit share, in nm; three values make the run 3D.
        rows_per_visit: their mean number.
        scatter: each row's own error, in nm per axis. A visit's first row has more.
        interval: the seconds from one row of a visit to the next.
        pauses: the start and the length, in seconds, of each time in which nothing is recorded.
        travelling: the share of the visits whose molecule moves, as in tracking.
        diffusion: their random step from row to row, in nm per axis.
        velocity: their steady step from row to row, in x and y.
        stage: as for `simulate`, with a second for a frame.
    """
    require("at least 1", 1, np.inf, seconds=seconds, rows_per_visit=rows_per_visit)
    require("at least 0", 0, np.inf, scatter=scatter, diffusion=diffusion, per_second=per_second)
    require("from 0 to 1", 0, np.nextafter(1, 2), travelling=travelling)
    require_positive(interval=interval)
    if np.shape(velocity) != (2,):
        raise InputError(f"velocity is {velocity}; give a step in x and one in y")
    movie = simulate(
        structure,
        frames=seconds,
        field=field,
        density=density,
        per_frame=per_second,
        precision=precision,
        stage=stage,
        seed=seed,
    )
    rng = np.random.default_rng([seed, 1])
    start = movie.locs.frame + rng.uniform(-0.5, 0.5, len(movie.locs))
    counts = rng.geometric(1 / rows_per_visit, len(start))
    for begin, length in pauses:
        counts[(start >= begin) & (start < begin + length)] = 0
    visit = np.repeat(np.arange(len(counts)), counts)
    first = (counts.cumsum() - counts)[visit]
    nth = np.arange(len(visit)) - first
    time = (start[visit] + interval * nth).clip(0)

    truth = Drift(None, movie.drift.values, times=movie.drift.frames, method="truth")
    position = (movie.locs.position - movie.drift.at(movie.locs.frame))[visit] + truth.at(time)
    spread = np.where(nth == 0, np.hypot(1, _CREEP), 1) * scatter
    position += spread[:, None] * rng.standard_normal(position.shape)
    steps = diffusion * rng.standard_normal(position.shape)
    steps[:, :2] += velocity
    path = steps.cumsum(axis=0)
    moves = rng.random(len(counts)) < travelling
    position += moves[visit, None] * (path - path[first])

    order = np.argsort(time, kind="stable")
    visit = visit[order]
    locs = Localizations(None, position[order], time=time[order], blink=visit)
    molecule = None if movie.molecule is None else movie.molecule[visit]
    return replace(movie, locs=locs, drift=truth, molecule=molecule, from_camera=None)
