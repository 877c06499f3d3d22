"""File to file, start-up included, beside `picasso aim`."""

import importlib.metadata
import importlib.util
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import h5py
import numpy as np
import yaml

from undrift import Localizations, estimate, write_report
from undrift.batch.workers import share_cores

from ..measure import side_by_side, table
from ..rivals import picasso_table
from ..scenes import SCENES

# Frames, rows, and repeats after the warming round.
_SIZES = ((1000, 1e4, 3), (10_000, 4e4, 3), (20_000, 5e6, 1))
_FOLDER = (10_000, 4e4, 200)  # frames, rows, files
_UNRELIABLE = 3


def run() -> str:
    has_picasso = importlib.util.find_spec("picasso") is not None
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path, out = Path(folder, "movie.hdf5"), Path(folder, "out")
        for frames, size, repeats in _SIZES:
            locs = SCENES["STORM"].simulate(frames, size).locs
            write_picasso(path, locs)
            correct = ("undrift", "correct", path, "-o", out, "--force")
            calls = [command(*correct, "--no-report", fresh=out), command(*correct, fresh=out)]
            if has_picasso:
                calls.append(command("picasso", "aim", path))
            ours, with_report, *theirs = side_by_side(*calls, repeats=repeats)
            rival = [theirs[0], theirs[0] / ours] if theirs else ["skipped", ""]
            rows.append([len(locs), path.stat().st_size / 1e6, ours, with_report, *rival])
        many = folder_table(Path(folder), *_FOLDER)
    (start_up,) = side_by_side(command("undrift", "--help"))
    header = ["Localizations", "MB", "`--no-report`", "With the report", "`picasso aim`", "Ratio"]
    rival_note = (
        f"Picasso {importlib.metadata.version('picassosr')} ran with its defaults"
        if has_picasso
        else "`picasso aim` was skipped: `picassosr` is not installed"
    )
    return f"""
# The command, file to file

Seconds for `undrift correct` on a Picasso file of the STORM scene, from the start of the process
to its end. The ratio is Picasso's time over that of `--no-report`. {rival_note}.

{table(header, rows)}

`undrift --help` takes {start_up:.2f} s.

## A folder

Seconds for one run on a folder of copies of one such file. The floor is what their estimates, and
their reports if drawn, take in memory on one thread, shared evenly among the cores.

{many}
"""


def folder_table(place: Path, frames: int, size: float, files: int) -> str:
    locs, folder, out = SCENES["STORM"].simulate(frames, size).locs, place / "many", place / "out"
    folder.mkdir()
    for number in range(files):
        write_picasso(folder / f"{number}.hdf5", locs)
    drift = estimate(locs)
    estimating, drawing = side_by_side(
        lambda: estimate(locs, threads=1), lambda: write_report(place / "one.png", locs, drift)
    )
    processes, _ = share_cores(files, None, None)
    rows = []
    for options, each in ((["--no-report"], estimating), ([], estimating + drawing)):
        shutil.rmtree(out, ignore_errors=True)
        start = time.perf_counter()
        command("undrift", "correct", folder, "-o", out, "--force", *options)()
        seconds, floor = time.perf_counter() - start, each * files / processes
        rows.append([files, len(locs), "no" if options else "yes", seconds, floor, seconds / floor])
    return table(["Files", "Localizations", "Reports", "The command", "Floor", "Ratio"], rows)


def write_picasso(path: Path, locs: Localizations) -> None:
    """With the columns that Picasso's Localize saves, since their bytes must be copied too."""
    rows, info = picasso_table(locs)
    for name in ("photons", "sx", "sy", "bg", "ellipticity", "net_gradient"):
        rows[name] = np.float32(1)
    with h5py.File(path, "w") as file:
        file["locs"] = rows.to_records(index=False)
    path.with_suffix(".yaml").write_text(yaml.safe_dump_all(info))


def command(*arguments: str | Path, fresh: Path | None = None) -> Callable[[], None]:
    """Runs a module as a program. `fresh` is removed first, or the work would be skipped."""

    def call() -> None:
        if fresh:
            shutil.rmtree(fresh, ignore_errors=True)
        done = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
        if done.returncode not in (0, _UNRELIABLE):
            raise RuntimeError(done.stderr)

    return call
