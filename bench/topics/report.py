"""What the report adds to a correction, and the manual's pictures of one."""

import pickle
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.image import imread, imsave

from undrift import estimate
from undrift.demo import run_demo

from ..measure import RESULTS, table
from ..scenes import SCENES

_HEADING = 32  # pixels above the row of images

# A new process each time, so that matplotlib's import counts.
_CHILD = """
import pickle, sys, time
with open(sys.argv[1], "rb") as file:
    locs, drift = pickle.load(file)
start = time.perf_counter()
from undrift.report import write_report
write_report(sys.argv[2], locs, drift)
print(time.perf_counter() - start)
"""


def run() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        run_demo(folder)
        page = imread(Path(folder, "demo_drift.png"))
        imsave(RESULTS / "report.png", page)
        dark = np.flatnonzero((page[..., :3].min(axis=2) < 0.9).mean(axis=1) > 0.85)
        imsave(RESULTS / "before_after.png", page[dark[0] - _HEADING : dark[-1] + _HEADING // 4])
        saved = Path(folder, "movie.pickle")
        for scene, size in (("STORM", 1e4), ("STORM", 5e6), ("3D", 5e6)):
            movie = SCENES[scene].simulate(20_000, size)
            saved.write_bytes(pickle.dumps((movie.locs, estimate(movie.locs))))
            times = [seconds(saved, Path(folder, f"r.{kind}")) for kind in ("png", "pdf", "svg")]
            rows.append([scene, len(movie.locs), *times])
    return f"""
# The report

Seconds to write the report in a new process, matplotlib's import included; the median of three.
That includes the two estimates, on one thread, behind the held-out resolution.

{table(["Scene", "Localizations", "PNG", "PDF", "SVG"], rows)}
"""


def seconds(movie: Path, report: Path) -> float:
    command = [sys.executable, "-c", _CHILD, movie, report]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(3))
