"""Every method through Python, C++, C and the command, on a small and a large movie."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import undrift

from ..measure import run_cpp, side_by_side, table
from .command import command, write_picasso
from .scaling import GROWTH, movie_of

SIZES = ((2_000, 5, 5), GROWTH["the usual size"])
# The method, and how the movie differs.
CALLS = {
    "auto": ("auto", {}),
    "bending": ("auto", {"warp": undrift.Warp(bend=25)}),
    "correlation": ("correlation", {}),
    "basdi": ("basdi", {}),
    "fiducials": ("fiducials", {"beads": 4}),
}


def run() -> str:
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for size in SIZES for row in each_call(size, Path(folder))]
    return f"""
# Each method through each interface

Seconds on simulated DNA-PAINT origami, after one run that warms up; `fiducials` gets the same movie
with four beads, and "bending" is the default on one that bends by 25 nm. Python, C++ and C start
from a table in memory, which C copies. The command goes from a Picasso file
to a corrected one, without the report, and its time includes starting Python.

{table(["Localizations", "Call", "Python", "C++", "C", "Command"], rows)}
"""


def each_call(size: tuple[int, int, float], folder: Path) -> Iterator[list[object]]:
    file, raw, out = folder / "movie.hdf5", folder / "movie.raw", folder / "out"
    for call, (method, changes) in CALLS.items():
        locs = movie_of(size, **changes).locs
        write_picasso(file, locs)
        np.c_[locs.frame, locs.position, locs.precision].tofile(raw)
        correct = ("correct", file, "-o", out, "--method", method, "--no-report", "--force")
        python, shell = side_by_side(
            partial(undrift.estimate, locs, method), command("undrift", *correct, fresh=out)
        )
        from_c = float(run_cpp("time_methods", raw, "c")) if method == "auto" else ""
        yield [len(locs), call, python, float(run_cpp("time_methods", raw, method)), from_c, shell]
    trace = (out / "movie_drift.csv").replace(folder / "drift.csv")
    python, shell = side_by_side(
        partial(undrift.Drift.load(trace).apply, locs),
        command("undrift", "apply", trace, file, "-o", out, fresh=out),
    )
    yield [len(locs), "apply", python, "", "", shell]
