"""Simulated MINFLUX runs: error and time beside pyMINFLUX."""

from functools import partial
from importlib import metadata

import numpy as np

import undrift

from ..measure import seconds, table

SEEDS = range(3)
WINDOWS = (600, 1200)  # seconds; pyMINFLUX never chooses less than the first
PIXEL = {2: 2.0, 3: 5.0}  # nm, as Ostersehlt et al. (2022) have them, whose method it is
RUNS = {
    "2D, 2 hours": {},
    "2D, sparse": {"per_second": 0.12},
    "2D, 4 hours": {"seconds": 14_400},
    "2D, a restless stage": {"stage": undrift.Stage(settle=30, bend=5, walk=0.15)},
    "3D, a field of 1.5 µm": {"precision": (2.5, 2.5, 3), "field": 1500, "per_second": 0.1},
}


def pyminflux(locs: undrift.Localizations, window: float | None) -> undrift.Drift:
    from pyminflux import correct

    dims = locs.position.shape[1]
    function = getattr(correct, f"drift_correction_time_windows_{dims}d")
    found = function(*locs.position.T, locs.time, PIXEL[dims], T=window, tid=locs.blink)
    times, rows = np.unique(locs.time, return_index=True)
    return undrift.Drift(None, np.column_stack(found[:dims])[rows], times=times)


def trial(run: undrift.Simulation, estimate) -> tuple[float, float]:
    """The error, and the seconds that the estimate took."""
    found = []
    took = seconds(lambda: found.append(estimate(run.locs)))
    return run.error(found[0]), took


def run() -> str:
    try:
        version = metadata.version("pyminflux")
    except metadata.PackageNotFoundError:
        raise SystemExit("pyMINFLUX is not installed; .ci/pyminflux shows how to") from None
    estimators = [undrift.estimate, *(partial(pyminflux, window=w) for w in (None, *WINDOWS))]
    small = undrift.simulate_minflux(seconds=3000, field=1000)
    for estimate in estimators[:2]:  # The first call imports.
        estimate(small.locs)
    rows = []
    for name, settings in RUNS.items():
        runs = [undrift.simulate_minflux(seed=seed, **settings) for seed in SEEDS]
        trials = np.mean([[trial(one, estimate) for estimate in estimators] for one in runs], 0)
        (ours, our_time), (default, their_time) = trials[:2]
        best = trials[1:, 0].min()
        errors = [ours, default, best, ours / default, ours / best]
        rows.append([name, len(runs[0].locs), *errors, our_time, their_time, their_time / our_time])
    header = ["Run", "Rows", "Error (nm)", "pyMINFLUX's", "At its best window"]
    header += ["Error over its default's", "Over its best", "Time (s)", "pyMINFLUX's", "Speed-up"]
    return f"""
# MINFLUX

{table(header, rows)}

Each run is `undrift.simulate_minflux` with its defaults, but for what the name says: nuclear pores
in a field of 3 µm, 0.3 visits a second of 10 rows each, and a stage that settles by 30 nm. The
error is the RMS per axis over the rows, without the offset. All figures are means of
{len(SEEDS)} seeds.

pyMINFLUX {version} ran `drift_correction_time_windows_2d` on pixels of {PIXEL[2]:g} nm, or `_3d` on
{PIXEL[3]:g} nm. Its time is with the window that it chooses itself. Its best window is that, or
{" or ".join(map(str, WINDOWS))} s, picked knowing the truth.
"""
